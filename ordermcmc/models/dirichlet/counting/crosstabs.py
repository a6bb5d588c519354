"""Cross-tabulations of some cells against some lanes."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Ints
from ordermcmc.core.compiled import inlined
from ordermcmc.models.dirichlet.counting.cells import Partitions
from ordermcmc.models.dirichlet.counting.layout import MOST_LEVELS, Layout
from ordermcmc.models.dirichlet.counting.overlaps import TILE, count_overlaps, subtract_counts

MOST_PARTS = 4 * MOST_LEVELS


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


def new_room(layout: Layout) -> Room:
    cells = MOST_PARTS // min(layout.arity.max(), MOST_LEVELS)
    rows = 2 * cells + MOST_PARTS + 1
    counts = np.empty(rows * (layout.lanes.shape[1] + TILE), np.uint32)
    return Room(cells, counts, np.empty(rows, np.uint32))


@inlined
def width_of(layout: Layout, first: int, stop: int) -> int:
    """The lanes of these columns, in whole tiles."""
    return (layout.first_lane[stop] - layout.first_lane[first] + TILE - 1) // TILE * TILE


@inlined
def count_cells(
    layout: Layout, cells: Partitions, begin: int, end: int, lane: int, width: int, room: Room
) -> Crosstab:
    words, masks, lanes, everyone = cells.words, cells.masks, layout.lanes, layout.planes[-1]
    for cell in range(begin, end):
        low, high = cells.first_entry[cell], cells.first_entry[cell + 1]
        for tile in range(0, width, TILE):
            place = (cell - begin) * width + tile
            count_overlaps(
                words, masks, low, high, everyone, lanes, lane + tile, room.counts, place
            )
    return Crosstab(room.counts, cells.sizes[begin:end], lane, width)


@inlined
def count_parts(
    layout: Layout,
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
    words, masks, lanes, lane = cells.words, cells.masks, layout.lanes, whole.lane
    counts, sizes, free = room.counts, room.sizes, len(whole.sizes) * whole.width
    lowest = highest = len(whole.sizes)
    for cell in range(len(whole.sizes)):
        low, high = cells.first_entry[begin + cell], cells.first_entry[begin + cell + 1]
        left, source = whole.sizes[cell], cell * whole.width
        rest = free + (lowest - 1) * width
        for level in range(layout.first_plane[column], layout.first_plane[column + 1] - 1):
            plane, part, size = layout.planes[np.uint64(level)], free + highest * width, 0
            for tile in range(0, max(width, 1), TILE):  # Without lanes there are still sizes.
                place = part + tile
                size = count_overlaps(
                    words, masks, low, high, plane, lanes, lane + tile, counts, place
                )
                subtract_counts(counts, source + tile, place, rest + tile)
            sizes[np.uint64(highest)], left, source = size, left - size, rest
            highest += size > 0
        sizes[np.uint64(lowest - 1)] = left
        lowest -= left > 0
    return Crosstab(counts[free + lowest * width :], sizes[lowest:highest], lane, width)
