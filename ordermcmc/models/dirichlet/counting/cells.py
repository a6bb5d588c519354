"""The rows, split into the non-empty cells of more and more columns."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints, Parents
from ordermcmc.core.compiled import inner, lowest_bit, popcount
from ordermcmc.models.dirichlet.counting.layout import MOST_LEVELS, CountLayout


class Partitions(NamedTuple):
    """A stack of partitions: the one at depth d is split by the columns `path[:d]`.

    Depth d has the cells `first_cell[d]:first_cell[d + 1]`. Cell c has `sizes[c]` rows, and the
    entries `first_entry[c]:first_entry[c + 1]`. Entry i is a non-zero word of the cell's bitset:
    `masks[i]`, at place `words[i]`. So no depth has more cells or entries than there are rows.
    `tally` (all zero between uses) and `seen` are scratch space, by level.
    """

    path: Ints
    first_cell: Ints
    sizes: Ints
    first_entry: Ints
    words: Ints
    masks: Bits
    tally: Floats
    seen: Ints


def new_cells(layout: CountLayout, rows: Bits, depth: int) -> Partitions:
    """A stack that holds one cell, of the given rows."""
    room = (depth + 1) * layout.codes.shape[1] + 2
    levels = layout.arity.max()
    cells = Partitions(
        path=np.full(depth + 1, -1),
        first_cell=np.arange(depth + 2),
        sizes=np.empty(room, np.uint32),
        first_entry=np.empty(room, np.int64),
        words=np.empty(room, np.uint32),
        masks=np.empty(room, np.uint64),
        tally=np.zeros(levels),
        seen=np.empty(levels, np.int64),
    )
    cells.sizes[0] = np.bitwise_count(rows).sum()
    cells.first_entry[:2] = 0, len(rows)
    cells.words[: len(rows)] = np.arange(len(rows))
    cells.masks[: len(rows)] = rows
    return cells


@inner
def descend(layout: CountLayout, cells: Partitions, columns: Parents) -> int:
    """Split by the columns, last first, reusing what the stack holds. Return the depth."""
    depth = 0
    for place in range(len(columns) - 1, -1, -1):
        column = columns[place]
        if column == NO_PARENT:
            continue
        if cells.path[depth] != column:
            if layout.arity[column] <= MOST_LEVELS:
                _split_by_planes(layout, cells, depth, column)
            else:
                _split_by_rows(layout, cells, depth, column)
            cells.path[depth], cells.path[depth + 1] = column, NO_PARENT
        depth += 1
    return depth


@inner
def _split_by_planes(layout: CountLayout, cells: Partitions, depth: int, column: int) -> None:
    """Make depth + 1 from `depth`, by AND with each level's bitset."""
    words, masks, first_entry, planes = cells.words, cells.masks, cells.first_entry, layout.planes
    new_cell = cells.first_cell[depth + 1]
    new_entry = np.uint64(first_entry[new_cell])
    for cell in range(cells.first_cell[depth], cells.first_cell[depth + 1]):
        begin, end = np.uint64(first_entry[cell]), np.uint64(first_entry[cell + 1])
        for plane in range(layout.first_plane[column], layout.first_plane[column + 1]):
            size = 0
            for entry in range(begin, end):
                word = words[entry]
                mask = masks[entry] & planes[np.uint64(plane), word]
                # Writing always and advancing sometimes spares a branch that cannot be predicted.
                words[new_entry], masks[new_entry] = word, mask
                new_entry += np.uint64(mask != np.uint64(0))
                size += popcount(mask)
            cells.sizes[new_cell], first_entry[new_cell + 1] = size, new_entry
            new_cell += size > 0
    cells.first_cell[depth + 2] = new_cell


@inner
def tally_rows(
    layout: CountLayout, cells: Partitions, cell: int, column: int, weights: Floats
) -> int:
    """Add up one cell's rows by level in `tally`. List the levels met in `seen`, and count them."""
    met = 0
    for entry in range(cells.first_entry[cell], cells.first_entry[cell + 1]):
        mask = cells.masks[entry]
        while mask:
            row = np.uint64(64 * cells.words[entry] + lowest_bit(mask))
            mask &= mask - np.uint64(1)
            level = np.uint64(layout.codes[column, row])
            weight = weights[row] if len(weights) else 1.0
            if cells.tally[level] == 0 and weight > 0:
                cells.seen[met] = level
                met += 1
            cells.tally[level] += weight
    return met


@inner
def _split_by_rows(layout: CountLayout, cells: Partitions, depth: int, column: int) -> None:
    """Make depth + 1 from `depth`, by a counting sort that gives each row an entry."""
    tally, first_entry = cells.tally, cells.first_entry
    new_cell = cells.first_cell[depth + 1]
    for cell in range(cells.first_cell[depth], cells.first_cell[depth + 1]):
        met = tally_rows(layout, cells, cell, column, layout.weights[:0])
        for place in range(met):
            size = int(tally[cells.seen[place]])
            tally[cells.seen[place]] = first_entry[new_cell]
            cells.sizes[new_cell], first_entry[new_cell + 1] = size, first_entry[new_cell] + size
            new_cell += 1
        for entry in range(first_entry[cell], first_entry[cell + 1]):
            word, mask = cells.words[entry], cells.masks[entry]
            while mask:
                level = layout.codes[column, 64 * word + lowest_bit(mask)]
                rest = mask & (mask - np.uint64(1))
                cells.words[int(tally[level])], cells.masks[int(tally[level])] = word, mask ^ rest
                tally[level] += 1
                mask = rest
        for place in range(met):
            tally[cells.seen[place]] = 0
    cells.first_cell[depth + 2] = new_cell
