"""Sums and means within groups of rows."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Column


class Clusters:
    """`codes` numbers each row's cluster, and `sizes` has their weights. Values are by [_, row]."""

    def __init__(self, labels: ArrayLike, weights: Floats | None = None) -> None:
        self.codes = np.unique(np.asarray(labels), return_inverse=True)[1]
        self.weights = np.ones(len(self.codes)) if weights is None else weights
        self.sizes = np.bincount(self.codes, self.weights)

    def sums(self, values: Floats) -> Floats:
        return np.asarray(self._members @ values.T).T

    @cached_property
    def _members(self) -> csr_array:
        return csr_array((self.weights, (self.codes, np.arange(len(self.codes)))))

    def means(self, values: Floats) -> Floats:
        return self.sums(values) / np.maximum(self.sizes, 1e-12)

    def within(self, values: Floats, shares: Floats | float = 1.0) -> Floats:
        """The values less that share of their cluster's mean."""
        return values - (self.means(values) * shares)[:, self.codes]

    def widened(self, precision: Floats, scores: Floats) -> Floats:
        """The precision, lowered in each direction in which the cluster sandwich is wider.

        `scores` are by [parameter, row]: each row's gradient of the log likelihood.
        """
        root, count = np.linalg.cholesky(precision), np.count_nonzero(self.sizes)
        totals = np.linalg.solve(root, self.sums(scores))
        # With few clusters the estimate is low and uncertain, as a t distribution allows for.
        ratios, axes = np.linalg.eigh(totals @ totals.T * count / max(count - 3, 1))
        return (root @ axes / np.maximum(ratios, 1)) @ (root @ axes).T

    def worth(self, residuals: Floats) -> Floats:
        """The share of an independent row that each row is worth, by Kish's design effect."""
        squares = self.sums(residuals**2)
        shared = (self.sums(residuals) ** 2 - squares).sum()
        correlation = np.clip(shared / (squares.sum(axis=0) @ (self.sizes - 1) + 1e-12), 0, 1)
        return np.asarray(1 / (1 + (self.sizes - 1).clip(0) * correlation))[self.codes]

    def is_constant(self, column: Column) -> bool:
        """Whether the cells that were seen agree within every cluster."""
        codes, values = self.codes[~column.gaps], column.values[~column.gaps]
        some = np.zeros(len(self.sizes), values.dtype)
        some[codes] = values
        return bool((some[codes] == values).all())
