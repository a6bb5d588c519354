"""Metropolis-Hastings moves that add, delete or reverse one edge.

At inverse temperature β the target is  Π_j w_j(Pa_j)^β · exp(−(1 − β) · edge_cost · edges).
The second factor keeps hot graphs sparse, so that cycles block few of their moves.
"""

import math
from typing import NamedTuple

from ordermcmc.core.arrays import Bits, Floats, Ints, Parents
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.streams import below, uniform
from ordermcmc.inference.search.neighbours import NO_ROW, Neighbours, Trail, index, leads_to, toggle

# A move this many nats downhill is rejected without drawing: no uniform draw is that small.
HOPELESS = -37.0


class Ladder(NamedTuple):
    """One chain: by level, coldest first, a DAG as rows of the table and an inverse temperature.

    `rejection[level]` sums the chances that swaps with the next level were refused. `heading`
    moves with a DAG: +1 once it has been coldest, then −1 once it has been hottest. `counts`
    holds the steps and the round trips.
    """

    dags: Ints
    beta: Floats
    rejection: Floats
    heading: Ints
    counts: Ints
    stream: Bits


class Mix(NamedTuple):
    """A step is a round of proposals at each level, and `cold_rounds` at the coldest."""

    toggles: int
    reversals: int
    cold_rounds: int
    edge_cost: float


STEPS, ROUND_TRIPS = 0, 1


@kernel
def run_steps(
    links: Neighbours,
    mix: Mix,
    chain: Ladder,
    trail: Trail,
    steps: int,
    keep: Ints,
    edge: Floats,
    markov: Floats,
    kept_dags: Parents,
    log_score: Floats,
) -> None:
    kept, n = 0, chain.dags.shape[1]
    for step in range(steps):
        for level in range(len(chain.beta)):
            dag, beta, stream = chain.dags[level], chain.beta[level], chain.stream
            for _ in range(1 if level else mix.cold_rounds):
                for _ in range(mix.toggles):
                    _add_or_delete(links, dag, below(stream, n), beta, mix.edge_cost, trail, stream)
                for _ in range(mix.reversals):
                    _reverse(links, dag, below(stream, n), beta, trail, stream)
        _swap_levels(links, mix.edge_cost, chain)
        cold = chain.dags[0]
        _count_features(links, cold, edge, markov, chain.counts[STEPS])
        if kept < len(keep) and keep[kept] == step:
            for child in range(n):
                log_score[kept] += links.log_weight[cold[child]]
                for slot in range(links.size[cold[child]]):
                    kept_dags[kept, child, slot] = links.parents[cold[child], slot]
            kept += 1


@inner
def _accept(log_ratio: float, forward: int, backward: int, stream: Bits) -> bool:
    """For a move that was one of `forward` choices, and whose inverse is one of `backward`."""
    return log_ratio > HOPELESS and uniform(stream) * backward < forward * math.exp(log_ratio)


@inner
def _add_or_delete(
    links: Neighbours, dag: Ints, child: int, beta: float, cost: float, trail: Trail, stream: Bits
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
    links: Neighbours, dag: Ints, child: int, beta: float, trail: Trail, stream: Bits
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
def _swap_levels(links: Neighbours, edge_cost: float, chain: Ladder) -> None:
    """Even and odd pairs in turn, so that a DAG keeps its direction along the ladder."""
    hottest = len(chain.beta) - 1
    for level in range(chain.counts[STEPS] % 2, hottest, 2):
        colder, hotter = chain.dags[level], chain.dags[level + 1]
        gain = 0.0
        for child in range(len(colder)):
            gain += links.log_weight[hotter[child]] - links.log_weight[colder[child]]
            gain += edge_cost * (links.size[hotter[child]] - links.size[colder[child]])
        chance = math.exp(min(0.0, gain * (chain.beta[level] - chain.beta[level + 1])))
        chain.rejection[level] += 1 - chance
        if uniform(chain.stream) < chance:
            for child in range(len(colder)):
                colder[child], hotter[child] = hotter[child], colder[child]
            heading = chain.heading
            heading[level], heading[level + 1] = heading[level + 1], heading[level]
    chain.counts[STEPS] += 1
    chain.counts[ROUND_TRIPS] += chain.heading[0] < 0
    chain.heading[0] = 1
    if hottest and chain.heading[hottest] > 0:
        chain.heading[hottest] = -1


@inner
def _count_features(links: Neighbours, dag: Ints, edge: Floats, markov: Floats, step: int) -> None:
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
