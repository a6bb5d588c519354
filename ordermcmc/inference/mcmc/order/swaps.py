"""Friedman and Koller's move: two variables trade places."""

from ordermcmc.core.arrays import Bits
from ordermcmc.core.compiled import inner
from ordermcmc.core.streams import below
from ordermcmc.inference.mcmc.order.ordering import Ordering, sum_afresh
from ordermcmc.inference.mcmc.order.sets import Sets


@inner
def swap(sets: Sets, ordering: Ordering, adjacent: bool, stream: Bits) -> float:
    """Swap any two variables, or two neighbours, and return the change in log2 weight.

    Sometimes the two are the same, so that a chain that accepts every swap is not periodic.
    """
    order, position, n = ordering.order, ordering.position, len(ordering.order)
    one = below(stream, n)
    other = min(one + 1, n - 1) if adjacent else below(stream, n)
    order[one], order[other] = order[other], order[one]
    position[order[one]], position[order[other]] = one, other
    return sum_afresh(sets, ordering, min(one, other), max(one, other))
