"""Gibbs relocations at each temperature, and the closed forms of the coldest order."""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints, Parents
from ordermcmc.core.compiled import inner, kernel, popcount
from ordermcmc.core.streams import uniform
from ordermcmc.inference.mcmc.chain import Block
from ordermcmc.inference.mcmc.ladder import Ladder, LadderReplicas, Swaps, swap_levels
from ordermcmc.inference.mcmc.lattice.sums import Lattice, call_for, total
from ordermcmc.inference.mcmc.order.settings import JITTER
from ordermcmc.orders.relocation import opposite
from ordermcmc.orders.weights import exp2, in_units, log2, scale_of

CERTAIN = 1e-7
"""A probability so near 0 or 1 is within the weights' rounding error."""


class LatticeWork(NamedTuple):
    """By variable: the `code` of its predecessors, and the log2 of their sum, now and `flipped`
    by the mover. `own` and `odds` are by the mover's place. `apart[a, b]` is the chance that no
    family holds both."""

    code: Ints
    log_sum: Floats
    flipped: Floats
    own: Floats
    odds: Floats
    apart: Floats
    by_level: Floats


def new_work(variables: int, levels: int) -> LatticeWork:
    code, apart = np.zeros(variables, np.int64), np.zeros((variables, variables))
    log_sum, flipped, own, odds = np.zeros((4, variables))
    return LatticeWork(code, log_sum, flipped, own, odds, apart, np.zeros(levels))


@kernel
def run_steps(
    lattice: Lattice,
    cold_sweeps: int,
    state: LadderReplicas,
    ladder: Ladder,
    info: Swaps,
    work: LatticeWork,
    block: Block,
) -> None:
    """A step sweeps each hot level once, and the coldest so many times before it is measured."""
    kept, stream = 0, state.stream
    for step in range(block.steps):
        for level in range(len(ladder.beta) - 1, -1, -1):
            order = state.rows[level]
            _encode(lattice, order, work)
            for _ in range(1 if level else cold_sweeps):
                for mover in range(len(order)):
                    _relocate(lattice, order, work, mover, ladder.beta[level], stream)
            work.by_level[level] = 0.0
            for log_sum in work.log_sum:
                work.by_level[level] += log_sum * math.log(2)
        _add_closed_forms(lattice, state.rows[0], work, block)
        if kept < len(block.keep) and block.keep[kept] == step:
            for child in range(len(work.code)):
                block.orders[kept, child] = state.rows[0, child]
                log_share = _draw(lattice, child, work.code[child], block.dags[kept, child], stream)
                block.log_score[kept] += log_share + work.log_sum[child] * math.log(2)
            kept += 1
        swap_levels(work.by_level, state, ladder.beta, info)


@kernel
def draw_in_orders(
    lattice: Lattice, orders: Ints, stream: Bits, work: LatticeWork, edge: Floats, dags: Parents
) -> None:
    for number, order in enumerate(orders):
        _encode(lattice, order, work)
        for last, child in enumerate(order):
            _add_edges(lattice, order[:last], child, work, edge)
            _draw(lattice, child, work.code[child], dags[number, child], stream)


@inner
def _encode(lattice: Lattice, order: Ints, work: LatticeWork) -> None:
    for place, child in enumerate(order):
        code = 0
        for earlier in range(place):
            code |= lattice.bit[child, order[earlier]]
        work.code[child], work.log_sum[child] = code, log2(total(lattice, child, code))


