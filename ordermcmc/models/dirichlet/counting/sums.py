"""The sum of a term over the cells of each of many sets of columns."""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints, Parents, Whole
from ordermcmc.core.compiled import inlined, inner, kernel
from ordermcmc.core.vectors import Lanes, aligned_zeros, store, zeros_like
from ordermcmc.models.dirichlet.counting.cells import Partitions, descend, new_cells, tally_rows
from ordermcmc.models.dirichlet.counting.crosstabs import (
    Crosstab,
    Room,
    count_cells,
    count_parts,
    new_room,
    width_of,
)
from ordermcmc.models.dirichlet.counting.layout import MOST_LEVELS, CountLayout
from ordermcmc.models.dirichlet.counting.terms import (
    TABULATED,
    CountTerms,
    plus_row,
    plus_term,
    table_of,
    terms_of_thread,
)

# A strength this far below the best changes a sum by less than its rounding.
NEGLIGIBLE = -30.0


class Runs(NamedTuple):
    """Run r stands for the sets `bases[r]` plus one column, from `first[r]` to before `stop[r]`.

    `alpha[r]` says what each cell adds. With `shared_out` it is divided by the set's number of
    cells, seen or not. There is a sum for each of its `multiples`, of which the first is 1.
    Neighbouring bases that end alike share work.
    """

    bases: Parents
    first: Ints
    stop: Ints
    alpha: Floats
    shared_out: bool
    multiples: tuple[float, ...] = (1.0,)

    def new_sums(self) -> Floats:
        return aligned_zeros((int((self.stop - self.first).sum()), len(self.multiples)))


def cell_sums(layout: CountLayout, rows: Bits, runs: Runs) -> Floats:
    """By [set, multiple], the sums of all the runs' sets in turn, in the given rows."""
    sums, terms = runs.new_sums(), terms_of_thread(runs.multiples)
    cells = new_cells(layout, rows, runs.bases.shape[1])
    has_lanes = not len(layout.weights) and bool(layout.arity.max() <= MOST_LEVELS)
    _cell_sums(layout, runs, cells, terms, new_room(layout), has_lanes, sums)
    return sums


def averaged(runs: Runs, sums: Floats, by_size: Floats, by_member: Floats) -> Floats:
    """For each set, log Σ exp(sum + log weight) over the multiples. It overwrites `sums`.

    A log weight is a row of `by_size`, plus each member's row of `by_member`. The last of those
    is for padding and the constant column.
    """
    averages = np.empty(len(sums))
    _average(runs, sums, by_size, by_member, averages)
    return averages


@kernel
def _average(
    runs: Runs, sums: Floats, by_size: Floats, by_member: Floats, averages: Floats
) -> None:
    place = 0
    for run in range(len(runs.bases)):
        size, of_base = int(runs.first[run] < len(by_member) - 1), zeros_like(runs.multiples)
        for slot in range(runs.bases.shape[1]):
            if runs.bases[run, slot] != NO_PARENT:
                size, of_base = size + 1, plus_row(of_base, by_member, runs.bases[run, slot])
        of_base = plus_row(of_base, by_size, size)
        for column in range(runs.first[run], runs.stop[run]):
            own = plus_row(of_base, by_member, column)
            store(sums, place * len(own), plus_row(own, sums, place))
            top, total = -np.inf, 0.0
            for each in range(len(runs.multiples)):
                top = max(top, sums[place, each])
            for each in range(len(runs.multiples)):
                if sums[place, each] - top > NEGLIGIBLE:
                    total += math.exp(sums[place, each] - top)
            averages[place] = top + math.log(total)
            place += 1


@kernel
def _cell_sums(
    layout: CountLayout,
    runs: Runs,
    cells: Partitions,
    terms: CountTerms,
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
            largest = TABULATED if weighted else 0
            for cell in range(begin, end):
                largest = max(largest, cells.sizes[cell] + 0)
            for run in range(eldest, eldest + siblings):
                stop, alpha, shares = runs.stop[run], runs.alpha[run], combinations
                if siblings > 1:
                    column, own_width = runs.bases[run, 0], width_of(layout, first, stop)
                    tab = count_parts(layout, cells, begin, whole, column, own_width, room)
                    shares *= arity[column]
                levels, number, none = 0, 0, zeros_like(runs.multiples)
                for column in range(first, stop):
                    if arity[column] != levels:
                        levels = arity[column]
                        own = alpha / (shares * levels) if runs.shared_out else alpha
                        number = table_of(terms, own, largest)
                    table = terms.tables[number]
                    if weighted or levels > MOST_LEVELS:
                        total = _sum_rows(layout, cells, begin, end, column, table, none)
                    else:
                        total = _sum_counts(tab, layout.first_lane[column], levels, table, none)
                    store(sums, place * len(total), plus_row(total, sums, place))
                    place += 1
        for run in range(eldest, eldest + siblings):
            done += runs.stop[run] - first
        eldest += siblings


@inlined
def _count_siblings(layout: CountLayout, runs: Runs, eldest: int) -> int:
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
def _sum_counts(tab: Crosstab, lane: int, levels: int, table: Floats, total: Lanes) -> Lanes:
    """The common numbers of levels are spelt out, so that their loops are unrolled."""
    if levels == 2:
        return _sum_levels(tab, lane, 2, table, total)
    if levels == 3:
        return _sum_levels(tab, lane, 3, table, total)
    if levels == 4:
        return _sum_levels(tab, lane, 4, table, total)
    return _sum_levels(tab, lane, levels, table, total)


@inlined
def _sum_levels(tab: Crosstab, lane: int, levels: Whole, table: Floats, total: Lanes) -> Lanes:
    for cell in range(len(tab.sizes)):
        rest, first = np.uint64(tab.sizes[cell]), cell * tab.width + lane - tab.lane
        if rest >= np.uint64(TABULATED):
            total = _sum_large_cell(tab.counts[first:], rest, levels, table, total)
            continue
        for level in range(levels - 1):
            count = np.uint64(tab.counts[np.uint64(first + level)])
            rest -= count
            total = plus_row(total, table, count)
        total = plus_row(total, table, rest)
    return total


@inner
def _sum_large_cell(counts: Ints, size: Whole, levels: Whole, table: Floats, total: Lanes) -> Lanes:
    rest = np.int64(size)
    for level in range(levels):
        count = np.int64(counts[level]) if level < levels - 1 else rest
        rest -= count
        total = plus_term(total, table, float(count))
    return total


@inner
def _sum_rows(
    layout: CountLayout,
    cells: Partitions,
    begin: int,
    end: int,
    column: int,
    table: Floats,
    total: Lanes,
) -> Lanes:
    for cell in range(begin, end):
        for place in range(tally_rows(layout, cells, cell, column, layout.weights)):
            total = plus_term(total, table, cells.tally[cells.seen[place]])
            cells.tally[cells.seen[place]] = 0
    return total
