"""Stand-ins for the many weak parent sets, which leave the posterior exactly as it is.

A set is weak if it weighs less than `STRONG` times its heaviest subset. A child's weak sets are
laid end to end, each as long as that ratio, and cut into strata no longer than `STRONG`. The
chain works with one set drawn from each stratum, whose weight is raised so that every set's
expected weight is its true one. The subset fits every order that the set fits, so no stand-in
moves a sum by more than the share `STRONG`.

The picks are part of the chain's state. Given a DAG, drawing them all again but those that the
DAG uses is a Gibbs step.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.streams import uniform
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.order.sets import Rows, Sets, as_members, copy_members
from ordermcmc.inference.mcmc.order.weights import log2, weights_from_logs

STRONG = 0.1
LOG_UNDERFLOW = -600.0


class Pool(NamedTuple):
    """A family table, split. Each child's weights are divided by that of its heaviest set.

    `weak` has the raised weights. Strata are numbered through all children: child j has
    `strata[j]:strata[j + 1]`, stratum k is the stretch from k to k + 1 and begins in row
    `first_row[k]`, and a row ends at `reach[row]`. `log_raise` is by how much it was raised.
    The heaviest subsets of stratum k's rows are among the strong rows in the range `extended[k]`.
    """

    strong: Sets
    weak: Sets
    strata: Rows
    first_row: Rows
    reach: Floats
    log_raise: NDArray[np.float32]
    extended: Rows


class Focus(NamedTuple):
    """Some of a pool's strong rows and strata, ascending, and where each child's begin."""

    row_start: Rows
    rows: Rows
    stratum_start: Rows
    strata: Rows


class Selection(NamedTuple):
    """The row picked in each stratum, and where each working set came from.

    An origin is a strong row, or the bitwise complement of a stratum. `used` is the working row
    of each child's parents in the chain's DAG, and `used_origin` outlasts a new selection.
    """

    picks: Rows
    origin: Rows
    used: Rows
    used_origin: Rows


def split_table(table: FamilyTable, strong_ratio: float = STRONG) -> Pool:
    strong_rows, strong_weights, weak_rows, weak_weights, reaches = [], [], [], [], []
    strata, raises, extended, done = [0], [], [], 0
    for child in range(table.variables):
        rows, first = table.rows_of(child), table.start[child]
        log_weight, log_ratio = table.log_weight[rows], table.log_ratio[rows]
        log_weight = log_weight - log_weight[0]
        is_strong = np.exp(np.minimum(log_ratio, 0)) >= strong_ratio
        strong_rows.append(first + np.flatnonzero(is_strong))
        strong_weights.append(weights_from_logs(log_weight[is_strong]))

        weak = np.flatnonzero(~is_strong & (log_ratio > LOG_UNDERFLOW))
        log_subset = log_weight[weak] - log_ratio[weak]
        by_weight = np.argsort(-log_subset)
        weak, log_subset = weak[by_weight], log_subset[by_weight]
        reach = np.cumsum(np.exp(log_ratio[weak]))
        count = int(np.ceil(reach[-1] / strong_ratio)) if len(weak) else 0
        length = reach[-1] / count if count else 1.0
        weak_rows.append(first + weak)
        weak_weights.append(weights_from_logs(log_subset + np.log(length)))
        raises.append(np.log(length) - log_ratio[weak])
        reaches.append(strata[-1] + np.minimum(reach / length, count))
        strata.append(strata[-1] + count)
        reaches[-1][-1:] = strata[-1]
        ends = np.searchsorted(reach, length * np.arange(count + 1)).clip(max=len(weak) - 1)
        extended.append(done + _spanned(log_weight[is_strong], log_subset[ends] if count else ends))
        done += len(strong_rows[-1])

    def gather(rows: list[Rows], weights: list[Rows]) -> Sets:
        members = as_members(table.parents[np.concatenate(rows)], table.variables)
        return Sets(np.cumsum([0, *map(len, rows)]), members, np.concatenate(weights))

    reach = np.concatenate(reaches)
    first_row = np.searchsorted(reach, np.arange(strata[-1] + 1), side="right")
    return Pool(
        gather(strong_rows, strong_weights),
        gather(weak_rows, weak_weights),
        np.array(strata),
        first_row,
        reach,
        np.concatenate(raises).astype(np.float32),
        np.concatenate(extended),
    )


def _spanned(values: Floats, bounds: Floats) -> Rows:
    """The range of the values from each bound to the next, but for rounding. Both descend."""
    first = np.searchsorted(-values, -bounds[:-1] - 1e-6)
    return np.column_stack([first, np.searchsorted(-values, -bounds[1:] + 1e-6)])


@inner
def pick_again(pool: Pool, focus: Focus, selection: Selection, stream: Bits) -> None:
    """Draw each stratum's stand-in, but for those that the DAG uses."""
    for child in range(len(pool.strata) - 1):
        for listed in range(focus.stratum_start[child], focus.stratum_start[child + 1]):
            stratum = focus.strata[listed]
            if selection.used_origin[child] == ~stratum:
                continue
            point = stratum + uniform(stream)
            low = pool.first_row[stratum]
            high = min(pool.first_row[stratum + 1], pool.weak.start[child + 1] - 1)
            while low < high:
                middle = (low + high) >> 1
                beyond = pool.reach[middle] <= point
                low = middle + 1 if beyond else low
                high = high if beyond else middle
            selection.picks[stratum] = low


@inner
def gather_sets(pool: Pool, focus: Focus, selection: Selection, sets: Sets) -> None:
    """Merge each child's strong sets and stand-ins, by weight.

    A child whose parents are outside the focus gets no other set.
    """
    merged = 0
    for child in range(len(pool.strata) - 1):
        row, last_row = focus.row_start[child], focus.row_start[child + 1]
        listed, last_listed = focus.stratum_start[child], focus.stratum_start[child + 1]
        sets.start[child], used = merged, -1
        while row < last_row or listed < last_listed:
            is_strong = listed == last_listed or (
                row < last_row
                and pool.strong.weight[focus.rows[row]]
                >= pool.weak.weight[selection.picks[focus.strata[listed]]]
            )
            origin = focus.rows[row] if is_strong else ~focus.strata[listed]
            _fetch(pool, selection, origin, sets, merged)
            used = merged if origin == selection.used_origin[child] else used
            row, listed, merged = row + is_strong, listed + (not is_strong), merged + 1
        if used < 0:
            used, merged = sets.start[child], sets.start[child] + 1
            _fetch(pool, selection, selection.used_origin[child], sets, used)
        selection.used[child] = used
    sets.start[len(pool.strata) - 1] = merged


@inlined
def _fetch(pool: Pool, selection: Selection, origin: int, sets: Sets, row: int) -> None:
    source, at = (pool.strong, origin) if origin >= 0 else (pool.weak, selection.picks[~origin])
    copy_members(source.members, at, sets.members, row)
    sets.weight[row], selection.origin[row] = source.weight[at], origin


@inner
def log_weight_of_dag(pool: Pool, selection: Selection, sets: Sets) -> float:
    """The true log weight of the chain's DAG, less that of each child's heaviest set."""
    log_weight = 0.0
    for row in selection.used:
        log_weight += log2(sets.weight[row]) * np.log(2)
        if selection.origin[row] < 0:
            log_weight -= pool.log_raise[selection.picks[~selection.origin[row]]]
    return log_weight
