"""Rows several steps past a table's end: particles are carried from each step to the next."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats, Ints, Parents, unpack_parents
from ordermcmc.core.graphs.named import as_names, parents_first
from ordermcmc.core.subsampling import systematic
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.data.panel import shared_name
from ordermcmc.data.reading.new_rows import read_like
from ordermcmc.models.interface import Conditional
from ordermcmc.networks.predictor import tails_of
from ordermcmc.options import ReadOptions
from ordermcmc.queries.parameters import paired_draws, scorers_by_table
from ordermcmc.result import Result

NETWORKS, PARTICLES, SUBJECTS_AT_ONCE = 64, 32, 256
NO_ROW = -1

Cells = dict[int, NDArray[Any]]
"""By column number, values by [subject, particle], flattened."""


class Course(NamedTuple):
    """A subject's `last` row of the table and, for each step after it, a time and any new row."""

    last: int
    times: list[float]
    rows: list[int]


def with_forecasts(
    post: Result, table: pd.DataFrame, rows: Any, target: Any, interval: float, form: dict[str, Any]
) -> pd.DataFrame:
    """The predictions, with those replaced whose past is itself still to be predicted."""
    dataset = post.dataset
    if not dataset.lags or dataset.time[0] not in (own.name for own in dataset.covariates):
        return table
    targets = list(map(dataset.index, as_names(target)))
    new = read_like(
        rows, dataset, ReadOptions(**form), skip=[dataset.names[own] for own in targets]
    )
    lacks_past = np.any([column.gaps for column in new.lagged], axis=0)
    courses = [own for own in _courses(dataset, new) if lacks_past[own.rows[1:]].any()]
    table, tails = table.copy(), tails_of(interval)
    for start in range(0, len(courses), SUBJECTS_AT_ONCE):
        for row, drawn in _draws(post, new, courses[start : start + SUBJECTS_AT_ONCE], targets):
            if lacks_past[row]:
                table.iloc[row] = _summary(dataset, targets, drawn, tails)[: table.shape[1]]
    return table


def _courses(dataset: Dataset, new: Dataset) -> Iterator[Course]:
    """Steps that the new rows leave out are filled in."""
    trend = [column.name for column in dataset.all_columns].index(dataset.time[0])
    old, times = dataset.all_columns[trend].values, new.all_columns[trend].values
    theirs, ours = (
        np.zeros(own.rows, int) if own.subjects is None else own.subjects for own in (dataset, new)
    )
    assert dataset.steps is not None
    in_turn = np.argsort(dataset.steps)
    lengths = np.diff(old[in_turn])[np.diff(dataset.steps[in_turn]) == 1]
    lengths = lengths if len(lengths) else np.diff(np.unique(old))
    for subject in np.intersect1d(theirs, ours):
        last = int(np.where(theirs == subject, old, -np.inf).argmax())
        course, now = Course(last, [], []), old[last]
        later = np.flatnonzero((ours == subject) & (times > now))
        for row in later[np.argsort(times[later], kind="stable")].tolist():
            if (length := times[row] - now) > 0:
                steps = 1 if length <= lengths.max() else max(round(length / lengths.mean()), 1)
                course.times.extend(np.linspace(now, times[row], steps + 1)[1:].tolist())
                course.rows.extend([NO_ROW] * (steps - 1) + [row])
                now = times[row]
        if len(course.rows) > 1:
            yield course


def _draws(
    post: Result, new: Dataset, courses: list[Course], targets: list[int]
) -> Iterator[tuple[int, Floats]]:
    """Each new row, and its targets by [target, draw]."""
    scorers, rng = scorers_by_table(post), np.random.default_rng(0)
    dags, table_of = paired_draws(post, len(scorers))
    fits, found = [cache(scorer.fit_within) for scorer in scorers], []
    for place in systematic(post.dag_weights, NETWORKS, 0.5):
        design, families = scorers[table_of[place]].design, []
        for child, parents in _in_order(dags[place]):
            local = fits[table_of[place]](child, parents)
            # A label's draw would lose its subject's own level.
            families.append(local.draw(rng) if design.columns[child].is_continuous else local)
        found.append(list(_Particles(design, families, new, courses, rng).run(targets)))
    drawn = np.concatenate(found, axis=3)
    for subject, course in enumerate(courses):
        for step, row in enumerate(course.rows):
            if row != NO_ROW:
                yield row, drawn[step, :, subject]


