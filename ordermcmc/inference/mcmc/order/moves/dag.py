"""Moves under DAG weighting that ignore the order, which is drawn anew from q afterwards.

One draws a parent set given all the others. The other reverses an edge and draws new parents for
both of its ends (Grzegorczyk & Husmeier 2008): the order chain is slow to propose a reversal that
leaves the DAG far fewer orders. Both mark the variables that a new parent set must avoid by giving
them a late *position*, and keep the order one that the DAG fits.
"""

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Whole
from ordermcmc.core.compiled import inner
from ordermcmc.core.orders.ordering import Order, Ordering, sort_by_time
from ordermcmc.core.orders.sets import Members, Positions, Rows, Sets, holds, last_place
from ordermcmc.core.orders.weights import exp2, exponential, log2
from ordermcmc.core.streams import uniform
from ordermcmc.inference.mcmc.order.carried import Carried, log2_chance
from ordermcmc.inference.mcmc.order.extensions import latest_parent, set_rates
from ordermcmc.inference.mcmc.order.rao_blackwell import ANY, Shares, draw_listed, list_fitting


@inner
def move_dag(
    sets: Sets,
    ordering: Ordering,
    dag: Carried,
    work: Shares,
    pairs: Rows,
    times: float,
    edge: Floats,
    stream: Bits,
) -> None:
    """For each pair, reverse its edge, or draw its parents if it is one variable twice.

    Add to `edge` the share of the moves after which each edge stood. The order's totals are out
    of date afterwards.
    """
    members, rows, order = sets.members, dag.current.rows, ordering.order
    for child in range(len(rows)):
        _add_family(members, rows[child], child, times, edge)
    for move in range(len(pairs)):
        one, other = pairs[move, 0], pairs[move, 1]
        if holds(members, rows[one], other):
            one, other = other, one
        old_one, old_other = rows[one], rows[other]
        if one == other:
            _draw_parents(sets, order, dag, work, one, stream)
        elif holds(members, old_other, one):
            _reverse(sets, order, dag, work, one, other, stream)
        lasting = times * (1 - move / len(pairs))
        for child, old in ((one, old_one), (other, old_other if other != one else rows[one])):
            if rows[child] != old:
                _add_family(members, old, child, -lasting, edge)
                _add_family(members, rows[child], child, lasting, edge)
    set_rates(members, dag.current, order)
    _draw_order(members, ordering, dag, stream)
    dag.log_chance[0] = log2_chance(members, dag.current, order, ordering.position, dag.by_place)


@inner
def _add_family(members: Members, row: int, child: int, amount: float, edge: Floats) -> None:
    for slot in range(members.shape[1]):
        if members[row, slot] == len(edge):
            break
        edge[members[row, slot], child] += amount


@inner
def _mark_descendants(
    members: Members, rows: Rows, order: Order, top: int, cut: int, level: Whole, marks: Positions
) -> None:
    """Mark `top` and its descendants 1, but `cut` and its own at least `level`, and the rest 0."""
    place = 0
    while order[place] != top:
        marks[np.uint32(order[place])] = 0
        place += 1
    marks[top] = 1
    for later in range(place + 1, len(order)):
        child = np.uint32(order[later])
        inherited = last_place(members, rows[child], marks)
        marks[child] = level if child == cut else inherited


@inner
def _draw_parents(
    sets: Sets, order: Order, dag: Carried, work: Shares, child: int, stream: Bits
) -> None:
    rows, marks = dag.current.rows, dag.marks[0]
    _mark_descendants(sets.members, rows, order, child, child, 1, marks)
    list_fitting(sets, child, marks, 1, ANY, work)
    row = draw_listed(work, stream)
    if row != rows[child]:
        rows[child] = row
        _put_marked_last(order, marks, dag.set_aside)


@inner
def _reverse(
    sets: Sets, order: Order, dag: Carried, work: Shares, tail: int, head: int, stream: Bits
) -> None:
    """With both ends' parents summed out, each direction's weight is a product of two sums."""
    members, rows = sets.members, dag.current.rows
    below_either, below_tail = dag.marks[0], dag.marks[1]
    _mark_descendants(members, rows, order, tail, head, 2, below_either)
    _mark_descendants(members, rows, order, tail, head, 0, below_tail)
    log_odds = (
        -log2(list_fitting(sets, tail, below_either, 1, ANY, work))
        - log2(list_fitting(sets, head, below_either, 2, tail, work))
        + log2(list_fitting(sets, tail, below_tail, 1, head, work))
    )
    tail_row = draw_listed(work, stream)
    log_odds += log2(list_fitting(sets, head, below_either, 1, ANY, work))
    if uniform(stream) < exp2(min(log_odds, 0.0)):
        rows[tail], rows[head] = tail_row, draw_listed(work, stream)
        _put_marked_last(order, below_either, dag.set_aside)
        _put_marked_last(order, below_tail, dag.set_aside)


@inner
def _put_marked_last(order: Order, marks: Positions, set_aside: Order) -> None:
    kept = moved = 0
    for place in range(len(order)):
        variable = order[np.uint64(kept)] = set_aside[np.uint64(moved)] = order[place]
        is_marked = marks[np.uint32(variable)] > 0
        kept += not is_marked
        moved += is_marked
    for index in range(moved):
        order[kept + index] = set_aside[index]


@inner
def _draw_order(members: Members, ordering: Ordering, dag: Carried, stream: Bits) -> None:
    """Draw from q, as a race: each variable waits an exponential time after its last parent."""
    order, time = ordering.order, dag.by_place
    time[len(order)] = 0
    for child in order:
        ready = latest_parent(members, dag.current.rows[child], time)
        time[child] = ready + exponential(stream) / dag.current.rate[child]
    sort_by_time(ordering, time)
