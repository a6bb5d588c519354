"""Impulse responses: the g-formula through the steps of a dynamic network."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats, Ints, Parents, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.features import dag_features
from ordermcmc.core.graphs.named import parents_first
from ordermcmc.effects.distribution import (
    Size,
    check_scale,
    contrasts,
    error_of_mean,
    error_on_scale,
    size_of,
)
from ordermcmc.effects.g_formula import Arms, may_precede, outcome_of_values
from ordermcmc.effects.identification import Directions
from ordermcmc.effects.networks import Family
from ordermcmc.effects.questions import Question, question_of
from ordermcmc.effects.sampling import FEWEST_DAGS, EffectSampler
from ordermcmc.models.interface import Conditional
from ordermcmc.options.fields import whole
from ordermcmc.result import Result

DRAWS, ROWS = 256, 256


def effect_over_time(
    post: Result,
    source: Any,
    target: Hashable,
    contrast: Any = None,
    *,
    steps: int = 5,
    sustained: bool = False,
    level: Any = None,
    scale: str = "difference",
    **options: Any,
) -> pd.DataFrame:
    """In a dynamic network, the effect at each of the `steps` after the source was set.

    It is set once or, if `sustained`, at every step. Other variables' lags count where their
    probability is over 0.5, so intervals leave out any doubt of those.
    Covariates stay as they were.
    """
    if not post.dataset.lags:
        raise InputError("This run has no lags. Run it with `time`, or ask for `effect`.")
    sampler = EffectSampler(post, **options)
    question = question_of(post.dataset, source, target, contrast, level)
    check_scale(scale, question)
    among, steps = sampler.admissible(question.sources), whole("steps", steps, least=0)
    chosen = sampler.dags.systematic_sample(among, sampler.draws or 2 * FEWEST_DAGS, sampler.rng)
    batches = np.arange(sampler.draws or DRAWS) % len(chosen)
    drawn = Arms.stacked(
        _Unrolled(sampler, question, sampler.dags.dags[place], place).run(steps, sustained)
        for place in chosen[batches]
    )
    paths = _paths(sampler, question, chosen, steps, sustained)
    is_identified, rows = not Directions(sampler).are_loose(question.sources), []
    for step in range(steps + 1):
        arms = drawn.at(slice(None), step)
        size = size_of(arms, scale, sampler.tails)
        mcse = error_on_scale(error_of_mean(contrasts(arms, scale)[0], batches), size, scale)
        rows.append((step, *size, mcse, paths[step], is_identified))
    return pd.DataFrame(rows, columns=["step", *Size._fields, "mcse", "probability", "identified"])


def _paths(
    sampler: EffectSampler, question: Question, chosen: Ints, steps: int, sustained: bool
) -> Floats:
    """By step, the share of the networks in which a path of their own edges leads to the target."""
    bare = EffectSampler(sampler.post, weak_parents=False)
    arms = Arms.stacked(
        _Unrolled(bare, question, sampler.dags.dags[place], place).run(steps, sustained)
        for place in chosen
    )
    return np.asarray((~np.isnan(arms.means[..., 0])).mean(axis=0))


class _Unrolled:
    """One network, from some rows onwards. What the experiment has reached is by [arm, row]."""

    def __init__(
        self, sampler: EffectSampler, question: Question, dag: Parents, place: int
    ) -> None:
        dataset, table = sampler.post.dataset, int(sampler.networks.table_of[place])
        self.question, self.rng, self.nodes = question, sampler.rng, len(dag)
        self.columns, population = dataset.all_columns, sampler.populations[table]
        rows = population.sample(ROWS, self.rng)
        self.observed = [values[rows] for values in population.values]
        self.past = {
            number: (dataset.index(column.past[0]), column.past[1])
            for number, column in enumerate(self.columns)
            if column.past[1]
        }
        self.lagged = {past: number for number, past in self.past.items()}
        parents, waiting = self._parents(sampler, dag, place), [question.outcome.variable]
        self.families: dict[int, Conditional] = {}
        while waiting:
            if (child := waiting.pop()) < self.nodes and child not in self.families:
                local = sampler.networks.fit(Family(table, child, parents[child]))
                self.families[child] = local.draw(self.rng)
                waiting += [self.past.get(parent, [parent])[0] for parent in local.parents]
        self.order = parents_first(
            {child: [own for own in parents[child] if own < self.nodes] for child in self.families}
        )
        self.history: list[dict[int, NDArray[Any]]] = []

    def _parents(self, sampler: EffectSampler, dag: Parents, place: int) -> list[tuple[int, ...]]:
        """Under a continuous prior the target also has the sources, now and at every lag."""
        if not sampler.is_continuous:
            return unpack_parents(dag)
        question = self.question
        opened = sampler.precedence.opened(dag, sampler.precedence.positions[place], question.edges)
        parents, target = unpack_parents(opened), question.outcome.variable
        if sampler.weak:
            is_ancestor = dag_features(opened[None], "path")[0]
            is_eligible = may_precede(target, is_ancestor)
            parents[target] = sampler.weak.added(target, parents[target], is_eligible)
        parents[target] += sampler.precedence.lags(question.sources, target)
        return parents

    def run(self, steps: int, sustained: bool) -> Arms:
        """By step. It is NaN until the experiment reaches the outcome."""
        means, noise = np.full((steps + 1, 2), np.nan), np.zeros((steps + 1, 2, 2))
        outcome = self.question.outcome
        for step in range(steps + 1):
            values = self._step(is_set=sustained or not step)[outcome.variable]
            if values.ndim > 1:
                by_row = outcome_of_values(self.columns[outcome.variable], outcome.level, values)
                means[step], noise[step] = by_row.mean(axis=1), np.cov(by_row) / ROWS
        return Arms(means, noise)

    def _step(self, is_set: bool) -> dict[int, NDArray[Any]]:
        """A variable without a past of its own is constant in time, so it stays as it was set."""
        now = {}
        for variable, *arms in self.question.experiment.changes:
            if is_set or (variable, 1) not in self.lagged:
                kind = self.observed[variable].dtype
                now[variable] = np.array(arms, kind)[:, None].repeat(ROWS, axis=1)
        self.history.append(now)
        for child in (child for child in self.order if child not in now):
            local = self.families[child]
            given = {parent: self._value(parent) for parent in local.parents}
            is_reached = any(values.ndim > 1 for values in given.values())
            if len(self.history) > 1 and (child, 1) not in self.lagged:
                now[child] = self.history[0][child]
            elif len(self.history) > 1 or is_reached:
                now[child] = local.sample(given, ROWS, self.rng)
            else:
                now[child] = self.observed[child]
        return now

    def _value(self, number: int) -> NDArray[Any]:
        variable, lag = self.past.get(number, (number, 0))
        if variable >= self.nodes:
            return self.observed[variable]
        if lag < len(self.history):
            return self.history[-1 - lag][variable]
        return self.observed[self.lagged[variable, lag - len(self.history) + 1]]