def _in_order(dag: Parents) -> list[tuple[int, tuple[int, ...]]]:
    parents = unpack_parents(dag)
    return [(child, parents[child]) for child in parents_first(dict(enumerate(parents)))]


class _Particles:
    """One network. Cells that a new row gives weigh its particles, which are then resampled."""

    def __init__(
        self,
        design: Design,
        families: list[Conditional],
        new: Dataset,
        courses: list[Course],
        rng: np.random.Generator,
    ) -> None:
        self.design, self.families, self.new, self.rng = design, families, new, rng
        self.courses, self.shape = courses, (len(courses), PARTICLES)
        last = np.repeat([course.last for course in courses], PARTICLES)
        self.cells: Cells = {number: own[last] for number, own in enumerate(design.values)}
        numbers = {
            own.past if own.past[1] else (own.name, 0): n for n, own in enumerate(design.columns)
        }
        self.trend = numbers[design.dataset.time[0], 0]
        self.nearer = {n: numbers[name, lag - 1] for (name, lag), n in numbers.items() if lag}
        self.changing = {numbers[name, 0] for name, lag in numbers if lag}
        if (shared := numbers.get((shared_name(design.dataset.time[0]), 0))) is not None:
            # The shocks that all subjects will share are unknown: take those of some past time.
            self.cells[shared] = np.full(len(last), rng.choice(design.values[shared]))

    def run(self, targets: list[int]) -> Iterator[Floats]:
        """For each step, the targets by [target, subject, particle]."""
        for step in range(max(len(course.rows) for course in self.courses)):
            places = [(own, min(step, len(own.rows) - 1)) for own in self.courses]
            rows = np.repeat([own.rows[at] for own, at in places], PARTICLES)
            self.cells |= {number: self.cells[nearer] for number, nearer in self.nearer.items()}
            self.cells[self.trend] = np.repeat([own.times[at] for own, at in places], PARTICLES)
            self.cells = self._drawn(rows)
            yield np.array([self.cells[own].reshape(self.shape) for own in targets], float)

    def _drawn(self, rows: Ints) -> Cells:
        """A covariate that is not given, and what never changes, stay as they were."""
        cells, logs, is_given = dict(self.cells), np.zeros(len(rows)), {}
        for number, column in enumerate(self.new.all_columns):
            is_given[number] = (rows != NO_ROW) & ~column.gaps[rows]
            cells[number] = np.where(is_given[number], column.values[rows], cells[number])
        for local in (own for own in self.families if own.child in self.changing):
            if (is_seen := is_given[local.child]).any():
                logs += np.where(is_seen, local.log_density(cells), 0)
            cells[local.child] = np.where(
                is_seen, cells[local.child], local.sample(cells, len(rows), self.rng)
            )
        by_subject = logs.reshape(self.shape)
        weights = np.exp(by_subject - by_subject.max(axis=1, keepdims=True))
        shares = (weights / weights.sum(axis=1, keepdims=True)).cumsum()
        marks = (np.arange(len(rows)) + self.rng.uniform(0.01, 0.99)) / PARTICLES
        kept = shares.searchsorted(marks)
        return {number: own[kept] for number, own in cells.items()}


def _summary(
    dataset: Dataset, targets: list[int], drawn: Floats, tails: tuple[float, float]
) -> Floats:
    """As `predict` lays it out: the labels' shares, or each target's figures and correlations."""
    columns = [dataset.columns[own] for own in targets]
    if not columns[0].is_continuous:
        sizes = [len(column.levels) for column in columns]
        cells = np.ravel_multi_index(tuple(drawn.astype(int)), sizes)
        counts = np.bincount(cells, minlength=np.prod(sizes)) + 1 / np.prod(sizes)
        return counts / counts.sum()
    values = np.array([own.in_original_units(at) for own, at in zip(columns, drawn, strict=True)])
    quantiles = np.quantile(values, [tails[0], 0.5, tails[1]], axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.nan_to_num(np.atleast_2d(np.corrcoef(values)))
    return np.vstack([values.mean(axis=1), values.std(axis=1), quantiles, correlations]).T.ravel()
