"""Moves of missing levels, with the probability tables integrated out.

Cells drawn under an edge defend that edge. So a child changes its parents together with the cells,
by sequential imputation (Kong, Liu and Wong 1994): the rows with gaps pass one by one from the old
family to the new, each with its gaps summed out and drawn again. The product of the sums' ratios
is an unbiased estimate of the Bayes factor on the seen cells, and the odds of an exact move.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bits, Floats, Ints, Whole
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.streams import uniform
from ordermcmc.inference.mcmc.missing.tallies import (
    Codes,
    Tallies,
    add,
    child_of,
    count_rows,
    log_evidence,
    predict,
)

MOST_COMBINATIONS = 32
"""Of one row's gaps that are summed out together. Its other gaps keep their levels."""

END = ANY = -1


class NeighbourOdds(NamedTuple):
    """The families after the DAG's. Each takes its child if its log Bayes factor passes the bar.

    That is written to `log_factor`, and the part of it from the rows with gaps to `gappy_factor`.
    """

    bar: Floats
    log_factor: Floats
    gappy_factor: Floats


class Scratch(NamedTuple):
    """`family` is each child's own. From `head[column]`, `link` leads through those that hold it.

    The `block` lists some columns, `cells` one row's gaps in them, and `holders` their families.
    """

    family: Ints
    head: Ints
    link: Ints
    block: Ints
    cells: Ints
    holders: Ints
    odds: Floats
    saved: NDArray[np.int16]


@kernel
def move_levels(
    table: Codes,
    tallies: Tallies,
    sweeps: int,
    neighbours: NeighbourOdds,
    work: Scratch,
    stream: Bits,
) -> None:
    """Gibbs sweeps, in which a gap moves with those of its parents, then the neighbours' turns."""
    n = len(work.family)
    _link_holders(tallies, work)
    for sweep in range(sweeps):
        for family in range(n):
            if sweep == 0 or tallies.first_key[family + 1] > tallies.first_key[family]:
                count_rows(table, tallies, family)
        for column in table.gappy_columns:
            work.block[0], size = column, 1
            size = _join_block(tallies, column, size, work) if column < n else size
            for row in table.gappy_rows:
                if table.is_gap[row, column]:
                    _redraw_row(table, tallies, row, size, ANY, ANY, work, stream)
    for neighbour in range(len(neighbours.bar)):
        _try_neighbour(table, tallies, neighbours, neighbour, work, stream)


@inner
def _try_neighbour(
    table: Codes,
    tallies: Tallies,
    neighbours: NeighbourOdds,
    neighbour: int,
    work: Scratch,
    stream: Bits,
) -> None:
    new = len(work.family) + neighbour
    old, rows = work.family[child_of(tallies, new)], table.gappy_rows
    is_backward = uniform(stream) < 0.5  # The way back takes the same steps in reverse.
    size = _join_block(tallies, new if is_backward else old, 0, work)
    size = _join_block(tallies, old if is_backward else new, size, work)
    for family in work.holders[: _list_holders(tallies, work.block, size, old, work)]:
        count_rows(table, tallies, family)
    count_rows(table, tallies, old)
    count_rows(table, tallies, new)
    for index, row in enumerate(rows):
        for place in range(size):
            work.saved[index, place] = table.codes[row, work.block[place]]
        if _list_cells(table, row, size, work)[0]:
            add(table, tallies, new, row, -1.0)
    whole, gappy = log_evidence(table, tallies, new), 0.0
    for index in range(len(rows)):
        row = rows[len(rows) - 1 - index if is_backward else index]
        gappy += _redraw_row(table, tallies, row, size, old, new, work, stream)
    log_factor = gappy + whole - log_evidence(table, tallies, old)
    neighbours.log_factor[neighbour], neighbours.gappy_factor[neighbour] = log_factor, gappy
    if log_factor > neighbours.bar[neighbour]:
        work.family[child_of(tallies, new)] = new
        _link_holders(tallies, work)
    else:
        for index, row in enumerate(rows):
            for place in range(size):
                table.codes[row, work.block[place]] = work.saved[index, place]


@inner
def _redraw_row(
    table: Codes,
    tallies: Tallies,
    row: int,
    size: int,
    old: Whole,
    new: Whole,
    work: Scratch,
    stream: Bits,
) -> float:
    """Draw the row's gaps in the block. If it leaves a family for another, give the log ratio."""
    cells, combinations = _list_cells(table, row, size, work)
    if cells == 0:
        return 0.0
    held, scale = _list_holders(tallies, work.cells, cells, old, work), 1.0
    if old != ANY:
        add(table, tallies, old, row, -1.0)
    for family in work.holders[:held]:
        add(table, tallies, family, row, -1.0)
        scale = min(scale / predict(table, tallies, family, row), 1e250)
    before = after = 0.0
    for combination in range(combinations):
        odds = scale * _put(table, row, cells, combination, work)
        for family in work.holders[:held]:
            odds *= predict(table, tallies, family, row)
        if old != ANY:
            before += odds * predict(table, tallies, old, row)
            odds *= predict(table, tallies, new, row)
        work.odds[combination] = after = after + odds
    point, drawn = uniform(stream) * after, 0
    for combination in range(combinations - 1):
        drawn += work.odds[combination] <= point
    _put(table, row, cells, drawn, work)
    for family in work.holders[:held]:
        add(table, tallies, family, row, 1.0)
    if old == ANY:
        return 0.0
    add(table, tallies, new, row, 1.0)
    return table.weights[row] * math.log(after / before)


@inner
def _put(table: Codes, row: int, cells: int, combination: int, work: Scratch) -> float:
    """Write one combination of levels, and return the prior of those that no family explains."""
    prior, rest = 1.0, np.uint32(combination)
    for column in work.cells[:cells]:
        rest, level = divmod(np.uint32(rest), np.uint32(table.arity[column]))
        table.codes[row, column] = level
        prior *= table.background[column, level] if table.is_outside[row, column] else 1.0
    return prior


@inner
def _list_cells(table: Codes, row: int, size: int, work: Scratch) -> tuple[int, int]:
    cells, combinations = 0, 1
    for column in work.block[:size]:
        more = combinations * table.arity[column]
        if table.is_gap[row, column] and (cells == 0 or more <= MOST_COMBINATIONS):
            work.cells[cells], cells, combinations = column, cells + 1, more
    return cells, combinations


@inner
def _join_block(tallies: Tallies, family: int, size: int, work: Scratch) -> int:
    for column in tallies.members[family]:
        work.block[size] = column
        size += column < len(work.head) and not _is_among(column, work.block, size)
    return size


@inner
def _link_holders(tallies: Tallies, work: Scratch) -> None:
    width = tallies.members.shape[1]
    for column in range(len(work.head)):
        work.head[column] = END
    for family in work.family:
        for slot, column in enumerate(tallies.members[family]):
            if column < len(work.head):
                work.link[family * width + slot] = work.head[column]
                work.head[column] = family * width + slot


@inner
def _list_holders(tallies: Tallies, columns: Ints, count: int, but: Whole, work: Scratch) -> int:
    held = 0
    for column in columns[:count]:
        entry, earlier = work.head[column], held
        while entry != END:
            work.holders[held] = family = np.uint32(entry) // np.uint32(tallies.members.shape[1])
            held += family != but and not _is_among(np.int64(family), work.holders, earlier)
            entry = work.link[entry]
    return held


@inner
def _is_among(value: Whole, values: Ints, count: int) -> bool:
    found = False
    for other in values[:count]:
        found |= other == value
    return found
