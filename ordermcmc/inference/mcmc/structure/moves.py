"""Metropolis-Hastings moves that add, delete or reverse one edge.

At inverse temperature β the target is  Π_j w_j(Pa_j)^β · exp(−(1 − β) · edge_cost · edges).
The second factor keeps hot graphs sparse, so that cycles block few of their moves.
"""

import math
from typing import NamedTuple

from ordermcmc.core.arrays import Bits, Floats, Ints
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.streams import below, uniform
from ordermcmc.inference.mcmc.chain import Block
from ordermcmc.inference.mcmc.ladder import STEPS, Ladder, LadderReplicas, Swaps, swap_levels
from ordermcmc.inference.mcmc.structure.reversal import reverse_with_new_parents
from ordermcmc.inference.search.neighbours import (
    NO_ROW,
    NeighbouringDags,
    Trail,
    index,
    leads_to,
    toggle,
)

# A move this many nats downhill is rejected without drawing: no uniform draw is that small.
HOPELESS = -37.0


class Mix(NamedTuple):
    """A step is a round of proposals at each level, and `cold_rounds` at the coldest.

    Only the coldest has `redrawing_reversals`, so many a step.
    """

    toggles: int
    reversals: int
    redrawing_reversals: int
    cold_rounds: int
    edge_cost: float


@kernel
def run_steps(
    links: NeighbouringDags,
    mix: Mix,
    state: LadderReplicas,
    ladder: Ladder,
    info: Swaps,
    trail: Trail,
    by_level: Floats,
    flags: Ints,
    block: Block,
) -> None:
    kept, n, stream = 0, state.rows.shape[1], state.stream
    for step in range(block.steps):
        for _ in range(mix.redrawing_reversals):
            reverse_with_new_parents(links, state.rows[0], below(stream, n), flags, stream)
        for level in range(len(ladder.beta)):
            dag, beta = state.rows[level], ladder.beta[level]
            for _ in range(1 if level else mix.cold_rounds):
                for _ in range(mix.toggles):
                    _add_or_delete(links, dag, below(stream, n), beta, mix.edge_cost, trail, stream)
                for _ in range(mix.reversals):
                    _reverse(links, dag, below(stream, n), beta, trail, stream)
            by_level[level] = 0.0
            for row in dag:
                by_level[level] += links.log_weight[row] + mix.edge_cost * links.size[row]
        swap_levels(by_level, state, ladder.beta, info)
        cold = state.rows[0]
        _count_features(links, cold, block.edge, block.markov, info.counts[STEPS])
        if kept < len(block.keep) and block.keep[kept] == step:
            for child in range(n):
                block.log_score[kept] += links.log_weight[cold[child]]
                for slot in range(links.size[cold[child]]):
                    block.dags[kept, child, slot] = links.parents[cold[child], slot]
            kept += 1


@inner
def _accept(log_ratio: float, forward: int, backward: int, stream: Bits) -> bool:
    """For a move that was one of `forward` choices, and whose inverse is one of `backward`."""
    return log_ratio > HOPELESS and uniform(stream) * backward < forward * math.exp(log_ratio)


@inner
def _add_or_delete(
    links: NeighbouringDags,
    dag: Ints,
    child: int,
    beta: float,
    cost: float,
    trail: Trail,
    stream: Bits,
) -> None:
    """Propose only sets that are in the table, so no time goes on those that were pruned."""
    row = dag[child]
    choices = links.first[row + 1] - links.first[row]
    if choices == 0:
        return
    new = index(links.target[links.first[row] + below(stream, choices)])
    added = links.size[new] - links.size[row]
    log_ratio = beta * (links.log_weight[new] - links.log_weight[row]) - (1 - beta) * cost * added
    if _accept(log_ratio, choices, links.first[new + 1] - links.first[new], stream) and (
        added < 0 or not leads_to(links, dag, child, new, trail)
    ):
        dag[child] = new


@inner
def _reverse(
    links: NeighbouringDags, dag: Ints, child: int, beta: float, trail: Trail, stream: Bits
) -> None:
    """Turn round the edge from one of the child's parents."""
    row, weight = dag[child], links.log_weight
    if links.size[row] == 0:
        return
    parent = index(links.parents[row, below(stream, links.size[row])])
    smaller, larger = toggle(links, row, parent), toggle(links, dag[parent], child)
    if smaller == NO_ROW or larger == NO_ROW:
        return
    gain = (weight[smaller] - weight[row]) + (weight[larger] - weight[dag[parent]])
    if _accept(beta * gain, links.size[row], links.size[larger], stream) and not leads_to(
        links, dag, parent, smaller, trail
    ):
        dag[child], dag[parent] = smaller, larger


@inner
def _count_features(
    links: NeighbouringDags, dag: Ints, edge: Floats, markov: Floats, step: int
) -> None:
    """A pair may be Markov neighbours in several ways, so the lower triangle of `markov` notes
    the step in which it was last counted."""
    for child in range(len(dag)):
        row = dag[child]
        for slot in range(links.size[row]):
            parent = links.parents[row, slot]
            edge[parent, child] += 1
            for earlier in range(slot + 1):
                other = links.parents[row, earlier] if earlier < slot else child
                low, high = min(parent, other), max(parent, other)
                markov[low, high] += markov[high, low] != step
                markov[high, low] = step
