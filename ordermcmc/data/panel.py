"""Rows in time: which row comes before which, whether that matters, and the lagged columns."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import MISSING_CODE, Column, Dataset
from ordermcmc.data.groupings import MOST_GROUPS, differ_by_group

NO_ROW = -1
SECONDS_A_DAY = 86_400
MOSTLY_EVEN, FULL_GRID = 0.6, 0.9
MOST_LAGS, MOST_SEASONS, FEWEST_ROWS = 4, 24, 8
MOST_PROMPTS, FEWEST_DAYS, MOST_TREND_DEGREES = 20, 20, 8
_COUNTS_DAYS = re.compile(r"(?i)(study.?)?(day|date)")
STEPS_A_LAG = 10
"""In a shorter series, centring alone would make further lags seem to matter."""

CLEAR_Z = 2.2
"""How far a statistic must pass the largest that chance would give among so many."""


@dataclass(frozen=True, eq=False)
class Clock:
    """Time columns from coarse to fine. `stamps` and `dates` are as in `Dataset`.

    `doubt` is a message about how its dates were read, for when the time turns out to matter.
    """

    names: tuple[str, ...]
    stamps: Floats
    dates: tuple[str, ...]
    is_named: bool = False
    doubt: str = ""

    @property
    def is_date(self) -> bool:
        return self.names[0] in self.dates

    @cached_property
    def times(self) -> Floats:
        """One number for each row. Several columns give the places of their combinations.

        If nearly every year, say, has every quarter, a quarter without a row keeps its place.
        """
        if len(self.names) == 1:
            return self.stamps[0] - (np.nanmin(self.stamps) if self.is_date else 0)
        stamps = np.nan_to_num(self.stamps)
        places, coarse, fine = (
            np.unique(own, axis=1, return_inverse=True)[1].ravel()
            for own in (stamps, stamps[:1], stamps[1:])
        )
        on_grid = coarse * (fine.max() + 1) + fine
        places = on_grid - on_grid.min() if places.max() > FULL_GRID * np.ptp(on_grid) else places
        return np.where(np.isnan(self.stamps).any(axis=0), np.nan, places)

    @property
    def seasons(self) -> dict[str, Floats]:
        """Cycles that the rows may follow: the finer columns, and the parts of a date."""
        seasons = dict(zip(self.names[1:], self.stamps[1:], strict=True))
        if self.is_date:
            date = pd.to_datetime(np.round(self.stamps[0] * SECONDS_A_DAY), unit="s")
            parts = {"month": date.month, "weekday": date.day_of_week + 1, "hour": date.hour}
            seasons |= {f"{self.names[0]} ({p})": own.to_numpy(float) for p, own in parts.items()}
        elif len(self.names) == 1 and _COUNTS_DAYS.match(self.names[0]):
            seasons[f"{self.names[0]} (weekday)"] = np.floor(self.stamps[0]) % 7
        return seasons

    @property
    def occasions(self) -> tuple[str, NDArray[np.str_]]:
        """The name of the grouping by time, and each row's label in it."""
        times, places = np.unique(self.stamps.round(6), axis=1, return_inverse=True)
        labels = np.array([" ".join(f"{part:.15g}" for part in time) for time in times.T])
        return shared_name(self.names[0]), labels[places.ravel()]

    def lengths(self, earlier: Ints, later: Ints) -> Floats:
        """Of the steps between these rows, on the study's calendar.

        Days of the week with no rows do not count, so Monday may follow Friday. Among a few rows
        a day, a night is endless.
        """
        steps = self.times[later] - self.times[earlier]
        if len(self.names) > 1:
            is_daily = self.names[-2] in self.dates or _COUNTS_DAYS.match(self.names[-2])
            is_night = (np.abs(self.stamps[:-1, later] - self.stamps[:-1, earlier]) > 0).any(axis=0)
            has_nights = is_daily and is_night.mean() > 1 / MOST_PROMPTS
            return np.where(is_night & bool(has_nights), np.inf, steps)
        days, hours = np.divmod(self.stamps[0], 1)
        seen, usual = np.unique(days[~np.isnan(days)]), np.nanmedian(steps)
        if self.is_date and usual < 0.25:
            hours = np.unique(hours[~np.isnan(hours)])
            night = np.diff(hours, append=hours[0] + 1).max()
            steps = np.where((night > 1.5 * usual) & (steps > 0.999 * night), np.inf, steps)
        if usual <= 3 and len(seen) >= FEWEST_DAYS:
            counts = np.bincount((seen % 7).astype(int), minlength=7)
            closed = np.cumsum(counts < counts.max() / 10)
            before = days // 7 * closed[-1] + closed[np.nan_to_num(days % 7).astype(int)]
            steps = steps - (before[later] - before[earlier])
        return steps


