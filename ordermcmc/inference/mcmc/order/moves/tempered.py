"""Tempered transitions (Neal 1996): heat a block of variables, cool it again, accept or undo.

While the temperature rises and falls the block's members are relocated in turn, in mirrored
sequence, and all other variables keep their relative order. The test at the end makes the move
exact. Unlike a ladder of hot chains, it needs no state of its own and can be aimed at a few
variables, so its cost does not grow with the width of the table.
"""

from typing import NamedTuple

from ordermcmc.core.arrays import Bits, Floats, Whole
from ordermcmc.core.compiled import inner
from ordermcmc.inference.mcmc.order.moves.intervals import Intervals
from ordermcmc.inference.mcmc.order.moves.relocation import relocate
from ordermcmc.inference.mcmc.order.ordering import Ordering
from ordermcmc.inference.mcmc.order.sets import InvertedIndex, Rows, Sets
from ordermcmc.inference.mcmc.order.weights import exp2


class Transitions(NamedTuple):
    """Kind k takes `variables[start[k]:start[k + 1]]` in `moves[k]` moves to 2**-depth[k]."""

    start: Rows
    variables: Rows
    moves: Rows
    depth: Floats


@inner
def tempered_transition(
    sets: Sets,
    inverted: InvertedIndex,
    ordering: Ordering,
    work: Intervals,
    transitions: Transitions,
    kind: Whole,
    only_cool: bool,
    jitter: float,
    stream: Bits,
) -> tuple[float, float]:
    """Make a transition, or only its second half. Return its log2 odds and gain of log2 weight."""
    first, moves = transitions.start[kind], transitions.moves[kind]
    size, rung_depth = transitions.start[kind + 1] - first, transitions.depth[kind] / moves
    log_odds, gained, beta = 0.0, 0.0, 1.0
    for time in range(moves if only_cool else 1, 2 * moves):
        rung = min(time, 2 * moves - time)
        next_beta = exp2(-rung * rung_depth)
        log_odds += (next_beta - beta) * gained
        beta = next_beta
        mover = transitions.variables[first + rung % size]
        gained += relocate(sets, inverted, ordering, work, mover, beta, jitter, stream)
    return log_odds + (1 - beta) * gained, gained
