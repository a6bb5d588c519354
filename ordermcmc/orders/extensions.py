"""The linear-extension proposal: rates from which a DAG's orders are drawn almost uniformly.

Give the variables independent exponential times, on the condition that parents come first. In a
forest, each one's wait after its parent is then exponential, at a rate of 1 plus its number of
descendants. In other DAGs a child waits only for its last parent, so its rate is shared among its
parents. Deeper parents are likelier to be last, and the shares follow their depths.

The proposal q(order | DAG) picks each next available variable in proportion to its rate.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Parents
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.vectors import at, put
from ordermcmc.orders.replicas import Order
from ordermcmc.orders.sets import UNROLLED, Members, Rows, as_members, copy_members, latest
from ordermcmc.orders.weights import exponential

UNSEEN, OPEN, DONE = range(3)


class RatedDag(NamedTuple):
    """By variable, and then for the padding: its parents and rate. The rest is scratch space."""

    parents: Members
    rate: Floats
    depth: Floats
    share: Floats
    time: Floats
    stack: Order
    visit: Order


def new_rated_dag(variables: int, width: int) -> RatedDag:
    parents, lists = np.empty((variables, width), np.uint16), np.empty((2, variables), np.int16)
    return RatedDag(parents, *np.zeros((4, variables + 1)), *lists)


def orders_given(dags: Parents, stream: Bits) -> Order:
    """A draw from q for each DAG."""
    members, rated = _rated(dags)
    orders = np.empty(dags.shape[:2], np.int16)
    _draw_orders(members, rated, np.arange(dags.shape[1], dtype=np.int16), stream, orders)
    return orders


def log_chances(dags: Parents, order: Order) -> Floats:
    """log q(order | DAG) for each DAG, all of which fit the order."""
    bits = np.empty(len(dags))
    _log2_chances(*_rated(dags), order, bits)
    return bits * np.log(2)


def _rated(dags: Parents) -> tuple[Members, RatedDag]:
    members = as_members(dags.reshape(-1, dags.shape[2]), dags.shape[1])
    return members, new_rated_dag(dags.shape[1], members.shape[1])


@kernel
def _draw_orders(
    members: Members, rated: RatedDag, every: Order, stream: Bits, orders: Order
) -> None:
    for number in range(len(orders)):
        order = orders[number]
        for child in range(len(every)):
            copy_members(members, number * len(every) + child, rated.parents, child)
        sort_topologically(rated, every, order)
        set_rates(rated, order)
        draw_order(rated, order, stream)


@kernel
def _log2_chances(members: Members, rated: RatedDag, order: Order, bits: Floats) -> None:
    for number in range(len(bits)):
        for child in range(len(order)):
            copy_members(members, number * len(order) + child, rated.parents, child)
        set_rates(rated, order)
        bits[number] = log2_chance(rated, order)


@inner
def copy_dag(members: Members, dag: Rows, lane: int, rated: RatedDag) -> None:
    for child in range(len(dag)):
        copy_members(members, dag[child, lane], rated.parents, child)


@inner
def sort_topologically(rated: RatedDag, order: Order, sequence: Order) -> bool:
    """Search depth first from each variable up through its parents. False if there is a cycle."""
    stack, visit, listed = rated.stack, rated.visit, 0
    for variable in range(len(order)):
        visit[variable] = UNSEEN
    for start in order:
        stack[0], height = start, int(at(visit, start) == UNSEEN)
        while height:
            child = waiting_for = at(stack, height - 1)
            put(visit, child, OPEN)
            for parent in rated.parents[np.uint32(child)]:
                if parent == len(order):
                    break
                waiting_for = waiting_for if visit[parent] == DONE else parent
            if waiting_for == child:
                put(visit, child, DONE)
                put(sequence, listed, child)
                height, listed = height - 1, listed + 1
            elif at(visit, waiting_for) == OPEN:
                return False
            else:
                put(stack, height, waiting_for)
                height += 1
    return True


@inner
def set_rates(rated: RatedDag, order: Order) -> None:
    """Given an order that the DAG fits."""
    parents, rate, depth, share = rated[:4]
    n, width = parents.shape
    for child in order:
        own, total, slot = parents[np.uint32(child)], 1e-300, 0
        while slot < UNROLLED or (slot < width and own[slot] < n):
            total, slot = total + at(depth, own[slot]), slot + 1
        put(depth, child, latest(parents, child, depth) + 1)
        put(share, child, 1 / total)
        put(rate, child, 0.0)
    # Until its own turn, a variable's rate holds what it has been given for each unit of depth.
    for place in range(n - 1, -1, -1):
        child = np.uint32(at(order, place))
        rate[child] = 1 + depth[child] * rate[child]
        for parent in parents[child]:
            if parent == n:
                break
            rate[parent] += rate[child] * share[child]


@inner
def log2_chance(rated: RatedDag, order: Order) -> float:
    """log2 q(order | DAG), for an order that fits."""
    n, opened, places = len(order), rated.time, rated.share
    for place, variable in enumerate(order):
        opened[place], places[np.uint32(variable)] = 0, place + 1
    for child in range(n):
        opened[np.uint64(latest(rated.parents, child, places))] += rated.rate[child]
    logarithm, picked, offered, available = 0.0, 1.0, 1.0, 0.0
    for place in range(n):
        rate = at(rated.rate, order[place])
        available += opened[place]
        picked *= rate
        offered *= available
        available -= rate
        if offered > 1e280:
            logarithm += np.log2(picked / offered)
            picked = offered = 1.0
    return logarithm + np.log2(picked / offered)


@inner
def draw_order(rated: RatedDag, order: Order, stream: Bits) -> None:
    """Draw from q, as a race: each variable waits an exponential time after its last parent."""
    for child in order:
        wait = exponential(stream) / at(rated.rate, child)
        put(rated.time, child, latest(rated.parents, child, rated.time) + wait)
    sort_by_time(order, rated.time)


@inner
def sort_by_time(order: Order, time: Floats) -> None:
    for place, variable in enumerate(order):
        while place > 0 and at(time, at(order, place - 1)) > at(time, variable):
            put(order, place, at(order, place - 1))
            place -= 1
        put(order, place, variable)
