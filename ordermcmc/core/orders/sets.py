"""The parent sets that a chain works with, and sums over those that fit an order."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import NO_PARENT, Bits, Parents, Whole
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.orders.weights import (
    NEGLIGIBLE,
    ZERO,
    Weight,
    Weights,
    from_units,
    in_units,
    scale_of,
)
from ordermcmc.core.streams import uniform

Rows = NDArray[np.int64]

Members = NDArray[np.uint16]
"""(sets, at least `UNROLLED`): ascending parents, padded with the number of variables."""

Positions = NDArray[np.int32]
"""Each variable's place in the order, and then -1, which is the place of the padding."""

UNROLLED = 4


class Sets(NamedTuple):
    """Child j owns rows `start[j]:start[j + 1]`, heaviest first."""

    start: Rows
    members: Members
    weight: Weights


class InvertedIndex(NamedTuple):
    """Copies of the sets that hold each parent, in runs of one child, heaviest first.

    Parent v owns rows `start[v]:start[v + 1]`. A run's first row gives its child and its end.
    """

    start: Rows
    members: Members
    weight: Weights
    child: NDArray[np.int32]
    run_end: NDArray[np.int32]


def as_members(parents: Parents, variables: int) -> Members:
    members = np.full((len(parents), max(UNROLLED, parents.shape[1])), variables, np.uint16)
    members[:, : parents.shape[1]] = np.where(parents == NO_PARENT, variables, parents)
    return members


def empty_index(sets: Sets) -> InvertedIndex:
    rows, width = sets.members.size, sets.members.shape[1]
    return InvertedIndex(
        start=np.empty(len(sets.start) + 1, np.int64),
        members=np.empty((rows, width), np.uint16),
        weight=np.empty(rows, np.int64),
        child=np.empty(rows, np.int32),
        run_end=np.empty(rows, np.int32),
    )


@inlined
def copy_members(source: Members, row: Whole, target: Members, new_row: Whole) -> None:
    row, new_row = np.uint64(row), np.uint64(new_row)
    for slot in range(UNROLLED):
        target[new_row, slot] = source[row, slot]
    slot = UNROLLED
    while slot < source.shape[1]:
        target[new_row, slot] = source[row, slot]
        slot += 1


@inner
def index_by_parent(sets: Sets, inverted: InvertedIndex) -> None:
    """Fill the index, by a counting sort that works from the last row back."""
    variables, width = len(sets.start) - 1, sets.members.shape[1]
    cursor = inverted.start
    for parent in range(variables + 1):
        cursor[parent] = 0
    for row in range(sets.start[variables]):
        for slot in range(width):
            parent = sets.members[row, slot]
            if parent == variables:
                break
            cursor[parent] += 1
    for parent in range(variables):
        cursor[parent + 1] += cursor[parent]
    for child in range(variables - 1, -1, -1):
        for row in range(sets.start[child + 1] - 1, sets.start[child] - 1, -1):
            for slot in range(width):
                parent = sets.members[row, slot]
                if parent == variables:
                    break
                cursor[parent] -= 1
                copy = np.uint64(cursor[parent])
                copy_members(sets.members, row, inverted.members, copy)
                inverted.weight[copy] = sets.weight[row]
                inverted.child[copy] = child
    for parent in range(variables):
        child = end = -1
        for row in range(cursor[parent + 1] - 1, cursor[parent] - 1, -1):
            end = end if inverted.child[row] == child else row + 1
            child = inverted.child[row]
            inverted.run_end[row] = end


@inner
def _last_of_unrolled(members: Members, row: int, position: Positions) -> int:
    at = np.uint64(row)
    return max(
        max(position[members[at, 0]], position[members[at, 1]]),
        max(position[members[at, 2]], position[members[at, 3]]),
    )


@inner
def last_place(members: Members, row: int, position: Positions) -> int:
    """The place of a set's last member: the set fits a child that stands later."""
    at, last = np.uint64(row), _last_of_unrolled(members, row, position)
    slot = UNROLLED
    while slot < members.shape[1] and members[at, slot] < len(position) - 1:
        last = max(last, position[members[at, slot]])
        slot += 1
    return last


@inner
def fits_before(members: Members, row: int, position: Positions, place: Whole) -> bool:
    """For scans in which most sets do not fit: it seldom reads a long set to its end."""
    if _last_of_unrolled(members, row, position) >= place:
        return False
    return bool(last_place(members, row, position) < place)


@inner
def holds(members: Members, row: int, parent: Whole) -> bool:
    at, found = np.uint64(row), False
    for slot in range(UNROLLED):
        found |= members[at, slot] == parent
    slot = UNROLLED
    while slot < members.shape[1]:
        found |= members[at, slot] == parent
        slot += 1
    return found


@inlined
def first_fitting(sets: Sets, child: Whole, position: Positions) -> int:
    """The row of the child's heaviest set that fits, or the end of its rows."""
    row, end, place = sets.start[child], sets.start[child + 1], position[child]
    while row < end and not fits_before(sets.members, row, position, place):
        row += 1
    return row


@inner
def sum_down_to(
    members: Members,
    weight: Weights,
    row: int,
    end: int,
    position: Positions,
    place: int,
    reference: Weight,
) -> Weight:
    """The sum of the rows that fit before a place, but for those negligible beside a reference."""
    scale, floor = scale_of(reference), reference - NEGLIGIBLE
    total = 0.0
    while row < end and weight[np.uint64(row)] >= floor:
        # Multiplying avoids a branch that the processor would mispredict half of the time.
        fits = last_place(members, row, position) < place
        total += fits * in_units(weight[np.uint64(row)], scale)
        row += 1
    return from_units(total, scale)


@inner
def sum_fitting(sets: Sets, child: Whole, position: Positions) -> Weight:
    """The child's factor in the weight of the order."""
    row, end = first_fitting(sets, child, position), int(sets.start[child + 1])
    if row == end:
        return ZERO
    members, weight = sets.members, sets.weight
    return sum_down_to(members, weight, row, end, position, position[child], weight[row])


@inner
def draw_fitting(sets: Sets, child: Whole, position: Positions, total: Weight, stream: Bits) -> int:
    """The row of a set drawn by weight from those that fit, whose sum is `total`."""
    scale, place = scale_of(total), position[child]
    remaining = uniform(stream) * in_units(total, scale)
    first = first_fitting(sets, child, position)
    for row in range(first, sets.start[child + 1]):
        fits = last_place(sets.members, row, position) < place
        remaining -= fits * in_units(sets.weight[row], scale)
        if remaining < 0:
            return row
    return first
