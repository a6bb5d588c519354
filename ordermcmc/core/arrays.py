"""Names for array types, and the one way in which parent sets are written down."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Bits = NDArray[np.uint64]

Whole = int | np.integer[Any]
"""Kernels cast an index to an unsigned type, which spares the check for a negative one."""

Parents = NDArray[np.int16]
"""Parent sets along the last axis: ascending variable numbers, padded with `NO_PARENT`.

Shape (sets, width) is a list of sets, (variables, width) one DAG, and (draws, variables, width)
many DAGs. The width is at least 1.
"""

NO_PARENT = -1


def pack_parents(sets: Sequence[Iterable[int]], width: int = 1) -> Parents:
    """Write parent sets as a padded array at least `width` wide."""
    rows = [sorted(members) for members in sets]
    packed = np.full((len(rows), max([width, 1, *map(len, rows)])), NO_PARENT, np.int16)
    for row, members in zip(packed, rows, strict=True):
        row[: len(members)] = members
    return packed


def unpack_parents(parents: Parents) -> list[tuple[int, ...]]:
    """Read a (sets, width) array back as tuples."""
    return [tuple(member for member in row if member != NO_PARENT) for row in parents.tolist()]


def distinct(table: NDArray[Any]) -> tuple[Ints, Ints]:
    """The first of each kind of row, in the order of their bytes, and the kind of each row."""
    table = np.ascontiguousarray(table)
    whole_rows = table.view(f"V{table.shape[1] * table.itemsize}").ravel()
    return np.unique(whole_rows, return_index=True, return_inverse=True)[1:]


def heaviest_rows(table: NDArray[Any], weights: Floats) -> tuple[Ints, Floats]:
    """The first of each kind of row, heaviest kind first, and each kind's weight."""
    first, kind = distinct(table)
    totals = np.bincount(kind, weights).astype(float)
    ranked = np.lexsort((first, -totals))
    return first[ranked], totals[ranked]


def subset_sums(values: NDArray[Any]) -> NDArray[Any]:
    """The sum of each subset, by its bits."""
    sums = np.zeros(1, values.dtype)
    for value in values:
        sums = np.append(sums, sums + value)
    return sums
