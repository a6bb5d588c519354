"""The subsets of the variables, as bit masks, cut into blocks that fit the processor's cache.

A block holds the subsets that agree on all but the `low` lowest variables, and is named by its
smallest subset, its `base`. A block needs only blocks whose base has more, or fewer, members.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints
from ordermcmc.core.compiled import inner
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.exact.wide import ZERO, Wides, from_log, plus

LOW = {"order": 11, "dag": 8}
MOST_LOW = {"order": 16, "dag": 10}


class SubsetLattice(NamedTuple):
    """A `FamilyTable` with masks for parent sets, and each child's best weight scaled to 1."""

    variables: int
    low: int
    dag_weighting: bool
    start: Ints
    members: Ints
    log_weight: Floats
    weight: Wides


def new_lattice(table: FamilyTable, weighting: str, low: int | None = None) -> SubsetLattice:
    start = table.start.astype(np.int64)
    parents = table.parents.astype(np.int64)
    members = np.where(parents == NO_PARENT, 0, 1 << np.maximum(parents, 0)).sum(axis=1)
    log_weight = table.log_weight - np.repeat(table.log_weight[start[:-1]], np.diff(start))
    if low is None:
        # Each block reads every parent set, so many sets call for larger blocks.
        wanted = (len(members) // (2 * table.variables)).bit_length()
        low = min(max(LOW[weighting], wanted), MOST_LOW[weighting], table.variables)
    return SubsetLattice(
        table.variables, low, weighting == "dag", start, members, log_weight, from_log(log_weight)
    )


def layers(lattice: SubsetLattice) -> list[Ints]:
    """The bases of the blocks, grouped by their number of members, fewest first."""
    high = lattice.variables - lattice.low
    bases = np.arange(1 << high) << lattice.low
    return [bases[np.bitwise_count(bases) == size] for size in range(high + 1)]


class Meter:
    """Shows how far a sweep is. A `signed` sum doubles with each variable that a base lacks."""

    def __init__(self, progress: Progress, signed: bool) -> None:
        self.progress = progress
        self.growth = 2 if signed else 1
        self.done = 0.0

    def counting(self, lattice: SubsetLattice, bases: Ints) -> Iterator[int]:
        high = lattice.variables - lattice.low
        for base in bases.tolist():
            yield base
            self.done += self.growth ** (high - base.bit_count()) / (self.growth + 1) ** high
            self.progress.advance(min(self.done, 1.0))


def sweep_down(
    fill: Callable[[SubsetLattice, int, np.ndarray], None],
    lattice: SubsetLattice,
    values: np.ndarray,
    threads: Workers,
    progress: Progress,
    signed: bool = False,
) -> None:
    """Fill in a value for every subset, block by block, supersets first."""
    meter = Meter(progress, signed)
    for layer in reversed(layers(lattice)):
        bases = meter.counting(lattice, layer)
        for _ in threads.map(lambda _, base: fill(lattice, base, values), None, bases):
            pass


@inner
def sum_families(lattice: SubsetLattice, base: int, sums: Wides) -> None:
    """sums[n·L + j] = A_j(base + L): the total weight of j's parent sets within that subset."""
    n, low_mask = lattice.variables, (1 << lattice.low) - 1
    for place in range(len(sums)):
        sums[place] = ZERO
    outside = ~(base | low_mask)
    for child in range(n):
        if base >> child & 1:
            continue
        for row in range(lattice.start[child], lattice.start[child + 1]):
            if not lattice.members[row] & outside:
                place = n * (lattice.members[row] & low_mask) + child
                sums[place] = plus(sums[place], lattice.weight[row])
    for bit in range(lattice.low):
        half = n << bit
        for first in range(0, len(sums), 2 * half):
            add_into(sums[first + half : first + 2 * half], sums[first : first + half])


@inner
def add_into(totals: Wides, terms: Wides) -> None:
    for place in range(len(totals)):
        totals[place] = plus(totals[place], terms[place])
