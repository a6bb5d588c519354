"""An order of the variables, with each child's sum over the parent sets that fit it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats, Whole
from ordermcmc.core.compiled import inner
from ordermcmc.core.orders.sets import Positions, Sets, sum_fitting
from ordermcmc.core.orders.weights import Weights, log2

Order = NDArray[np.int32]


class Ordering(NamedTuple):
    """`peak` is the highest that a total has been since it was last summed afresh.

    A total far below its peak has lost its precision to subtraction.
    """

    order: Order
    position: Positions
    total: Weights
    peak: Weights


def new_ordering(order: Order) -> Ordering:
    position = np.append(np.argsort(order), -1).astype(np.int32)
    return Ordering(order, position, *np.zeros((2, len(order)), np.int64))


@inner
def sum_afresh(sets: Sets, ordering: Ordering, first: Whole, last: int) -> float:
    """Sum again for the children at these places, and return the change in log2 weight."""
    change = 0.0
    for place in range(first, last + 1):
        child = ordering.order[place]
        total = sum_fitting(sets, child, ordering.position)
        change += log2(total) - log2(ordering.total[child])
        ordering.total[child] = ordering.peak[child] = total
    return change


@inner
def copy_ordering(source: Ordering, target: Ordering) -> None:
    for index in range(len(source.order)):
        target.order[index] = source.order[index]
    for index in range(len(source.order)):
        target.position[index] = source.position[index]
    for index in range(len(source.order)):
        target.total[index] = source.total[index]
    for index in range(len(source.order)):
        target.peak[index] = source.peak[index]


@inner
def renew_order(ordering: Ordering) -> None:
    for variable in range(len(ordering.order)):
        ordering.order[np.uint32(ordering.position[variable])] = variable


@inner
def sort_by_time(ordering: Ordering, time: Floats) -> None:
    order = ordering.order
    for place in range(len(order)):
        variable = order[place]
        while place > 0 and time[order[place - 1]] > time[variable]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = variable
    for place in range(len(order)):
        ordering.position[order[place]] = place
