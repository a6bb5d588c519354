"""A Horvitz–Thompson subsample of the dominated parent sets, which leaves the posterior as it is.

A set is dominated if it weighs under a small share of its heaviest subset. A child's dominated sets
are grouped into strata whose ratios sum to about that share. The chain works with one set from
each, drawn by its ratio and raised so that every set's expected weight is its true one. The subset
fits every order that the set fits, so no drawn set moves a sum by much more than the share. Any
other set is a stratum by itself.

Given a DAG, drawing the subsample again but for the sets that the DAG uses is a Gibbs step.
Replicas share the draw, and each has its own sets in place of those drawn from their strata.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bits, Bools, Floats, Ints
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.streams import uniform
from ordermcmc.core.vectors import EVERY_LANE, LANES, at, put
from ordermcmc.families.table import FamilyTable
from ordermcmc.orders.sets import Members, PackedSets, Rows, as_members, copy_members
from ordermcmc.orders.weights import Weights, weights_from_logs

LOG_UNDERFLOW = -600.0
ROWS_AT_ONCE = 1 << 18

HELD = 1 << 57
"""A weight beside which no other set is ever drawn."""


class ActiveSet(NamedTuple):
    """Child j's strata are `strata[start[j]:start[j + 1]]`, heaviest first."""

    start: Rows
    strata: Rows


class Target(NamedTuple):
    """By row of a table: the members, the true log weight, the `raised` weight, and the stratum.

    Stratum k has the rows `listed[first[k]:first[k + 1]]`, and `reach` cumulates their chances.
    """

    members: Members
    log_weight: Floats
    raised: Weights
    stratum: NDArray[np.int32]
    first: Rows
    listed: NDArray[np.int32]
    reach: Floats
    full: ActiveSet


def stratified(table: FamilyTable, least_ratio: float) -> Target:
    """Children are taken a few at a time, since a table may fill much of the memory."""
    rows, n = len(table.parents), table.variables
    raised, reach = np.empty(rows, np.int64), np.zeros(rows + 1)
    (listed, stratum), is_first = np.empty((2, rows), np.int32), np.empty(rows, bool)
    cuts = np.unique([*table.start.searchsorted(np.arange(0, rows, ROWS_AT_ONCE)), n])
    for low, high in pairwise(cuts):
        own = slice(table.start[low], table.start[high])
        start = table.start[low : high + 1] - own.start
        ranked, size, is_first[own], raised[own] = _strata(
            start, table.log_weight[own], table.log_ratio[own], least_ratio
        )
        listed[own], reach[1:][own] = own.start + ranked, reach[own.start] + size.cumsum()
    first, stratum[listed] = np.flatnonzero(is_first), is_first.cumsum(dtype=np.int32) - 1
    child = table.start.searchsorted(listed[first], side="right") - 1
    strata = np.lexsort((-raised[listed[first]], child))
    full = ActiveSet(child[strata].searchsorted(np.arange(n + 1)), strata)
    members, first = as_members(table.parents, n), np.append(first, rows)
    return Target(members, table.log_weight, raised, stratum, first, listed, reach, full)


def _strata(
    start: Ints, log_weight: Floats, log_ratio: Floats, least_ratio: float
) -> tuple[Rows, Floats, Bools, Weights]:
    """The rows by stratum, their chances and which begin one; and each row's raised weight."""
    is_dominated = log_ratio < (np.log(least_ratio) if least_ratio else -np.inf)
    log_size = np.where(is_dominated, log_ratio.clip(LOG_UNDERFLOW), 0)
    log_raised, dominated = log_weight - log_size, np.flatnonzero(is_dominated)
    by_child = np.split(dominated, dominated.searchsorted(start[1:-1]))
    ranked = [own[np.argsort(-log_raised[own])] for own in by_child if len(own)]
    listed = np.concatenate([*ranked, np.flatnonzero(~is_dominated)])
    size, child = np.exp(log_size[listed]), np.repeat(np.arange(len(start) - 1), np.diff(start))
    is_first = ~is_dominated[listed] | (np.diff(child[listed], prepend=-1) != 0)
    is_first[1:] |= np.diff((size.cumsum() - size) // (least_ratio or 1)) > 0
    lengths = np.add.reduceat(size, np.flatnonzero(is_first))
    log_raised[listed] += np.log(lengths)[is_first.cumsum() - 1]
    heaviest = np.maximum.reduceat(log_weight, start[:-1])
    return listed, size, is_first, weights_from_logs(log_raised - heaviest[child])


def room_for_sets(target: Target) -> PackedSets:
    rows = len(target.full.strata) + LANES * len(target.full.start)
    weight, origin = np.empty((2, rows), np.int64)
    members = np.empty((rows, target.members.shape[1]), np.uint16)
    return PackedSets(target.full.start.copy(), members, weight, np.empty(rows, np.uint8), origin)


@inner
def gather_sets(
    target: Target, active: ActiveSet, dag: Rows, users: Rows, sets: PackedSets, stream: Bits
) -> None:
    """Draw the working sets. A child whose parents are outside the active set is held to them.

    `dag` is by [child, lane]. `users` is scratch space, by stratum, and is all zero between uses.
    """
    end = 0
    for child in range(len(dag)):
        begin = sets.start[child] = end
        served = free = 0  # The lanes whose own sets are listed anyway, or lie in active strata.
        for lane in range(LANES):
            users[target.stratum[dag[child, lane]]] |= 1 << lane
        for stratum in active.strata[active.start[child] : active.start[child + 1]]:
            row, lanes, own = _draw_row(target, stratum, stream), EVERY_LANE, at(users, stratum)
            if at(target.first, stratum + 1) - at(target.first, stratum) == 1:
                served |= own
            else:
                free, lanes = free | own, lanes ^ own
            end = _insert(sets, begin, end, row, at(target.raised, row), lanes)
        for lane in range(LANES):
            row = dag[child, lane]
            users[target.stratum[row]] = 0
            weight = target.raised[row] if free >> lane & 1 else HELD
            end = _insert(sets, begin, end, row, weight, 1 << lane & ~served)
    sets.start[len(dag)] = end
    for row in range(end):
        copy_members(target.members, at(sets.origin, row), sets.members, row)


@inlined
def _draw_row(target: Target, stratum: int, stream: Bits) -> int:
    low, high = at(target.first, stratum), at(target.first, stratum + 1)
    if high - low > 1:
        point = at(target.reach, low)
        point += uniform(stream) * (at(target.reach, high) - point)
        while high - low > 1:
            middle = (low + high) >> 1
            is_beyond = at(target.reach, middle) <= point
            low, high = middle if is_beyond else low, high if is_beyond else middle
    return int(at(target.listed, low))


@inlined
def _insert(sets: PackedSets, begin: int, end: int, origin: int, weight: int, lanes: int) -> int:
    """Keep the child's rows heaviest first. They come nearly so. Return their new end."""
    if lanes == 0:
        return end
    row = end
    while row > begin and at(sets.weight, row - 1) < weight:
        put(sets.weight, row, at(sets.weight, row - 1))
        put(sets.origin, row, at(sets.origin, row - 1))
        put(sets.lanes, row, at(sets.lanes, row - 1))
        row -= 1
    put(sets.weight, row, weight)
    put(sets.origin, row, origin)
    put(sets.lanes, row, lanes)
    return end + 1
