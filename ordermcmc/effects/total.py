"""One total effect, with all that a reader needs to judge it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.graphs.named import as_names
from ordermcmc.data.reading.study.survival import competing_labels
from ordermcmc.data.values import as_number
from ordermcmc.effects import assumptions, wording
from ordermcmc.effects.distribution import Size, distributions, mixture_size
from ordermcmc.effects.identification import Directions
from ordermcmc.effects.questions import (
    Question,
    question_of,
    spelt_change,
    spelt_level,
    usual_horizon,
)
from ordermcmc.effects.sampling import ONE_EFFECT, EffectSampler
from ordermcmc.result import Result

MOST_EDGES_READ = 3


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """E[target | do(source = to)] against E[target | do(source = from)].

    Attributes
    ----------
    contrast
        Each source's two values.
    level, horizon
        The label whose probability moves, or the measurement that is to be exceeded; and what
        that time is, if it was chosen for a survival time.
    mean, lower, upper, mcse
        Over networks and parameters, those that rule it out included. A ratio's mean is geometric.
    probability, given_path
        That a directed path leads from a source to the target, and the size in the networks that
        let the source act: under a default score, all whose order allows it.
    unsettled, readings
        The pairs on whose direction the effect hangs, and its size under each direction.
    overlap, outside
        The share of rows that might have had either value, and the values beyond the table's.
    e_value, e_value_of_interval
        The risk ratio with both ends that a hidden confounder needs, to explain it away.
    adjusted_for, unadjusted
        The columns adjusted for in most networks, and the plain contrast with no adjustment.
    competing
        The labels of other kinds of event that end a survival time.
    cause_probability, assumes_nothing_hidden
        That a path leads there even if further causes are hidden; and whether the size needs
        there to be none, as it does unless the sources are roots or were set by experiment.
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
    adjusted_for: list[Hashable]
    unadjusted: Size | None
    horizon: str
    competing: list[str]
    cause_probability: float
    assumes_nothing_hidden: bool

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
    """The total effect of setting `source` to the contrast's second value, and not its first.

    Further options: `given`, `interval`, `draws`, `seed` and `weak_parents`.
    """
    dataset, labels, sampler = post.dataset, post.labels, EffectSampler(post, **options)
    question = question_of(dataset, source, target, contrast, level, scale)
    [found] = distributions(sampler, [question], ONE_EFFECT, scale)
    among, directions = found.weights > 0, Directions(sampler)
    unsettled = directions.unsettled(question, found)
    readings = [
        (labels[edge[0]], labels[edge[1]], *size)
        for pair in unsettled[:MOST_EDGES_READ]
        for edge in (pair, pair[::-1])
        if (size := directions.reading(question, edge, scale))
    ]
    pairs, given_path = _spelt(post, question, contrast), Size(*[np.nan] * 3)
    if found.chance:
        given_path = mixture_size(found.values, 1, sampler.tails, scale)
    changes, inputs = question.experiment.changes, post.whole.dataset.all_columns
    causes = post.feature("cause").probability[list(question.sources), question.outcome.variable]
    measured = dataset.columns[question.outcome.variable]
    is_usual_time = measured.is_survival and level is None
    is_usual_time &= scale != "hazard"
    return Effect(
        {labels[variable]: pair for variable, pair in pairs.items()},
        labels[question.outcome.variable],
        spelt_level(dataset, question.outcome),
        scale,
        dict(sampler.given or {}),
        sampler.interval,
        *found.size,
        found.mcse,
        found.probability,
        given_path,
        [(labels[one], labels[other]) for one, other in unsettled],
        pd.DataFrame(readings, columns=["parent", "child", *Size._fields]),
        min(assumptions.overlap(sampler, change, among) for change in changes),
        [
            (labels[variable], value)
            for variable, pair in pairs.items()
            for value in pair
            if assumptions.is_outside(dataset.columns[variable], value)
        ],
        *assumptions.e_values(sampler, question.outcome, found),
        float(found.weights.sum()),
        post.converged,
        [inputs[own].label for own in assumptions.adjusted(sampler, question, found)],
        assumptions.unadjusted(sampler, question, scale),
        usual_horizon(dataset, question.outcome.variable)[1] if is_usual_time else "",
        competing_labels(measured.event) if measured.event else [],
        float(causes.max()),
        not post.is_unconfounded[list(question.sources)].all(),
    )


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
