"""Rao-Blackwellised edges: each one at a mover, averaged over its places and the parent sets."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Whole
from ordermcmc.core.compiled import inlined
from ordermcmc.core.vectors import LANES, aligned_zeros, at, mask_of, put, vector, where
from ordermcmc.orders.intervals import NEIGHBOURS, OWN_SETS, Intervals, Neighbours
from ordermcmc.orders.sets import PackedSets, latest
from ordermcmc.orders.weights import (
    ONE,
    ZERO,
    Weights,
    add,
    from_units,
    in_units,
    mantissa,
    multiply,
    scale_of,
)


class Shares(NamedTuple):
    """Scratch space, by variable. The mover's sets that end with it have the probability of their
    weights times minus `per_weight`. `ahead` is the mass of the places before it, and `as_parent`
    its probability as the mover's parent, summed over the lanes."""

    per_weight: Weights
    ahead: Floats
    as_parent: Floats


def new_shares(variables: int) -> Shares:
    per_weight, ahead = aligned_zeros((2, variables + 1, LANES), np.int64)
    return Shares(per_weight, ahead.view(float), np.zeros(variables + 1))


@inlined
def add_mover_edges(
    sets: PackedSets,
    near: Neighbours,
    intervals: Intervals,
    shares: Shares,
    mover: Whole,
    times: float,
    edge: Floats,
) -> None:
    """After a relocation. Each lane counts so many times."""
    count, mass, n = near.counts[NEIGHBOURS], intervals.mass, len(edge)
    whole = at(mass, count)
    later = vector(ZERO)
    for interval in range(count - 1, -1, -1):
        own = at(intervals.own, interval)
        here = (at(mass, interval + 1) - at(mass, interval)) / (whole * mantissa(own))
        later = add(later, from_units(here, 0 - scale_of(own)))
        put(intervals.weight, interval, 0 - later)
    for slot in range(count):
        variable = np.uint64(near.variable[slot])
        for lane in range(LANES):
            rank = np.uint64(near.rank[slot, lane])
            shares.per_weight[variable, lane] = intervals.weight[rank, lane]
            shares.ahead[variable, lane] = mass[rank, lane]
    for row in range(at(sets.start, mover), near.counts[OWN_SETS]):
        own = multiply(0 - latest(sets.members, row, shares.per_weight), at(sets.weight, row))
        probability = sum(where(mask_of(at(sets.lanes, row)), in_units(own, ONE), 0.0))
        for member in sets.members[np.uint64(row)]:
            if member == n:
                break
            shares.as_parent[member] += probability
    for slot in range(1, count):
        other, is_needed = np.uint64(near.variable[slot]), 1 - in_units(at(near.ratio, slot), ONE)
        edge[mover, other] += times * sum(at(shares.ahead, other) * is_needed / whole)
        edge[other, mover] += times * shares.as_parent[other]
        shares.as_parent[other] = 0
