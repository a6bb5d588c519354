"""Partial correlations of categories, from the Mantel–Haenszel statistic."""

from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.dataset import Column


def within_strata(
    columns: Sequence[Column],
    weights: Floats,
    child: int,
    given: Sequence[int],
    others: Sequence[int],
) -> Floats:
    """z over the root of the rows, between the child and each other, given all that it is not.

    A column stands for whether it has its commonest level. One contrast is a fair sample of a
    faint dependence, and its z stays near normal in sparse strata, as a chi-square does not.
    """
    own, every = _is_commonest(columns[child], weights), _strata(columns, given)
    found = np.empty(len(others))
    for place, other in enumerate(others):
        strata = _strata(columns, [v for v in given if v != other]) if other in given else every
        cells = 4 * strata + 2 * own + _is_commonest(columns[other], weights)
        counts = np.bincount(cells, weights, 4 * strata.max() + 4).reshape(-1, 2, 2)
        counts = counts[counts.sum(axis=(1, 2)) > 1]
        rows, ones, twos = counts.sum(axis=(1, 2)), counts.sum(axis=2), counts.sum(axis=1)
        excess = counts[:, 1, 1] - ones[:, 1] * twos[:, 1] / rows
        variance = ones.prod(axis=1) * twos.prod(axis=1) / (rows**2 * (rows - 1))
        found[place] = excess.sum() / np.sqrt(variance.sum() * weights.sum() + 1e-12)
    return found.clip(-1, 1)


def _is_commonest(column: Column, weights: Floats) -> Ints:
    return (column.values == np.bincount(column.values, weights).argmax()).astype(np.int8)


def _strata(columns: Sequence[Column], given: Sequence[int]) -> Ints:
    strata = np.zeros(len(columns[0].values), np.int64)
    for variable in given:
        strata = strata * len(columns[variable].levels) + columns[variable].values
        if strata.max() > len(strata):
            strata = np.unique(strata, return_inverse=True)[1]
    return strata
