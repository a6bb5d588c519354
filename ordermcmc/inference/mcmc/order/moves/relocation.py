"""Gibbs relocation: take one variable out of the order, and draw its place given the rest."""

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.streams import uniform
from ordermcmc.inference.mcmc.order.moves.intervals import (
    CHILDREN,
    INTERVALS,
    OWN_SETS,
    Intervals,
    join_intervals,
    weigh_children,
    weigh_own_sets,
)
from ordermcmc.inference.mcmc.order.ordering import Ordering
from ordermcmc.inference.mcmc.order.sets import InvertedIndex, Sets
from ordermcmc.inference.mcmc.order.weights import (
    DOUBLING,
    NEGLIGIBLE,
    ZERO,
    exp2,
    in_units,
    scale_of,
)

SMALLEST_PROBABILITY = 1e-8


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
) -> float:
    """Move under the weight to the power beta, and return the change in log2 weight."""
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
    step = 1 if place > home else -1
    for vacant in range(home, place, step):
        passed = order[np.uint64(vacant + step)]
        order[np.uint64(vacant)] = passed
        position[np.uint32(passed)] = vacant
    order[place], position[mover] = mover, place
    return work.log_weight[interval] - work.log_weight[home_interval]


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
    # An antithetic draw, near the opposite quantile. With a jitter of 1 it is independent.
    places = first_place[home_interval + 1] - first_place[home_interval]
    within = (home - first_place[home_interval] + uniform(stream)) / places
    quantile = mass[home_interval] + within * (mass[home_interval + 1] - mass[home_interval])
    opposite = 2 - quantile / whole + jitter * (uniform(stream) - 0.5)
    point = (opposite - int(opposite)) * whole
    interval = 0
    for later in range(1, count):
        interval += mass[later] <= point
    places = first_place[interval + 1] - first_place[interval]
    within = (point - mass[interval]) / (mass[interval + 1] - mass[interval])
    return interval, first_place[interval] + min(int(within * places), places - 1)


@inner
def weigh_movers_sets(sets: Sets, work: Intervals) -> None:
    """Find the probability of each listed set of the last mover, over all of its places."""
    mass, own_total, count = work.mass, work.own_total, work.counts[INTERVALS]
    # The probability of a set that fits from each interval on, for each unit of its weight.
    per_unit, later, later_scale = work.log_weight, 0.0, scale_of(own_total[count - 1])
    for interval in range(count - 1, -1, -1):
        scale = scale_of(own_total[interval])
        here = (mass[interval + 1] - mass[interval]) / in_units(own_total[interval], scale)
        later = per_unit[interval] = here / mass[count] + later * in_units(scale, later_scale)
        later_scale = scale
    for index in range(work.counts[OWN_SETS]):
        weight = sets.weight[np.uint64(work.own_row[index])]
        first = np.uint64(work.marks.interval[np.uint64(work.own_mark[index])])
        work.own_probability[index] = per_unit[first] * in_units(weight, scale_of(own_total[first]))


@inner
def add_mover_edges(sets: Sets, work: Intervals, mover: int, times: float, edge: Floats) -> None:
    """Add the closed form of each edge at the last mover, once its sets have been weighed."""
    mass, members, count = work.mass, sets.members, work.counts[INTERVALS]
    for index in range(work.counts[CHILDREN]):
        ahead = mass[work.marks.interval[work.child_mark[index]]] / mass[count]
        edge[mover, work.child[index]] += times * ahead * (1 - exp2(-work.child_loss[index]))
    for index in range(work.counts[OWN_SETS]):
        row, probability = np.uint64(work.own_row[index]), work.own_probability[index]
        if probability > SMALLEST_PROBABILITY:
            for slot in range(members.shape[1]):
                if members[row, slot] == len(edge):
                    break
                edge[members[row, slot], mover] += times * probability
