"""Gibbs relocation: take one variable out of the order, and draw its place given the rest."""

from ordermcmc.core.arrays import Whole
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.streams import uniform
from ordermcmc.core.vectors import Lanes, at, put, vector, where
from ordermcmc.orders.intervals import (
    CHILDREN,
    NEIGHBOURS,
    Intervals,
    Neighbours,
    sort_into_intervals,
    weigh_children,
    weigh_own_sets,
)
from ordermcmc.orders.replicas import Replicas
from ordermcmc.orders.sets import InvertedIndex, PackedSets
from ordermcmc.orders.weights import NEGLIGIBLE, ONE, ZERO, add, in_units, multiply, scale_of


@inlined
def relocate(
    sets: PackedSets,
    inverted: InvertedIndex,
    replicas: Replicas,
    near: Neighbours,
    intervals: Intervals,
    mover: Whole,
    beta: float,
    jitter: float,
) -> None:
    """Move in every replica, under the weight to about the power beta: exactly, if that is 1."""
    position, total, peak, _, streams = replicas
    home = at(position, mover)
    put(position, mover, -1)
    lost = weigh_children(sets, inverted, replicas, near, mover, home)
    # A place where the mover's total is near this floor is negligible even if no child loses.
    floor = at(total, mover) + lost - int(min(NEGLIGIBLE * (1 + 1.5 / beta), -ZERO))
    weigh_own_sets(sets, position, near, mover, floor)
    sort_into_intervals(near, intervals, home, len(total))

    count, start = near.counts[NEIGHBOURS], home + uniform(streams)
    quantile = _weigh_intervals(intervals, count, beta, start)
    place, own = _place_at(intervals, count, opposite(quantile, jitter, uniform(streams)))

    for slot in range(1, near.counts[CHILDREN]):
        child, is_after = at(near.variable, slot), place < at(near.place, slot)
        put(total, child, where(is_after, at(near.with_mover, slot), at(near.without, slot)))
        put(peak, child, max(at(peak, child), at(total, child)))
    put(total, mover, own)
    put(peak, mover, own)
    put(position, mover, place)
    entered = at(position, mover)  # Now it is as narrow as the others.
    for other in range(len(total)):
        closed = at(position, other) - (at(position, other) > home)
        put(position, other, closed + (closed >= entered))
    put(position, mover, entered)


@inner
def opposite(quantile: Lanes, jitter: float, noise: Lanes) -> Lanes:
    """An antithetic draw, near the opposite quantile. With a jitter of 1 it is independent."""
    point = 2 - quantile + jitter * (noise - 0.5)
    return point - int(point)


@inlined
def _weigh_intervals(intervals: Intervals, count: int, beta: float, start: Lanes) -> Lanes:
    """Cumulate the neighbours' parts, and return the quantile of a point among the places."""
    own, ratio, highest = at(intervals.own, 0), vector(ONE), at(intervals.own, 0)
    put(intervals.weight, 0, own)
    for interval in range(1, count):
        own = add(own, at(intervals.own, interval))
        ratio = multiply(ratio, at(intervals.ratio, interval))
        put(intervals.own, interval, own)
        put(intervals.ratio, interval, ratio)
        put(intervals.weight, interval, multiply(own, ratio))
        highest = max(highest, at(intervals.weight, interval))
    whole = before = vector(0.0)
    for interval in range(count):
        relative = at(intervals.weight, interval) - scale_of(highest)
        # A weight is nearly its own logarithm, so a product stands for a power.
        density = in_units(int(beta * relative), 0)
        first, last = at(intervals.first_place, interval), at(intervals.first_place, interval + 1)
        before += density * max(min(start, last) - first, 0)
        whole += density * (last - first)
        put(intervals.mass, interval + 1, whole)
    return before / whole


@inlined
def _place_at(intervals: Intervals, count: int, quantile: Lanes) -> tuple[Lanes, Lanes]:
    """Also the mover's total there."""
    first_place, mass = intervals.first_place, intervals.mass
    point, own = quantile * at(mass, count), at(intervals.own, 0)
    first, last, low, high = at(first_place, 0), at(first_place, 1), at(mass, 0), at(mass, 1)
    for interval in range(1, count):
        is_past = at(mass, interval) <= point
        first = where(is_past, last, first)
        last = where(is_past, at(first_place, interval + 1), last)
        low, high = where(is_past, high, low), where(is_past, at(mass, interval + 1), high)
        own = where(is_past, at(intervals.own, interval), own)
    return min(first + int((point - low) / (high - low) * (last - first)), last - 1), own
