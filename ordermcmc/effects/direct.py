"""The sign and size of each edge: its direct effect, with the other parents held fixed."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ordermcmc.core.arrays import Bools, Floats, heaviest_rows, unpack_parents
from ordermcmc.effects import questions as ask
from ordermcmc.effects.distribution import distributions, mixture_size
from ordermcmc.effects.questions import Experiment, Outcome, Question
from ordermcmc.effects.sampling import Effort, Sampler
from ordermcmc.models.gaussian.terms import places
from ordermcmc.models.plain import PlainScorer
from ordermcmc.networks.predictor import tails_of
from ordermcmc.networks.summaries import mixture_quantile
from ordermcmc.queries.parameters import paired_draws, plain_scorers
from ordermcmc.result import Result

ONE_EDGE = Effort(200, 400, 1024, 80)
SIZES = ("coefficient", "lower", "upper", "positive", "standardised")
COLUMNS = ("source", "target", "probability", *SIZES, "from", "to", "level")


def direct_effects(
    post: Result, *, min_probability: float = 0.05, interval: float = 0.95
) -> pd.DataFrame:
    """The model-averaged direct effect along each edge, given that it is there.

    It is a slope between ordered columns, and a contrast at a category or a survival time.
    """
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
    every = distributions(sampler, questions, ONE_EDGE, edge=has_edge)
    for question, found in zip(questions, every, strict=True):
        [change], outcome = question.experiment.shown, question.outcome
        before, after = ask.spelt_change(dataset, change)
        is_number = ask.has_mean(dataset.columns[source])
        values = found.values / (float(after) - float(before) if is_number else 1)
        size = mixture_size(values, 1, sampler.tails)
        spread = sampler.spread_of(Outcome(source)) if is_number else 1
        standardised = size.mean * spread / (sampler.spread_of(outcome) or np.nan)
        names = post.labels[source], post.labels[outcome.variable]
        numbers = edge[source, outcome.variable], *size, np.mean(values > 0), standardised
        rows.append((*names, *numbers, before, after, ask.spelt_level(dataset, outcome)))
    return rows


def _slope_rows(post: Result, wanted: Bools, tails: tuple[float, float]) -> list[tuple[Any, ...]]:
    """Given the edge, a slope's posterior is a mixture of t's: one for each parent set with it."""
    scorers, edge, labels = plain_scorers(post), post.feature("edge").probability, post.labels
    design, numbers, rows = scorers[0].design, scorers[0].numbers, []
    # The standard deviation is the prior's own scale, but for BGe.
    spread = {v: own.scale for v, own in PlainScorer(design, scorers[0].options).numbers.items()}
    for child in np.flatnonzero(wanted.any(axis=0)).tolist():
        for parent, slopes in _slopes(post, scorers, child, wanted[:, child]).items():
            mean, lower, upper, positive = _summarise(np.array(slopes), tails)
            units = numbers[child].scale / numbers[parent].scale
            size = mean * units, lower * units, upper * units
            standardised = size[0] * spread[parent] / spread[child]
            names = labels[parent], labels[child]
            rows.append((*names, edge[parent, child], *size, positive, standardised, *[None] * 3))
    return rows


def _slopes(
    post: Result, scorers: list[PlainScorer], child: int, wanted: np.ndarray
) -> dict[int, list[tuple[float, ...]]]:
    """For each wanted parent: the weight, centre, scale and degrees of freedom of each t."""
    dags, table_of = paired_draws(post, len(scorers))
    first, weights = heaviest_rows(np.column_stack([table_of, dags[:, child]]), post.dag_weights)
    slopes: dict[int, list[tuple[float, ...]]] = defaultdict(list)
    for draw, weight in zip(first, weights, strict=True):
        [parents] = unpack_parents(dags[[draw], child])
        if weight > 0 and wanted[list(parents)].any():
            fit = scorers[table_of[draw]].linear(child, parents)
            errors = np.sqrt(fit.variance * (fit.root**2).sum(axis=1))
            for parent, place in zip(parents, places(fit.terms), strict=False):
                if wanted[parent]:
                    at = place.start
                    slopes[parent].append((weight, fit.mean[at], errors[at], fit.freedom))
    return slopes


def _summarise(slopes: Floats, tails: tuple[float, float]) -> tuple[float, ...]:
    weight, centre, scale, freedom = slopes.T
    weight = weight / weight.sum()

    def below(value: Any) -> Floats:
        return weight @ stdtr(freedom, (value - centre) / scale)

    ends = (mixture_quantile(below, centre + scale * stdtrit(freedom, p), p) for p in tails)
    return weight @ centre, *map(float, ends), max(0.0, 1 - float(below(0)))
