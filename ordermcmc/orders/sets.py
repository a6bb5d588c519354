"""The parent sets that a chain works with, and sums over those that fit its replicas' orders."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import NO_PARENT, Parents, Whole
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.vectors import Lanes, at, mask_of, vector, where
from ordermcmc.orders.weights import NEGLIGIBLE, ZERO, Weights, from_units, in_units, scale_of

Rows = NDArray[np.int64]

Members = NDArray[np.uint16]
"""(sets, at least `UNROLLED`): ascending parents, padded with the number of variables."""

Positions = NDArray[np.int16]
"""Each variable's place, and then -1 for the padding. With columns, there is one for each lane."""

UNROLLED = 4
FRONT = -1


class PackedSets(NamedTuple):
    """Child j owns rows `start[j]:start[j + 1]`, heaviest first.

    A set is offered to the replicas whose bits are in `lanes`. Its `origin` is its row in a table.
    """

    start: Rows
    members: Members
    weight: Weights
    lanes: NDArray[np.uint8]
    origin: Rows


class InvertedIndex(NamedTuple):
    """The sets that hold v are `rows[start[v]:start[v + 1]]`, ascending. `child` is by row."""

    start: Rows
    rows: NDArray[np.int32]
    child: NDArray[np.int16]


def as_members(parents: Parents, variables: int) -> Members:
    members = np.full((len(parents), max(UNROLLED, parents.shape[1])), variables, np.uint16)
    members[:, : parents.shape[1]] = np.where(parents == NO_PARENT, variables, parents)
    return members


def empty_index(sets: PackedSets) -> InvertedIndex:
    rows, child = np.empty(sets.members.size, np.int32), np.empty(len(sets.members), np.int16)
    return InvertedIndex(np.empty(len(sets.start) + 1, np.int64), rows, child)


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
def index_by_parent(sets: PackedSets, inverted: InvertedIndex) -> None:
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
            inverted.child[np.uint64(row)] = child
            for slot in range(width):
                parent = sets.members[np.uint64(row), slot]
                if parent == variables:
                    break
                cursor[parent] -= 1
                inverted.rows[np.uint64(cursor[parent])] = row


@inlined
def latest(members: Members, row: Whole, values: NDArray[Any]) -> Lanes:
    """The greatest value of a set's members. By their positions, it fits a child that is later."""
    own = members[np.uint64(row)]
    found = max(
        max(at(values, own[0]), at(values, own[1])), max(at(values, own[2]), at(values, own[3]))
    )
    slot = UNROLLED
    while slot < len(own) and own[slot] < len(values) - 1:
        found = max(found, at(values, own[slot]))
        slot += 1
    return found


@inlined
def fits(sets: PackedSets, row: Whole, position: Positions, first: Lanes, place: Lanes) -> Lanes:
    """Whether the set is offered, and ends from the `first` position on but before the place."""
    last = latest(sets.members, row, position)
    return mask_of(at(sets.lanes, row)) & (first <= last) & (last < place)


@inlined
def plus(total: Lanes, scale: Lanes, weight: Lanes, is_added: Lanes) -> tuple[Lanes, Lanes]:
    """Add to a sum in units of a scale. Weights come heaviest first, so only one raises it."""
    scale = where(is_added, max(scale, scale_of(weight)), scale)
    return where(is_added, total + in_units(weight, scale), total), scale


@inner
def sum_fitting(
    sets: PackedSets, child: Whole, position: Positions, first: Lanes, place: Lanes
) -> Lanes:
    """At the child's own place, this is its factor in the weight of the order."""
    total, scale = vector(0.0), vector(ZERO)
    for row in range(at(sets.start, child), at(sets.start, child + 1)):
        weight = at(sets.weight, row)
        if not any(scale <= weight + NEGLIGIBLE):
            break
        total, scale = plus(total, scale, weight, fits(sets, row, position, first, place))
    return from_units(total, scale)


@inner
def draw_fitting(
    sets: PackedSets,
    child: Whole,
    position: Positions,
    first: Lanes,
    place: Lanes,
    total: Lanes,
    share: Lanes,
) -> Lanes:
    """The origin of the set at this share of the way through the `total` of those that fit."""
    scale = scale_of(total)
    remaining, drawn = share * in_units(total, scale), vector(0)
    for row in range(at(sets.start, child), at(sets.start, child + 1)):
        weight = at(sets.weight, row)
        is_open = (remaining >= 0) & (scale <= weight + NEGLIGIBLE)
        if not any(is_open):
            break
        is_reached = is_open & fits(sets, row, position, first, place)
        drawn = where(is_reached, at(sets.origin, row), drawn)
        remaining = where(is_reached, remaining - in_units(weight, scale), remaining)
    return drawn
