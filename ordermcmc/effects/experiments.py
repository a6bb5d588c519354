"""Which variable to set next, by the information that the experiment is expected to give."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from ordermcmc.core.arrays import Ints, distinct
from ordermcmc.core.errors import InputError
from ordermcmc.effects.distribution import distributions
from ordermcmc.effects.networks import DrawnDags, drawn_dags
from ordermcmc.effects.questions import question_of
from ordermcmc.effects.sampling import ONE_EFFECT, EffectSampler
from ordermcmc.options.fields import whole
from ordermcmc.result import Result

LEAST_LINK = 0.5
"""An experiment is taken to direct the variable's links of this probability, and no others."""


def next_experiment(
    post: Result, source: Any = None, target: Hashable | None = None, **options: Any
) -> pd.DataFrame:
    """The variables, by what setting each would teach about the graph or about one effect.

    `expected_information` is in bits, of an experiment large enough to direct the variable's
    likely links. Setting the source also measures the effect, in a two-armed trial of `rows`
    rows: by default the table's. Add such rows as `interventions`, and run again.
    """
    if (source is None) != (target is None) or (source is None and options):
        raise InputError("To learn about one effect, give both its source and its target.")
    bits = _about_graph(post) if source is None else _about_effect(post, source, target, **options)
    name = "expected_information"
    table = pd.DataFrame({"variable": post.labels, name: np.round(bits, 9).clip(0)})
    return table.sort_values(name, ascending=False, kind="stable", ignore_index=True)


def _about_graph(post: Result) -> list[float]:
    """The entropy of the directions of the variable's links, given which of them are there."""
    drawn = drawn_dags(post)

    def entropy(directions: Ints) -> float:
        return float(entr(np.bincount(distinct(directions)[1], drawn.weights)).sum() / np.log(2))

    every = (_directions(post, drawn, variable) for variable in range(len(post.labels)))
    return [entropy(directions) - entropy(abs(directions)) for directions in every]


def _about_effect(
    post: Result,
    source: Any,
    target: Hashable,
    contrast: Any = None,
    level: Any = None,
    rows: int | None = None,
    **options: Any,
) -> list[float]:
    """Half the log of the factor by which its variance is expected to fall.

    Setting the source also measures the effect, in `rows` new rows split between the two arms.
    """
    sampler = EffectSampler(post, **options)
    question = question_of(post.dataset, source, target, contrast, level)
    [effect] = distributions(sampler, [question], ONE_EFFECT)
    _, variance = effect.moments_given(np.ones(len(effect.path), bool))
    rows = post.dataset.rows if rows is None else whole("rows", rows, least=2)
    of_trial, bits = 4 * sampler.sd_of(question.outcome) ** 2 / rows, []
    for variable in range(len(post.labels)):
        result = distinct(_directions(post, sampler.dags, variable))[1]
        shares = np.bincount(result, effect.weights) / effect.weights.sum()
        left = np.array([effect.moments_given(result == own)[1] for own in range(len(shares))])
        if question.sources == (variable,) and of_trial:
            left = left * of_trial / (left + of_trial)
        expected = max(shares @ left, 1e-12 * variance)
        bits.append(np.log2(variance / expected) / 2 if variance else 0.0)
    return bits


def _directions(post: Result, drawn: DrawnDags, variable: int) -> Ints:
    """By [draw, likely neighbour]: 1 for a child, -1 for a parent, and 0 for no link."""
    neighbours = np.flatnonzero(post.feature("link").probability[variable] >= LEAST_LINK).tolist()
    directions = np.zeros((len(drawn.dags), max(len(neighbours), 1)), np.int8)
    for column, other in zip(directions.T, neighbours, strict=False):
        column[drawn.has_edge(variable, other)] = 1
        column[drawn.has_edge(other, variable)] = -1
    return directions
