"""How an order's weight depends on the place of one variable, the mover.

The weight changes only where the mover passes a *neighbour*: one of its possible parents or
children. So each neighbour begins an insertion interval, and so does the padding, which stands at
the very front. Throughout, the mover's position is set to -1.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Whole
from ordermcmc.core.compiled import inlined
from ordermcmc.core.vectors import LANES, Lanes, aligned_zeros, at, mask_of, put, vector, where
from ordermcmc.orders.replicas import Replicas
from ordermcmc.orders.sets import (
    FRONT,
    InvertedIndex,
    PackedSets,
    Positions,
    Rows,
    fits,
    latest,
    plus,
    sum_fitting,
)
from ordermcmc.orders.weights import (
    DOUBLING,
    NEGLIGIBLE,
    ONE,
    ZERO,
    Weights,
    add,
    divide,
    from_units,
    scale_of,
    subtract,
)

MOST_CANCELLATION = 6 * DOUBLING

NEIGHBOURS, CHILDREN, OWN_SETS = range(3)


class Neighbours(NamedTuple):
    """Scratch space: a list of the padding, the children and the other neighbours.

    `counts` has its length, where the children end, and where the mover's sets that matter end.
    By [slot, lane]: the neighbour's `place` and its `rank` among them; its total `with_mover` and
    `without`, and their `ratio`; and the mover's sets that end with it, as `own_sum` in units of
    `own_scale`.
    """

    counts: Rows
    variable: Rows
    slot_of: Rows
    place: Rows
    rank: Rows
    with_mover: Weights
    without: Weights
    ratio: Weights
    own_scale: Weights
    own_sum: Floats


class Intervals(NamedTuple):
    """Scratch space, by [interval, lane]: the first place, the mover's `own` total, the product of
    the `ratio`s of the children ahead, the whole `weight`, and the `mass` of those before it."""

    first_place: Rows
    own: Weights
    ratio: Weights
    weight: Weights
    mass: Floats


def new_intervals(variables: int) -> tuple[Neighbours, Intervals]:
    room = aligned_zeros((12, variables + 2, LANES), np.int64)
    near = *np.zeros((3, variables + 3), np.int64), *room[:6], room[6].view(float)
    return Neighbours._make(near), Intervals._make([*room[7:11], room[11].view(float)])


@inlined
def slot_for(near: Neighbours, variable: Whole, position: Positions) -> int:
    """List the neighbour if it is new."""
    slot, count = at(near.slot_of, variable), near.counts[NEIGHBOURS]
    if slot < count and at(near.variable, slot) == variable:
        return slot
    near.counts[NEIGHBOURS] = count + 1
    put(near.slot_of, variable, count)
    put(near.variable, count, variable)
    put(near.place, count, at(position, variable))
    put(near.ratio, count, ONE)
    put(near.own_scale, count, ZERO)
    put(near.own_sum, count, 0.0)
    return count


@inlined
def weigh_children(
    sets: PackedSets,
    inverted: InvertedIndex,
    replicas: Replicas,
    near: Neighbours,
    mover: Whole,
    home: Lanes,
) -> Lanes:
    """Find each child's total with and without the mover. Return their ratio at its home."""
    position, total, peak = replicas[:3]
    near.counts[NEIGHBOURS], lost = 0, vector(ONE)
    slot_for(near, len(total), position)
    entry, end = at(inverted.start, mover), at(inverted.start, mover + 1)
    while entry < end:
        child = at(inverted.child, at(inverted.rows, entry))
        now, place, stop = at(total, child), at(position, child), at(sets.start, child + 1)
        holding, scale = vector(0.0), scale_of(now)
        while entry < end and at(inverted.rows, entry) < stop:
            row, entry = at(inverted.rows, entry), entry + 1
            weight = at(sets.weight, row)
            if any(scale <= weight + NEGLIGIBLE):
                holding, scale = plus(
                    holding, scale, weight, fits(sets, row, position, FRONT, place)
                )
        if not any(holding > 0):
            continue
        added, is_ahead = from_units(holding, scale), place < home
        without = where(is_ahead, now, subtract(now, added))
        if any((without < at(peak, child) - MOST_CANCELLATION) & (place > home)):
            put(position, mover, len(position))
            without = sum_fitting(sets, child, position, FRONT, place)
            put(position, mover, -1)
            put(peak, child, ZERO)
        slot, with_mover = slot_for(near, child, position), add(without, added)
        ratio = divide(without, with_mover)
        put(near.with_mover, slot, with_mover)
        put(near.without, slot, without)
        put(near.ratio, slot, ratio)
        lost += where(is_ahead, ratio, ONE)
    near.counts[CHILDREN] = near.counts[NEIGHBOURS]
    return lost


@inlined
def weigh_own_sets(
    sets: PackedSets, position: Positions, near: Neighbours, mover: Whole, floor: Lanes
) -> None:
    """Add up the mover's sets by their last member, down to a weight that matters nowhere."""
    row, end = at(sets.start, mover), at(sets.start, mover + 1)
    while row < end and any(floor <= at(sets.weight, row)):
        last, is_offered = latest(sets.members, row, position), mask_of(at(sets.lanes, row))
        for index, member in enumerate(sets.members[np.uint64(row)]):
            if index and member == len(position) - 1:
                break
            slot = slot_for(near, member, position)
            is_last = is_offered & (at(position, member) == last)
            so_far = at(near.own_sum, slot), at(near.own_scale, slot)
            total, scale = plus(so_far[0], so_far[1], at(sets.weight, row), is_last)
            put(near.own_sum, slot, total)
            put(near.own_scale, slot, scale)
        row += 1
    near.counts[OWN_SETS] = row


@inlined
def sort_into_intervals(near: Neighbours, intervals: Intervals, home: Lanes, places: int) -> None:
    """Places are those of the order without the mover. Each interval gets its neighbour's part."""
    count = near.counts[NEIGHBOURS]
    for slot in range(count):
        place, rank = at(near.place, slot), vector(0)
        for other in range(count):
            rank = where(at(near.place, other) < place, rank + 1, rank)
        put(near.rank, slot, rank)
        put(near.own_scale, slot, from_units(at(near.own_sum, slot), at(near.own_scale, slot)))
    for slot in range(count):
        put(near.place, slot, at(near.place, slot) + (at(near.place, slot) < home))
    for slot in range(count):
        for lane in range(LANES):
            interval = np.uint64(near.rank[slot, lane])
            intervals.first_place[interval, lane] = near.place[slot, lane]
            intervals.own[interval, lane] = near.own_scale[slot, lane]
            intervals.ratio[interval, lane] = near.ratio[slot, lane]
    put(intervals.first_place, count, places)
