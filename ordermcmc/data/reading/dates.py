"""Dates and times, as text or as numbers."""

import re
import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.data.reading.fields import Field
from ordermcmc.data.reading.numbers import MOST_SCALE_POINTS

_FIRST_DAY, _LAST_DAY = 38_353, 49_309  # The years 2005 to 2034, as spreadsheets count days.
_FIRST_SECOND, _LAST_SECOND = 1.1046e9, 2.0512e9  # The same years in Unix time.
_UNIX_TICKS = (1, 1e3, 1e6, 1e9)
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datum|dob|timestamp)([\W_].*)?)|.*[a-z]Date")
_TIME_NAME = re.compile(r".*(time|_at|epoch)|ts", re.IGNORECASE)
_MONTH = (
    r"(jan(uary?|vier|v)?|f[eé][bv](ruary?|rier|r)?|m[aä]r(ch|s|z)?|a[pv]r(il)?|ma[yi]|jun[ei]?|"
    r"jul[yi]?|juin|juil(let)?|aug(ust)?|août|(sept?|nov|d[eé][cz])(ember|embre)?|"
    r"o[ck]t(ober|obre)?)\.?"
)
_DAY = r"\d{1,2}(st|nd|rd|th|\.)?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]\.?m\.?)? ?(z|[a-z]{3,4}|[-+]\d\d:?\d\d)?"
_DATE = re.compile(
    r"([^\W\d]+\.?,? )?("
    r"\d{4}[-/.] ?\d\d?[-/.] ?\d\d?\.?|\d\d?[-/.] ?\d\d?[-/.] ?(\d{4}|\d\d)"
    rf"|{_MONTH} +{_DAY} {_TIME} \d{{4}}"
    r"|(19|20)\d\d[-/](0[1-9]|1[0-2])|\d\d?/(19|20)\d\d|(19|20)\d\d-?w\d\d"
    rf"|{_DAY}[-/ ]?(of )?{_MONTH}[-/, ]*(\d{{2,4}})?|{_MONTH}[-/ ]{_DAY},? \d{{4}}"
    rf"|{_MONTH}[-/ ]\d{{2,4}}|\d{{4}}[-/ ]{_MONTH}([-/ ]\d\d?)?|\d{{4}}[年년] ?\d\d?[月월].*"
    rf")(,?[t ](at )?{_TIME})?|\d{{8}}t\d{{4,6}}z?",
    re.IGNORECASE,
)
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?")


def holds_dates(field: Field) -> bool:
    if not (field.words.any() or field.is_duration):
        return _are_numbered_dates(field)
    labels = field.labels(field.counts > 0, most=100)

    def mostly(pattern: str | re.Pattern[str]) -> bool:
        matches = sum(bool(re.fullmatch(pattern, text.lower())) for text in labels)
        return matches >= 0.8 * len(labels)

    if field.is_duration:  # A clock never runs back.
        return mostly(_TIME) and bool(np.mean(np.diff(field.values()) < 0) < 0.05)
    return mostly(_DATE) or (len(labels) > MOST_SCALE_POINTS and mostly(_TIME))


def read_dates(field: Field) -> pd.DatetimeIndex | None:
    """By row, if the column spells dates. The day comes first where that reads more of them."""
    labels = np.where(field.gaps, "", field.labels(np.ones_like(field.gaps)))
    is_spelled = field.words.any() or _COMPACT_DATE.fullmatch(max(labels))
    if not (is_spelled and holds_dates(field)):
        return None
    return min(date_readings(labels), key=lambda dates: dates.isna().sum())[field.cells.codes]


def date_readings(labels: NDArray[np.str_]) -> list[pd.DatetimeIndex]:
    """With the month first, and with the day first."""
    with warnings.catch_warnings(action="ignore"):
        return [pd.to_datetime(labels, "coerce", first, utc=True) for first in (False, True)]


def days_of(dates: pd.DatetimeIndex) -> Floats:
    return ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(float)


def _are_numbered_dates(field: Field) -> bool:
    """20240131, a spreadsheet's day numbers, or Unix times."""
    numbers = field.distinct_numbers
    if len(numbers) < 4 or not np.isfinite(numbers[[0, -1]]).all():
        return False
    low, high = numbers[0], numbers[-1]
    if (_DATE_NAME.fullmatch(field.name) and low > 1e4) or (
        _TIME_NAME.fullmatch(field.name) and 1e9 < low < high < 3e12
    ):
        return True
    if low < _FIRST_DAY or not field.is_whole:
        return False
    if all(_COMPACT_DATE.fullmatch(f"{number:.0f}") for number in numbers[:500]):
        return True
    # Amounts in billions are round, or lie close together. Times are not, and span an hour.
    return len(numbers) > MOST_SCALE_POINTS and (
        high <= _LAST_DAY
        or any(
            _FIRST_SECOND <= low / ticks < high / ticks - 3600 < _LAST_SECOND
            and (numbers / ticks % 1000).any()
            for ticks in _UNIX_TICKS
        )
    )
