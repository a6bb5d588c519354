"""The units in which BGe's prior is stated.

The prior expects every column to have about one unit of noise of its own. If the unit is the
standard deviation and other columns explain nearly all of it, the prior overstates the noise and
rewards parents that merely share out a large slope. So such a column gets a smaller unit.
"""

import math
from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.models.gaussian.design import MOST_INDICATORS, Grouping, weighted_gram

COLLINEAR_SHARE = 1e-6
"""A column that keeps less of its variance than this is a function of the others."""

ORDINARY_SHARE = 0.25
SMALLEST_UNIT = 1e-4
MOST_PREDICTORS = 8


def squared_units(numbers: Floats, groupings: Sequence[Grouping], weights: Floats) -> Floats:
    """For each standardised line, its unit squared: 1, unless it keeps under a quarter of that."""
    numbers = np.nan_to_num(numbers)
    narrow = [grouping for grouping in groupings if grouping.groups <= MOST_INDICATORS]
    gram = weighted_gram(np.vstack([np.ones(len(weights)), numbers]), narrow, weights)
    rows = gram[0, 0]
    scatter = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:] / rows)
    spread = np.sqrt(np.maximum(scatter.diagonal(), 1e-9 * rows))
    correlation = scatter / spread / spread[:, None]
    shares = np.array([_unexplained(correlation, line, rows) for line in range(len(numbers))])
    for grouping in groupings:
        if grouping.groups > MOST_PREDICTORS:
            shares = np.minimum(shares, _within_groups(numbers, grouping, weights))
    return np.clip(shares / ORDINARY_SHARE, SMALLEST_UNIT, 1.0)


def _within_groups(numbers: Floats, grouping: Grouping, weights: Floats) -> Floats:
    """Each line's variance within the groups; 1 where there is none, or too few rows to tell."""
    codes = grouping.codes + 1  # Gaps make a group of their own.
    counts = np.bincount(codes, weights)
    sums = np.array([np.bincount(codes, line * weights) for line in numbers])[:, counts > 0]
    spare = counts.sum() - sums.shape[1]
    within = (numbers**2 @ weights - sums**2 @ (1 / counts[counts > 0])) / max(spare, 1.0)
    return np.where((within > COLLINEAR_SHARE) & (spare > MOST_PREDICTORS), within, 1.0)


def _unexplained(correlation: Floats, line: int, rows: float) -> float:
    """The share of variance left by forward selection, which stops at what chance could give."""
    left, shared, share = correlation.diagonal().copy(), correlation[line].copy(), 1.0
    chosen = np.zeros((MOST_PREDICTORS, len(correlation)))
    for step in range(MOST_PREDICTORS):
        after = share - shared**2 / np.maximum(left, COLLINEAR_SHARE)
        after[(after < COLLINEAR_SHARE) | (left < COLLINEAR_SHARE)] = share
        best = after.argmin()
        gain = (rows - step - 2) * math.log(share / after[best])
        if gain <= math.log(max(rows, 1.0) * len(correlation) ** 2):
            break
        chosen[step] = (correlation[best] - chosen[:, best] @ chosen) / math.sqrt(left[best])
        left -= chosen[step] ** 2
        shared -= chosen[step] * chosen[step, line]
        share = after[best]
    return share
