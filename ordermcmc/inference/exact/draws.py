"""Independent draws from the exact posterior.

Under order weighting the next variable is j with probability A_j(U) R(U + j) / R(U). Under DAG
weighting a draw grows by layers (Talvitie, Vuoksenmaa & Koivisto 2019): each is the set of all
variables whose parents are placed, so each of its members has a parent in the layer before.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.progress import Progress
from ordermcmc.core.streams import new_stream, uniform
from ordermcmc.core.workers import Workers
from ordermcmc.inference.exact.completions import SignedTerms, new_terms, signed_terms
from ordermcmc.inference.exact.lattice import SubsetLattice
from ordermcmc.inference.exact.wide import ZERO, Wide, Wides, over, times, to_float

DRAWS_PER_TASK = 50
TERMS_PER_TASK = 2**24
ROWS_AT_ONCE = 256
ANY = -1

# A parent set this many nats lighter than one already met adds nothing to a sum.
FAINT = 45.0


def draw_by_order(
    lattice: SubsetLattice, rest: Wides, count: int, seed: int, threads: Workers, progress: Progress
) -> tuple[Ints, Ints]:
    """Rows of the table by [draw, variable], and the orders as one chain."""
    rows = np.empty((count, lattice.variables), np.int64)
    orders = np.empty((count, lattice.variables), np.int16)

    def draw(_: None, first: int) -> int:
        part = slice(first, first + DRAWS_PER_TASK)
        _draw_orders(lattice, rest, new_stream(seed, first), rows[part], orders[part])
        return first

    for first in threads.map(draw, None, range(0, count, DRAWS_PER_TASK)):
        progress.advance(first / count)
    return rows, orders[None]


@kernel
def _draw_orders(
    lattice: SubsetLattice, rest: Wides, stream: Bits, rows: Ints, orders: Ints
) -> None:
    for draw in range(len(rows)):
        placed = 0
        for position in range(lattice.variables):
            remaining, chosen, chosen_sum = uniform(stream), 0, ZERO
            for child in range(lattice.variables):
                if placed >> child & 1:
                    continue
                total = _family_sum(lattice, child, placed, ANY)
                chance = to_float(over(times(total, rest[placed | 1 << child]), rest[placed]))
                if chance > 0:
                    chosen, chosen_sum = child, total
                    remaining -= chance
                    if remaining < 0:
                        break
            rows[draw, chosen] = _draw_family(lattice, chosen, placed, ANY, chosen_sum, stream)
            orders[draw, position] = chosen
            placed |= 1 << chosen


class Growing(NamedTuple):
    """DAGs in the making, by draw: the placed variables, the last layer, and the rows so far."""

    placed: Ints
    layer: Ints
    rows: Ints


def draw_by_layers(
    lattice: SubsetLattice, rest: Wides, count: int, seed: int, threads: Workers, progress: Progress
) -> tuple[Ints, None]:
    """Rows of the table by [draw, variable]. Draws that have placed the same set share the work."""
    n = lattice.variables
    dags = Growing(np.zeros(count, np.int64), np.full(count, ANY), np.zeros((count, n), np.int64))

    def grow(size: int, draws: Ints) -> None:
        stream = new_stream(seed, size, int(draws[0]))
        sums, cumulative = np.empty((2, n), complex), np.empty(1 << n - size)
        _grow(lattice, rest, draws, dags, stream, sums, new_terms(n - size), cumulative)

    for size in range(n):
        draws = np.flatnonzero(np.bitwise_count(dags.placed) == size)
        draws = draws[np.lexsort((dags.layer[draws], dags.placed[draws]))]
        group = np.cumsum(np.diff(dags.placed[draws] << n ^ dags.layer[draws], prepend=-2) != 0)
        work = (group << n - size) / TERMS_PER_TASK + np.arange(len(draws)) / DRAWS_PER_TASK / n
        tasks = np.split(draws, np.flatnonzero(np.diff(work.astype(int))) + 1)
        list(threads.map(grow, size, filter(len, tasks)))
        progress.advance((size + 1) / n)
    # Rounding can give an impossible layer a chance of some 1e-12. Such a draw never finishes.
    return dags.rows[dags.placed == len(rest) - 1], None


@kernel
def _grow(
    lattice: SubsetLattice,
    rest: Wides,
    draws: Ints,
    dags: Growing,
    stream: Bits,
    sums: Wides,
    terms: SignedTerms,
    cumulative: Floats,
) -> None:
    """Add a layer to each of the draws, which are sorted by placed set and last layer."""
    placed, layer = -1, 0
    all_sets, touching = sums[0], sums[1]
    for draw in draws:
        is_new = dags.placed[draw] != placed
        if is_new:
            placed = dags.placed[draw]
            _sum_outsiders(lattice, placed, ANY, all_sets)
            _root_chances(placed, all_sets, rest, terms)
        if is_new or dags.layer[draw] != layer:
            layer = dags.layer[draw]
            _sum_outsiders(lattice, placed, layer, touching)
            _layer_chances(placed, all_sets, touching, terms.value, cumulative)
        if cumulative[-1] > 0:
            chosen = _first_above(cumulative, uniform(stream) * cumulative[-1])
            roots = np.int64(terms.subset[chosen]) ^ placed
            for child in range(lattice.variables):
                if roots >> child & 1:
                    row = _draw_family(lattice, child, placed, layer, touching[child], stream)
                    dags.rows[draw, child] = row
            dags.placed[draw], dags.layer[draw] = placed | roots, roots


@inner
def _root_chances(placed: int, sums: Wides, rest: Wides, terms: SignedTerms) -> None:
    """Leave ±P(T is exactly the outsiders whose parents are all in U) in the terms."""
    count = signed_terms(placed, sums, rest, rest[placed], terms)
    terms.value[0] = -1.0
    half = 1
    while half < count:
        for first in range(0, count, 2 * half):
            lacking, holding = terms.value[first : first + half], terms.value[first + half :]
            for place in range(half):
                lacking[place] += holding[place]
        half *= 2


@inner
def _layer_chances(
    placed: int, all_sets: Wides, touching: Wides, root_chances: Floats, cumulative: Floats
) -> None:
    """Weigh each set of roots by the chance that each of them has a parent in the last layer."""
    cumulative[0], count = -1.0, 1
    for child in range(len(all_sets)):
        if not placed >> child & 1:
            share = 0.0
            if touching[child].real > 0:
                share = to_float(over(touching[child], all_sets[child]))
            holding = cumulative[count : 2 * count]
            for place in range(count):
                holding[place] = -share * cumulative[place]  # The sign undoes that of the terms.
            count *= 2
    total = cumulative[0] = 0.0
    for place in range(1, count):
        total += max(cumulative[place] * root_chances[place], 0.0)
        cumulative[place] = total


@inner
def _first_above(cumulative: Floats, value: float) -> int:
    low, high = 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        if cumulative[middle] > value:
            high = middle
        else:
            low = middle + 1
    return low


@inner
def _sum_outsiders(lattice: SubsetLattice, placed: int, layer: int, sums: Wides) -> None:
    for child in range(lattice.variables):
        if not placed >> child & 1:
            sums[child] = _family_sum(lattice, child, placed, layer)


@inner
def _fits(members: int, placed: int, layer: int) -> bool:
    return (members & ~placed == 0) & ((layer == ANY) | (members & layer != 0))


@inner
def _family_sum(lattice: SubsetLattice, child: int, placed: int, layer: int) -> Wide:
    """The total weight of the child's parent sets within `placed` that meet the layer."""
    first, last = lattice.start[child], lattice.start[child + 1]
    while first < last and not _fits(lattice.members[first], placed, layer):
        first += 1
    if first == last:
        return ZERO
    # Measured against the heaviest set that fits, the sum is one of floats, which vectorises.
    unit, floor = complex(1.0, -lattice.weight[first].imag), lattice.log_weight[first] - FAINT
    total = 0.0
    while first < last and lattice.log_weight[first] > floor:
        rows = slice(first, min(first + ROWS_AT_ONCE, last))
        members, weights = lattice.members[rows], lattice.weight[rows]
        for place in range(len(members)):
            weight = to_float(times(weights[place], unit))
            total += weight if _fits(members[place], placed, layer) else 0.0
        first += ROWS_AT_ONCE
    return complex(total, -unit.imag)


@inner
def _draw_family(
    lattice: SubsetLattice, child: int, placed: int, layer: int, total: Wide, stream: Bits
) -> int:
    remaining, chosen = uniform(stream), 0
    for row in range(lattice.start[child], lattice.start[child + 1]):
        if _fits(lattice.members[row], placed, layer):
            chosen = row
            remaining -= to_float(over(lattice.weight[row], total))
            if remaining < 0:
                break
    return chosen
