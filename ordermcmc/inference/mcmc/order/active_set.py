"""The active set: which of the target's parent sets a sweep works with.

Few sets ever matter in a plausible order: often one in a hundred. A *full* sweep has them all, and
notes each one's probability. The *restricted* sweeps between have only those that have mattered so
far. A child whose parents are any other set keeps them until the next full sweep. Restricted sweeps
then sample the posterior given which children are held so, and leave the target as it is.
"""

import numpy as np

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.core.orders.sets import Rows, Sets
from ordermcmc.families.sets import MEMBER_KEYS
from ordermcmc.inference.mcmc.order.settings import LEAST_RELEVANCE, USUAL_RELEVANCE
from ordermcmc.inference.mcmc.order.subsample import ActiveSet, Target


def full_set(target: Target) -> ActiveSet:
    rows, strata = np.arange(target.undominated.start[-1]), np.arange(target.strata[-1])
    return ActiveSet(target.undominated.start, rows, target.strata, strata)


def active_set_of(target: Target, relevance: Floats) -> ActiveSet:
    is_akin = _within_families(target.undominated, np.flatnonzero(relevance >= USUAL_RELEVANCE))
    rows = np.flatnonzero(is_akin | (relevance >= LEAST_RELEVANCE))
    below = np.append(0, np.cumsum(relevance))
    extended = below[target.extended[:, 1]] - below[target.extended[:, 0]]
    strata = np.flatnonzero(extended >= USUAL_RELEVANCE)
    return ActiveSet(
        rows.searchsorted(target.undominated.start),
        rows,
        strata.searchsorted(target.strata),
        strata,
    )


def _within_families(sets: Sets, rows: Rows) -> Bools:
    """Which sets lie, with their child, inside the family of one of these rows.

    They make up the equivalent DAGs, which may have few orders but much weight as DAGs.
    """
    n = len(sets.start) - 1
    key_of = np.append(MEMBER_KEYS[:n], np.uint64(0))
    columns = [np.repeat(np.arange(n), np.diff(sets.start)), *sets.members.T]
    owners, parts = rows, np.zeros(len(rows), np.uint64)
    for column in columns:
        grows = column[owners] < n
        parts = np.append(parts, parts[grows] + key_of[column[owners[grows]]])
        owners = np.append(owners, owners[grows])
    parts.sort()
    families = sum(key_of[column] for column in columns)
    return np.append(parts, np.uint64(0))[parts.searchsorted(families)] == families
