"""The sign and size of each edge: its direct effect, with the other parents held fixed."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from ordermcmc.core.arrays import Bools, Floats, unpack_parents
from ordermcmc.effects import questions as ask
from ordermcmc.effects.assumptions import spread_of
from ordermcmc.effects.distribution import mixture_size
from ordermcmc.effects.questions import Experiment, Outcome, Question
from ordermcmc.effects.sampling import Effort, Sampler
from ordermcmc.effects.tables import distributions
from ordermcmc.models.gaussian.terms import places
from ordermcmc.models.plain import PlainScorer
from ordermcmc.networks.predictor import tails_of
from ordermcmc.networks.queries.summing import distinct
from ordermcmc.queries.parameters import paired_draws, plain_scorers
from ordermcmc.result import Result

ONE_EDGE = Effort(200, 400, 1024, 80)
COLUMNS = (
    "source",
    "target",
    "probability",
    "coefficient",
    "lower",
    "upper",
    "positive",
    "standardised",
    "from",
    "to",
    "level",
)


def direct_effects(post: Result, min_probability: float, interval: float) -> pd.DataFrame:
    """Slopes between ordered columns, and contrasts for edges at a category or a survival time."""
    edge = post.feature("edge").probability
    wanted = (edge >= min_probability) & (edge > 0)
    is_ordered = np.array([column.kind != "categorical" for column in post.dataset.columns])
    is_censored = np.array([column.is_survival for column in post.dataset.columns])
    has_slope = is_ordered[:, None] & is_ordered & ~is_censored
    rows = _slope_rows(post, wanted & has_slope, tails_of(interval))
    sampler = Sampler(post, interval=interval)
    for source, target in np.argwhere(wanted & ~has_slope).tolist():
        rows += _contrast_rows(sampler, source, target)
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def _contrast_rows(sampler: Sampler, source: int, target: int) -> list[tuple[Any, ...]]:
    """The source is changed for the target alone. A number's effect is for each of its units."""
    post, has_edge = sampler.post, sampler.dags.has_edge(source, target)
    dataset, edge, rows = post.dataset, post.feature("edge").probability, []
    questions = [
        Question(Experiment((), (change,), target), outcome)
        for change in ask.usual_changes(dataset, source)
        for outcome in ask.usual_outcomes(dataset, target)
        if has_edge.any()
    ]
    every = distributions(sampler, questions, [has_edge] * len(questions), effort=ONE_EDGE)
    for question, found in zip(questions, every, strict=True):
        [change], outcome = question.experiment.shown, question.outcome
        before, after = ask.spelt_change(dataset, change)
        is_number = ask.has_mean(dataset.columns[source])
        values = found.values / (float(after) - float(before) if is_number else 1)
        size = mixture_size(values, 1, sampler.tails)
        spread = spread_of(sampler, Outcome(source)) if is_number else 1
        standardised = size.mean * spread / (spread_of(sampler, outcome) or np.nan)
        names = post.labels[source], post.labels[outcome.variable]
        numbers = edge[source, outcome.variable], *size, np.mean(values > 0), standardised
        rows.append((*names, *numbers, before, after, ask.spelt_level(dataset, outcome)))
    return rows


def _slope_rows(post: Result, wanted: Bools, tails: tuple[float, float]) -> list[tuple[Any, ...]]:
    """Given the edge, a slope's posterior is a mixture of t's: one for each parent set with it."""
    scorers, edge, labels = plain_scorers(post), post.feature("edge").probability, post.labels
    numbers, rows = scorers[0].numbers, []
    for child in np.flatnonzero(wanted.any(axis=0)).tolist():
        for parent, slopes in _slopes(post, scorers, child, wanted[:, child]).items():
            mean, lower, upper, positive = _summarise(np.array(slopes), tails)
            units = numbers[child].scale / numbers[parent].scale
            size = mean * units, lower * units, upper * units
            standardised = mean * _spread(scorers[0], parent) / _spread(scorers[0], child) * units
            names = labels[parent], labels[child]
            rows.append((*names, edge[parent, child], *size, positive, standardised, *[None] * 3))
    return rows


def _slopes(
    post: Result, scorers: list[PlainScorer], child: int, wanted: np.ndarray
) -> dict[int, list[tuple[float, ...]]]:
    """For each wanted parent: the weight, centre, scale and degrees of freedom of each t."""
    dags, table_of = paired_draws(post, len(scorers))
    first, kind = distinct(np.column_stack([table_of, dags[:, child]]))
    weights = np.bincount(kind, post.dag_weights)
    slopes: dict[int, list[tuple[float, ...]]] = defaultdict(list)
    for draw, parents, weight in zip(
        first, unpack_parents(dags[first, child]), weights, strict=True
    ):
        if weight > 0 and wanted[list(parents)].any():
            scorer = scorers[table_of[draw]]
            fit = scorer.linear(child, parents)
            errors = np.sqrt(fit.variance * (fit.root**2).sum(axis=1))
            for parent, place in zip(parents, places(fit.terms), strict=False):
                if wanted[parent]:
                    at = place.start
                    slopes[parent].append((weight, fit.mean[at], errors[at], fit.freedom))
    return slopes


def _summarise(slopes: Floats, tails: tuple[float, float]) -> tuple[float, ...]:
    weight, centre, scale, freedom = slopes.T
    weight = weight / weight.sum()

    def below(value: float) -> float:
        return weight @ stdtr(freedom, (value - centre) / scale)

    def quantile(share: float) -> float:
        own = centre + scale * stdtrit(freedom, share)
        return brentq(lambda x: below(x) - share, (own - scale).min(), (own + scale).max())

    return weight @ centre, *map(quantile, tails), max(0.0, 1 - below(0))


def _spread(scorer: PlainScorer, variable: int) -> float:
    """The standard deviation. It is the prior's own scale, but for BGe's other conventions."""
    number = scorer.numbers[variable]
    numbers = number.numbers(scorer.design.values)
    return number.scale * float(
        np.sqrt(np.cov(numbers, aweights=scorer.design.dataset.weights, ddof=0))
    )
