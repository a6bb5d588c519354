"""Robins's g-formula by simulation, for many experiments at once.

Rows of the table keep the values that an experiment cannot reach. The rest is drawn anew in both
arms, with the same parameters and the same noise, so the arms differ by the experiment alone.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bools, Floats, Ints, Parents, unpack_parents
from ordermcmc.core.graphs.features import dag_features
from ordermcmc.data.dataset import Column
from ordermcmc.effects.networks import Family
from ordermcmc.effects.questions import Outcome, Question
from ordermcmc.effects.weak_parents import WeakParents
from ordermcmc.models.gaussian.terms import level_values
from ordermcmc.models.interface import Conditional


class DrawnFamily(NamedTuple):
    """A family to be drawn in some `experiments`. A later step reads it if it `is_parent`."""

    family: Family
    experiments: Ints
    is_parent: bool


class Arms(NamedTuple):
    """The outcome's means by [..., arm], and the rows' share of their covariance."""

    means: Floats
    noise: Floats

    def at(self, *index: Any) -> "Arms":
        return Arms(self.means[index], self.noise[index])

    @classmethod
    def stacked(cls, parts: Iterable["Arms"]) -> "Arms":
        return cls(*map(np.array, zip(*parts, strict=True)))


class Experiments:
    """The questions, sorted by experiment and by the variable that they measure."""

    def __init__(
        self, questions: Sequence[Question], columns: Sequence[Column], nodes: int
    ) -> None:
        self.columns, self.count = columns, len(questions)
        experiments = list(dict.fromkeys(question.experiment for question in questions))
        number = {experiment: place for place, experiment in enumerate(experiments)}
        self.is_set, self.is_shown, self.is_measured = np.zeros((3, len(number), nodes), bool)
        self.values, self.shown = np.zeros((2, len(number), nodes, 2))
        self.shown_to = np.array([experiment.shown_to for experiment in experiments])
        self.is_held = np.zeros((len(number), nodes), bool)
        for place, (changes, shown, _, held) in enumerate(experiments):
            self.is_held[place, list(held)] = True
            for variable, *arms in changes:
                self.is_set[place, variable], self.values[place, variable] = True, arms
            for variable, *arms in shown:
                self.is_shown[place, variable], self.shown[place, variable] = True, arms
        self.asked: dict[int, dict[Outcome, Ints]] = defaultdict(dict)
        for place, (experiment, outcome) in enumerate(questions):
            self.is_measured[number[experiment], outcome.variable] = True
            own = self.asked[outcome.variable].setdefault(outcome, np.full(len(number), -1))
            own[number[experiment]] = place

    def steps(
        self,
        dag: Parents,
        table: int,
        weak: WeakParents | None,
        lags: Mapping[int, tuple[int, ...]],
    ) -> list[DrawnFamily]:
        """What lies between the variables that are set and those measured, parents first.

        Some children also take further `lags`.
        """
        is_ancestor = dag_features(dag[None], "path")[0]
        is_reached = (self.is_set.astype(np.float32) @ is_ancestor > 0) & ~self.is_set
        is_reached |= self.shown_to[:, None] == np.arange(len(dag))
        is_needed, is_read = self.is_measured.copy(), np.zeros(len(dag), bool)
        depth, steps = is_ancestor.sum(axis=0), []
        reached = np.flatnonzero(is_reached.any(axis=0))
        for child in reached[np.argsort(-depth[reached], kind="stable")].tolist():
            active = np.flatnonzero(is_reached[:, child] & is_needed[:, child])
            if len(active):
                [parents] = unpack_parents(dag[[child]])
                if weak is not None:
                    parents = weak.added(child, parents, may_precede(child, is_ancestor))
                parents += lags.get(child, ())
                inputs = [parent for parent in parents if parent < len(dag)]
                is_needed[active[:, None], inputs] = is_read[inputs] = True
                steps.append(
                    DrawnFamily(Family(table, child, parents), active, bool(is_read[child]))
                )
        return steps[::-1]

    def run(
        self,
        steps: Sequence[DrawnFamily],
        draw: Callable[[Family], Conditional],
        table: Sequence[NDArray[Any]],
        rows: Ints,
        rng: np.random.Generator,
    ) -> Arms:
        """By question. It is NaN where the experiment cannot reach the outcome."""
        means, noise = np.full((self.count, 2), np.nan), np.zeros((self.count, 2, 2))
        drawn: dict[int, tuple[Ints, NDArray[Any]]] = {}
        for family, active, is_parent in steps:
            local, child, shape = draw(family), family.child, (len(active), 2, len(rows))
            given = {
                parent: self._in_arms(parent, child, active, table[parent][rows], drawn)
                for parent in local.parents
            }
            if is_parent or self.columns[child].is_continuous:
                places = np.full(len(self.is_set), -1)
                places[active] = np.arange(len(active))
                values = np.broadcast_to(local.sample(given, len(rows), rng), shape)
                if (is_held := self.is_held[active, child]).any():
                    values = np.where(is_held[:, None, None], values[:, :1], values)
                drawn[child] = places, values
            chances = None
            for outcome, questions in self.asked.get(child, {}).items():
                if not (is_asked := questions[active] >= 0).any():
                    continue
                if (column := self.columns[child]).is_continuous:
                    by_row = outcome_of_values(column, outcome.level, drawn[child][1])
                else:  # The expectation given the parents has less noise than a draw.
                    chances = _chances(local, given, column) if chances is None else chances
                    levels = np.arange(len(chances))
                    by_row = np.tensordot(
                        outcome_of_values(column, outcome.level, levels), chances, 1
                    )
                by_row, own = np.broadcast_to(by_row, shape)[is_asked], questions[active][is_asked]
                means[own] = centre = by_row.mean(axis=2)
                by_row = by_row - centre[..., None]
                noise[own] = by_row @ by_row.swapaxes(1, 2) / len(rows) ** 2
        return Arms(means, noise)

    def _in_arms(
        self,
        parent: int,
        child: int,
        active: Ints,
        observed: NDArray[Any],
        drawn: dict[int, tuple[Ints, NDArray[Any]]],
    ) -> NDArray[Any]:
        """By [experiment, arm, row], or by row alone where no experiment moves it."""
        if parent >= self.is_set.shape[1]:
            return observed
        is_set = self.is_set[active, parent]
        is_shown = self.is_shown[active, parent] & (self.shown_to[active] == child)
        if not (parent in drawn or (is_set | is_shown).any()):
            return observed
        values = np.tile(observed, (len(active), 2, 1))
        if parent in drawn:
            places = drawn[parent][0][active]
            values[places >= 0] = drawn[parent][1][places[places >= 0]]
        values[is_set] = self.values[active[is_set], parent, :, None]
        values[is_shown] = self.shown[active[is_shown], parent, :, None]
        return values


def _chances(local: Conditional, given: dict[int, NDArray[Any]], column: Column) -> Floats:
    """By [level, experiment, arm, row]."""
    levels = np.arange(len(column.levels)).reshape(-1, 1, 1, 1)
    return np.exp(local.log_density(given | {local.child: levels}))


def outcome_of_values(column: Column, level: float | None, values: NDArray[Any]) -> Floats:
    if level is not None:
        return np.asarray(values > level if column.is_continuous else values == level, float)
    numbers = level_values(column)
    return column.in_original_units(values) if numbers is None else numbers[values]


def may_precede(child: int, is_ancestor: Bools) -> Bools:
    """The variables that are drawn before the child, or that nothing moves together with it."""
    depth = is_ancestor.sum(axis=0)
    is_related = is_ancestor[is_ancestor[:, child]].any(axis=0) | is_ancestor[child]
    return (depth < depth[child]) | ~is_related
