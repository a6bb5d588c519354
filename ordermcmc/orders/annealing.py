"""Simulated annealing of orders (Kirkpatrick, Gelatt and Vecchi 1983), to find heavy ones."""

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints, Parents
from ordermcmc.core.compiled import kernel
from ordermcmc.core.vectors import EVERY_LANE, LANES
from ordermcmc.orders.intervals import Intervals, Neighbours, new_intervals
from ordermcmc.orders.relocation import relocate
from ordermcmc.orders.replicas import Order, Replicas, draw_parents, new_replicas, sum_afresh
from ordermcmc.orders.sets import (
    InvertedIndex,
    PackedSets,
    Rows,
    as_members,
    empty_index,
    index_by_parent,
)
from ordermcmc.orders.weights import weights_from_logs

BITS_AT_THE_TOP = 24
"""At the hottest, no variable's parents are worth more."""

SWEEPS_A_HALVING = 3

SHUFFLE = np.array([1e-7])
"""So hot that a sweep gives any order that some sets fit."""


def landscape(start: Ints, parents: Parents, log_weight: Floats) -> PackedSets:
    """Each child's sets must come heaviest first."""
    weight = weights_from_logs(log_weight - np.repeat(log_weight[start[:-1]], np.diff(start)))
    members, lanes = as_members(parents, len(start) - 1), np.full(len(weight), EVERY_LANE, np.uint8)
    return PackedSets(start.astype(np.int64), members, weight, lanes, np.arange(len(weight)))


def cooling(span: float) -> Floats:
    """Inverse temperatures that end at 1, where sets differ by up to so many nats."""
    halvings = np.log2(max(span / np.log(2) / BITS_AT_THE_TOP, 4))
    return np.exp2(np.linspace(-halvings, 0, round(SWEEPS_A_HALVING * halvings) + 2))


def anneal(sets: PackedSets, orders: Ints, betas: Floats, streams: Bits) -> tuple[Order, Rows]:
    """Sweep `LANES` orders at each beta. Give each one's last order, and its heaviest rows."""
    n = orders.shape[1]
    replicas = new_replicas(orders, np.empty((n, LANES), np.int64), streams)
    # The sequence of movers follows the first order rather than the columns.
    _anneal(sets, empty_index(sets), replicas, *new_intervals(n), orders[0].astype(np.int16), betas)
    return replicas.position[:-1].T.argsort().astype(np.int16, order="C"), replicas.dag.T


@kernel
def _anneal(
    sets: PackedSets,
    inverted: InvertedIndex,
    replicas: Replicas,
    near: Neighbours,
    intervals: Intervals,
    movers: Order,
    betas: Floats,
) -> None:
    index_by_parent(sets, inverted)
    sum_afresh(sets, replicas, movers)
    for beta in betas:
        for mover in movers:
            relocate(sets, inverted, replicas, near, intervals, mover, beta, 1.0)
    draw_parents(sets, replicas, movers, 0.0)
