"""The weight of a child's parent sets within any set of predecessors, by a zeta transform.

Up to 21 variables every set counts. Beyond that, a set may hold any of the child's candidates and
one other variable, as in the search space of Kuipers, Suter and Moffa (2022).
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints
from ordermcmc.core.compiled import inlined, kernel
from ordermcmc.core.workers import SERIAL
from ordermcmc.families.pilot import Pilot, fitting_orders, set_shares
from ordermcmc.families.sets import Sets
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.order.weights import (
    ZERO,
    Weight,
    Weights,
    add,
    from_units,
    in_units,
    scale_of,
    weights_from_logs,
)

MOST_ENTRIES = 24_000_000
"""Eight bytes each."""


class Lattice(NamedTuple):
    """A set of a child's predecessors is a *code*, in which `bit[child, other]` stands for each.

    The low `candidates` bits pick a row of `sums[child]`. Its first entry sums the sets of those
    candidates, and each later one the sets that also hold the variable of one higher bit. A child's
    weights are divided by that of its heaviest set.
    """

    candidates: int
    bit: Ints
    sums: Weights


class Candidates(NamedTuple):
    """`ranked[child]` lists the others, likeliest parent first. `lost[child]` is the probability,
    in some plausible orders, of the sets with two members beyond the first `size`."""

    size: int
    ranked: Ints
    lost: Floats


def choose_candidates(table: FamilyTable, most_entries: int = MOST_ENTRIES) -> Candidates:
    n = table.variables
    count = max(k for k in range(n) if k == 0 or n * (n - k) * 2**k <= most_entries)
    others = np.array([np.delete(np.arange(n), child) for child in range(n)])
    if count == n - 1:
        return Candidates(count, others, np.zeros(n))
    every = [
        Sets(table.parents[rows], table.log_weight[rows], table.log_ratio[rows])
        for rows in map(table.rows_of, range(n))
    ]
    positions, lost = Pilot(SERIAL).positions([sets.above(0) for sets in every]), np.zeros(n)
    for child, sets in enumerate(every):
        shares, _ = set_shares(sets, fitting_orders(positions, child))
        # A set that beats its subsets matters in some order, though the pilot may not have seen it.
        anywhere = np.exp(np.minimum(sets.log_ratio, 0))
        use = shares + 0.1 * anywhere / anywhere.sum()
        by_member = np.sum([np.bincount(own + 1, use, n + 1)[1:] for own in sets.parents.T], 0)
        others[child] = others[child, np.argsort(-by_member[others[child]], kind="stable")]
        is_outside = np.isin(np.arange(n + 1), others[child, count:])
        lost[child] = shares[is_outside[sets.parents].sum(axis=1) > 1].sum()
    return Candidates(count, others, lost)


def build_lattice(table: FamilyTable, candidates: Candidates) -> Lattice:
    n, count = table.variables, candidates.size
    bit = np.zeros((n, n + 1), np.int64)
    np.put_along_axis(bit, candidates.ranked, 1 << np.arange(n - 1), axis=1)
    sums = np.full((n, 2**count, n - count), ZERO)
    for child in range(n):
        rows = table.rows_of(child)
        codes = bit[child, table.parents[rows]].sum(axis=1)
        outside = codes >> count
        is_kept = outside & (outside - 1) == 0
        weights = weights_from_logs(table.log_weight[rows] - table.log_weight[rows][0])
        entries = codes[is_kept] % 2**count, np.frexp(outside[is_kept])[1]
        sums[child][entries] = weights[is_kept]
        _zeta_transform(sums[child].reshape(-1), n - count)
    return Lattice(count, bit[:, :NO_PARENT].copy(), sums)


@inlined
def total(lattice: Lattice, child: int, code: int) -> Weight:
    """The sum over the sets within the code."""
    row = lattice.sums[child, code & (1 << lattice.candidates) - 1]
    outside, largest = code >> lattice.candidates, row[0]
    if outside == 0:
        return largest
    entries = 2 * outside + 1
    for entry in range(len(row)):
        largest = max(largest, row[entry] if entries >> entry & 1 else ZERO)
    scale, found = scale_of(largest), 0.0
    for entry in range(len(row)):
        found += in_units(row[entry], scale) if entries >> entry & 1 else 0.0
    return from_units(found, scale)


@kernel
def _zeta_transform(sums: Weights, stride: int) -> None:
    while stride < len(sums):
        for first in range(0, len(sums), 2 * stride):
            without, within = sums[first : first + stride], sums[first + stride :]
            for place in range(stride):
                within[place] = add(within[place], without[place])
        stride *= 2