@inner
def _relocate(
    lattice: Lattice, order: Ints, work: LatticeWork, mover: int, beta: float, stream: Bits
) -> None:
    """Draw the mover's place from its conditional."""
    code, log_sum, flipped, own, odds = work[:5]
    prefix = 0
    for other in order:
        prefix |= lattice.bit[mover, other]
        call_for(lattice, other, code[other] ^ lattice.bit[other, mover])
        call_for(lattice, mover, prefix)
    passed, was, prefix, others = 0, 0, 0, 0.0
    own[0] = odds[0] = best = log2(total(lattice, mover, prefix))
    for place, other in enumerate(order):
        if other == mover:
            was = place
            continue
        bit = lattice.bit[other, mover]
        flipped[other] = log2(total(lattice, other, code[other] ^ bit))
        change = flipped[other] - log_sum[other]
        others += change if code[other] & bit else -change
        passed, prefix = passed + 1, prefix | lattice.bit[mover, other]
        own[passed] = log2(total(lattice, mover, prefix))
        odds[passed] = own[passed] + others
        best = max(best, odds[passed])
    whole = 0.0
    for place in range(len(order)):
        odds[place] = whole = whole + exp2(beta * (odds[place] - best))
    ahead = odds[was - 1] if was else 0.0
    quantile = (ahead + uniform(stream) * (odds[was] - ahead)) / whole
    point, new = opposite(quantile, JITTER, uniform(stream)) * whole, 0
    for place in range(len(order) - 1):
        new += odds[place] <= point
    way = 1 if new > was else -1
    for place in range(was, new, way):
        order[place] = other = order[place + way]
        code[other] ^= lattice.bit[other, mover]
        code[mover] ^= lattice.bit[mover, other]
        log_sum[other] = flipped[other]
    order[new], log_sum[mover] = mover, own[new]


@inner
def _add_edges(
    lattice: Lattice, earlier: Ints, child: int, work: LatticeWork, edge: Floats
) -> None:
    """A set lacks a variable with the probability of the sum without it, left in `work.own`."""
    code, bit = work.code[child], lattice.bit[child]
    for parent in earlier:
        call_for(lattice, child, code ^ bit[parent])
    whole = total(lattice, child, code)
    scale = scale_of(whole)
    unit = 1 / in_units(whole, scale)
    for place, parent in enumerate(earlier):
        work.own[place] = min(
            unit * in_units(total(lattice, child, code ^ bit[parent]), scale), 1.0
        )
        edge[parent, child] += 1 - work.own[place]


@inner
def _add_closed_forms(lattice: Lattice, order: Ints, work: LatticeWork, block: Block) -> None:
    """Edges, and Markov edges from the probability that a set lacks both of two variables."""
    lacks, apart = work.own, work.apart
    for one in range(len(order)):
        for other in range(len(order)):
            apart[one, other] = 1.0
    for last, child in enumerate(order):
        code, bit = work.code[child], lattice.bit[child]
        _add_edges(lattice, order[:last], child, work, block.edge)
        whole = total(lattice, child, code)
        scale = scale_of(whole)
        unit = 1 / in_units(whole, scale)
        for place in range(last):
            parent, own = order[place], lacks[place]
            apart[min(parent, child), max(parent, child)] *= own
            for other in order[: place * (CERTAIN < own < 1 - CERTAIN)]:
                call_for(lattice, child, code ^ bit[parent] ^ bit[other])
            for earlier in range(place * (own < 1 - CERTAIN)):
                other, its = order[earlier], lacks[earlier]
                neither = own * its
                if own > CERTAIN and CERTAIN < its < 1 - CERTAIN:
                    without = total(lattice, child, code ^ bit[parent] ^ bit[other])
                    neither = unit * in_units(without, scale)
                apart[min(parent, other), max(parent, other)] *= min(own + its - neither, 1.0)
    for one in range(len(order)):
        for other in range(one + 1, len(order)):
            block.markov[one, other] += 1 - apart[one, other]


@inner
def _draw(lattice: Lattice, child: int, code: int, parents: Ints, stream: Bits) -> float:
    """Draw the child's parents one by one, and return the log of their probability.

    Inclusion and exclusion give the weight of the sets that hold all those drawn so far.
    """
    whole = total(lattice, child, code)
    scale = scale_of(whole)
    left, chosen, size = in_units(whole, scale), 0, 0
    for other, bit in enumerate(lattice.bit[child]):
        if not code & bit or size == len(parents):
            continue
        without, subset = 0.0, chosen
        while True:
            term = in_units(total(lattice, child, code ^ bit ^ subset), scale)
            without += -term if popcount(np.uint64(subset)) & 1 else term
            if subset == 0:
                break
            subset = subset - 1 & chosen
        if left - without <= CERTAIN * left or uniform(stream) * left < without:
            code, left = code ^ bit, without
        else:
            chosen |= bit * (without > CERTAIN * left)  # A certain parent excludes no set.
            parents[size], size, left = other, size + 1, left - without
    return math.log(max(left / in_units(whole, scale), CERTAIN**2))
