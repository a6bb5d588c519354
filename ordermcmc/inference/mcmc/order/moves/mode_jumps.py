"""Mode-jumping moves, between the modes that warm-up has seen.

A *reference* gives each member of a block its parents in one DAG from warm-up. With the other
variables' present parents it makes a *frame*. A jump trades a reference that fits the order for
any other, and carries the whole order over to the new frame, so that no neighbour bars the way.

To that end the variables get exponential times that agree with the order, as in `extensions.py`.
The jump keeps every wait's product with its rate. In a forest that maps uniform orders to uniform
orders, and the test corrects for all else. So poor references waste time but cannot bias the chain.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inner
from ordermcmc.core.streams import below, uniform
from ordermcmc.core.vectors import Lanes, at, vector, where
from ordermcmc.orders.extensions import (
    RatedDag,
    copy_dag,
    new_rated_dag,
    set_rates,
    sort_by_time,
    sort_topologically,
)
from ordermcmc.orders.replicas import Order
from ordermcmc.orders.sets import Members, Positions, Rows, copy_members, latest
from ordermcmc.orders.weights import exponential


class Jumps(NamedTuple):
    """Kind k moves `variables[start[k]:start[k + 1]]`.

    Its references begin at `first_reference[k]`, and each has a row for each of those variables.
    A sweep makes `rate[k]` such jumps on average.
    """

    start: Rows
    variables: Order
    first_reference: Rows
    references: Members
    rate: Floats


class Frame(NamedTuple):
    """Scratch space. `sequence` fits the new frame."""

    old: RatedDag
    new: RatedDag
    sequence: Order


def new_frame(variables: int, width: int) -> Frame:
    old, new = new_rated_dag(variables, width), new_rated_dag(variables, width)
    return Frame(old, new, np.zeros(variables, np.int16))


@inner
def fitting_references(
    references: Members, block: Order, position: Positions, streams: Bits
) -> tuple[Lanes, Lanes]:
    """How many references fit each order, and the first row of one of them, drawn at random."""
    count = drawn = vector(0)
    for first in range(0, len(references), len(block)):
        does_fit, row = count >= 0, 0
        while row < len(block) and any(does_fit):
            does_fit &= latest(references, first + row, position) < at(position, at(block, row))
            row += 1
        if any(does_fit):
            count = where(does_fit, count + 1, count)
            drawn = where(does_fit & (uniform(streams) * count < 1), first, drawn)
    return count, drawn


@inner
def propose_jump(
    members: Members,
    dag: Rows,
    lane: int,
    order: Order,
    frame: Frame,
    block: Order,
    references: Members,
    old: int,
    stream: Bits,
) -> float:
    """Carry one replica's order over from the old reference, and return the map's log2 odds."""
    new = below(stream, len(references) // len(block)) * len(block)
    if old == new:
        return -np.inf
    for rated, reference in ((frame.old, old), (frame.new, new)):
        if len(block) < len(order):
            copy_dag(members, dag, lane, rated)
        for index, member in enumerate(block):
            copy_members(references, reference + index, rated.parents, member)
    if not sort_topologically(frame.new, order, frame.sequence):
        return -np.inf
    log_odds = _carry_times(frame, order, stream)
    sort_by_time(order, frame.new.time)
    return log_odds


@inner
def _carry_times(frame: Frame, order: Order, stream: Bits) -> float:
    """Draw times and map them to the new frame. Return the map's part of the log2 odds."""
    old, new, time, new_time = frame.old, frame.new, frame.old.time, frame.new.time
    set_rates(old, order)
    set_rates(new, frame.sequence)
    elapsed, n = 0.0, len(order)
    for place in range(n):
        elapsed = time[np.uint32(order[place])] = elapsed + exponential(stream) / (n - place)
    log_odds, stretched = 0.0, 1.0
    for place in range(n):
        child = np.uint32(frame.sequence[place])
        wait = time[child] - latest(old.parents, child, time)
        stretch = old.rate[child] / new.rate[child]
        new_time[child] = latest(new.parents, child, new_time) + wait * stretch
        log_odds += time[child] - new_time[child]
        stretched *= stretch
        if not 1e-100 < stretched < 1e100:
            log_odds, stretched = log_odds + np.log2(stretched), 1.0
    return log_odds + np.log2(stretched)
