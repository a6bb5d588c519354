"""The posterior probability of every parent set, by letting probability flow up the subsets.

p(U) is the probability that U comes first in the order or, under DAG weighting, that no member
of U has a parent outside it. Each term of R(U), divided by R(U), carries p(U) on to U + T. The
terms whose T holds j add up to m_j(U): the probability that U is exactly j's predecessors or,
under DAG weighting, its non-descendants. Then

    P(j has the parents S) = Σ_{U ⊇ S} m_j(U) w_j(S) / A_j(U).

Under order weighting, w and A in this last step may be those of another table than gave m.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.compiled import inner, kernel, lowest_bit, popcount
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers
from ordermcmc.inference.exact.completions import (
    SignedTerms,
    outsiders,
    signed_terms,
    sum_of,
    terms_for_block,
)
from ordermcmc.inference.exact.lattice import Meter, SubsetLattice, add_into, layers, sum_families
from ordermcmc.inference.exact.wide import ZERO, Wides, over, times, to_float

# Skipping a subset moves no answer by more than its p(U). All that are skipped hold at most this.
SKIPPED_MASS = 1e-12


class Flow(NamedTuple):
    """What one block gives: p(U) by [itself or a block reached, low part], and a probability
    by parent set."""

    reached: Floats
    family: Floats


def family_probabilities(
    lattice: SubsetLattice,
    rest: Wides,
    credited: SubsetLattice,
    threads: Workers,
    progress: Progress,
) -> Floats:
    """By row of the `credited` table, which is in blocks of the same size."""
    block_size, negligible = 1 << lattice.low, SKIPPED_MASS / len(rest)
    # p(U) by block, held only from a block's first inflow until its turn.
    prefix: dict[int, Floats] = defaultdict(lambda: np.zeros(block_size))
    prefix[0][0] = 1.0

    def flow_from(_: None, source: tuple[int, Floats]) -> tuple[list[int], Flow]:
        base, inflow = source
        targets = _blocks_reached(lattice, base)
        flow = Flow(np.zeros((1 + len(targets), block_size)), np.zeros(len(credited.members)))
        flow.reached[0] = inflow
        sums, shares, other_sums = np.empty((3, lattice.variables * block_size), complex)
        terms = terms_for_block(lattice, base)
        _flow_block(lattice, base, rest, negligible, sums, shares, terms, flow)
        if credited is not lattice:
            _exchange_sums(credited, base, sums, other_sums, shares)
        _credit_families(credited, base, shares, flow.family)
        return targets, flow

    probability, meter = np.zeros(len(credited.members)), Meter(progress, lattice.dag_weighting)
    for layer in layers(lattice):
        reached = (base for base in meter.counting(lattice, layer) if base in prefix)
        sources = ((base, prefix.pop(base)) for base in reached)
        live = (source for source in sources if source[1].max() > negligible)
        for targets, flow in threads.map(flow_from, None, live):
            for target, inflow in zip(targets, flow.reached[1:], strict=True):
                prefix[target] += inflow
            probability += flow.family
    return probability.clip(0, 1)


def _blocks_reached(lattice: SubsetLattice, base: int) -> list[int]:
    """The other blocks that one term leads to, in the order of `Flow.reached`."""
    steps = [1 << bit for bit in range(lattice.low, lattice.variables) if not base >> bit & 1]
    if not lattice.dag_weighting:
        return [base + step for step in steps]
    blocks = [base]
    for step in steps:
        blocks += [block + step for block in blocks]
    return blocks[1:]


@kernel
def _flow_block(
    lattice: SubsetLattice,
    base: int,
    rest: Wides,
    negligible: float,
    sums: Wides,
    shares: Wides,
    terms: SignedTerms,
    flow: Flow,
) -> None:
    """`shares` is laid out like `sums`, and receives m_j(U) / A_j(U)."""
    n = lattice.variables
    sum_families(lattice, base, sums)
    for place in range(len(shares)):
        shares[place] = ZERO
    for low in range(1 << lattice.low):
        if flow.reached[0, low] > negligible and rest[base + low].real > 0:
            own = slice(n * low, n * (low + 1))
            if lattice.dag_weighting:
                _flow_to_sets(base + low, rest, sums[own], shares[own], terms, flow.reached)
            else:
                _flow_to_next(base + low, rest, sums[own], shares[own], flow.reached)


@kernel
def _exchange_sums(
    other: SubsetLattice, base: int, sums: Wides, other_sums: Wides, shares: Wides
) -> None:
    """Make m_j(U) / A_j(U) the share of another table's A."""
    sum_families(other, base, other_sums)
    for place in range(len(shares)):
        if shares[place].real > 0:
            shares[place] = over(times(shares[place], sums[place]), other_sums[place])


@inner
def _flow_to_next(placed: int, rest: Wides, sums: Wides, shares: Wides, reached: Floats) -> None:
    block_size = reached.shape[1]
    low = placed & (block_size - 1)
    scale = over(complex(reached[0, low], 0.0), rest[placed])
    outside, block = outsiders(len(sums), placed), 0
    while outside:
        child = lowest_bit(outside)
        outside &= outside - np.uint64(1)
        share = times(scale, rest[placed | 1 << child])
        mass = to_float(times(share, sums[child]))
        if mass > 0:
            shares[child] = share
        if 1 << child < block_size:
            reached[0, low | 1 << child] += mass
        else:
            block += 1
            reached[block, low] += mass


@inner
def _flow_to_sets(
    placed: int, rest: Wides, sums: Wides, shares: Wides, terms: SignedTerms, reached: Floats
) -> None:
    low_mask = reached.shape[1] - 1
    low = placed & low_mask
    scale = over(rest[placed], complex(reached[0, low], 0.0))
    count = signed_terms(placed, sums, rest, scale, terms)
    terms.value[0] = 0.0
    per_block = 1 << popcount(np.uint64(low_mask ^ low))
    for block in range(count // per_block):
        values = terms.value[block * per_block : (block + 1) * per_block]
        for place in range(per_block):
            reached[block, terms.subset[place] & np.uint64(low_mask)] += values[place]
    # The upper half of the terms holds the last outsider. Folding it down bares the one before.
    for child in range(len(sums) - 1, -1, -1):
        if not placed >> child & 1:
            count //= 2
            holding = terms.value[count : 2 * count]
            if sums[child].real > 0:
                shares[child] = over(complex(sum_of(holding), 0.0), sums[child])
            for place in range(count):
                terms.value[place] += holding[place]


@kernel
def _credit_families(lattice: SubsetLattice, base: int, shares: Wides, probability: Floats) -> None:
    n, low_mask = lattice.variables, (1 << lattice.low) - 1
    for bit in range(lattice.low):
        half = n << bit
        for first in range(0, len(shares), 2 * half):
            add_into(shares[first : first + half], shares[first + half : first + 2 * half])
    outside = ~(base | low_mask)
    for child in range(n):
        if base >> child & 1:
            continue
        for row in range(lattice.start[child], lattice.start[child + 1]):
            if not lattice.members[row] & outside:
                share = shares[n * (lattice.members[row] & low_mask) + child]
                probability[row] = to_float(times(share, lattice.weight[row]))
