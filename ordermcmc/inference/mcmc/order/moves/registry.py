"""The Metropolis moves that `moves` may name beside relocation."""

from collections.abc import Callable
from typing import NamedTuple

from numba import int16, types, uint64

from ordermcmc.core.arrays import Bits
from ordermcmc.core.compiled import by_address
from ordermcmc.core.errors import InputError
from ordermcmc.inference.mcmc.order.moves import swaps
from ordermcmc.orders.replicas import Order


class Move(NamedTuple):
    """`propose` is symmetric. It permutes the order in place. Numba compiles it on first use."""

    title: str
    propose: Callable[[Order, Bits], None]


MOVES = {
    "swap": Move("swaps of two variables", swaps.swap_any),
    "adjacent": Move("swaps of neighbours", swaps.swap_neighbours),
}

address_of, propose = by_address(types.void(int16[::1], uint64[::1]))


def check_moves(mix: dict[str, float]) -> None:
    for name in mix.keys() - {"relocate", *MOVES}:
        raise InputError(f"`moves` has no move {name!r}. Use: relocate, {', '.join(MOVES)}.")
