"""Dates and times, as text or as numbers."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.data.panel import MOSTLY_EVEN, SECONDS_A_DAY, share_even
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.data.reading.columns.numbers import MOST_SCALE_POINTS

_FIRST_DAY, _LAST_DAY = 38_353, 49_309  # The years 2005 to 2034, as spreadsheets count days.
_FIRST_SECOND, _LAST_SECOND = 1.1046e9, 2.0512e9  # The same years in Unix time.
_SPREADSHEET_1970 = 25_569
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
    r"|(19|20)\d\d[-/](0[1-9]|1[0-2])|\d\d?/(19|20)\d\d|(19|20)\d\d[- ]?[wmq]\d\d?"
    r"|q[1-4][-/ ]?(19|20)\d\d"
    rf"|{_DAY}[-/ ]?(of )?{_MONTH}[-/, ]*(\d{{2,4}})?|{_MONTH}[-/ ]{_DAY},? \d{{4}}"
    rf"|{_MONTH}[-/ ]\d{{2,4}}|\d{{4}}[-/ ]{_MONTH}([-/ ]\d\d?)?|\d{{4}}[年년] ?\d\d?[月월].*"
    rf")(,?[t ](at )?{_TIME})?|\d{{8}}t\d{{4,6}}z?",
    re.IGNORECASE,
)
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?)?")

# Spellings that differ only in ornament become one, so that few formats need trying.
_RESPELLINGS = {
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(of|at)\b": "",
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": r" \1 ",
    **{rf"^(\d+)\W?q{n}$|^q{n}\W?(\d+)$": rf"\1\2 {3 * n - 2}" for n in range(1, 5)},
    r"\W?w(\d\d?)$": r" w\1 1",
    r"((?<!:\d\d)[-/.]|(?<=\d)[mt](?=\d)|[,年月日년월일 ])+": " ",
}
_DAY_FORMATS = [
    *("%Y %m %d", "%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y", "%y %m %d"),
    *("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y"),
    *("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%b %y", "%b %d", "%d %b", "%G w%V %u"),
    "",
]
_TIME_FORMATS = "", "%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H:%M:%S %z", "%I:%M %p", "%I:%M:%S %p"
_FORMATS = [f"{day} {time}".strip() for day in _DAY_FORMATS for time in _TIME_FORMATS]
_FORMATS += ["%b %d %H:%M:%S %Y", "%Y%m", "%Y%m%d%H%M", "%Y%m%d%H%M%S"]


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


def read_dates(field: Field, given: str | None) -> tuple[Floats, str] | None:
    """If the column holds dates: each row's days since 1970, and a message for any doubt.

    The format is the one that reads most cells, and then the one with even or rising steps.
    """
    labels = np.where(field.gaps, "", field.labels(np.ones_like(field.gaps)))
    if field.is_duration or not ((given and field.words.any()) or holds_dates(field)):
        return None
    readings = date_readings(labels, given)
    merits = {form: _merit(days[field.cells.codes]) for form, days in readings.items()}
    best, *ties = (form for form in merits if merits[form] == max(merits.values()))
    days, doubt = readings[best], ""
    if (is_unread := np.isnan(days) & ~field.gaps).any():
        doubt = (
            f"{field.first(is_unread)}, which cannot be read as a date like the others. Correct "
            "it, or give their form as in `date_format='%d/%m/%Y'`, or `ignore` the column."
        )
        if is_unread.mean() > 0.5:  # The rows' own order can still show whether time matters.
            return pd.factorize(field.cells.codes)[0].astype(float), doubt
    for other in (readings[form] for form in ties if not doubt):
        if (np.argsort(other) != np.argsort(days)).any():
            doubt = (
                f"{field.first((other != days) & ~field.gaps)}, and nothing shows which part is "
                "the day. Say it as in `date_format='%d/%m/%Y'` or `date_format='%m/%d/%y'`."
            )
    return days[field.cells.codes], doubt


def date_readings(labels: NDArray[np.str_], given: str | None = None) -> dict[str, Floats]:
    """Days since 1970, under each format that reads many of the labels. The last reads none."""
    numbers, is_compact = pd.to_numeric(labels, "coerce"), _COMPACT_DATE.fullmatch(max(labels))
    if np.isfinite(numbers).sum() == np.count_nonzero(labels) > 0 and not (is_compact or given):
        return {"number": _days_of_numbers(numbers.astype(float))}
    for form in filter(None, [given, "ISO8601"]):
        if np.isfinite(days := _days(labels, form)).sum() >= np.count_nonzero(labels) / 2:
            return {form: days}
    plain = pd.Series(labels).str.lower().replace(_RESPELLINGS, regex=True).str.strip()
    sample = plain[plain != ""][:: 1 + len(plain) // 20]
    likely = [form for form in _FORMATS if form and np.isnan(_days(sample, form)).mean() < 0.5]
    return {form: _days(plain, form) for form in likely} | {"": np.full(len(labels), np.nan)}


def _days(labels: Any, form: str) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        dates = pd.DatetimeIndex(pd.to_datetime(labels, "coerce", format=form, utc=True))
    if "%y" in form and len(years := np.unique(dates.year.dropna())) > 1:
        # Two digits leave the century open. The one that keeps the years together is taken.
        last = years[np.diff(years, append=years[0] + 100).argmax()]
        dates = dates.where(dates.year <= last, dates - pd.DateOffset(years=100))
    return ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(float)


def _days_of_numbers(numbers: Floats) -> Floats:
    """A spreadsheet counts days from 1900. Unix counts seconds or their thousandths from 1970."""
    if (largest := np.nanmax(numbers)) < 1e5:
        return numbers - _SPREADSHEET_1970
    return numbers / (1000 ** max(np.log10(largest / 1e8) // 3, 0) * SECONDS_A_DAY)


def _merit(days: Floats) -> tuple[int, float, float]:
    days = days[~np.isnan(days)]
    if len(steps := np.diff(np.unique(days))) == 0:
        return len(days), 0, 0
    even, rising = share_even(steps), abs(np.sign(np.diff(days)).mean())
    return len(days), even * (even > MOSTLY_EVEN), rising * (rising > MOSTLY_EVEN)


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
