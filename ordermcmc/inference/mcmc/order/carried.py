"""The DAG that the chain carries beside its order under DAG weighting.

The joint target is P(DAG | data) q(order | DAG), where q builds an order by picking each next
available variable in proportion to its rate. Since q sums to 1 for every DAG, the DAG alone has
the unbiased posterior. For a forest q is uniform over the orders that fit, and otherwise nearly
so, which is why moves of the order chain are often accepted.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.compiled import inner
from ordermcmc.core.orders.ordering import Order, Ordering
from ordermcmc.core.orders.sets import Members, Positions, Rows, last_place
from ordermcmc.inference.mcmc.order.extensions import RatedDag, new_rated_dag, set_rates


class Carried(NamedTuple):
    """`log_chance[0]` is log2 q of the current order and DAG. The rest is scratch space."""

    current: RatedDag
    proposed: RatedDag
    log_chance: Floats
    by_place: Floats
    marks: Positions
    set_aside: Order


def new_carried(used: Rows) -> Carried:
    n = len(used)
    return Carried(
        current=new_rated_dag(used),
        proposed=new_rated_dag(used.copy()),
        log_chance=np.zeros(1),
        by_place=np.zeros(n + 1),
        marks=np.zeros((2, n + 1), np.int32),
        set_aside=np.zeros(n, np.int32),
    )


@inner
def log2_chance(
    members: Members, rated: RatedDag, order: Order, position: Positions, opened: Floats
) -> float:
    """log2 q(order | DAG)."""
    n = len(order)
    for place in range(n + 1):
        opened[place] = 0
    for child in range(n):
        available_from = last_place(members, rated.rows[child], position) + 1
        if available_from > position[child]:
            return -np.inf
        opened[np.uint64(available_from)] += rated.rate[child]
    logarithm, picked, offered, available = 0.0, 1.0, 1.0, 0.0
    for place in range(n):
        rate = rated.rate[np.uint32(order[place])]
        available += opened[place]
        picked *= rate
        offered *= available
        available -= rate
        if offered > 1e280:
            logarithm += np.log2(picked / offered)
            picked = offered = 1.0
    return logarithm + np.log2(picked / offered)


@inner
def renew_chance(members: Members, dag: Carried, ordering: Ordering) -> None:
    set_rates(members, dag.current, ordering.order)
    dag.log_chance[0] = log2_chance(
        members, dag.current, ordering.order, ordering.position, dag.by_place
    )
