"""The columns that say whose a row is and when it was taken."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.panel import MOSTLY_EVEN, Clock, repeats, share_even, steps_of
from ordermcmc.data.reading.dates import days_of, holds_dates, read_dates
from ordermcmc.data.reading.fields import Field
from ordermcmc.data.reading.screening import is_named_like_id
from ordermcmc.options.reading import ReadOptions

FEWEST_NAMED, FEWEST_UNNAMED = 8, 20
"""With fewer values, a column that is named like an id, or only looks like one, is a variable."""

FEWEST_TIMES = 5
_UNITS = "year|yr", "quarter|qtr", "month", "week", "day|date", "hour", "minute|beep"
_STEPS = "t|time|timestamp|time[ _]?(point|step)|step|period|wave|visit|session|occasion"
_TIME_NAMES = [
    re.compile(rf"({names})[\W_]?(no|nr|num|number|id|index)?", re.IGNORECASE)
    for names in (*_UNITS, _STEPS)
]


class Keys(NamedTuple):
    """With `names_series`, the cluster serves only with the clock. The rest is as in `Dataset`."""

    cluster: str | None = None
    subjects: Ints | None = None
    subject_labels: tuple[str, ...] = ()
    clock: Clock | None = None
    names_series: bool = False


def find_keys(fields: Mapping[str, Field], options: ReadOptions, free: Sequence[str]) -> Keys:
    """Those that the options name, or else what the `free` columns seem to hold."""
    times = [fields[name] for name in options.time or filter(lambda n: _is_time(fields[n]), free)]
    others = [fields[name] for name in free if fields[name] not in times]
    cluster = fields[options.cluster] if options.cluster else _repeated_id(others)
    keys = _keys_of(cluster) if cluster else Keys()
    if not options.time:
        times.sort(key=lambda field: (_unit(field), field.name))
    groups = [[own] for own in times if not options.time] + [times] * bool(times)
    clocks = [_clock(own, bool(options.time)) for own in groups]
    for clock in clocks:
        if _fits(clock, keys.subjects):
            return keys._replace(clock=clock)
    for clock in clocks * (cluster is None):
        for field in others:
            if _tells_series_apart(field, clock):
                return _keys_of(field)._replace(clock=clock, names_series=True)
    if options.time:
        within = f" within one {cluster.name!r}" if cluster else ""
        raise InputError(
            f"Several rows have the same {listed(options.time)}{within}. Name the column that "
            "tells them apart with `cluster`, or with `time` again if it is a finer time."
        )
    return keys


def _keys_of(cluster: Field) -> Keys:
    subjects = _codes(cluster)
    first = np.unique(subjects, return_index=True)[1]
    return Keys(cluster.name, subjects, tuple(cluster.row_labels()[first].tolist()))


def _repeated_id(fields: Sequence[Field]) -> Field | None:
    ids = [field for field in fields if _is_id(field)]
    ids = [field for field in ids if is_named_like_id(field.name)] or ids
    # A code and a name for the same subjects are one id.
    if len({pd.factorize(_codes(field))[0].tobytes() for field in ids}) > 1:
        raise InputError(
            f"The columns {listed(field.name for field in ids)} all look like ids that repeat. "
            "Name the one whose rows belong together with `cluster`, or `ignore` the others."
        )
    return ids[0] if ids else None


def _is_id(field: Field) -> bool:
    counts = field.counts[field.counts > 0]
    if not FEWEST_NAMED <= len(counts) <= 0.9 * field.present or not field.is_whole:
        return False
    if is_named_like_id(field.name):
        return True
    numbers = field.distinct_numbers
    is_serial = len(numbers) and numbers[0] == 1 and numbers[-1] == len(numbers)
    is_even = len(counts) >= FEWEST_UNNAMED and counts.max() <= 2 * counts.mean()
    is_together = is_even and np.count_nonzero(np.diff(field.cells.codes)) < len(counts)
    return bool(is_together and (is_serial or field.words.any()) and not holds_dates(field))


def _codes(field: Field) -> Ints:
    """A row with no value is a cluster of its own."""
    values = field.labels(np.ones_like(field.gaps)) if field.words.any() else field.numbers
    codes = np.unique(values, return_inverse=True)[1][field.cells.codes]
    codes = np.where(field.gaps[field.cells.codes], len(values) + np.arange(len(codes)), codes)
    return np.unique(codes, return_inverse=True)[1]


def _unit(field: Field) -> int:
    """Its place among the names of times, coarsest first."""
    matches = (place for place, name in enumerate(_TIME_NAMES) if name.fullmatch(field.name))
    return next(matches, len(_TIME_NAMES))


def _is_time(field: Field) -> bool:
    is_named = _unit(field) < len(_TIME_NAMES) and not field.words.any()
    return bool(field.present) and (is_named or holds_dates(field))


def _clock(fields: Sequence[Field], is_named: bool) -> Clock:
    dates = {field.name: read_dates(field) for field in fields}
    stamps = np.array([stamps_of(field, dates[field.name], is_named) for field in fields])
    return Clock(tuple(dates), stamps, tuple(n for n in dates if dates[n] is not None), is_named)


def stamps_of(field: Field, dates: pd.DatetimeIndex | None, is_named: bool) -> Floats:
    if dates is not None:
        return days_of(dates)
    if is_named:
        field.check_numbers("A time must be a number or a date.")
    return field.values()


def _fits(clock: Clock, subjects: Ints | None) -> bool:
    """Whether it orders each cluster's rows. Survival times and dates of birth are uneven."""
    is_known = ~np.isnan(clock.times)
    if is_known.mean() < 0.5 or repeats(clock.times, subjects) > 0.02:
        return False
    steps, _ = steps_of(clock.times, subjects)
    if clock.is_named:
        return len(steps) > 0
    if len(np.unique(clock.times[is_known])) < FEWEST_TIMES or len(steps) < is_known.sum() / 2:
        return False
    is_even = share_even(steps) > MOSTLY_EVEN
    is_sorted = abs(np.sign(np.diff(clock.times[is_known])).mean()) > 0.98
    return bool(is_even or (clock.is_date and (is_sorted or subjects is not None)))


def _tells_series_apart(field: Field, clock: Clock) -> bool:
    series, rows = np.count_nonzero(field.counts), len(clock.times)
    is_filled = series > 1 and series * len(np.unique(clock.times)) < 1.5 * rows
    return bool(is_filled and field.is_whole and _fits(clock, _codes(field)))
