"""The heaviest DAG, by the order recursion with maxima in place of sums.

This is the search of Silander and Myllymäki (2006).
"""

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.compiled import inner, kernel, lowest_bit
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers
from ordermcmc.inference.exact.completions import outsiders
from ordermcmc.inference.exact.lattice import SubsetLattice, sweep_down


def best_rows(lattice: SubsetLattice, threads: Workers, progress: Progress) -> Ints:
    """Each variable's row of the table."""
    n = lattice.variables
    best = np.empty(1 << n)
    sweep_down(_fill, lattice, best, threads, progress)
    rows, placed = np.zeros(n, np.int64), 0
    for _ in range(n):
        choices = [
            (lattice.log_weight[row] + best[placed | 1 << child], child, row)
            for child in range(n)
            if not placed >> child & 1
            for row in _rows_within(lattice, child, placed)[:1]
        ]
        _, child, row = max(choices)
        rows[child] = row
        placed |= 1 << child
    return rows


def _rows_within(lattice: SubsetLattice, child: int, placed: int) -> Ints:
    first, last = lattice.start[child : child + 2]
    return first + np.flatnonzero(lattice.members[first:last] & ~placed == 0)


def _fill(lattice: SubsetLattice, base: int, best: Floats) -> None:
    _fill_block(lattice, base, best, np.full(lattice.variables << lattice.low, -np.inf))


@kernel
def _fill_block(lattice: SubsetLattice, base: int, best: Floats, heaviest: Floats) -> None:
    """best[U] = max over j ∉ U of (j's heaviest parent set within U) + best[U + j], in logs."""
    n = lattice.variables
    _heaviest_families(lattice, base, heaviest)
    for low in range((1 << lattice.low) - 1, -1, -1):
        placed = base + low
        outside = outsiders(n, placed)
        top = -np.inf if outside else 0.0
        while outside:
            child = lowest_bit(outside)
            top = max(top, heaviest[n * low + child] + best[placed | 1 << child])
            outside &= outside - np.uint64(1)
        best[placed] = top


@inner
def _heaviest_families(lattice: SubsetLattice, base: int, heaviest: Floats) -> None:
    n, low_mask = lattice.variables, (1 << lattice.low) - 1
    outside = ~(base | low_mask)
    for child in range(n):
        for row in range(lattice.start[child], lattice.start[child + 1]):
            if not lattice.members[row] & outside:
                place = n * (lattice.members[row] & low_mask) + child
                heaviest[place] = max(heaviest[place], lattice.log_weight[row])
                if place == child:  # It fits every subset of the block, and the rest are lighter.
                    break
    for bit in range(lattice.low):
        half = n << bit
        for first in range(0, len(heaviest), 2 * half):
            smaller, larger = heaviest[first : first + half], heaviest[first + half :]
            for place in range(half):
                larger[place] = max(larger[place], smaller[place])
