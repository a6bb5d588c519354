"""Regression of several numbers on an intercept and the levels of categories."""

from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.models.gaussian.design import Grouping, indicators


class Regression:
    """The fit of `numbers`, which is (numbers, rows), under a normal prior on the coefficients.

    The intercept's prior is worth `am` rows, and each level's effect `effect_weight` rows.
    Weights of 0 give least squares. `scatter` is the residual sum of squares and products, and
    `rank` the number of coefficients that the rows or the prior determine.
    """

    def __init__(
        self,
        numbers: Floats,
        groupings: Sequence[Grouping],
        weights: Floats,
        am: float,
        effect_weight: float,
    ) -> None:
        # The finest grouping is absorbed through its sums, so it may have as many groups as rows.
        self._order = sorted(range(len(groupings)), key=lambda place: -groupings[place].groups)
        design = self._design(numbers, groupings)
        weighted = design * weights
        gram = weighted @ design.T
        self._width = width = len(design) - len(numbers)
        self._effect_weight = effect_weight
        self._prior = np.array([am, *[effect_weight] * (width - 1)])
        gram[range(width), range(width)] += self._prior
        self._precision = np.ones(0)
        if groupings:
            codes, groups = groupings[self._order[0]]
            sums = np.array([np.bincount(codes, row, groups) for row in weighted])
            self._precision = sums[0] + effect_weight
            self._variances = 1 / np.where(self._precision > 0, self._precision, np.inf)
            self._group_means = sums * self._variances
            gram -= self._group_means @ sums.T
        values, vectors = np.linalg.eigh(gram[:width, :width])
        # Without a prior the indicators are collinear, and directions of no spread are left out.
        kept = values > (0.0 if am else 1e-11 * weights.sum())
        self._values, vectors = values[kept], vectors[:, kept]
        self._covariance = vectors / self._values @ vectors.T
        self._coefficients = self._covariance @ gram[:width, width:]
        self.scatter = gram[width:, width:] - gram[width:, :width] @ self._coefficients
        self.rank = len(self._values) + int(np.count_nonzero(self._precision))

    @property
    def log_volume(self) -> float:
        """The log determinant of the coefficients' posterior precision over their prior one's."""
        absorbed = np.log(self._precision / self._effect_weight).sum()
        return float(absorbed + np.log(self._values / self._prior).sum())

    def residuals(self, numbers: Floats, groupings: Sequence[Grouping]) -> tuple[Floats, Floats]:
        """For new rows: the numbers less their fitted means, and 1 + each row's leverage."""
        design, spread = self._design(numbers, groupings), np.ones(numbers.shape[1])
        if groupings:
            codes = groupings[self._order[0]].codes
            design -= self._group_means[:, codes]
            spread += self._variances[codes]
        regressors = design[: self._width]
        spread += (regressors * (self._covariance @ regressors)).sum(axis=0)
        return design[self._width :] - self._coefficients.T @ regressors, spread

    def _design(self, numbers: Floats, groupings: Sequence[Grouping]) -> Floats:
        coarser = [indicators(*groupings[place]) for place in self._order[1:]]
        return np.vstack([np.ones(numbers.shape[1]), *coarser, numbers])
