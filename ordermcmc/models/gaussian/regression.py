"""Regression of several numbers on an intercept and the levels of categories."""

from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.models.gaussian.design import Grouping, indicators


class Regression:
    """The fit of `numbers`, which is (numbers, rows), by least squares.

    The intercept's prior is worth `am` rows. `scatter` is the residual sum of squares and
    products, and `rank` the number of coefficients that the rows or the prior determine.
    """

    def __init__(
        self,
        numbers: Floats,
        groupings: Sequence[Grouping],
        weights: Floats,
        am: float,
    ) -> None:
        # The finest grouping is absorbed through its sums, so it may have as many groups as rows.
        self._order = sorted(range(len(groupings)), key=lambda place: -groupings[place].groups)
        design = self._design(numbers, groupings)
        weighted = design * weights
        gram = weighted @ design.T
        width, absorbed = len(design) - len(numbers), 0
        gram[0, 0] += am
        if groupings:
            codes, groups = groupings[self._order[0]]
            sums = np.array([np.bincount(codes, row, groups) for row in weighted])
            sums = sums[:, sums[0] > 0]
            gram -= sums / sums[0] @ sums.T
            absorbed = sums.shape[1]
        values, vectors = np.linalg.eigh(gram[:width, :width])
        # Without a prior the indicators are collinear, and directions of no spread are left out.
        kept = values > (0.0 if am else 1e-11 * weights.sum())
        explained = gram[width:, :width] @ vectors[:, kept]
        self.scatter = gram[width:, width:] - explained / values[kept] @ explained.T
        self.rank = int(kept.sum()) + absorbed

    def _design(self, numbers: Floats, groupings: Sequence[Grouping]) -> Floats:
        coarser = [indicators(*groupings[place]) for place in self._order[1:]]
        return np.vstack([np.ones(numbers.shape[1]), *coarser, numbers])
