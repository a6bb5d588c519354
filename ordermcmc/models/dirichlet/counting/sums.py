"""The sum of a term over the cells of each of many sets of columns."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints, Parents, Whole
from ordermcmc.core.compiled import inlined, inner, kernel
from ordermcmc.models.dirichlet.counting.cells import Cells, descend, new_cells, tally_rows
from ordermcmc.models.dirichlet.counting.crosstabs import (
    Crosstab,
    Room,
    count_cells,
    count_parts,
    new_room,
    width_of,
)
from ordermcmc.models.dirichlet.counting.layout import MOST_LEVELS, Layout
from ordermcmc.models.dirichlet.counting.terms import (
    TABULATED,
    Terms,
    table_of,
    term,
    terms_of_thread,
)


class Runs(NamedTuple):
    """Run r stands for the sets `bases[r]` plus one column, from `first[r]` to before `stop[r]`.

    `alpha[r]` says what each cell adds. With `shared_out` it is divided by the set's number of
    cells, seen or not. Neighbouring bases that end alike share work.
    """

    bases: Parents
    first: Ints
    stop: Ints
    alpha: Floats
    shared_out: bool


def cell_sums(layout: Layout, rows: Bits, runs: Runs) -> Floats:
    """The sums of all the runs' sets in turn, counting only the given rows."""
    sums = np.zeros((runs.stop - runs.first).sum())
    cells = new_cells(layout, rows, runs.bases.shape[1])
    has_lanes = not len(layout.weights) and bool(layout.arity.max() <= MOST_LEVELS)
    _cell_sums(layout, runs, cells, terms_of_thread(), new_room(layout), has_lanes, sums)
    return sums


@kernel
def _cell_sums(
    layout: Layout,
    runs: Runs,
    cells: Cells,
    terms: Terms,
    room: Room,
    has_lanes: bool,
    sums: Floats,
) -> None:
    # Slices are free only in an inner function.
    _walk(layout, runs, cells, terms, room, has_lanes, sums)


@inner
def _walk(
    layout: Layout,
    runs: Runs,
    cells: Cells,
    terms: Terms,
    room: Room,
    has_lanes: bool,
    sums: Floats,
) -> None:
    """Siblings share the cells of their common columns, and each splits only the counts."""
    arity, weighted = layout.arity, len(layout.weights) > 0
    eldest = done = 0
    while eldest < len(runs.bases):
        siblings = _count_siblings(layout, runs, eldest) if has_lanes else 1
        first, widest = runs.first[eldest], runs.stop[eldest]
        for run in range(eldest, eldest + siblings):
            widest = max(widest, runs.stop[run])
        depth = descend(layout, cells, runs.bases[eldest, int(siblings > 1) :])
        lane, width = layout.first_lane[first], 0 if weighted else width_of(layout, first, widest)
        combinations, place = 1.0, done
        for column in cells.path[:depth]:
            combinations *= arity[column]
        for begin in range(cells.first_cell[depth], cells.first_cell[depth + 1], room.cells):
            end, place = min(begin + room.cells, cells.first_cell[depth + 1]), done
            tab = whole = count_cells(layout, cells, begin, end, lane, width, room)
            for run in range(eldest, eldest + siblings):
                stop, alpha, shares = runs.stop[run], runs.alpha[run], combinations
                if siblings > 1:
                    column, own_width = runs.bases[run, 0], width_of(layout, first, stop)
                    tab = count_parts(layout, cells, begin, whole, column, own_width, room)
                    shares *= arity[column]
                levels, table, own = 0, 0, alpha
                for column in range(first, stop):
                    by_rows = weighted or arity[column] > MOST_LEVELS
                    if arity[column] != levels:
                        levels = arity[column]
                        own = alpha / (shares * levels) if runs.shared_out else alpha
                        table = 0 if by_rows else table_of(terms, own)
                    if by_rows:
                        total = _sum_rows(layout, cells, begin, end, column, own)
                    else:
                        own_lane = layout.first_lane[column]
                        total = _sum_counts(tab, own_lane, levels, terms.tables[table], own)
                    sums[place] += total
                    place += 1
        for run in range(eldest, eldest + siblings):
            done += runs.stop[run] - first
        eldest += siblings


@inlined
def _count_siblings(layout: Layout, runs: Runs, eldest: int) -> int:
    """How many runs from this one on start alike, and differ at most in their first column."""
    bases, run = runs.bases, eldest
    while run < len(bases) and bases.shape[1] > 0 and runs.first[run] == runs.first[eldest]:
        column = bases[run, 0]
        is_sibling = column != NO_PARENT and layout.arity[column] > 1
        for slot in range(1, bases.shape[1]):
            is_sibling &= bases[run, slot] == bases[eldest, slot]
        if not is_sibling:
            break
        run += 1
    return max(run - eldest, 1)


@inlined
def _sum_counts(tab: Crosstab, lane: int, levels: int, table: Floats, alpha: float) -> float:
    """The common numbers of levels are spelt out, so that their loops are unrolled."""
    if levels == 2:
        return _sum_levels(tab, lane, np.int64(2), table, alpha)
    if levels == 3:
        return _sum_levels(tab, lane, np.int64(3), table, alpha)
    if levels == 4:
        return _sum_levels(tab, lane, np.int64(4), table, alpha)
    return _sum_levels(tab, lane, levels, table, alpha)


@inlined
def _sum_levels(tab: Crosstab, lane: int, levels: Whole, table: Floats, alpha: float) -> float:
    total = 0.0
    for cell in range(len(tab.sizes)):
        rest, first = np.uint64(tab.sizes[cell]), cell * tab.width + lane - tab.lane
        if rest >= np.uint64(TABULATED):
            total += _sum_large_cell(tab.counts[first:], rest, levels, table, alpha)
            continue
        for level in range(levels - 1):
            count = np.uint64(tab.counts[np.uint64(first + level)])
            rest -= count
            total += table[count]
        total += table[rest]
    return total


@inner
def _sum_large_cell(counts: Ints, size: Whole, levels: Whole, table: Floats, alpha: float) -> float:
    total, rest = 0.0, np.int64(size)
    for level in range(levels):
        count = np.int64(counts[level]) if level < levels - 1 else rest
        rest -= count
        total += table[count] if count < TABULATED else term(alpha, float(count))
    return total


@inner
def _sum_rows(
    layout: Layout, cells: Cells, begin: int, end: int, column: int, alpha: float
) -> float:
    total = 0.0
    for cell in range(begin, end):
        for place in range(tally_rows(layout, cells, cell, column, layout.weights)):
            total += term(alpha, cells.tally[cells.seen[place]])
            cells.tally[cells.seen[place]] = 0
    return total
