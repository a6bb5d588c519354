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
from ordermcmc.core.orders.ordering import Order, Ordering, sort_by_time
from ordermcmc.core.orders.sets import (
    Members,
    Positions,
    Rows,
    Sets,
    copy_members,
    last_place,
    sum_fitting,
)
from ordermcmc.core.orders.weights import exponential, log2
from ordermcmc.core.streams import below
from ordermcmc.inference.mcmc.order.extensions import (
    RatedDag,
    latest_parent,
    new_rated_dag,
    set_rates,
)

UNSEEN, OPEN, DONE = range(3)


class Jumps(NamedTuple):
    """Kind k moves `variables[start[k]:start[k + 1]]`.

    Its references begin at `first_reference[k]`, and each has a row for each of those variables.
    A round makes `rate[k]` such jumps on average.
    """

    start: Rows
    variables: Order
    first_reference: Rows
    references: Members
    rate: Floats


class Frame(NamedTuple):
    """Scratch space. `sequence` fits the new frame, and `fitting` lists references."""

    old: RatedDag
    new: RatedDag
    sequence: Order
    stack: Order
    visit: Order
    time: Floats
    new_time: Floats
    fitting: Rows


def new_frame(variables: int, jumps: Jumps) -> Frame:
    old, new = map(new_rated_dag, np.zeros((2, variables), np.int64))
    sequence, stack, visit = np.zeros((3, variables + 1), np.int32)
    time, new_time = np.zeros((2, variables + 1))
    fitting = np.empty(len(jumps.references), np.int64)
    return Frame(old, new, sequence, stack, visit, time, new_time, fitting)


@inner
def jump(
    sets: Sets,
    used: Rows,
    ordering: Ordering,
    frame: Frame,
    block: Order,
    references: Members,
    stream: Bits,
) -> float:
    """Propose a jump and return the log2 odds of accepting it. At -inf the order is unchanged.

    The members must then draw new parents. Only their totals are kept up to date. The references
    are copied to spare rows after the sets, of which there must be two for each variable.
    """
    order, position, members = ordering.order, ordering.position, sets.members
    fitting = _list_fitting_references(references, block, position, frame.fitting)
    old = frame.fitting[below(stream, fitting)]
    new = below(stream, len(references) // len(block)) * len(block)
    if fitting == 0 or old == new:
        return -np.inf
    for child in range(len(order)):
        frame.old.rows[child] = frame.new.rows[child] = used[child]
    for index in range(len(block)):
        spare = len(members) - 2 * index - 2
        copy_members(references, old + index, members, spare)
        copy_members(references, new + index, members, spare + 1)
        frame.old.rows[block[index]], frame.new.rows[block[index]] = spare, spare + 1
    if not _find_sequence(members, frame, order):
        return -np.inf

    log_odds = _carry_times(members, frame, order, stream)
    for member in block:
        log_odds -= log2(sum_fitting(sets, member, position))
    sort_by_time(ordering, frame.new_time)
    for member in block:
        ordering.total[member] = sum_fitting(sets, member, position)
        log_odds += log2(ordering.total[member])
    return log_odds + np.log2(
        fitting / _list_fitting_references(references, block, position, frame.fitting)
    )


@inner
def _list_fitting_references(
    references: Members, block: Order, position: Positions, listed: Rows
) -> int:
    """Write the first row of each reference that fits the order, and return how many do."""
    count = 0
    for first in range(0, len(references), len(block)):
        row = 0
        while (
            row < len(block)
            and last_place(references, first + row, position) < position[block[row]]
        ):
            row += 1
        listed[count] = first
        count += row == len(block)
    return count


@inner
def _find_sequence(members: Members, frame: Frame, order: Order) -> bool:
    """Search depth first from each variable up through its parents. False if there is a cycle."""
    rows, sequence, stack, visit = frame.new.rows, frame.sequence, frame.stack, frame.visit
    for variable in range(len(order)):
        visit[variable] = UNSEEN
    visit[len(order)], listed = DONE, 0
    for start in order:
        stack[0], height = start, int(visit[start] == UNSEEN)
        while height:
            child = waiting_for = stack[height - 1]
            visit[child] = OPEN
            for slot in range(members.shape[1]):
                parent = members[np.uint64(rows[child]), slot]
                waiting_for = waiting_for if visit[parent] == DONE else parent
            if waiting_for == child:
                visit[child], sequence[listed] = DONE, child
                height, listed = height - 1, listed + 1
            elif visit[waiting_for] == OPEN:
                return False
            else:
                stack[height] = waiting_for
                height += 1
    return True


@inner
def _carry_times(members: Members, frame: Frame, order: Order, stream: Bits) -> float:
    """Draw times and map them to the new frame. Return the map's part of the log2 odds."""
    old, new, time, new_time = frame.old, frame.new, frame.time, frame.new_time
    set_rates(members, old, order)
    set_rates(members, new, frame.sequence)
    elapsed, n = 0.0, len(order)
    for place in range(n):
        elapsed = time[np.uint32(order[place])] = elapsed + exponential(stream) / (n - place)
    log_odds, stretched = 0.0, 1.0
    for place in range(n):
        child = np.uint32(frame.sequence[place])
        wait = time[child] - latest_parent(members, old.rows[child], time)
        stretch = old.rate[child] / new.rate[child]
        new_time[child] = latest_parent(members, new.rows[child], new_time) + wait * stretch
        log_odds += time[child] - new_time[child]
        stretched *= stretch
        if not 1e-100 < stretched < 1e100:
            log_odds, stretched = log_odds + np.log2(stretched), 1.0
    return log_odds + np.log2(stretched)
