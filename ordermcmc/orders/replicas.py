"""The orders of `LANES` replicas, with each child's sum over the parent sets that fit them.

The replicas are independent, but move the same variable at the same time. So they read the same
sets, and each sum is a vector instruction with no branch to mispredict.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bits, Ints
from ordermcmc.core.compiled import inner
from ordermcmc.core.streams import uniform
from ordermcmc.core.vectors import LANES, aligned_zeros, at, put
from ordermcmc.orders.sets import FRONT, PackedSets, Positions, Rows, draw_fitting, sum_fitting
from ordermcmc.orders.weights import Weights

Order = NDArray[np.int16]


class Replicas(NamedTuple):
    """By [variable, lane]. `dag` has the origins of its sets.

    `peak` is the highest that a total has been since it was last summed afresh. A total far below
    its peak has lost its precision to subtraction.
    """

    position: Positions
    total: Weights
    peak: Weights
    dag: Rows
    streams: Bits


def new_replicas(orders: Ints, dag: Rows, streams: Bits) -> Replicas:
    position = np.full((len(dag) + 1, LANES), -1, np.int16)
    position[:-1] = orders.argsort().T
    total, peak = aligned_zeros((2, *dag.shape), np.int64)
    return Replicas(position, total, peak, dag, streams)


@inner
def sum_afresh(sets: PackedSets, replicas: Replicas, children: Order) -> None:
    for child in children:
        total = sum_fitting(sets, child, replicas.position, FRONT, at(replicas.position, child))
        put(replicas.total, child, total)
        put(replicas.peak, child, total)


@inner
def draw_parents(sets: PackedSets, replicas: Replicas, children: Order, randomness: float) -> None:
    """Given the order, whose totals must be up to date. No `randomness` takes the heaviest sets."""
    position, total, _, dag, streams = replicas
    for child in children:
        place, share = at(position, child), randomness * uniform(streams)
        put(dag, child, draw_fitting(sets, child, position, FRONT, place, at(total, child), share))
