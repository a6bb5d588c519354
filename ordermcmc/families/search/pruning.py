"""Dropping weak parent sets under a proven bound.

Wherever a set is allowed, so is its heaviest proper subset. Let r be the ratio of their weights.
Dropping sets with r < 1 then moves the posterior by at most the sum of their r, in total
variation, under either weighting.
"""

import math

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Ints
from ordermcmc.families.model import Model
from ordermcmc.families.search.budget import COUNTED
from ordermcmc.families.search.choices import Choices
from ordermcmc.families.sets import MEMBER_KEYS, Index, Sets, join, keys_of, stack, tidy

STEPS_PER_NAT = 16
STEPS = 64 * STEPS_PER_NAT


def early_floor(prune: float, size: int, count: int) -> float:
    """A log ratio below which `count` sets of one size can be dropped as they are scored.

    Σ 1 / (size (size + 1)) is 1, so all sizes together use under half of the allowance.
    """
    allowance = prune / 2 / (size * (size + 1))
    if allowance <= 0:
        return -math.inf
    return min(math.log(allowance) - math.log(max(count, 1)), COUNTED)


def prune_weakest(found: list[Sets], allowance: float) -> float:
    """Drop the smallest ratios first, in place, and return their sum.

    The cut falls between steps of log ratio, so that equal ratios share one fate.
    """
    if allowance <= 0:
        return 0.0
    mass = np.zeros(STEPS + 1)
    for sets in found:
        mass += np.bincount(_steps(sets), np.exp(np.minimum(sets.log_ratio, 0)), STEPS + 1)
    moved = np.append(0, mass[:STEPS].cumsum())
    cut = moved.searchsorted(allowance, side="right") - 1
    for child, sets in enumerate(found):
        found[child] = sets.pick(_steps(sets) >= cut)
    return float(moved[cut])


def _steps(sets: Sets) -> Ints:
    return (sets.log_ratio * STEPS_PER_NAT + STEPS).clip(0, STEPS).astype(np.intp)


def with_subsets(model: Model, task: tuple[Choices, Sets]) -> Sets:
    """The sets and all their allowed subsets, so that single-edge moves can reach each of them."""
    own, sets = task
    is_free = np.zeros(len(model.required) + 1, bool)
    is_free[own.pool] = True
    index = Index(sets.parents)
    sizes = sets.sizes
    missing = [sets.parents[:0]]
    for size in range(sizes.max(), len(own.required), -1):
        larger = stack([sets.parents[sizes == size], missing[-1]])
        rows, places = np.nonzero(is_free[larger])
        keys = keys_of(larger)[rows] - MEMBER_KEYS[larger[rows, places]]
        keys, first = np.unique(keys, return_index=True)
        new = first[index.find(keys) < 0]
        subsets = larger[rows[new]]
        subsets[np.arange(len(new)), places[new]] = NO_PARENT
        missing.append(tidy(subsets))
    parents = stack(missing)
    if not len(parents):
        return sets
    weights = model.log_weight(np.full(len(parents), own.child), parents)
    closed = join([sets, Sets(parents, weights, np.empty(len(parents)))])
    return _with_ratios(closed, is_free).pick(closed.log_weight > -np.inf)


def _with_ratios(closed: Sets, is_free: Bools) -> Sets:
    """Work out the ratios of a list that holds every allowed subset of its sets."""
    index, sizes = Index(closed.parents), closed.sizes
    below = np.full(len(sizes), -np.inf)
    for size in range(sizes.min() + 1, sizes.max() + 1):
        rows = np.flatnonzero(sizes == size)
        members = closed.parents[rows, :size]
        subsets = index.find(keys_of(members)[:, None] - MEMBER_KEYS[members])
        best = np.maximum(closed.log_weight[subsets], below[subsets])
        below[rows] = best.max(axis=1, where=is_free[members], initial=-np.inf)
    with np.errstate(invalid="ignore"):
        return closed._replace(log_ratio=closed.log_weight - below)
