"""Accepting or undoing a change of order.

Under DAG weighting the DAG follows the order, and the ratio of q joins the test.
"""

import numpy as np

from ordermcmc.core.arrays import Bits
from ordermcmc.core.compiled import inner
from ordermcmc.core.orders.ordering import Order, Ordering, copy_ordering
from ordermcmc.core.orders.sets import Rows, Sets, draw_fitting
from ordermcmc.core.orders.weights import exp2
from ordermcmc.core.streams import uniform
from ordermcmc.inference.mcmc.order.carried import Carried, log2_chance
from ordermcmc.inference.mcmc.order.extensions import set_rates

DEFERRED_BITS = 12.0


@inner
def accept(
    sets: Sets,
    used: Rows,
    ordering: Ordering,
    before: Ordering,
    dag: Carried | None,
    block: Order,
    log_odds: float,
    stream: Bits,
) -> bool:
    """Accept an order at these log2 odds, with new parents for the block, or put the old one back.

    The ratio of q often cancels moderate odds, so a first stage tests only the excess.
    """
    deferred = 0.0 if dag is None else min(max(log_odds, -DEFERRED_BITS), DEFERRED_BITS)
    if uniform(stream) >= exp2(min(log_odds - deferred, 0.0)):
        copy_ordering(before, ordering)
        return False
    rows = used if dag is None else dag.proposed.rows
    for child in range(len(used)):
        rows[child] = used[child]
    for child in block:
        total = ordering.total[child]
        rows[child] = draw_fitting(sets, np.int64(child), ordering.position, total, stream)
    if dag is None:
        return True
    return _accept_dag(sets, ordering, before, dag, deferred, stream)


@inner
def _accept_dag(
    sets: Sets, ordering: Ordering, before: Ordering, dag: Carried, log_odds: float, stream: Bits
) -> bool:
    current, proposed = dag.current, dag.proposed
    set_rates(sets.members, proposed, ordering.order)
    log_chance = log2_chance(
        sets.members, proposed, ordering.order, ordering.position, dag.by_place
    )
    log_odds += log_chance - dag.log_chance[0]
    if log_chance == -np.inf or uniform(stream) >= exp2(min(log_odds, 0.0)):
        copy_ordering(before, ordering)
        return False
    dag.log_chance[0] = log_chance
    for child in range(len(current.rows)):
        current.rows[child] = proposed.rows[child]
    return True
