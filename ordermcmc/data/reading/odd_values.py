"""Values that may not mean what they say: survey codes, stray fractions and shared gaps."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column
from ordermcmc.data.reading.fields import Field
from ordermcmc.data.reading.numbers import MOST_SCALE_POINTS, number_text

_SURE_CODES = (-99999, -9999, -999, -998, -99, -98, -88, -77, -9, 99, 999, 9999, 99999, 999999)
_LIKELY_CODES = (-8, -7, -1, 9, 77, 88, 97, 98, 777, 888, 997, 998, 9998)


def check_survey_codes(field: Field, type_given: bool) -> None:
    """Stop at a code such as -9 or 99 that lies far from the rest; warn where it is less clear."""
    numbers = field.distinct_numbers
    suspect = np.isin(numbers, _SURE_CODES + _LIKELY_CODES)
    # Only a run of codes at either end can stand apart from the rest.
    suspect = np.logical_and.accumulate(suspect) | np.logical_and.accumulate(suspect[::-1])[::-1]
    if (~suspect).sum() < 2:
        return
    low, high = numbers[~suspect][[0, -1]].tolist()
    found, sure = [], False
    for code in numbers[suspect].tolist():
        gap = max(low - code, code - high)
        far = gap / (high - low)
        repeated = field.counts[field.numbers == code].sum() > 1
        lone_sign = code < -1 and low >= 0
        if gap > 2 and (far >= 1 or lone_sign or (repeated and far >= 0.25 and code != 9)):
            found.append(code)
            sure |= code in _SURE_CODES and (far >= 3 or (repeated and (far >= 1 or lone_sign)))
    if not found:
        return
    setting = f"{field.name}={','.join(map(number_text, found))}"
    message = (
        f"{field.first(np.isin(field.numbers, found))}, far from its other values "
        f"({low:g} to {high:g}). If that means missing, use --missing-code {setting!r}."
    )
    if sure and not type_given:
        raise InputError(
            f"{message} If it is a true value, name the column with --continuous, --ordinal or "
            "--categorical."
        )
    field.grid.warnings.append(message)


def warn_of_stray_fraction(field: Field) -> None:
    """One cell such as 0.1 among the answers 0 and 1 makes the whole column continuous."""
    if len(field.distinct_numbers) > MOST_SCALE_POINTS or field.present < 20:
        return
    fractions = field.numbers % 1 > 0
    if field.counts[fractions].sum() == 1:
        field.grid.warnings.append(
            f"{field.first(fractions)}. That is its only fraction, and makes it continuous. "
            "If it is a slip, correct it."
        )


def shared_gap_warnings(columns: Iterable[Column]) -> list[str]:
    """Questions that do not apply leave gaps in the same rows, and have no answer to impute."""
    groups = defaultdict(list)
    for column in columns:
        if not column.is_continuous and column.gaps.sum() >= max(20, len(column.values) / 10):
            groups[np.packbits(column.gaps).tobytes()].append(column.name)
    names = max(groups.values(), key=len, default=[])
    if len(names) < 3:
        return []
    return [
        f"{len(names)} columns, such as {names[0]!r} and {names[1]!r}, are missing in exactly the "
        "same rows. If that means 'does not apply', use --missing category."
    ]
