"""Categories that a table with numbers in it shows to be scales: short items, and ranges."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import MISSING_CODE, Column, Dataset
from ordermcmc.data.reading.columns.labels import RANGE, rising


def with_scales(dataset: Dataset, named: Collection[str]) -> Dataset:
    """A table of categories alone stays so, and keeps its score."""
    if all(column.kind == "categorical" for column in dataset.all_columns):
        return dataset
    scales = [column for column in dataset.columns if column.kind == "scale-or-code"]
    items = Counter((_stem(column.name), column.levels[:3]) for column in scales)

    def settled(column: Column) -> Column:
        if column.kind != "categorical" or column.name in named:
            return column
        if items[_stem(column.name), column.levels]:
            return replace(column, kind="scale-or-code")
        is_range = [bool(RANGE.fullmatch(level)) for level in column.levels]
        if len(is_range) > 2 and sum(is_range) > 1:
            with suppress(InputError):  # Labels such as "other" have no place among ranges.
                levels = rising(column.name, column.levels)
                places = np.array([*map(levels.index, column.levels), MISSING_CODE], np.int16)
                return replace(
                    column, kind="scale-or-code", levels=(*levels,), values=places[column.values]
                )
        return column

    return dataset.with_columns(map(settled, dataset.all_columns))


def _stem(name: str) -> str:
    """What the items of one questionnaire share, as ASTI1 and ASTI2 do."""
    return re.split(r"[\d_.]", name)[0]
