"""Finding the columns that say whose a row is, what else groups it, and when it was taken."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.groupings import MOST_GROUPS, combined, differ_by_group, ids_restart, is_nested
from ordermcmc.data.panel import MOSTLY_EVEN, Clock, rank_scores, repeats, share_even, steps_of
from ordermcmc.data.reading.columns.dates import holds_dates, read_dates
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.data.reading.columns.kinds import of_measurements
from ordermcmc.data.reading.columns.screening import is_named_like_id
from ordermcmc.data.study import Study
from ordermcmc.options.reading import ReadOptions

FEWEST_NAMED, FEWEST_UNNAMED = 8, 20
"""With fewer values, a column that is named like an id, or only looks like one, is a variable."""

FEWEST_TIMES, MOST_COLUMNS_JUDGED = 5, 40
_UNITS = "year|yr", "quarter|qtr", "month", "week", "day|date", "hour", "minute|beep"
_STEPS = "t|time|timestamp|time[ _]?(point|step)|step|period|wave|visit|session|occasion"
_TIME_NAMES = [
    re.compile(rf"({names})[\W_]?(no|nr|num|number|id|index)?", re.IGNORECASE)
    for names in (*_UNITS, _STEPS)
]


def find_study(fields: Mapping[str, Field], options: ReadOptions, free: Sequence[str]) -> Study:
    """What the options name, or else what the `free` columns seem to hold."""
    times = [fields[name] for name in options.time or filter(lambda n: _is_time(fields[n]), free)]
    others = [fields[name] for name in free if fields[name] not in times]
    groupings = [fields[name] for name in options.cluster] or _repeated_id(others)
    rest = [field for field in fields.values() if field not in (*times, *groupings)]
    study = _grouped(groupings, rest)
    if not options.time:
        times.sort(key=lambda field: (_unit(field), field.name))
    groups = [[own] for own in times if not options.time] + [times] * bool(times)
    clocks = [_clock(own, options) for own in groups]
    for clock in clocks:
        if _fits(clock, study.subjects, rest):
            return study._replace(clock=clock)
    for clock in clocks * (not groupings):
        for field in others:
            if _tells_series_apart(field, clock, rest):
                return _grouped([field], [])._replace(clock=clock, names_series=True)
    if options.time:
        within = f" within one {study.cluster!r}" if groupings else ""
        raise InputError(
            f"Several rows have the same {listed(options.time)}{within}. Name the column that "
            "tells them apart with `cluster`, or with `time` again if it is a finer time."
        )
    for field in filter(holds_dates, times):  # Dates that are no clock may still group the rows.
        scores = _scores(rest)
        scores = scores if study.subjects is None else Clusters(study.subjects).within(scores)
        if differ_by_group(scores, _codes(field)).sum() > 1:
            return _grouped([*groupings, field], rest, least=FEWEST_NAMED * (not groupings))
    return study


def _grouped(groupings: Sequence[Field], rest: Sequence[Field], least: int = 0) -> Study:
    """The first grouping is the cluster, unless another lies within it. Others are covariates."""
    codes = {field: _codes(field) for field in groupings}
    able = [field for field in groupings if codes[field].max() + 1 >= least]
    inner = [field for field in able if is_nested(codes[field], codes[able[0]])]
    cluster = max(inner, key=lambda field: codes[field].max(), default=None)
    pairs = [(own, other) for own in able for other in able if own is not other]
    pairs += [(cluster, own) for own in rest if cluster and _forms_blocks(own, codes[cluster])]
    pairs.sort(key=lambda pair: len(pair[1].counts))
    scores = _scores(rest if pairs else [])
    restarts = (pair for pair in pairs if ids_restart(scores, codes[pair[0]], _codes(pair[1])))
    cluster, group = next(restarts, (cluster, None))
    further = [field for field in groupings if field is not cluster]
    for field in further:
        if np.count_nonzero(field.counts) > MOST_GROUPS:
            raise InputError(
                f"The column {field.name!r} groups the rows too, but only one grouping can have "
                f"over {MOST_GROUPS} groups. Name it first with `cluster`, or `ignore` it."
            )
    study = Study(groupings=tuple(field.name for field in further))
    if cluster is None:
        return study
    subjects = combined(_codes(group), codes[cluster]) if group else codes[cluster]
    labels = subject_names(cluster, group)[np.unique(subjects, return_index=True)[1]]
    within = group.name if group else None
    return Study(cluster.name, subjects, tuple(labels.tolist()), within, study.groupings)


def subject_names(cluster: Field, group: Field | None) -> np.ndarray:
    """By row: its id, after its group if ids start again in each. Empty where there is none."""
    ids = cluster.row_labels()
    return np.where(ids == "", "", group.row_labels() + "/" + ids) if group else ids


def _forms_blocks(field: Field, subjects: Ints) -> bool:
    """Whether it cuts ids into runs of rows or equal parts, as only a study's design would."""
    if not field.is_whole or not 1 < np.count_nonzero(field.counts) < len(subjects) / 4:
        return False
    cells = combined(subjects, _codes(field))
    return bool(np.count_nonzero(np.diff(cells)) == cells.max() or not np.ptp(np.bincount(cells)))


