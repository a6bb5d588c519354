"""The sums of products that linear models start from. Numbers are by [line, row]."""

from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column

ROWS_AT_ONCE = 8192


def weighted_gram(numbers: Floats, categories: Sequence[Column], weights: Floats) -> Floats:
    """The products of a constant, the numbers, and an indicator for each level."""
    parts = (slice(first, first + ROWS_AT_ONCE) for first in range(0, len(weights), ROWS_AT_ONCE))
    lines = (_lines(numbers, categories, rows) * np.sqrt(weights[rows]) for rows in parts)
    return np.asarray(sum(own @ own.T for own in lines))


def scatter_given(
    numbers: Floats, categories: Sequence[Column], weights: Floats, am: float
) -> tuple[Floats, int]:
    """The residuals' products after least squares on the levels, and the coefficients determined.

    The intercept's prior is worth `am` rows.
    """
    finest_first = sorted(categories, key=lambda column: -len(column.levels))
    lines, absorbed = _lines(numbers, finest_first[1:], slice(None)), 0
    if categories:  # The finest is absorbed through its means, so it may have a level a row.
        groups = Clusters(finest_first[0].values, weights)
        lines, absorbed = groups.within(lines), int(np.count_nonzero(groups.sizes))
    gram = lines * weights @ lines.T
    gram[0, 0] += am
    own, given = slice(1, 1 + len(numbers)), np.r_[0, 1 + len(numbers) : len(gram)]
    # Without a prior the indicators are collinear, and directions of no spread are left out.
    root = whitening(gram[np.ix_(given, given)], 0.0 if am else 1e-11 * weights.sum())
    explained = gram[own, given] @ root
    return gram[own, own] - explained @ explained.T, root.shape[1] + absorbed


def covariance(lines: Floats, weights: Floats) -> Floats:
    shares = weights / (weights.sum() or 1.0)
    scaled = lines - (lines @ shares)[:, None]
    scaled *= np.sqrt(shares)
    return scaled @ scaled.T


def whitening(gram: Floats, least: float) -> Floats:
    """By column, orthonormal combinations of the lines, along each axis that varies by more."""
    values, axes = np.linalg.eigh(gram)
    return axes[:, values > least] / np.sqrt(values[values > least])


def _lines(numbers: Floats, categories: Sequence[Column], rows: slice) -> Floats:
    levels = (np.arange(len(own.levels))[:, None] == own.values[rows] for own in categories)
    return np.vstack([np.ones(numbers.shape[1])[rows], numbers[:, rows], *levels])
