"""The move of DAG weighting: a blocked Gibbs draw of two variables' parents, given all the others.

Take away both parent sets, and mark each variable's descendants. Either may then take parents among
the other's descendants, but not both at once. That leaves three cases, each a product of two sums.
The draw among them is antithetic, so an edge between the two is reversed as often as can be. It
thus extends the edge reversal of Grzegorczyk and Husmeier (2008) to additions and paths.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats, Whole
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.streams import uniform
from ordermcmc.core.vectors import (
    EVERY_LANE,
    LANES,
    Lanes,
    at,
    in_lane,
    mask_of,
    put,
    vector,
    where,
)
from ordermcmc.orders.relocation import opposite
from ordermcmc.orders.replicas import Order, Replicas
from ordermcmc.orders.sets import Members, PackedSets, Positions, Rows, draw_fitting, sum_fitting
from ordermcmc.orders.weights import in_units, multiply, scale_of

# A variable's mark, which stands in for its position: it descends from neither, or from the other.
APART, BELOW_OTHER, BELOW_OWN = range(3)


class Graph(NamedTuple):
    """Scratch space. Parent v has `degree[v]` `children`, each in the replicas of some `lanes`.

    In `below`, a variable's low bits are the lanes where it descends from the first of a pair, and
    its high bits likewise for the second. `reached` lists those. Each of the pair has its marks.
    """

    degree: Rows
    children: Order
    lanes: NDArray[np.uint8]
    below: Rows
    reached: Rows
    first_marks: Positions
    second_marks: Positions


def new_graph(n: int) -> Graph:
    degree, below, marks = *np.zeros((2, n), np.int64), np.zeros((2, n + 1, LANES), np.int16)
    children, lanes = np.empty((n, n), np.int16), np.empty((n, n), np.uint8)
    return Graph(degree, children, lanes, below, np.empty(2 * LANES * n, np.int64), *marks)


@inner
def move_dags(
    members: Members,
    sets: PackedSets,
    replicas: Replicas,
    graph: Graph,
    pairs: Order,
    jitter: float,
    times: float,
    edge: Floats,
) -> None:
    """Draw each pair's parents. Add to `edge` the share of the moves after which it stood."""
    dag, streams = replicas.dag, replicas.streams
    for parent in range(len(dag)):
        graph.degree[parent] = 0
    for child in range(len(dag)):
        for lane in range(LANES):
            _toggle(members, dag[child, lane], child, lane, graph, times, edge)
    for move in range(len(pairs)):
        one, other = pairs[move, 0], pairs[move, 1]
        count, was_below_other, was_below_one = _mark_descendants(graph, one, other)
        own, its = graph.first_marks, graph.second_marks
        own_apart, own_below = _sums(sets, one, own)
        its_apart, its_below = _sums(sets, other, its)
        first, last = multiply(own_below, its_apart), multiply(own_apart, its_below)
        middle = multiply(own_apart, its_apart)
        scale = scale_of(max(max(first, last), middle))
        low = in_units(first, scale)
        high = low + in_units(middle, scale)
        whole = high + in_units(last, scale)
        begin = where(was_below_other, 0.0, where(was_below_one, high, low))
        end = where(was_below_other, low, where(was_below_one, whole, high))
        quantile = (begin + uniform(streams) * (end - begin)) / whole
        point = opposite(quantile, jitter, uniform(streams)) * whole
        lasting = times * (1 - move / len(pairs))
        for child, marks, is_below, apart, below in (
            (one, own, point < low, own_apart, own_below),
            (other, its, point >= high, its_apart, its_below),
        ):
            mark, total = where(is_below, BELOW_OTHER, APART), where(is_below, below, apart)
            rows = draw_fitting(sets, child, marks, mark, mark + 1, total, uniform(streams))
            for lane in range(LANES * any(rows != at(dag, child))):
                if in_lane(rows, lane) != dag[child, lane]:
                    _toggle(members, dag[child, lane], child, lane, graph, -lasting, edge)
                    _toggle(members, in_lane(rows, lane), child, lane, graph, lasting, edge)
            put(dag, child, rows)
        for variable in graph.reached[:count]:
            put(graph.below, variable, 0)
            put(own, variable, APART)
            put(its, variable, APART)


@inlined
def _sums(sets: PackedSets, child: Whole, marks: Positions) -> tuple[Lanes, Lanes]:
    return (
        sum_fitting(sets, child, marks, APART, vector(np.int16(BELOW_OTHER))),
        sum_fitting(sets, child, marks, BELOW_OTHER, vector(np.int16(BELOW_OWN))),
    )


@inlined
def _toggle(
    members: Members, row: int, child: int, lane: int, graph: Graph, times: float, edge: Floats
) -> None:
    """Put a family's edges into one replica's graph, or take them out."""
    for parent in members[np.uint64(row)]:
        if parent == len(edge):
            break
        edge[parent, np.uint64(child)] += times
        children, lanes, degree = graph.children[parent], graph.lanes[parent], graph.degree[parent]
        put(children, degree, child)
        put(lanes, degree, 0)
        index = 0
        while at(children, index) != child:
            index += 1
        put(lanes, index, at(lanes, index) ^ 1 << lane)
        graph.degree[parent] += index == degree


@inlined
def _mark_descendants(graph: Graph, one: Whole, other: Whole) -> tuple[int, Lanes, Lanes]:
    """Search breadth first in all lanes at once. Return how many were reached, and the lanes in
    which the first and the second of the pair now descend from the other."""
    below, reached = graph.below, graph.reached
    reached[0], reached[1], done, count = one, other, 0, 2
    while done < count:
        parent = np.uint64(at(reached, done))
        own = EVERY_LANE << LANES * done if done < 2 else below[parent]
        for index in range(graph.degree[parent]):
            child, lanes = graph.children[parent, index], np.int64(graph.lanes[parent, index])
            new = own & (lanes | lanes << LANES) & ~at(below, child)
            put(below, child, at(below, child) | new)
            put(reached, count, child)
            count += (new != 0) & (child != one) & (child != other)
        done += 1
    was_below = mask_of(below[one] >> LANES), mask_of(below[other])
    below[one], below[other] = EVERY_LANE, EVERY_LANE << LANES
    for variable in reached[:count]:
        first, second = mask_of(at(below, variable)), mask_of(at(below, variable) >> LANES)
        put(graph.first_marks, variable, where(first, BELOW_OWN, where(second, BELOW_OTHER, APART)))
        put(
            graph.second_marks, variable, where(second, BELOW_OWN, where(first, BELOW_OTHER, APART))
        )
    return count, was_below[0], was_below[1]
