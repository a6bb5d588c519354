"""Rows in time: which row comes before which, whether that matters, and the lagged columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import MISSING_CODE, Column, Dataset

NO_ROW = -1
SECONDS_A_DAY = 86_400
MOSTLY_EVEN = 0.6
MOST_LAGS, MOST_SEASONS, FEWEST_ROWS = 4, 24, 8
STEPS_A_LAG = 10
"""In a shorter series, centring alone would make further lags seem to matter."""

CLEAR_Z = 2.2
"""How far a statistic must pass the largest that chance would give among so many."""


@dataclass(frozen=True, eq=False)
class Clock:
    """Time columns from coarse to fine. `stamps` and `dates` are as in `Dataset`."""

    names: tuple[str, ...]
    stamps: Floats
    dates: tuple[str, ...]
    is_named: bool = False

    @property
    def is_date(self) -> bool:
        return self.names[0] in self.dates

    @cached_property
    def times(self) -> Floats:
        """One number for each row. Several columns give the places of their combinations."""
        if len(self.names) == 1:
            return self.stamps[0] - (np.nanmin(self.stamps) if self.is_date else 0)
        places = np.unique(np.nan_to_num(self.stamps), axis=1, return_inverse=True)[1].ravel()
        return np.where(np.isnan(self.stamps).any(axis=0), np.nan, places)

    @property
    def seasons(self) -> dict[str, Floats]:
        """Cycles that the rows may follow: the finer columns, and the parts of a date."""
        seasons = dict(zip(self.names[1:], self.stamps[1:], strict=True))
        if self.is_date:
            date = pd.to_datetime(np.round(self.stamps[0] * SECONDS_A_DAY), unit="s")
            parts = {"month": date.month, "weekday": date.day_of_week + 1, "hour": date.hour}
            seasons |= {f"{self.names[0]} ({p})": own.to_numpy(float) for p, own in parts.items()}
        return seasons


def steps_of(times: Floats, subjects: Ints | None) -> tuple[Floats, Ints]:
    """The steps between a cluster's successive times, and the rows by [earlier or later, step]."""
    subjects = np.zeros(len(times), int) if subjects is None else subjects
    rows = np.lexsort([times, subjects])
    steps = np.diff(times[rows])
    is_step = (np.diff(subjects[rows]) == 0) & (steps > 0)
    return steps[is_step], np.array([rows[:-1], rows[1:]])[:, is_step]


def share_even(steps: Floats) -> float:
    """The share of the steps that are about as long as the median one."""
    return float(np.mean(np.abs(steps / np.median(steps) - 1) < 0.15))


def repeats(times: Floats, subjects: Ints | None) -> float:
    """The share of the rows whose cluster has an earlier row with the same time."""
    keys = pd.DataFrame({"time": times, "subject": 0 if subjects is None else subjects})
    return float(keys.dropna().duplicated().mean())


def in_time(dataset: Dataset, clock: Clock, lags: int | str) -> Dataset | None:
    """The rows that have a past, with it, the trend and any season as covariates.

    It is None if neither clock nor lags were named, and the rows do not depend on their past.
    """
    subjects, rest = dataset.subjects, dataset.without(clock.names)
    clusters = Clusters(np.zeros(dataset.rows, int) if subjects is None else subjects)
    varying = [column for column in rest.columns if not clusters.is_constant(column)]
    is_present = ~np.all([column.gaps for column in varying], axis=0) & ~np.isnan(clock.times)
    before = _rows_before(clock.times, subjects, is_present)
    if len(rest.columns) < 2 or not varying:
        return None
    scores = clusters.within(np.array([rank_scores(column) for column in varying]))
    past = [np.where(is_present, np.arange(dataset.rows), NO_ROW)]
    most = int(np.clip(clusters.sizes.mean() // STEPS_A_LAG, 1, MOST_LAGS))
    for _ in range(most if lags == "auto" else int(lags)):
        past.append(np.where(past[-1] == NO_ROW, NO_ROW, before[past[-1]]))
    is_asked = clock.is_named or lags not in ("auto", 0)
    if not is_asked and not any(
        _depends_on_past(scores, own, clusters) for own in past[1:] or [before]
    ):
        return None

    seasons = [
        _season(name, own) for name, own in clock.seasons.items() if _shows(own, scores, before)
    ]
    trend = Column(clock.names[0], "continuous", np.nan_to_num(clock.times))
    count = _lags_needed(scores, past, [trend, *seasons]) if lags == "auto" else int(lags)
    rows = np.flatnonzero(past[count] != NO_ROW)
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"Only {len(rows)} rows have {count} earlier steps of {listed(clock.names)}. "
            f"Lower `lags`, or leave the time out with `ignore={clock.names[0]!r}`."
        )
    lagged = [
        replace(
            own.take(past[lag]),
            name=lagged_name(own.name, lag),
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


def lagged_name(variable: object, lag: int) -> str:
    return f"{variable}[t-{lag}]"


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
    return 1.5 * float(np.median(steps)) if share_even(steps) >= MOSTLY_EVEN else np.inf


def _rows_before(times: Floats, subjects: Ints | None, is_present: Bools) -> Ints:
    steps, (earlier, later) = steps_of(times, subjects)
    is_next = steps < longest_step(steps)
    before = np.full(len(times), NO_ROW)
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
    """Whether the changes from step to step differ by season, over at least three cycles."""
    rows = np.flatnonzero((before != NO_ROW) & ~np.isnan(season))
    if not 1 < (levels := len(np.unique(season[rows]))) <= min(MOST_SEASONS, len(rows) / 3):
        return False
    if np.count_nonzero(season[rows] < season[before[rows]]) < 2:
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
