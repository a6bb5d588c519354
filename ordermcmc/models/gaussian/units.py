"""The units in which BGe's prior is stated.

The prior expects every column to have about one unit of noise of its own. If the unit is the
standard deviation and other columns explain nearly all of it, the prior overstates the noise and
rewards parents that merely share out a large slope. So such a column gets a smaller unit.
"""

import math
from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column
from ordermcmc.models.gaussian.scatter import weighted_gram
from ordermcmc.models.gaussian.selection import Rule, select

COLLINEAR_SHARE = 1e-6
"""A column that keeps less of its variance than this is a function of the others."""

ORDINARY_SHARE = 0.25
SMALLEST_UNIT = 1e-4
MOST_PREDICTORS, MOST_INDICATORS = 8, 32


def squared_units(numbers: Floats, categories: Sequence[Column], weights: Floats) -> Floats:
    """For each standardised line, its unit squared: 1, unless it keeps under a quarter of that."""
    numbers = np.nan_to_num(numbers)
    narrow = [column for column in categories if len(column.levels) <= MOST_INDICATORS]
    gram = weighted_gram(numbers, narrow, weights)
    rows = gram[0, 0]
    scatter = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:] / rows)
    sd = np.sqrt(np.maximum(scatter.diagonal(), 1e-9 * rows))
    correlation = scatter / sd / sd[:, None]
    # Forward selection stops at what chance could give, and passes over exact fits.
    penalty, none = math.log(max(rows, 1.0) * len(sd) ** 2) / 2, np.zeros(len(sd), bool)
    rule = Rule(MOST_PREDICTORS, penalty, COLLINEAR_SHARE, COLLINEAR_SHARE)
    fits = (select(correlation, line, none, rows, rule) for line in range(len(numbers)))
    shares = np.exp([-2 * fit.gains.sum() for fit in fits])
    for column in categories:
        if len(column.levels) > MOST_PREDICTORS:  # Gaps make a group of their own.
            shares = np.minimum(shares, _within_groups(numbers, Clusters(column.values, weights)))
    return np.clip(shares / ORDINARY_SHARE, SMALLEST_UNIT, 1.0)


def _within_groups(numbers: Floats, groups: Clusters) -> Floats:
    """Each line's variance within the groups; 1 where there is none, or too few rows to tell."""
    spare = groups.sizes.sum() - np.count_nonzero(groups.sizes)
    within = groups.within(numbers) ** 2 @ groups.weights / max(spare, 1.0)
    return np.where((within > COLLINEAR_SHARE) & (spare > MOST_PREDICTORS), within, 1.0)
