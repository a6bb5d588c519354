"""R(U): the weight of all ways to give parents to the variables outside U, once U is placed.

With A_j(U) the total weight of j's parent sets within U, and R(all) = 1,

    order weighting:  R(U) = Σ_{j ∉ U} A_j(U) R(U + j)                     (Koivisto 2006)
    DAG weighting:    R(U) = Σ_{T ≠ ∅} (−1)^(|T|+1) Π_{j ∈ T} A_j(U) R(U + T)   (Tian & He 2009)

where T runs over the sets outside U. R(∅) is the total weight of the posterior.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inner, kernel, lowest_bit, popcount
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers
from ordermcmc.inference.exact.lattice import SubsetLattice, sum_families, sweep_down
from ordermcmc.inference.exact.wide import (
    ONE,
    ZERO,
    Wide,
    Wides,
    normalised,
    over,
    plus,
    times,
    to_float,
)


class SignedTerms(NamedTuple):
    """Room for one entry per set T outside U. Bit k of an entry's place is the k-th outsider."""

    subset: Bits
    product: Wides
    value: Floats


def new_terms(outsiders: int) -> SignedTerms:
    size = 1 << outsiders
    return SignedTerms(np.empty(size, np.uint64), np.empty(size, complex), np.empty(size))


def terms_for_block(lattice: SubsetLattice, base: int) -> SignedTerms:
    return new_terms(lattice.variables - base.bit_count() if lattice.dag_weighting else 0)


def completion_weights(lattice: SubsetLattice, threads: Workers, progress: Progress) -> Wides:
    """R(U) for every subset U."""
    rest = np.empty(1 << lattice.variables, complex)
    sweep_down(_fill, lattice, rest, threads, progress, signed=lattice.dag_weighting)
    return rest


def _fill(lattice: SubsetLattice, base: int, rest: Wides) -> None:
    sums = np.empty(lattice.variables << lattice.low, complex)
    _fill_block(lattice, base, rest, sums, terms_for_block(lattice, base))


@kernel
def _fill_block(
    lattice: SubsetLattice, base: int, rest: Wides, sums: Wides, terms: SignedTerms
) -> None:
    n = lattice.variables
    sum_families(lattice, base, sums)
    for low in range((1 << lattice.low) - 1, -1, -1):
        placed = base + low
        own_sums = sums[n * low : n * (low + 1)]
        outside = outsiders(n, placed)
        total = ZERO if outside else ONE
        while outside:
            child = lowest_bit(outside)
            total = plus(total, times(own_sums[child], rest[placed | 1 << child]))
            outside &= outside - np.uint64(1)
        if lattice.dag_weighting and total.real > 0 and placed + 1 < len(rest):
            # The terms with one member bound the sum within a factor of n, so they set the scale.
            count = signed_terms(placed, own_sums, rest, total, terms)
            total = times(total, complex(sum_of(terms.value[1:count]), 0.0))
        rest[placed] = normalised(total)


@inner
def outsiders(variables: int, placed: int) -> np.uint64:
    return np.uint64(((1 << variables) - 1) ^ placed)


@inner
def signed_terms(placed: int, sums: Wides, rest: Wides, scale: Wide, terms: SignedTerms) -> int:
    """Write each U + T and (−1)^(|T|+1) Π_{j ∈ T} A_j(U) R(U + T) / scale, and return how many.

    The value of the empty set, at place 0, is not written.
    """
    outside = outsiders(len(sums), placed)
    terms.subset[0] = placed
    terms.product[0] = over(complex(-1.0, 0.0), scale)
    count = 1
    for _ in range(popcount(outside)):
        child = lowest_bit(outside)
        outside &= outside - np.uint64(1)
        factor = complex(-sums[child].real, sums[child].imag)
        bit = np.uint64(1 << child)
        subsets, products = terms.subset[count : 2 * count], terms.product[count : 2 * count]
        for place in range(count):
            subsets[place] = terms.subset[place] | bit
            products[place] = times(terms.product[place], factor)
        count *= 2
    subsets, products, values = terms.subset[1:count], terms.product[1:count], terms.value[1:count]
    for place in range(count - 1):
        values[place] = to_float(times(products[place], rest[subsets[place]]))
    return count


@inner
def sum_of(values: Floats) -> float:
    total = 0.0
    for place in range(len(values)):
        total += values[place]
    return total