def steps_of(times: Floats, subjects: Ints | None) -> tuple[Floats, Ints]:
    """The steps between a cluster's successive times, and the rows by [earlier or later, step]."""
    subjects = np.zeros(len(times), int) if subjects is None else subjects
    rows = np.lexsort([times, subjects])
    steps = np.diff(times[rows])
    is_step = (np.diff(subjects[rows]) == 0) & (steps > 0)
    return steps[is_step], np.array([rows[:-1], rows[1:]])[:, is_step]


def share_even(steps: Floats) -> float:
    """The share of the steps that are about as long as the median one."""
    return float(np.mean(np.abs(steps - np.median(steps)) < 0.15 * np.median(steps)))


def repeats(times: Floats, subjects: Ints | None) -> float:
    """The share of the rows whose cluster has an earlier row with the same time."""
    keys = pd.DataFrame({"time": times, "subject": 0 if subjects is None else subjects})
    return float(keys.dropna().duplicated().mean())


def shared_name(time: str) -> str:
    """Of the grouping by time, which holds the shocks that reach all subjects."""
    return f"{time} (shared)"


def in_time(dataset: Dataset, clock: Clock, lags: int | str, is_named: bool) -> Dataset | None:
    """The rows that have a past, with it, the trend and any season as covariates.

    It is None if neither clock nor lags were named, and the rows show no past, season or
    shared shocks. `is_named` says whether the cluster was.
    """
    subjects, rest = dataset.subjects, dataset.without(clock.names)
    clusters = Clusters(np.zeros(dataset.rows, int) if subjects is None else subjects)
    varying = [column for column in rest.columns if not clusters.is_constant(column)]
    is_present = ~np.all([column.gaps for column in varying], axis=0) & ~np.isnan(clock.times)
    before = _rows_before(clock, subjects, is_present)
    if len(rest.columns) < 2 or not varying:
        return None
    scores = clusters.within(np.array([rank_scores(column) for column in varying]))
    past = [np.where(is_present, np.arange(dataset.rows), NO_ROW)]
    most = int(np.clip(clusters.sizes.mean() // STEPS_A_LAG, 1, MOST_LAGS))
    for _ in range(most if lags == "auto" else int(lags)):
        past.append(np.where(past[-1] == NO_ROW, NO_ROW, before[past[-1]]))
    is_asked = clock.is_named or lags not in ("auto", 0)
    earlier, later = steps_of(clock.times, subjects)[1]  # A season has to come round twice.
    seasons = [
        _season(name, own)
        for name, own in clock.seasons.items()
        if np.count_nonzero(own[later] < own[earlier]) > 1 and _shows(own, scores, before)
    ]
    has_season = any(differ_by_group(scores, own.values).sum() > 1 for own in seasons)
    has_shocks = subjects is not None and _share_shocks(clock, varying, scores, seasons)
    has_past = any(_depends_on_past(scores, own, clusters) for own in past[1:] or [before])
    if not (is_asked or has_past or has_shocks or has_season):
        return None
    if clock.doubt:
        raise InputError(clock.doubt)
    if has_shocks:
        rest = _with_occasions(rest, clock, varying, is_named)

    trend = Column(clock.names[0], "continuous", np.nan_to_num(clock.times))
    count = _lags_needed(scores, past, [trend, *seasons]) if lags == "auto" else int(lags)
    if len(np.unique(clock.times[past[count] != NO_ROW])) == 1:  # Two waves, say.
        if lags == "auto":
            count = 0
        else:  # Each subject keeps one row, with its past beside it.
            rest = replace(
                rest, cluster=None, subjects=None, subject_labels=(), cluster_within=None
            )
    rows = np.flatnonzero(past[count] != NO_ROW)
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"Only {len(rows)} rows have {count} earlier steps of {listed(clock.names)}. "
            f"Lower `lags`, or leave the time out with `ignore={clock.names[0]!r}`."
        )
    taken = {column.name for column in rest.all_columns}
    lagged = [
        replace(
            own.take(past[lag]),
            name=lagged_name(own.name, lag, taken),
            numbered=False,
            past=(own.name, lag),
        )
        for lag in range(1, count + 1)
        for own in varying
    ]
    return replace(
        rest,
        covariates=(*lagged, trend, *seasons, *rest.covariates),
        time=clock.names,
        dates=clock.dates,
        stamps=clock.stamps,
        steps=np.lexsort([clock.times, clusters.codes]).argsort(),
    ).take(rows)


def _share_shocks(
    clock: Clock, varying: list[Column], scores: Floats, seasons: list[Column]
) -> bool:
    """Whether subjects move together in two columns or more, beyond a smooth trend and seasons."""
    times = np.unique(np.nan_to_num(clock.times, nan=-np.inf), return_inverse=True)[1]
    is_common = np.array(list(map(Clusters(times).is_constant, varying)))
    degree = min(MOST_TREND_DEGREES, (times.max() + 1) // 2)
    given = [*np.polynomial.chebyshev.chebvander(2 * times / times.max() - 1, degree).T]
    given += [own.values == level for own in seasons for level in range(1, len(own.levels))]
    given += list(scores[is_common])
    return bool(differ_by_group(scores, times, given)[~is_common].sum() > 1)


def _with_occasions(
    dataset: Dataset, clock: Clock, varying: list[Column], is_named: bool
) -> Dataset:
    """With a level for each time. Where the model cannot hold that, the user has to choose."""
    name, labels = clock.occasions
    levels, codes = np.unique(labels, return_inverse=True)
    common = [column.name for column in varying if Clusters(codes).is_constant(column)]
    if not common and len(levels) <= MOST_GROUPS:
        grouping = Column(name, "categorical", codes.astype(np.int16), tuple(levels.tolist()))
        covariates, groupings = (*dataset.covariates, grouping), (*dataset.groupings, name)
        return replace(dataset, covariates=covariates, groupings=groupings)
    cause = f"would hide the links of {listed(common)}" if common else "would be too many"
    message = (
        f"Shocks reach every {dataset.cluster!r} at the same {listed(clock.names)}, which can "
        f"invent links, and a level for each time {cause}. To allow for the shocks in place of the "
        f"past, give `cluster={clock.names[-1]!r}` and then `cluster={dataset.cluster!r}`."
    )
    if not is_named:
        raise InputError(f"{message} To disregard them, give only the second.")
    return replace(dataset, warnings=(*dataset.warnings, message))


def lagged_name(variable: object, lag: int, taken: Collection[str] = ()) -> str:
    """A prime sets it apart from a column that the table itself calls so."""
    name = f"{variable}[t-{lag}]"
    while name in taken:
        name += "'"
    return name


def followers(dataset: Dataset) -> list[str]:
    """The columns in which rows follow their neighbours, unless sorting could account for it."""
    head = dataset.take(slice(2000))
    if any(map(_is_sorted, head.columns)):
        return []
    scores = np.array([rank_scores(column) for column in head.columns])
    correlation = (scores[:, 1:] * scores[:, :-1]).sum(axis=1) / ((scores**2).sum(axis=1) + 1e-9)
    least = max(0.3, _clear(len(scores)) / np.sqrt(head.rows))
    return [name for name, own in zip(dataset.names, correlation, strict=True) if own > least]


def _is_sorted(column: Column) -> bool:
    """Whether it rises, falls, or keeps the rows of each of a few values together."""
    steps = np.sign(np.diff(values := column.values[~column.gaps]))
    runs = 1 + np.count_nonzero(steps)
    return bool(abs(steps.sum()) == runs - 1 or runs == len(np.unique(values)) < len(values) / 2)


def longest_step(steps: Floats) -> float:
    """Where steps are mostly even, a longer one skips a time, and its row has no past."""
    steps = steps[np.isfinite(steps)]
    if not len(steps):
        return np.inf
    return 1.5 * float(np.median(steps)) if share_even(steps) >= MOSTLY_EVEN else np.inf


def _rows_before(clock: Clock, subjects: Ints | None, is_present: Bools) -> Ints:
    _, (earlier, later) = steps_of(clock.times, subjects)
    steps = clock.lengths(earlier, later)
    is_next = steps < longest_step(steps)
    before = np.full(len(is_present), NO_ROW)
    before[later] = np.where(is_next & is_present[earlier] & is_present[later], earlier, NO_ROW)
    return before


def rank_scores(column: Column) -> Floats:
    """Standardised normal scores, with 0 for a gap."""
    values = pd.Series(np.where(column.gaps, np.nan, column.values))
    scores = ndtri((values.rank() - 0.5) / values.count())
    return np.nan_to_num((scores - scores.mean()) / (scores.std() or 1.0))


def _clear(tests: int) -> float:
    return float(np.sqrt(2 * np.log(tests + 1)) + CLEAR_Z)


def _features(scores: Floats) -> Floats:
    """Each column's scores and their sizes, so that U-shaped effects show."""
    return np.vstack([scores, np.abs(scores)])


def _depends_on_past(scores: Floats, before: Ints, clusters: Clusters) -> bool:
    """Centring m rows makes any two of them opposed, by 1 / (m − 1) of their covariance."""
    rows, features = np.flatnonzero(before != NO_ROW), clusters.within(_features(scores))
    share = np.bincount(clusters.codes[rows], minlength=len(clusters.sizes))
    share = (share / np.maximum(clusters.sizes * (clusters.sizes - 1), 1))[clusters.codes]
    sums = scores[:, rows] @ features[:, before[rows]].T + (scores * share) @ features.T
    z = np.abs(sums) / np.sqrt(scores[:, rows] ** 2 @ features[:, before[rows]].T ** 2 + 1e-9)
    return bool(z.diagonal().max() > _clear(len(z)) or z.max() > _clear(z.size))


def _shows(season: Floats, scores: Floats, before: Ints) -> bool:
    """Whether the changes from step to step differ by season."""
    rows = np.flatnonzero((before != NO_ROW) & ~np.isnan(season))
    if not 1 < (levels := len(np.unique(season[rows]))) <= min(MOST_SEASONS, len(rows) / 3):
        return False
    changes = scores[:, rows] - scores[:, before[rows]]
    left = Clusters(season[rows]).within(changes).var(axis=1) + 1e-12
    ratio = (changes.var(axis=1) / left - 1).clip(0) * (len(rows) - levels)
    return bool(np.sqrt(2 * ratio.max()) - np.sqrt(2 * levels - 3) > _clear(len(scores)) - 1)


def _season(name: str, values: Floats) -> Column:
    levels, codes = np.unique(values, return_inverse=True)
    codes = np.where(np.isnan(values), MISSING_CODE, codes).astype(np.int16)
    return Column(
        name, "categorical", codes, tuple(f"{own:g}" for own in levels[levels >= -np.inf])
    )


def _lags_needed(scores: Floats, past: list[Ints], always: list[Column]) -> int:
    """The last lag that says something beyond the nearer ones, while most rows have that past."""
    needed, features = 1, _features(scores)
    given = [
        np.ones(scores.shape[1]),
        rank_scores(always[0]),
        always[0].values / np.ptp(always[0].values),
    ]
    given += [own.values == level for own in always[1:] for level in range(1, len(own.levels))]
    for lag in range(2, len(past)):
        rows = np.flatnonzero(past[lag] != NO_ROW)
        nearer = [features[:, past[k][rows]] for k in range(1, lag)]
        known = np.vstack([np.array(given)[:, rows], *nearer]).T
        if len(rows) < max(0.6 * np.count_nonzero(past[1] != NO_ROW), 2 * known.shape[1]):
            break
        both = np.vstack([scores[:, rows], features[:, past[lag][rows]]]).T
        now, then = np.split(both - known @ np.linalg.lstsq(known, both, 1e-8)[0], [len(scores)], 1)
        z = np.abs(now.T @ then) / np.sqrt(now.T**2 @ then**2 + 1e-9)
        if z.max() * np.sqrt(1 - known.shape[1] / len(rows)) > _clear(z.size) - 1:
            needed = lag
    return needed
