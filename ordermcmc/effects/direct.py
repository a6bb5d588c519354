"""The sign and size of each edge: its direct effect, with the other parents held fixed."""

from functools import lru_cache, partial
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ordermcmc.core.arrays import Bools, Floats, heaviest_rows, unpack_parents
from ordermcmc.core.subsampling import subsample
from ordermcmc.effects import questions as ask
from ordermcmc.effects.distribution import distributions, mixture_size
from ordermcmc.effects.networks import Family, networks_of
from ordermcmc.effects.questions import Experiment, Outcome, Question
from ordermcmc.effects.sampling import EffectSampler, Effort
from ordermcmc.models.flexible.fits.measurement import Measurement
from ordermcmc.models.gaussian.posterior import Regression
from ordermcmc.models.gaussian.terms import Number, places
from ordermcmc.models.plain import PlainScorer
from ordermcmc.models.slopes import Averages, Fitted
from ordermcmc.networks.predictor import tails_of
from ordermcmc.networks.summaries import mixture_quantile
from ordermcmc.queries.parameters import has_own_fits, paired_draws, plain_scorers
from ordermcmc.result import Result

ONE_EDGE = Effort(200, 400, 1024, 80)
SETS_FITTED = 16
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
    rows = _slope_rows(post.whole, wanted & has_slope, tails_of(interval))
    sampler = EffectSampler(post, interval=interval)
    for source, target in np.argwhere(wanted & ~has_slope).tolist():
        rows += _contrast_rows(sampler, source, target)
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def _contrast_rows(sampler: EffectSampler, source: int, target: int) -> list[tuple[Any, ...]]:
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
        sd = sampler.sd_of(Outcome(source)) if is_number else 1
        standardised = size.mean * sd / (sampler.sd_of(outcome) or np.nan)
        names = post.labels[source], post.labels[outcome.variable]
        numbers = edge[source, outcome.variable], *size, np.mean(values > 0), standardised
        rows.append((*names, *numbers, before, after, ask.spelt_level(dataset, outcome)))
    return rows


def _slope_rows(post: Result, wanted: Bools, tails: tuple[float, float]) -> list[tuple[Any, ...]]:
    """Given the edge, a slope's posterior is a mixture of t's: one for each parent set with it."""
    if not wanted.any():
        return []
    slopes, edge, rows = _Slopes(post), post.feature("edge").probability, []
    dags, table_of = paired_draws(post, len(slopes.scorers))
    design, options = slopes.scorers[0].design, slopes.scorers[0].options
    sd = {v: own.scale for v, own in PlainScorer(design, options).numbers.items()}
    for child in np.flatnonzero(wanted.any(axis=0)).tolist():
        first, weights = heaviest_rows(
            np.column_stack([table_of, dags[:, child]]), post.dag_weights
        )
        sets = unpack_parents(dags[first, child])
        for parent in np.flatnonzero(wanted[:, child]).tolist():
            holding = weights * [parent in own for own in sets]
            if not holding.any():
                continue
            parts = [
                (
                    holding[own] / chance,
                    *slopes.of(int(table_of[first[own]]), child, sets[own], parent),
                )
                for own, chance in zip(*subsample(holding, slopes.most_sets), strict=True)
            ]
            *size, positive = _summarise(np.array(parts), tails)
            standardised = size[0] * sd[parent] / sd[child]
            names = post.labels[parent], post.labels[child]
            rows.append((*names, edge[parent, child], *size, positive, standardised, *[None] * 3))
    return rows


class _Slopes:
    """Those of the run's own fits or, under a textbook score, of linear regressions."""

    def __init__(self, post: Result) -> None:
        self.networks = networks_of(post) if has_own_fits(post) else None
        self.scorers = self.networks.scorers if self.networks else plain_scorers(post)
        self.most_sets = SETS_FITTED if self.networks else len(post.dag_weights)
        self.linear = lru_cache(4096)(self._linear)

    def of(
        self, table: int, child: int, parents: tuple[int, ...], parent: int
    ) -> tuple[float, float, float]:
        """The centre, scale and degrees of freedom of the parent's slope, in the columns' units."""
        if self.networks is None:
            line, place = self.linear(table, child, parents), parents.index(parent)
            at, term = places(line.terms)[place].start, cast("Number", line.terms[place])
            units = line.response.scale / term.scale
            error = np.sqrt(line.variance) * np.hypot.reduce(line.root[at])
            return line.mean[at] * units, error * units, line.freedom
        fit = cast("Fitted", self.networks.fit(Family(table, child, parents)))
        averages = Averages(self.scorers[table].design, fit)
        slope, *loadings = averages.slope(partial(averages.mean, fit), averages.step(parent))
        error = max(np.hypot.reduce(loadings), np.finfo(float).tiny)
        return slope, error, fit.freedom if isinstance(fit, Measurement) else np.inf

    def _linear(self, table: int, child: int, parents: tuple[int, ...]) -> Regression:
        return cast("PlainScorer", self.scorers[table]).linear(child, parents)


def _summarise(slopes: Floats, tails: tuple[float, float]) -> tuple[float, ...]:
    weight, centre, scale, freedom = slopes.T
    weight = weight / weight.sum()

    def below(value: Any) -> Floats:
        return weight @ stdtr(freedom, (value - centre) / scale)

    ends = (mixture_quantile(below, centre + scale * stdtrit(freedom, p), p) for p in tails)
    return weight @ centre, *map(float, ends), max(0.0, 1 - float(below(0)))
