"""Which columns with levels can be read as scales, and the numbers that their levels stand for."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Column
from ordermcmc.models.gaussian.design import MOST_INDICATORS, grouping_of, weighted_gram

LARGEST_SHARE = 0.8
"""Past this share in one level, a few rows that agree by chance would pass for a correlation."""

TOLERATED_EXCESS = 0.08
"""In nats a row. Normal variables cut into levels give less, up to a correlation of 0.8."""


def normal_scores(column: Column, weights: Floats) -> Floats | None:
    """The mean of a standard normal within each level's share of the rows; None if no scale."""
    seen = ~column.gaps
    counts = np.bincount(column.values[seen], weights[seen], len(column.levels))
    shares = counts + 0.5 * (counts == 0)  # An unused level still needs a place.
    shares /= shares.sum()
    if column.gap_level or len(shares) <= 2 or shares.max() > LARGEST_SHARE:
        return None
    normal = NormalDist()
    cuts = np.clip(np.cumsum(shares)[:-1], 1e-15, 1 - 1e-15)
    density = [0.0, *(normal.pdf(normal.inv_cdf(cut)) for cut in cuts), 0.0]
    return -np.diff(density) / np.maximum(shares, 1e-15)


def overstated(columns: Sequence[Column], points: dict[str, Floats], weights: Floats) -> set[str]:
    """The names in `points` whose links a normal model would make stronger than they are.

    A normal model credits a parent with -½ log(1 - R²) nats a row. Where a level is mostly an
    exact copy, as is common among codes, that exceeds the two columns' mutual information. The
    scale reading would then outscore the true table, and take false parents to mend its fit.
    """
    columns = [column for column in columns if 0 < len(column.levels) <= MOST_INDICATORS]
    counts = weighted_gram(np.empty((0, len(weights))), list(map(grouping_of, columns)), weights)
    arities = [len(column.levels) for column in columns]
    starts = np.cumsum([0, *arities[:-1]])

    def by_column(values: Floats) -> Floats:
        return np.add.reduceat(values, starts, axis=-1)

    found = set()
    for column, start in zip(columns, starts, strict=False):
        if (scores := points.get(column.name)) is None:
            continue
        tables = counts[start : start + len(scores)] + 1e-9  # One beside each other column.
        joint = tables / by_column(tables.sum(axis=0)).repeat(arities)
        own, other = by_column(joint), joint.sum(axis=0)
        ratios = joint / other / own.repeat(arities, axis=1)
        information = by_column((joint * np.log(ratios)).sum(axis=0))
        within = scores**2 @ own - by_column((scores @ joint) ** 2 / other)
        total = scores**2 @ own - (scores @ own) ** 2
        excess = np.log((total + 1e-9) / (within + 1e-9)) / 2 - information
        is_other = [partner is not column for partner in columns]
        if (excess[is_other] > TOLERATED_EXCESS + 20 / weights.sum()).any():
            found.add(column.name)
    return found
