"""Accepting or undoing a change of order.

Under DAG weighting the DAG follows the order with as few changes as can be: a child keeps its
parents if they still fit and a fresh draw would also have fitted the old order. That rule is
symmetric, so only the ratio of q is left to test.
"""

import numpy as np

from ordermcmc.core.arrays import Bits
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.streams import uniform
from ordermcmc.inference.mcmc.order.carried import Carried, log2_chance
from ordermcmc.inference.mcmc.order.extensions import set_rates
from ordermcmc.inference.mcmc.order.ordering import Order, Ordering, copy_ordering
from ordermcmc.inference.mcmc.order.sets import Rows, Sets, draw_fitting, last_place
from ordermcmc.inference.mcmc.order.weights import exp2, in_units, scale_of

DEFERRED_BITS = 12.0


@inner
def accept(
    sets: Sets,
    ordering: Ordering,
    before: Ordering,
    dag: Carried | None,
    log_odds: float,
    stream: Bits,
) -> bool:
    """Accept any change of order at these log2 odds, or put back the order from before."""
    passed, deferred = _first_stage(ordering, before, dag, log_odds, stream)
    if not passed:
        return False
    if dag is None:
        return True
    members, position = sets.members, ordering.position
    for child in range(len(ordering.order)):
        row = dag.current.rows[child]
        fresh = draw_fitting(sets, child, position, ordering.total[child], stream)
        still_fits = last_place(members, row, position) < position[child]
        fitted_before = last_place(members, fresh, before.position) < before.position[child]
        dag.proposed.rows[child] = row if still_fits and fitted_before else fresh
    return _accept_dag(sets, ordering, before, dag, deferred, stream)


@inner
def accept_jump(
    sets: Sets,
    used: Rows,
    ordering: Ordering,
    before: Ordering,
    dag: Carried | None,
    block: Rows,
    log_odds: float,
    stream: Bits,
) -> bool:
    """The same after a jump, in which the block draws new parents and the others keep theirs."""
    passed, deferred = _first_stage(ordering, before, dag, log_odds, stream)
    if not passed:
        return False
    rows = used if dag is None else dag.proposed.rows
    for child in range(len(used)):
        rows[child] = used[child]
    for child in block:
        rows[child] = draw_fitting(sets, child, ordering.position, ordering.total[child], stream)
    if dag is None:
        return True
    return _accept_dag(sets, ordering, before, dag, deferred, stream)


@inner
def accept_relocation(
    sets: Sets,
    ordering: Ordering,
    before: Ordering,
    dag: Carried,
    touched: Order,
    count: int,
    stream: Bits,
) -> None:
    """The same after a relocation, where each touched child only gains sets or only loses them."""
    current, proposed = dag.current.rows, dag.proposed.rows
    for child in range(len(current)):
        proposed[child] = current[child]
    changed = False
    for index in range(count):
        child = touched[index]
        proposed[child] = _follow(sets, ordering, before, child, current[child], stream)
        changed |= proposed[child] != current[child]
    if changed:
        _accept_dag(sets, ordering, before, dag, 0.0, stream)
    else:
        # The order is drawn anew after every sweep, so it is not worth the test.
        copy_ordering(before, ordering)


@inlined
def _first_stage(
    ordering: Ordering, before: Ordering, dag: Carried | None, log_odds: float, stream: Bits
) -> tuple[bool, float]:
    """Delayed acceptance: whether the order passes, or is put back, and the odds left over."""
    # The ratio of q often cancels moderate odds, so only the excess is tested without it.
    deferred = 0.0 if dag is None else min(max(log_odds, -DEFERRED_BITS), DEFERRED_BITS)
    if uniform(stream) >= exp2(min(log_odds - deferred, 0.0)):
        copy_ordering(before, ordering)
        return False, deferred
    return True, deferred


@inner
def _follow(
    sets: Sets, ordering: Ordering, before: Ordering, child: int, row: int, stream: Bits
) -> int:
    members, position, total = sets.members, ordering.position, ordering.total[child]
    if last_place(members, row, position) >= position[child]:
        return draw_fitting(sets, child, position, total, stream)
    if total <= before.total[child]:
        return row
    scale = scale_of(total)
    remaining = uniform(stream) * in_units(total, scale) - in_units(before.total[child], scale)
    fresh, end = sets.start[child], sets.start[child + 1]
    while remaining >= 0 and fresh < end:
        if (
            last_place(members, fresh, before.position) >= before.position[child]
            and last_place(members, fresh, position) < position[child]
        ):
            remaining -= in_units(sets.weight[fresh], scale)
            if remaining < 0:
                return fresh
        fresh += 1
    return row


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
