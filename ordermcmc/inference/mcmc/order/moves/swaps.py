"""Friedman and Koller's (2003) moves: two variables trade places.

Sometimes the two are the same, so that a chain that accepts every swap is not periodic.
"""

from ordermcmc.core.arrays import Bits
from ordermcmc.core.streams import below
from ordermcmc.orders.replicas import Order


def swap_any(order: Order, stream: Bits) -> None:
    one, other = below(stream, len(order)), below(stream, len(order))
    order[one], order[other] = order[other], order[one]


def swap_neighbours(order: Order, stream: Bits) -> None:
    one = below(stream, len(order))
    other = min(one + 1, len(order) - 1)
    order[one], order[other] = order[other], order[one]
