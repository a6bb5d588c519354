"""Whether groups of rows share something, judged by one-way analyses of variance."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.data.clusters import Clusters

MOST_GROUPS = 256
"""Of a grouping that is a covariate. The flexible model pools any further levels."""

LEAST_SHARE, LEVEL = 0.03, 1e-3
SAME_SUBJECT = 0.4
"""The least correlation between a subject's means under two conditions."""


def combined(first: Ints, second: Ints) -> Ints:
    """One code for each pair that occurs."""
    return np.unique(first.astype(np.int64) * (second.max() + 1) + second, return_inverse=True)[1]


def is_nested(inner: Ints, outer: Ints) -> bool:
    return bool(combined(inner, outer).max() == len(np.unique(inner)) - 1)


def differ_by_group(scores: Floats, groups: Ints, given: Sequence[Floats] = ()) -> Bools:
    """Which columns' means clearly differ between groups, beyond the regressors `given` by row."""
    clusters, rows = Clusters(groups), len(groups)
    root, count = np.sqrt(clusters.sizes), len(clusters.sizes)
    known = (clusters.means(np.array([np.ones(rows), *given], float)) * root).T
    means = (clusters.means(scores) * root).T
    slopes, _, rank, _ = np.linalg.lstsq(known, means, 1e-8)
    if not rank < count < rows:
        return np.zeros(len(scores), bool)
    between = ((means - known @ slopes) ** 2).sum(axis=0) / (count - rank)
    within = (clusters.within(scores) ** 2).sum(axis=1) / (rows - count) + 1e-12
    component = (between - within) * count / rows
    is_clear = fdtrc(count - rank, rows - count, between / within) < LEVEL / len(scores)
    return np.asarray(
        is_clear & (component > LEAST_SHARE * (component + within)) & (between > 1e-9)
    )


def ids_restart(scores: Floats, subjects: Ints, groups: Ints) -> bool:
    """Whether an id's rows in different groups are different subjects, and not one under each.

    They are if its rows agree within a group, but its means in two groups hardly correlate.
    """
    cells = Clusters(combined(subjects, groups))
    first = np.unique(cells.codes, return_index=True)[1]
    ids = Clusters(subjects[first])
    if np.mean(ids.sizes > 1) < 0.5 or cells.sizes.mean() < 2:
        return False
    scores = Clusters(groups).within(scores)
    means = cells.means(scores[differ_by_group(scores, cells.codes)])
    shared = (ids.sums(means) ** 2 - ids.sums(means**2)).sum() / (ids.sizes @ (ids.sizes - 1))
    return bool(shared < SAME_SUBJECT * (means**2).sum() / len(first))