def _scores(fields: Sequence[Field]) -> Floats:
    numeric = [own for own in fields if not own.words.any() and len(own.distinct_numbers) > 2]
    scores = [rank_scores(of_measurements(own)) for own in numeric[:MOST_COLUMNS_JUDGED]]
    return np.array(scores or [np.zeros(fields[0].grid.rows if fields else 0)])


def _repeated_id(fields: Sequence[Field]) -> list[Field]:
    ids = [field for field in fields if _is_id(field)]
    ids = [field for field in ids if is_named_like_id(field.name)] or ids
    # A code and a name for the same subjects are one id.
    if len({pd.factorize(_codes(field))[0].tobytes() for field in ids}) > 1:
        raise InputError(
            f"The columns {listed(field.name for field in ids)} all look like ids that repeat. "
            "Name each one that groups the rows with `cluster`, the subjects first, and `ignore` "
            "any others."
        )
    return ids[:1]


def _is_id(field: Field) -> bool:
    counts = field.counts[field.counts > 0]
    if not FEWEST_NAMED <= len(counts) <= 0.9 * field.present or not field.is_whole:
        return False
    if is_named_like_id(field.name):
        return True
    numbers = field.distinct_numbers
    is_serial = len(numbers) and numbers[0] == 1 and numbers[-1] == len(numbers)
    is_even = len(counts) >= FEWEST_UNNAMED and counts.max() <= 2 * counts.mean()
    runs = np.count_nonzero(np.diff(field.cells.codes[~field.gaps[field.cells.codes]])) + 1
    is_together = is_even and runs == len(counts)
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
    is_of_birth = re.search("birth|born|dob|geburt", field.name, re.IGNORECASE)
    return bool(field.present) and not is_of_birth and (is_named or holds_dates(field))


def _clock(fields: Sequence[Field], options: ReadOptions) -> Clock:
    dates = {own.name: found for own in fields if (found := read_dates(own, options.date_format))}
    for field in fields:
        if options.time and field.name not in dates:
            field.check_numbers("A time must be a number or a date: say how with `date_format`.")
    stamps = np.array([dates[own.name][0] if own.name in dates else own.values() for own in fields])
    doubt = max((doubt for _, doubt in dates.values()), default="")
    if doubt and options.time:
        raise InputError(doubt)
    return Clock(tuple(own.name for own in fields), stamps, tuple(dates), bool(options.time), doubt)


def _fits(clock: Clock, subjects: Ints | None, rest: Sequence[Field]) -> bool:
    """Whether it orders each cluster's rows. Survival times are uneven, and dates may be."""
    is_known = ~np.isnan(clock.times)
    if is_known.mean() < 0.5 or repeats(clock.times, subjects) > 0.02:
        return False
    steps, (earlier, later) = steps_of(clock.times, subjects)
    if clock.is_named:
        return len(steps) > 0
    count = len(np.unique(clock.times[is_known]))
    if count < FEWEST_TIMES or len(steps) < is_known.sum() / 2:
        return False
    is_sorted = abs(np.sign(later - earlier).mean()) > 0.98
    if len(clock.names) > 1:  # Any columns have an order, but a calendar's finer values recur.
        is_calendar = len(np.unique(clock.stamps[-1])) < is_known.sum() / 2
        return bool(is_calendar or is_sorted or clock.is_date)
    if share_even(steps) > MOSTLY_EVEN or not clock.is_date:
        return share_even(steps) > MOSTLY_EVEN
    # A date that another column restates, as tenure does the day of hiring, is a row's trait.
    ranks = pd.DataFrame(_scores(rest).T).corrwith(pd.Series(clock.times), method="spearman")
    return bool(is_sorted or subjects is not None or not (ranks.abs() > 0.99).any())


def _tells_series_apart(field: Field, clock: Clock, rest: Sequence[Field]) -> bool:
    series, rows = np.count_nonzero(field.counts), len(clock.times)
    is_filled = series > 1 and series * len(np.unique(clock.times)) < 1.5 * rows
    return bool(is_filled and field.is_whole and _fits(clock, _codes(field), rest))
