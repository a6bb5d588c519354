"""Tempered transitions (Neal 1996): heat a group of variables, cool it again, accept or undo.

While the temperature rises and falls the group's members are relocated in turn, in mirrored
sequence, and all other variables keep their relative order. The test at the end makes the move
exact. Unlike a ladder of hot chains, it needs no state of its own and can be aimed at a few
variables, so its cost does not grow with the width of the table.
"""

from typing import NamedTuple

from ordermcmc.core.arrays import Bits, Floats, Whole
from ordermcmc.core.compiled import inner
from ordermcmc.inference.mcmc.order.ordering import Ordering
from ordermcmc.inference.mcmc.order.relocation import relocate
from ordermcmc.inference.mcmc.order.sets import Holders, Rows, Sets
from ordermcmc.inference.mcmc.order.stretches import Stretches
from ordermcmc.inference.mcmc.order.weights import exp2


class Excursions(NamedTuple):
    """Kind k moves `group[start[k]:start[k + 1]]`, `moves[k]` times each way, to 2**-depth[k]."""

    start: Rows
    group: Rows
    moves: Rows
    depth: Floats


@inner
def heat_and_cool(
    sets: Sets,
    holders: Holders,
    ordering: Ordering,
    work: Stretches,
    excursions: Excursions,
    kind: Whole,
    only_cool: bool,
    stream: Bits,
) -> float:
    """Make an excursion, or only its second half, and return the log2 odds of accepting it."""
    first, moves = excursions.start[kind], excursions.moves[kind]
    size, rung_depth = excursions.start[kind + 1] - first, excursions.depth[kind] / moves
    log_odds, gained, beta = 0.0, 0.0, 1.0
    for time in range(moves if only_cool else 1, 2 * moves):
        rung = min(time, 2 * moves - time)
        next_beta = exp2(-rung * rung_depth)
        log_odds += (next_beta - beta) * gained
        beta = next_beta
        mover = excursions.group[first + rung % size]
        gained += relocate(sets, holders, ordering, work, mover, beta, stream)
    return log_odds + (1 - beta) * gained
