"""A Horvitz–Thompson subsample of the dominated parent sets, which leaves the posterior as it is.

A set is dominated if it weighs under a small share of its heaviest subset. A child's dominated sets
are laid end to end, each as long as that ratio, and cut into strata no longer than the share. The
chain works with one set drawn from each stratum, whose weight is raised so that every set's
expected weight is its true one. The subset fits every order that the set fits, so no drawn set
moves a sum by more than the share.

The subsample is part of the chain's state. Given a DAG, drawing it all again but for the sets that
the DAG uses is a Gibbs step.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.orders.annealing import landscape
from ordermcmc.core.orders.sets import Rows, Sets, as_members, copy_members
from ordermcmc.core.orders.weights import log2, weights_from_logs
from ordermcmc.core.streams import uniform
from ordermcmc.families.table import FamilyTable

LOG_UNDERFLOW = -600.0


class Target(NamedTuple):
    """A family table, split. Each child's weights are divided by that of its heaviest set.

    `dominated` has the raised weights. Strata are numbered through all children: child j has
    `strata[j]:strata[j + 1]`, stratum k is the interval from k to k + 1 and begins in row
    `first_row[k]`, and a row ends at `reach[row]`. `log_raise` is by how much it was raised.
    The heaviest subsets of stratum k's rows are among the undominated rows `extended[k]`, a range.
    The `strong` ones beat all their subsets.
    """

    undominated: Sets
    dominated: Sets
    strata: Rows
    first_row: Rows
    reach: Floats
    log_raise: NDArray[np.float32]
    extended: Rows
    strong: Rows


class ActiveSet(NamedTuple):
    """Some of a target's undominated rows and strata, ascending, and where each child's begin."""

    row_start: Rows
    rows: Rows
    stratum_start: Rows
    strata: Rows


class Selection(NamedTuple):
    """The row picked in each stratum, and where each working set came from.

    An origin is an undominated row, or the bitwise complement of a stratum. `used` is the working
    row of each child's parents in the chain's DAG, and `used_origin` outlasts a new selection.
    """

    picks: Rows
    origin: Rows
    used: Rows
    used_origin: Rows


def split_table(table: FamilyTable, least_ratio: float) -> Target:
    heaviest = table.log_weight[table.start[:-1]]
    is_undominated = table.log_ratio >= (np.log(least_ratio) if least_ratio else -np.inf)
    rows = np.flatnonzero(is_undominated)
    start, (parents, log_weight, log_ratio) = rows.searchsorted(table.start), table.sets.pick(rows)
    strata, parts = [0], []
    for child in range(table.variables):
        own, subsets = table.sets_of(child), log_weight[start[child] : start[child + 1]]
        own = own.pick(~is_undominated[table.rows_of(child)] & (own.log_ratio > LOG_UNDERFLOW))
        own = own.pick(np.argsort(own.log_ratio - own.log_weight))
        log_subset, reach = own.log_weight - own.log_ratio, np.cumsum(np.exp(own.log_ratio))
        count = int(np.ceil(reach[-1] / least_ratio)) if len(reach) else 0
        length = reach[-1] / count if count else 1.0
        ends = np.searchsorted(reach, length * np.arange(count + 1)).clip(max=len(reach) - 1)
        reach = strata[-1] + np.minimum(reach / length, count)
        strata.append(strata[-1] + count)
        reach[-1:] = strata[-1]
        members = as_members(own.parents, table.variables)
        raised = weights_from_logs(log_subset + np.log(length) - heaviest[child])
        log_raise = (np.log(length) - own.log_ratio).astype(np.float32)
        extended = start[child] + _spanned(subsets, log_subset[ends] if count else ends)
        parts.append((members, raised, reach, log_raise, extended))
    members, raised, reach, log_raise, extended = map(np.concatenate, zip(*parts, strict=True))
    return Target(
        landscape(start, parents, log_weight),
        Sets(np.cumsum([0, *(len(part[0]) for part in parts)]), members, raised),
        np.array(strata),
        np.searchsorted(reach, np.arange(strata[-1] + 1), side="right"),
        reach,
        log_raise,
        extended,
        np.flatnonzero(log_ratio >= 0),
    )


def _spanned(values: Floats, bounds: Floats) -> Rows:
    """The range of the values from each bound to the next, but for rounding. Both descend."""
    first = np.searchsorted(-values, -bounds[:-1] - 1e-6)
    return np.column_stack([first, np.searchsorted(-values, -bounds[1:] + 1e-6)])


@inner
def redraw_subsample(target: Target, active: ActiveSet, selection: Selection, stream: Bits) -> None:
    """Draw each stratum's set, but for those that the DAG uses."""
    for child in range(len(target.strata) - 1):
        for listed in range(active.stratum_start[child], active.stratum_start[child + 1]):
            stratum = active.strata[listed]
            if selection.used_origin[child] == ~stratum:
                continue
            point = stratum + uniform(stream)
            low = target.first_row[stratum]
            high = min(target.first_row[stratum + 1], target.dominated.start[child + 1] - 1)
            while low < high:
                middle = (low + high) >> 1
                beyond = target.reach[middle] <= point
                low = middle + 1 if beyond else low
                high = high if beyond else middle
            selection.picks[stratum] = low


@inner
def gather_sets(target: Target, active: ActiveSet, selection: Selection, sets: Sets) -> None:
    """Merge each child's undominated sets and its subsample, by weight.

    A child whose parents are outside the active set gets no other set.
    """
    merged = 0
    for child in range(len(target.strata) - 1):
        row, last_row = active.row_start[child], active.row_start[child + 1]
        listed, last_listed = active.stratum_start[child], active.stratum_start[child + 1]
        sets.start[child], used = merged, -1
        while row < last_row or listed < last_listed:
            is_undominated = listed == last_listed or (
                row < last_row
                and target.undominated.weight[active.rows[row]]
                >= target.dominated.weight[selection.picks[active.strata[listed]]]
            )
            origin = active.rows[row] if is_undominated else ~active.strata[listed]
            _fetch(target, selection, origin, sets, merged)
            used = merged if origin == selection.used_origin[child] else used
            row, listed, merged = row + is_undominated, listed + (not is_undominated), merged + 1
        if used < 0:
            used, merged = sets.start[child], sets.start[child] + 1
            _fetch(target, selection, selection.used_origin[child], sets, used)
        selection.used[child] = used
    sets.start[len(target.strata) - 1] = merged


@inlined
def _fetch(target: Target, selection: Selection, origin: int, sets: Sets, row: int) -> None:
    source, at = (
        (target.undominated, origin)
        if origin >= 0
        else (target.dominated, selection.picks[~origin])
    )
    copy_members(source.members, at, sets.members, row)
    sets.weight[row], selection.origin[row] = source.weight[at], origin


@inner
def log_weight_of_dag(target: Target, selection: Selection, sets: Sets) -> float:
    """The true log weight of the chain's DAG, less that of each child's heaviest set."""
    log_weight = 0.0
    for row in selection.used:
        log_weight += log2(sets.weight[row]) * np.log(2)
        if selection.origin[row] < 0:
            log_weight -= target.log_raise[selection.picks[~selection.origin[row]]]
    return log_weight
