"""Gibbs relocation: take one variable out of the order, and draw its place given the rest."""

import numpy as np

from ordermcmc.core.arrays import Bits
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.orders.intervals import (
    CHILDREN,
    INTERVALS,
    Intervals,
    join_intervals,
    weigh_children,
    weigh_own_sets,
)
from ordermcmc.core.orders.ordering import Ordering
from ordermcmc.core.orders.sets import InvertedIndex, Sets
from ordermcmc.core.orders.weights import (
    DOUBLING,
    NEGLIGIBLE,
    ZERO,
    exp2,
)
from ordermcmc.core.streams import uniform


@inlined
def relocate(
    sets: Sets,
    inverted: InvertedIndex,
    ordering: Ordering,
    work: Intervals,
    mover: int,
    beta: float,
    jitter: float,
    stream: Bits,
) -> None:
    """Move under the weight to the power beta, and leave the `order` itself to `renew_order`."""
    order, position, total, peak = ordering
    home = position[mover]
    position[mover] = -1
    lost = weigh_children(sets, inverted, ordering, work, mover, home)
    # A place where the mover's total is near this floor is negligible even if no child loses.
    floor = total[mover] - lost * DOUBLING - NEGLIGIBLE * (1 + 1.5 / beta)
    weigh_own_sets(sets, position, work, mover, int(max(floor, ZERO)))
    home_interval = join_intervals(work, home, len(order))
    interval, place = _draw_place(work, home_interval, home, beta, jitter, stream)

    low, high = min(home, place), max(home, place)
    for index in range(work.counts[CHILDREN]):
        child = np.uint32(work.child[index])
        is_passed = (low <= position[child]) & (position[child] <= high)
        total[child] = work.other_total[index] if is_passed else total[child]
        peak[child] = max(peak[child], total[child])
    total[mover] = peak[mover] = work.own_total[interval]
    left, entered = np.int32(home), np.int32(place)
    for other in range(len(position)):  # Over all of them, the loop is vectorised.
        closed = np.int32(position[other] - np.int32(position[other] > left))
        position[other] = closed + np.int32(closed >= entered)
    position[mover] = place


@inner
def opposite(quantile: float, jitter: float, stream: Bits) -> float:
    """An antithetic draw, near the opposite quantile. With a jitter of 1 it is independent."""
    point = 2 - quantile + jitter * (uniform(stream) - 0.5)
    return point - int(point)


@inner
def _draw_place(
    work: Intervals, home_interval: int, home: int, beta: float, jitter: float, stream: Bits
) -> tuple[int, int]:
    first_place, mass, count = work.first_place, work.mass, work.counts[INTERVALS]
    highest, whole = work.log_weight[0], 0.0
    for interval in range(count):
        highest = max(highest, work.log_weight[interval])
    for interval in range(count):
        places = first_place[interval + 1] - first_place[interval]
        whole += places * exp2(beta * (work.log_weight[interval] - highest))
        mass[interval + 1] = whole
    places = first_place[home_interval + 1] - first_place[home_interval]
    within = (home - first_place[home_interval] + uniform(stream)) / places
    quantile = mass[home_interval] + within * (mass[home_interval + 1] - mass[home_interval])
    point = opposite(quantile / whole, jitter, stream) * whole
    interval = 0
    for later in range(1, count):
        interval += mass[later] <= point
    places = first_place[interval + 1] - first_place[interval]
    within = (point - mass[interval]) / (mass[interval + 1] - mass[interval])
    return interval, first_place[interval] + min(int(within * places), places - 1)
