"""The fit of each family of the consensus DAG, by quantile residuals (Dunn and Smyth 1996)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.dataset import Column
from ordermcmc.effects.networks import Family, networks_of
from ordermcmc.queries.consensus import consensus
from ordermcmc.result import Result

MOST_ROWS, DRAWS, BINS = 2000, 99, 5
LEVEL = 0.001
LEAST_MISFIT = 0.03
"""No model is exact, so a fault must also amount to this much, as an R² or a squared shift."""

COLUMNS = ("variable", "parents", "explained", "coverage", "fault")


def family_fits(post: Result, rng: np.random.Generator) -> pd.DataFrame:
    whole = post.whole
    dag, dataset = consensus(whole).dag, whole.dataset
    rows = [
        (label, dag[label], *_fit(whole, child, tuple(map(dataset.index, dag[label])), rng))
        for child, label in enumerate(post.labels)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _fit(
    post: Result, child: int, parents: tuple[int, ...], rng: np.random.Generator
) -> tuple[float, float, str]:
    networks, column = networks_of(post), post.dataset.columns[child]
    local, design = networks.fit(Family(0, child, parents)), networks.scorers[0].design
    weights = post.dataset.row_weights(child) * ~column.gaps
    if not weights.any():
        return np.nan, np.nan, ""
    rows = rng.permutation(np.flatnonzero(weights))[:MOST_ROWS]
    weights = weights[rows] / weights[rows].mean()
    values = {v: design.values[v][np.repeat(rows, DRAWS)] for v in local.parents}
    drawn = local.sample(values, len(rows) * DRAWS, rng).reshape(-1, DRAWS)
    seen, sides = column.values[rows], column.sides[rows]
    below, up_to = (drawn < seen[:, None]).sum(axis=1), (drawn <= seen[:, None]).sum(axis=1) + 1
    # A censored cell lies anywhere on its side, and a tie anywhere among its equals.
    ranks = rng.uniform(np.where(sides < 0, 0, below), np.where(sides > 0, DRAWS + 1, up_to))
    quantiles = (ranks / (DRAWS + 1)).clip(1e-3, 1 - 1e-3)
    subjects = post.dataset.subjects
    count = len(rows) if subjects is None else len(np.unique(subjects[rows]))
    against = {design.columns[v].name: _bins(design.columns[v].take(rows)) for v in parents}
    faults = "; ".join(_faults(quantiles, against, weights, count))
    coverage = np.average(np.abs(quantiles - 0.5) < 0.45, weights=weights)
    return _explained(column, seen, drawn, weights), float(coverage), faults


def _explained(column: Column, seen: Any, drawn: Any, weights: Floats) -> float:
    """R², or for labels the same share of the Brier score."""
    if column.censored is not None:
        return np.nan
    if column.kind == "categorical":
        levels = np.unique(seen)
        means = np.column_stack([(drawn == level).mean(axis=1) for level in levels])
        seen = seen[:, None] == levels
    else:
        seen, means = seen[:, None], drawn.mean(axis=1, keepdims=True)
    total = weights @ ((seen - np.average(seen, 0, weights)) ** 2).sum(axis=1)
    return max(1 - weights @ ((seen - means) ** 2).sum(axis=1) / total, 0.0) if total else np.nan


def _bins(column: Column) -> Ints:
    if not column.is_continuous:
        return np.unique(column.values, return_inverse=True)[1]
    return np.searchsorted(np.quantile(column.values, np.arange(1, BINS) / BINS), column.values)


def _faults(
    quantiles: Floats, against: dict[str, Ints], weights: Floats, count: int
) -> Iterator[str]:
    """If the family fits, the quantiles are uniform, whatever the parents."""

    def is_clear(misfit: float, freedom: int) -> bool:
        return misfit - freedom / count > LEAST_MISFIT and chdtrc(freedom, misfit * count) < LEVEL

    shares = np.bincount((quantiles * 10).astype(int), weights, 10) / weights.sum()
    if is_clear(10 * ((shares - 0.1) ** 2).sum(), 9):
        yield "the noise has another shape"
    scores = ndtri(quantiles)
    for name, bins in against.items():
        sizes = np.bincount(bins, weights)
        for what, own in (("mean", scores), ("spread", np.abs(scores))):
            centred = own - np.average(own, weights=weights)
            between = (np.bincount(bins, centred * weights) ** 2 / sizes.clip(1e-9)).sum()
            if is_clear(between / (weights @ centred**2 + 1e-12), len(set(bins)) - 1):
                yield f"the residuals' {what} changes with {name}"
                break
