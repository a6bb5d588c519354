"""Categorical columns as bitsets of rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Bools, Floats, Ints
from ordermcmc.core.compiled import kernel
from ordermcmc.data.dataset import Column

MOST_LEVELS = 64

TILE = 16
"""So many lanes are counted at once."""


class CountLayout(NamedTuple):
    """The columns, and after them a constant one, which splits no cell.

    Column c owns rows `first_plane[c]:first_plane[c + 1]` of `planes`: each level's bitset. Its
    part of `lanes`, by `first_lane`, is the same transposed, but for the last level, whose count
    follows by subtraction. A column of over `MOST_LEVELS` levels has neither, and is counted
    row by row. So are all columns if `weights` is not empty.
    """

    codes: Ints
    arity: Ints
    weights: Floats
    planes: Bits
    first_plane: Ints
    lanes: Bits
    first_lane: Ints


def lay_out(columns: Sequence[Column], weights: Floats | None, order: Ints) -> CountLayout:
    """Lay out the columns, with their rows in the given order."""
    codes = np.array([*(c.values for c in columns), np.zeros_like(columns[0].values)], np.int16)
    codes = codes.take(order, axis=1)
    arity = np.array([*(len(column.levels) for column in columns), 1])
    levels = np.where(arity <= MOST_LEVELS, arity, 0)
    first_plane = np.append(0, levels.cumsum())
    first_lane = np.append(0, np.maximum(levels - 1, 0).cumsum())
    words = -(-codes.shape[1] // 64)
    planes = np.zeros((first_plane[-1], words), np.uint64)
    _set_bits(codes, first_plane, planes)
    lanes = np.zeros((words, first_lane[-1] + TILE), np.uint64)
    lanes[:, :-TILE] = np.delete(planes, first_plane[1:][levels > 0] - 1, axis=0).T
    weights = np.empty(0) if weights is None else np.array(weights[order], float)
    return CountLayout(codes, arity, weights, planes, first_plane, lanes, first_lane)


def bitset(rows: Bools) -> Bits:
    padded = np.zeros(-(-len(rows) // 64) * 64, bool)
    padded[: len(rows)] = rows
    return np.packbits(padded, bitorder="little").view("<u8")


@kernel
def _set_bits(codes: Ints, first_plane: Ints, planes: Bits) -> None:
    for column in range(len(codes)):
        first = first_plane[column]
        if first < first_plane[column + 1]:
            for row in range(codes.shape[1]):
                planes[first + codes[column, row], row >> 6] |= np.uint64(1) << np.uint64(row & 63)
