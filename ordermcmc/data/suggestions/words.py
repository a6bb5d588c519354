"""The words of a column's name, and its values as numbers."""

import re
import unicodedata

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Column


def words_of(text: str) -> list[str]:
    """In lower case and without accents: `ageGroup_2` has age, group and 2."""
    plain = re.sub("[\u0300-\u036f]|['’]s\\b", "", unicodedata.normalize("NFKD", text))
    return re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", plain).lower())


def numbers_of(column: Column) -> Floats:
    """The cells that are numbers, in the table's own units."""
    seen = column.values[~column.gaps]
    if column.is_continuous:
        return column.in_original_units(seen)
    levels = [
        float(own) if re.fullmatch(r"-?\d+(\.\d+)?", own) else np.nan for own in column.levels
    ]
    numbers = np.take(levels, seen)
    return np.asarray(numbers[~np.isnan(numbers)])


def answers_of(column: Column) -> tuple[str, ...]:
    """Its levels, without one that stands for gaps."""
    return column.levels[: len(column.levels) - column.gap_level]
