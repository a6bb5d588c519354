"""One total effect, with all that a reader needs to judge it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names
from ordermcmc.data.values import as_number
from ordermcmc.effects import assumptions, wording
from ordermcmc.effects.distribution import SCALES, Distribution, Size, mixture_size
from ordermcmc.effects.g_formula import Arms
from ordermcmc.effects.identification import Directions
from ordermcmc.effects.questions import Question, question_of, spelt_change, spelt_level
from ordermcmc.effects.sampling import ONE_EFFECT, Sampler
from ordermcmc.result import Result

MOST_EDGES_READ = 3


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """E[target | do(source = to)] against E[target | do(source = from)].

    Attributes
    ----------
    contrast
        Each source's two values.
    level
        The label whose probability moves, or the measurement that is to be exceeded.
    mean, lower, upper, mcse
        Over networks and parameters, those without a path included. A ratio's mean is geometric.
    probability, given_path
        That a directed path leads from a source to the target, and the size if one does.
    unsettled, readings
        The pairs on whose direction the effect hangs, and its size under each direction.
    overlap, outside
        The share of rows that might have had either value, and the values beyond the table's.
    e_value, e_value_of_interval
        The risk ratio with both ends that a hidden confounder needs, to explain it away.
    subgroup_probability
        That the sources do not reach the subgroup `given`. All figures are conditional on that.
    """

    contrast: dict[Hashable, tuple[Any, Any]]
    target: Hashable
    level: Any
    scale: str
    given: dict[Any, Any]
    interval: float
    mean: float
    lower: float
    upper: float
    mcse: float
    probability: float
    given_path: Size
    unsettled: list[tuple[Hashable, Hashable]]
    readings: pd.DataFrame
    overlap: float
    outside: list[tuple[Hashable, Any]]
    e_value: float
    e_value_of_interval: float
    subgroup_probability: float
    converged: bool

    @property
    def identified(self) -> bool:
        """Whether it is free of directions that the data leave open."""
        return not self.unsettled

    @property
    def warnings(self) -> list[str]:
        """Open directions, values beyond the table's and poor overlap, in words."""
        return wording.warnings_on(self)

    def __repr__(self) -> str:
        return wording.described(self)


def effect(
    post: Result,
    source: Any,
    target: Hashable,
    contrast: Any = None,
    *,
    level: Any = None,
    scale: str = "difference",
    **options: Any,
) -> Effect:
    """The total effect of one source, or of several set at once. `options` are `Sampler`'s."""
    dataset, labels, sampler = post.dataset, post.labels, Sampler(post, **options)
    question = question_of(dataset, source, target, contrast, level)
    check_scale(scale, question)
    found, arms = distribution_of(sampler, question, scale)
    among, directions = found.weights > 0, Directions(sampler)
    unsettled = directions.unsettled(question, found)
    readings = [
        (labels[edge[0]], labels[edge[1]], *on_scale(size, scale))
        for pair in unsettled[:MOST_EDGES_READ]
        for edge in (pair, pair[::-1])
        if (size := directions.reading(question, edge, scale))
    ]
    size, pairs = on_scale(found.size(sampler.tails), scale), _spelt(post, question, contrast)
    chance = found.probability.value
    given_path = mixture_size(found.values, 1, sampler.tails) if chance else Size(*[np.nan] * 3)
    changes = question.experiment.changes
    return Effect(
        {labels[variable]: pair for variable, pair in pairs.items()},
        labels[question.outcome.variable],
        spelt_level(dataset, question.outcome),
        scale,
        dict(sampler.given or {}),
        sampler.interval,
        *size,
        found.mcse * (1 if scale == "difference" else size.mean),
        chance,
        on_scale(given_path, scale),
        [(labels[one], labels[other]) for one, other in unsettled],
        pd.DataFrame(readings, columns=["parent", "child", *Size._fields]),
        min(assumptions.overlap(sampler, change, among) for change in changes),
        [
            (labels[variable], value)
            for variable, pair in pairs.items()
            for value in pair
            if assumptions.is_outside(dataset.columns[variable], value)
        ],
        *assumptions.e_values(sampler, question.outcome, arms, chance),
        float(found.weights.sum()),
        post.converged,
    )


def distribution_of(sampler: Sampler, question: Question, scale: str) -> tuple[Distribution, Arms]:
    """Only the networks with a path are simulated. The arms are theirs, by draw."""
    among = sampler.admissible(question.sources)
    path = sampler.dags.has_path(question.sources, question.outcome.variable) & among
    drawn = sampler.from_posterior(
        [question], path if sampler.dags.weights @ path else among, ONE_EFFECT
    )
    arms = Arms(*(part[:, 0] for part in drawn.arms))
    return Distribution.of(sampler, drawn, 0, path, among, scale), arms


def check_scale(scale: str, question: Question) -> None:
    if scale not in SCALES:
        raise InputError(f"The scale is {scale!r}. Use one of: {', '.join(SCALES)}.")
    if scale == "odds" and question.outcome.level is None:
        raise InputError(
            "Odds need an event. Give the level that the target is to reach or exceed."
        )


def on_scale(size: Size, scale: str) -> Size:
    return size if scale == "difference" else Size(*np.exp(size).tolist())


def _spelt(post: Result, question: Question, contrast: Any) -> dict[int, tuple[Any, Any]]:
    """Measurements are as the user gave them, since ranks cannot hold one beyond the table's."""
    dataset = post.dataset
    pairs = {c.variable: spelt_change(dataset, c) for c in question.experiment.changes}
    given = (
        contrast if isinstance(contrast, Mapping) else {post.labels[question.sources[0]]: contrast}
    )
    for name, pair in given.items():
        if pair is not None and (column := dataset.columns[dataset.index(name)]).is_continuous:
            before, after = (as_number(column, value) for value in as_names(pair))
            pairs[dataset.index(name)] = before, after
    return pairs
