"""Probability tables, and their Dirichlet posteriors."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.models.interface import Local, Values, draw_levels


@dataclass(frozen=True, eq=False)
class Cells:
    """Numbers the combinations of some variables' levels. The last variable changes fastest.

    With `seen`, only those combinations have numbers of their own and all others share the next
    one, so that memory follows the rows and not the product of the levels.
    """

    variables: tuple[int, ...]
    levels: tuple[int, ...]
    seen: Ints | None = None

    @property
    def combinations(self) -> int:
        return math.prod(self.levels)

    def __len__(self) -> int:
        return self.combinations if self.seen is None else len(self.seen) + 1

    def only_those_in(self, values: Values) -> "Cells":
        return Cells(self.variables, self.levels, np.unique(self._keys(values)))

    def of(self, values: Values) -> Ints:
        keys = self._keys(values)
        if self.seen is None:
            return keys
        place = np.searchsorted(self.seen, keys)
        return np.where(np.append(self.seen, -1)[place] == keys, place, len(self.seen))

    def _keys(self, values: Values) -> Ints:
        keys = np.zeros(1, np.int64)  # Past 2^63 combinations this wraps round, and is a hash.
        for variable, levels in zip(self.variables, self.levels, strict=True):
            keys = keys * levels + values[variable]
        return keys


@dataclass(frozen=True, eq=False)
class Table(Local):
    """`probabilities` is by [cell, level]. A fitted table has `counts` and `pseudo_counts` too."""

    child: int
    cells: Cells
    probabilities: Floats
    counts: Floats | None = None
    pseudo_counts: Floats | float = 0.0

    @classmethod
    def fitted(
        cls, child: int, cells: Cells, counts: Floats, pseudo_counts: Floats | float
    ) -> "Table":
        """The posterior mean, which is also the predictive. An empty cell is uniform."""
        total = counts + pseudo_counts
        total[total.sum(axis=1) == 0] = 1
        return cls(child, cells, total / total.sum(axis=1, keepdims=True), counts, pseudo_counts)

    @property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.cells.variables

    @property
    def log_evidence(self) -> float:  # type: ignore[override]
        assert self.counts is not None
        prior = np.broadcast_to(self.pseudo_counts, self.counts.shape)
        return float((_log_beta(prior + self.counts) - _log_beta(prior)).sum())

    @cached_property
    def _logs(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities).ravel()

    def log_density(self, values: Values) -> Floats:
        levels = self.probabilities.shape[1]
        return self._logs.take(self.cells.of(values) * levels + values[self.child])

    def draw(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        return draw_levels(self.probabilities[self.cells.of(values)], rows, rng)


def count_levels(cell: Ints, cells: int, codes: Ints, levels: int, weights: Floats) -> Floats:
    """The weight of the rows, by [cell, level]."""
    counts = np.bincount(cell * levels + codes, weights, cells * levels)
    return counts.reshape(cells, levels).astype(float, copy=False)


def _log_beta(parameters: Floats) -> Floats:
    return gammaln(parameters).sum(axis=1) - gammaln(parameters.sum(axis=1))
