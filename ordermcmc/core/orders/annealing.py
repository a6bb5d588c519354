"""Simulated annealing of an order (Kirkpatrick, Gelatt and Vecchi 1983), to find heavy ones."""

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints, Parents
from ordermcmc.core.compiled import kernel
from ordermcmc.core.orders.intervals import Intervals, new_intervals
from ordermcmc.core.orders.ordering import Ordering, new_ordering, sum_afresh
from ordermcmc.core.orders.relocation import relocate
from ordermcmc.core.orders.sets import (
    InvertedIndex,
    Rows,
    Sets,
    as_members,
    empty_index,
    first_fitting,
    index_by_parent,
)
from ordermcmc.core.orders.weights import weights_from_logs

BITS_AT_THE_TOP = 24
"""At the hottest, no variable's parents are worth more."""

SWEEPS_A_HALVING = 3


def landscape(start: Ints, parents: Parents, log_weight: Floats) -> Sets:
    """Each child's sets must come heaviest first."""
    relative = log_weight - np.repeat(log_weight[start[:-1]], np.diff(start))
    return Sets(
        start.astype(np.int64), as_members(parents, len(start) - 1), weights_from_logs(relative)
    )


def cooling(span: float) -> Floats:
    """Inverse temperatures that end at 1, where sets differ by up to so many nats."""
    halvings = np.log2(max(span / np.log(2) / BITS_AT_THE_TOP, 4))
    return np.exp2(np.linspace(-halvings, 0, round(SWEEPS_A_HALVING * halvings) + 2))


def anneal(sets: Sets, order: Ints, betas: Floats, stream: Bits) -> tuple[Rows, Rows]:
    """Sweep at each beta. After each that is 1, give the order and its heaviest rows."""
    orders, rows = np.empty((2, np.count_nonzero(betas == 1), len(order)), np.int64)
    inverted, ordering = empty_index(sets), new_ordering(order.astype(np.int32))
    _anneal(sets, inverted, ordering, new_intervals(sets), betas, stream, orders, rows)
    return orders, rows


@kernel
def _anneal(
    sets: Sets,
    inverted: InvertedIndex,
    ordering: Ordering,
    work: Intervals,
    betas: Floats,
    stream: Bits,
    orders: Rows,
    rows: Rows,
) -> None:
    index_by_parent(sets, inverted)
    done, n = 0, len(ordering.order)
    sum_afresh(sets, ordering, 0, n - 1)
    for beta in betas:
        # The sequence of movers stays fixed, and follows the first order rather than the columns.
        for mover in ordering.order:
            relocate(sets, inverted, ordering, work, int(mover), beta, 1.0, stream)
        for child in range(n if beta == 1 else 0):
            orders[done, ordering.position[child]] = child
            rows[done, child] = first_fitting(sets, child, ordering.position)
        done += beta == 1
