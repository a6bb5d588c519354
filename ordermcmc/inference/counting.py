"""Averages over drawn DAGs, with standard errors that allow for how they were drawn."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ordermcmc.core.arrays import Floats
from ordermcmc.inference.estimates import Draws, Feature

# Few enough that a batch outlasts the autocorrelation; enough to know the error to about 13%.
BATCHES = 32


class Estimate(NamedTuple):
    """A posterior mean and its Monte Carlo standard error: 0 if exact, NaN if none is claimed."""

    value: float
    mcse: float


def batches(draws: Draws) -> Iterator[tuple[int, slice]]:
    """Stretches of consecutive draws, as indices into (chains, draws)."""
    chains, length = draws.dags.shape[:2]
    per_chain = min(length, -(-BATCHES // chains))
    for chain in range(chains):
        for batch in range(per_chain):
            yield chain, slice(batch * length // per_chain, (batch + 1) * length // per_chain)


def average(draws: Draws, values: ArrayLike) -> Estimate:
    """The mean of one number per draw. A weighted list has no simulation error."""
    series = np.reshape(np.asarray(values, float), draws.dags.shape[:2])
    if draws.weights is not None:
        return Estimate(float(np.average(series, weights=draws.weights)), 0.0)
    variance = series.var() / series.size
    if not draws.independent:
        sums, sizes = np.transpose(
            [(series[own].sum(), series[own].size) for own in batches(draws)]
        )
        variance = max(variance, batch_means([(sums, sizes)])[2])
    return Estimate(float(series.mean()), float(np.sqrt(variance)))


def share(draws: Draws, counts: Iterable[tuple[Floats, Floats]]) -> Feature:
    """The share of chances that were hits, from the counts of both in each of the `batches`."""
    hits, chances, batch_variance = batch_means((a[None], b[None]) for a, b in counts)
    proportion = np.clip(_divide(hits, chances), 0, 1)
    if draws.weights is not None:
        return Feature(proportion, np.zeros_like(proportion))
    # Half a hit and half a miss are added, since never seeing a thing does not make it impossible.
    softened = (hits + 0.5) / (chances + 1)
    variance = softened * (1 - softened) / (chances + 1)
    if not draws.independent:
        variance = np.maximum(variance, batch_variance)
    return Feature(proportion, np.sqrt(variance))


def batch_means(totals: Iterable[tuple[Any, Any]]) -> tuple[Floats, Floats, Floats]:
    """Σa, Σb and the variance of r = Σa/Σb, which is B/(B−1) · Σ(a − rb)² / (Σb)² for B batches.

    The totals come by [batch, ...], some batches at a time. They are compared with the mean of
    all chains, so chains that disagree widen the error.
    """
    count, sums = 0, [0.0] * 5
    for a, b in totals:
        count += len(a)
        products = (np.einsum("b...,b...", *pair) for pair in ((a, a), (a, b), (b, b)))
        for place, term in enumerate([a.sum(axis=0), b.sum(axis=0), *products]):
            sums[place] += term
    a, b, aa, ab, bb = map(np.asarray, sums)
    ratio = _divide(a, b)
    scatter = np.maximum(aa - 2 * ratio * ab + ratio**2 * bb, 0)
    return a, b, _divide(scatter, b * b) * count / max(count - 1, 1)


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
