"""The weight of a child's parent sets within any set of predecessors, by a zeta transform."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints
from ordermcmc.core.compiled import inlined, kernel, lowest_bit, prefetch
from ordermcmc.core.workers import Workers
from ordermcmc.families.lattice_space import PlusOne
from ordermcmc.orders.weights import (
    Weight,
    Weights,
    add,
    from_units,
    in_units,
    scale_of,
    weights_from_logs,
)


class Lattice(NamedTuple):
    """A set of a child's predecessors is a *code*, in which `bit[child, other]` stands for each.

    The low `candidates` bits pick a row of `sums[child]`. Its first entry sums the sets of those
    candidates, and each later one the sets that also hold the variable of one higher bit. A child's
    weights are divided by that of its heaviest set.
    """

    candidates: int
    bit: Ints
    sums: Weights


def build_lattice(space: PlusOne, workers: Workers) -> tuple[Lattice, Floats]:
    """Also the log weight of each child's heaviest set."""
    n, size = len(space.candidates.ranked), space.candidates.size
    sums, heaviest = np.empty((n, 2**size, n - size), np.int64), np.empty(n)
    for child, found in enumerate(workers.map(_sums_of, space, range(n))):
        sums[child], heaviest[child] = found
    return Lattice(size, space.candidates.bits[:, :NO_PARENT].copy(), sums), heaviest


def _sums_of(space: PlusOne, child: int) -> tuple[Weights, float]:
    log_weights = space.log_weights(child)
    sums = weights_from_logs(log_weights - (heaviest := log_weights.max()))
    _zeta_transform(sums.reshape(-1), sums.shape[1])
    return sums, heaviest


@inlined
def call_for(lattice: Lattice, child: int, code: int) -> None:
    """The sums fill no cache, so asking for many at once spares most of the wait."""
    _, subsets, width = lattice.sums.shape
    first = (child * subsets + (code & subsets - 1)) * width
    prefetch(lattice.sums, first)
    prefetch(lattice.sums, first + width // 2)
    prefetch(lattice.sums, first + width - 1)


@inlined
def total(lattice: Lattice, child: int, code: int) -> Weight:
    """The sum over the sets within the code."""
    row = lattice.sums[child, code & (1 << lattice.candidates) - 1]
    outside, largest = code >> lattice.candidates, row[0]
    if outside == 0:
        return largest
    entries = np.uint64(2 * outside)
    while entries:
        largest = max(largest, row[np.uint64(lowest_bit(entries))])
        entries &= entries - np.uint64(1)
    scale, entries = scale_of(largest), np.uint64(2 * outside)
    found = in_units(row[0], scale)
    while entries:
        found += in_units(row[np.uint64(lowest_bit(entries))], scale)
        entries &= entries - np.uint64(1)
    return from_units(found, scale)


@kernel
def _zeta_transform(sums: Weights, stride: int) -> None:
    while stride < len(sums):
        for first in range(0, len(sums), 2 * stride):
            without, within = sums[first : first + stride], sums[first + stride :]
            for place in range(stride):
                within[place] = add(within[place], without[place])
        stride *= 2
