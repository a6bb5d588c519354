"""The linear-extension proposal: rates from which a DAG's orders are drawn almost uniformly.

Give the variables independent exponential times, on the condition that parents come first. In a
forest, each one's wait after its parent is then exponential, at a rate of 1 plus its number of
descendants. In other DAGs a child waits only for its last parent, so its rate is shared among its
parents. Deeper parents are likelier to be last, and the shares follow their depths.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Whole
from ordermcmc.core.compiled import inner
from ordermcmc.core.orders.ordering import Order
from ordermcmc.core.orders.sets import UNROLLED, Members, Rows


class RatedDag(NamedTuple):
    """By variable: the row of its parents, and its rate. `depth` and `share` are scratch space.

    The last three end with an entry for the padding.
    """

    rows: Rows
    rate: Floats
    depth: Floats
    share: Floats


def new_rated_dag(rows: Rows) -> RatedDag:
    return RatedDag(rows, *np.zeros((3, len(rows) + 1)))


@inner
def set_rates(members: Members, rated: RatedDag, order: Order) -> None:
    """Given an order that the DAG fits."""
    rows, rate, depth, share = rated
    n, width = len(rows), members.shape[1]
    for place in range(n):
        child = np.uint32(order[place])
        row, deepest, total = np.uint64(rows[child]), 0.0, 1e-300
        for slot in range(UNROLLED):
            deepest = max(deepest, depth[members[row, slot]])
            total += depth[members[row, slot]]
        slot = UNROLLED
        while slot < width and members[row, slot] < n:
            deepest = max(deepest, depth[members[row, slot]])
            total += depth[members[row, slot]]
            slot += 1
        depth[child], share[child], rate[child] = deepest + 1, 1 / total, 0.0
    # Until its own turn, a variable's rate holds what it has been given for each unit of depth.
    for place in range(n - 1, -1, -1):
        child = np.uint32(order[np.uint64(place)])
        row = np.uint64(rows[child])
        rate[child] = 1 + depth[child] * rate[child]
        given = rate[child] * share[child]
        for slot in range(width):
            if members[row, slot] == n:
                break
            rate[members[row, slot]] += given


@inner
def latest_parent(members: Members, row: Whole, time: Floats) -> float:
    """The padding's time is 0."""
    at, latest = np.uint64(row), 0.0
    for slot in range(UNROLLED):
        latest = max(latest, time[members[at, slot]])
    slot = UNROLLED
    while slot < members.shape[1] and members[at, slot] < len(time) - 1:
        latest = max(latest, time[members[at, slot]])
        slot += 1
    return latest
