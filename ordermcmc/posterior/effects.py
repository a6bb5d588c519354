"""The sign and size of each edge between ordered columns."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from ordermcmc.core.arrays import Floats, unpack_parents
from ordermcmc.models.gaussian.terms import places
from ordermcmc.models.plain import PlainScorer
from ordermcmc.networks.predictor import tails_of
from ordermcmc.networks.queries.summing import distinct
from ordermcmc.posterior.parameters import paired_draws, plain_scorers

if TYPE_CHECKING:
    from ordermcmc.posterior.result import Posterior

COLUMNS = (
    "source",
    "target",
    "probability",
    "coefficient",
    "lower",
    "upper",
    "positive",
    "standardised",
)


def effects_of(post: "Posterior", min_probability: float, interval: float) -> pd.DataFrame:
    """Given the edge, a slope's posterior is a mixture of t's: one for each parent set with it."""
    tails, scorers = tails_of(interval), plain_scorers(post)
    edge, labels = post.feature("edge").probability, post.labels
    numbers = scorers[0].numbers
    ordered = np.isin(np.arange(len(labels)), list(numbers))
    wanted = (edge >= min_probability) & ordered & ordered[:, None]
    rows = []
    for child in np.flatnonzero(wanted.any(axis=0)).tolist():
        for parent, slopes in _slopes(post, scorers, child, wanted[:, child]).items():
            mean, lower, upper, positive = _summarise(np.array(slopes), tails)
            units = numbers[child].scale / numbers[parent].scale
            size = mean * units, lower * units, upper * units
            standardised = mean * _spread(scorers[0], parent) / _spread(scorers[0], child) * units
            names = labels[parent], labels[child]
            rows.append((*names, edge[parent, child], *size, positive, standardised))
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def _slopes(
    post: "Posterior", scorers: list[PlainScorer], child: int, wanted: np.ndarray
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
