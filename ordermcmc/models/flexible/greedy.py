"""One DAG whose regressions fit well, by greedy search (Bühlmann, Peters and Ernest 2014).

Gaps are drawn under it, and shapes are tested along its edges. No score depends on it otherwise.
"""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints, pack_parents
from ordermcmc.core.graphs.features import dag_features
from ordermcmc.models.flexible.regressions import Regressions

ROWS_A_PARENT = 10

BACKWARD_NATS, BACKWARD_SHARE = 5.0, 0.2
"""What an edge against the preferred order loses of its gain. Chance then seldom turns an edge."""


class Greedy(NamedTuple):
    order: list[int]
    parents: list[tuple[int, ...]]


def greedy_dag(
    regressions: Regressions, leniency: Floats | None = None, preferred: Ints | None = None
) -> Greedy:
    """Each step adds or drops one parent of one child, or both factors of a product.

    A pair gains its `leniency`. `preferred` has each column's place in an order to keep to.
    """
    nodes, relevance = regressions.design.nodes, regressions.within.relevance
    odds, most = math.log(max(nodes / 4, 1)), max(regressions.weights.sum() / ROWS_A_PARENT, 1)
    # Equally good edges leave the better connected end, whatever the order of the columns.
    standing = 1e-6 * np.argsort(np.argsort(relevance.closeness.sum(axis=1)))[:nodes]
    parents: list[set[int]] = [set() for _ in range(nodes)]

    def steps(child: int) -> tuple[list[set[int]], Bools, Floats]:
        changes = [{other} for other in range(nodes) if other != child]
        changes += [{*pair} for pair in relevance.products[child] if max(pair) < nodes]
        sets = [parents[child], *(parents[child] ^ own for own in changes)]
        holds = np.array([np.isin(range(nodes), [*own]) for own in sets])
        scores = regressions.score(np.full(len(sets), child), pack_parents(sets), trust=0)
        scores += holds @ (standing - odds + (0 if leniency is None else leniency[child]))
        gains = (scores - scores[0]) * (holds.sum(axis=1) <= most)
        if preferred is not None:
            is_backward = (holds & ~holds[0]) @ (preferred[:nodes] > preferred[child])
            gains -= is_backward * (BACKWARD_NATS + BACKWARD_SHARE * np.abs(gains))
        return sets, holds, gains

    found = {child: steps(child) for child in relevance.children}
    while True:
        reaches = dag_features(pack_parents(parents)[None], "path")[0]
        gains = {j: gain * ~(holds @ reaches[j]) for j, (_, holds, gain) in found.items()}
        child = max(gains, key=lambda own: gains[own].max())
        if gains[child].max() <= 1e-9:
            order = np.lexsort([-standing, reaches.sum(axis=0)]).tolist()
            return Greedy(order, [tuple(sorted(own, key=order.index)) for own in parents])
        parents[child] = found[child][0][gains[child].argmax()]
        found[child] = steps(child)
