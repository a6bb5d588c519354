"""A Horvitz–Thompson subsample of the dominated parent sets, which leaves the posterior as it is.

A set is dominated if it weighs under a small share of its heaviest subset. A child's dominated sets
are grouped into strata whose ratios sum to about that share. The chain works with one set from
each, drawn by its ratio and raised so that every set's expected weight is its true one. The subset
fits every order that the set fits, so no drawn set moves a sum by much more than the share. Any
other set is a stratum by itself.

Given a DAG, drawing the subsample again but for the sets that the DAG uses is a Gibbs step.
Replicas share the draw, and each has its own sets in place of those drawn from their strata.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.orders.sets import Members, Rows, Sets, as_members, copy_members
from ordermcmc.core.orders.weights import Weights, weights_from_logs
from ordermcmc.core.streams import uniform
from ordermcmc.core.vectors import EVERY_LANE, LANES, at, put
from ordermcmc.families.table import FamilyTable

LOG_UNDERFLOW = -600.0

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
    listed: Rows
    reach: Floats
    full: ActiveSet


def stratified(table: FamilyTable, least_ratio: float) -> Target:
    is_dominated = table.log_ratio < (np.log(least_ratio) if least_ratio else -np.inf)
    log_size = np.where(is_dominated, table.log_ratio.clip(LOG_UNDERFLOW), 0)
    log_subset, dominated = table.log_weight - log_size, np.flatnonzero(is_dominated)
    by_child = np.split(dominated, dominated.searchsorted(table.start[1:-1]))
    ranked = [own[np.argsort(-log_subset[own])] for own in by_child if len(own)]
    listed = np.concatenate([*ranked, np.flatnonzero(~is_dominated)])
    size, child = np.exp(log_size[listed]), table.children[listed]
    reach = np.append(0, size.cumsum())
    is_first = ~is_dominated[listed] | (np.diff(child, prepend=-1) != 0)
    is_first[1:] |= np.diff(reach[:-1] // (least_ratio or 1)) > 0
    first, stratum = np.flatnonzero(is_first), np.empty(len(listed), np.int32)
    stratum[listed] = is_first.cumsum() - 1
    log_raised = log_subset + np.log(np.add.reduceat(size, first))[stratum]
    heaviest = np.maximum.reduceat(table.log_weight, table.start[:-1])
    raised = weights_from_logs(log_raised - heaviest[table.children])
    strata = np.lexsort((-raised[listed[first]], child[first]))
    full = ActiveSet(child[first][strata].searchsorted(np.arange(len(table.start))), strata)
    members, first = as_members(table.parents, table.variables), np.append(first, len(listed))
    return Target(members, table.log_weight, raised, stratum, first, listed, reach, full)


def room_for_sets(target: Target) -> Sets:
    rows = len(target.full.strata) + LANES * len(target.full.start)
    weight, origin = np.empty((2, rows), np.int64)
    members = np.empty((rows, target.members.shape[1]), np.uint16)
    return Sets(target.full.start.copy(), members, weight, np.empty(rows, np.uint8), origin)


@inner
def gather_sets(
    target: Target, active: ActiveSet, dag: Rows, users: Rows, sets: Sets, stream: Bits
) -> None:
    """Draw the working sets. A child whose parents are outside the active set is held to them.

    `dag` is by [child, lane]. `users` is scratch space, by stratum, and is all zero between uses.
    """
    end = 0
    for child in range(len(dag)):
        begin = sets.start[child] = end
        served = free = 0
        for lane in range(LANES):
            users[target.stratum[dag[child, lane]]] |= 1 << lane
        for stratum in active.strata[active.start[child] : active.start[child + 1]]:
            row, lanes, own = (
                _draw_row(target, stratum, stream),
                EVERY_LANE,
                at(users, stratum),
            )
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
def _insert(sets: Sets, begin: int, end: int, origin: int, weight: int, lanes: int) -> int:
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
