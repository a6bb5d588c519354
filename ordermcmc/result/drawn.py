"""Reading the drawn DAGs and orders."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import NamedDag
from ordermcmc.inference.estimates import Draws


def named(dag: Parents, labels: Sequence[Hashable]) -> NamedDag:
    return {
        label: tuple(labels[parent] for parent in parents)
        for label, parents in zip(labels, unpack_parents(dag), strict=True)
    }


def dags_of(draws: Draws) -> Parents:
    """The DAGs of all chains, as (draws, variables, width)."""
    return draws.dags.reshape(-1, *draws.dags.shape[2:])


def weights_of(draws: Draws) -> Floats:
    """By (chain, draw), weights that sum to 1."""
    chains, length = draws.dags.shape[:2]
    equal = np.full((chains, length), 1 / (chains * length))
    return equal if draws.weights is None else draws.weights


def mass_at_size(draws: Draws, size: int) -> Floats:
    """For each variable, the probability of at least this many parents."""
    full = (draws.dags != NO_PARENT).sum(axis=3, dtype=np.int16) >= size
    return np.einsum("cd,cdv->v", weights_of(draws), full).clip(0, 1)


def likeliest_sets(draws: Draws, child: int, top: int) -> Iterator[tuple[tuple[int, ...], Bools]]:
    """A child's commonest parent sets, each with the draws that hold it."""
    drawn_sets = dags_of(draws)[:, child]
    sets, which = np.unique(drawn_sets, axis=0, return_inverse=True)
    mass = np.bincount(which.ravel(), weights_of(draws).ravel())
    ranked = np.argsort(-mass, kind="stable")[:top]
    for number, parents in zip(ranked, unpack_parents(sets[ranked]), strict=True):
        yield parents, which == number


def orders_of(draws: Draws) -> Ints:
    """The orders of all chains, as (draws, variables)."""
    if draws.orders is None:
        raise InputError("This method draws no orders. Use `method='order'`.")
    return draws.orders.reshape(-1, draws.orders.shape[2])


def position_shares(draws: Draws) -> Floats:
    """By [variable, place], how often the variable stands there."""
    orders = orders_of(draws)
    weights, variables = weights_of(draws).ravel(), orders.shape[1]
    return np.column_stack([np.bincount(place, weights, variables) for place in orders.T])
