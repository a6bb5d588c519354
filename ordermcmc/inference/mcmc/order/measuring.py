"""What a chain reports of its replicas' DAGs."""

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.compiled import inner
from ordermcmc.core.vectors import LANES
from ordermcmc.inference.mcmc.chain import Block
from ordermcmc.inference.mcmc.order.state import State
from ordermcmc.inference.mcmc.order.strata import Target
from ordermcmc.orders.sets import Members, Rows

GOLDEN = 0x9E37
"""Fibonacci hashing: 2**16 over the golden ratio."""


@inner
def count_features(
    members: Members,
    dag: Rows,
    seen: Rows,
    times: float,
    edge: Floats,
    markov: Floats,
    signatures: Floats,
) -> None:
    """Count each Markov pair once a replica, and each edge unless `edge` is empty.

    `seen` is scratch space, by pair.
    """
    n = len(dag)
    for lane in range(LANES):
        stamp = seen[0, 0] = seen[0, 0] + 1
        for child in range(n):
            parents, signature = members[np.uint64(dag[child, lane])], 0
            for slot, parent in enumerate(parents):
                if parent == n:
                    break
                signature += (parent + 1) * (parent + 1) * GOLDEN
                if len(edge):
                    edge[parent, child] += times
                for earlier in range(slot + 1):
                    other = np.uint16(child) if earlier == slot else parents[earlier]
                    low, high = min(parent, other), max(parent, other)
                    markov[low, high] += times * (seen[low, high] != stamp)
                    seen[low, high] = stamp
            signatures[child, lane] += (signature & 0xFFFF) / 0xFFFF


@inner
def write_draw(target: Target, state: State, lane: int, block: Block, place: int) -> None:
    n = len(state.dag)
    for child in range(n):
        row = np.uint64(state.dag[child, lane])
        block.log_score[place] += target.log_weight[row]
        block.orders[place, child] = state.orders[lane, child]
        for slot in range(block.dags.shape[2]):
            member = target.members[row, slot]
            block.dags[place, child, slot] = member if member < n else -1
