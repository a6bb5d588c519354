"""Cross-tabulations of some cells against some lanes."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Ints
from ordermcmc.core.compiled import inlined, popcount
from ordermcmc.core.vectors import Lanes, at, load, popcounts, store, zeros_like
from ordermcmc.models.dirichlet.counting.cells import Partitions
from ordermcmc.models.dirichlet.counting.layout import MOST_LEVELS, TILE, CountLayout

MOST_PARTS = 4 * MOST_LEVELS
A_TILE = (np.uint64(0),) * TILE


class Room(NamedTuple):
    """Scratch space for two crosstabs: one of so many `cells`, and one of their parts."""

    cells: int
    counts: Ints
    sizes: Ints


class Crosstab(NamedTuple):
    """`counts[i * width + t]` is how many of cell i's `sizes[i]` rows lie in lane `lane + t`."""

    counts: Ints
    sizes: Ints
    lane: int
    width: int


def new_room(layout: CountLayout) -> Room:
    cells = MOST_PARTS // min(layout.arity.max(), MOST_LEVELS)
    rows = 2 * cells + MOST_PARTS + 1
    counts = np.empty(rows * (layout.lanes.shape[1] + TILE), np.uint32)
    return Room(cells, counts, np.empty(rows, np.uint32))


@inlined
def width_of(layout: CountLayout, first: int, stop: int) -> int:
    """The lanes of these columns, in whole tiles."""
    return (layout.first_lane[stop] - layout.first_lane[first] + TILE - 1) // TILE * TILE


@inlined
def _overlaps(
    cells: Partitions, cell: int, plane: Bits, lanes: Bits, lane: int
) -> tuple[Lanes, int]:
    """How many of the cell's rows in the plane lie in each of a tile of lanes, and in all."""
    counts, size = zeros_like(A_TILE), 0
    for entry in range(at(cells.first_entry, cell), at(cells.first_entry, cell + 1)):
        word = at(cells.words, entry)
        mask = at(cells.masks, entry) & at(plane, word)
        counts += popcounts(mask & load(lanes, word * lanes.shape[1] + lane, counts))
        size += popcount(mask)
    return counts, size


@inlined
def count_cells(
    layout: CountLayout, cells: Partitions, begin: int, end: int, lane: int, width: int, room: Room
) -> Crosstab:
    for cell in range(begin, end):
        for tile in range(0, width, TILE):
            counts = _overlaps(cells, cell, layout.planes[-1], layout.lanes, lane + tile)[0]
            store(room.counts, (cell - begin) * width + tile, counts)
    return Crosstab(room.counts, cells.sizes[begin:end], lane, width)


@inlined
def count_parts(
    layout: CountLayout,
    cells: Partitions,
    begin: int,
    whole: Crosstab,
    column: int,
    width: int,
    room: Room,
) -> Crosstab:
    """Split the cells just counted by one more column, and count the parts that are not empty.

    A cell's last part follows by subtraction. Those grow down from one row, and the others up.
    """
    lanes, lane = layout.lanes, whole.lane
    counts, sizes, free = room.counts, room.sizes, len(whole.sizes) * whole.width
    lowest = highest = len(whole.sizes)
    for cell in range(len(whole.sizes)):
        left, source = whole.sizes[cell], cell * whole.width
        rest = free + (lowest - 1) * width
        for level in range(layout.first_plane[column], layout.first_plane[column + 1] - 1):
            plane, part, size = layout.planes[np.uint64(level)], free + highest * width, 0
            for tile in range(0, max(width, 1), TILE):  # Without lanes there are still sizes.
                own, size = _overlaps(cells, begin + cell, plane, lanes, lane + tile)
                store(counts, part + tile, own)
                others = load(counts, source + tile, own) - load(counts, part + tile, own)
                store(counts, rest + tile, others)
            sizes[np.uint64(highest)], left, source = size, left - size, rest
            highest += size > 0
        sizes[np.uint64(lowest - 1)] = left
        lowest -= left > 0
    return Crosstab(counts[free + lowest * width :], sizes[lowest:highest], lane, width)
