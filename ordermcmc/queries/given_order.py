"""Friedman and Koller's closed forms: what follows once the order of the variables is given."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import NO_PARENT, Floats, Parents
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Dataset
from ordermcmc.families.plausible import fitting_orders, set_shares
from ordermcmc.families.sets import by_member
from ordermcmc.families.table import FamilyTable
from ordermcmc.queries.tables import matrix


class GivenOrder(NamedTuple):
    """Probabilities by `.loc[source, target]`, and the log total weight of the DAGs that fit."""

    edges: pd.DataFrame
    markov: pd.DataFrame
    log_weight: float


def closed_forms(table: FamilyTable, dataset: Dataset, order: Sequence[Hashable]) -> GivenOrder:
    """Given an order the parent sets are independent, so for u before j

    P(u→j) = Σ_{S∋u} w_j(S) / Σ_S w_j(S), over the sets S that precede j, and
    P(Markov edge) = 1 − (1 − P(u→j)) · Π_l (1 − P(u and j are both parents of l)).
    """
    variables = table.variables
    position = _positions(dataset, order)
    edges = np.zeros((variables, variables))
    no_common_child = np.ones((variables, variables))
    log_weight = 0.0
    for child in range(variables):
        own = table.sets_of(child)
        probability, [log_total] = set_shares(own, fitting_orders(position[None], child))
        if np.isneginf(log_total):
            raise InputError(
                f"No allowed parent set of {dataset.names[child]!r} fits this order. "
                "Put its required parents before it."
            )
        sets, probability = own.parents[probability > 0], probability[probability > 0]
        edges[:, child] = by_member(sets, probability, variables).clip(0, 1)
        _exclude_spouses(no_common_child, sets, probability)
        log_weight += log_total
    markov = 1 - (1 - edges - edges.T) * no_common_child * no_common_child.T
    return GivenOrder(matrix(dataset, edges), matrix(dataset, markov), float(log_weight))


def _positions(dataset: Dataset, order: Sequence[Hashable]) -> np.ndarray:
    numbers = [dataset.index(name) for name in order]
    times = np.bincount(numbers, minlength=len(dataset.names))
    if (times != 1).any():
        odd = ", ".join(repr(dataset.names[variable]) for variable in np.flatnonzero(times != 1))
        raise InputError(f"The order repeats or leaves out {odd}. Name every variable once.")
    return np.argsort(numbers)


def _exclude_spouses(no_common_child: Floats, sets: Parents, probability: Floats) -> None:
    """Multiply [u, v], for u < v, by the chance that they are not both in this child's set."""
    together = np.zeros_like(no_common_child)
    for first, second in combinations(range(sets.shape[1]), 2):
        held = sets[:, second] != NO_PARENT
        np.add.at(together, (sets[held, first], sets[held, second]), probability[held])
    no_common_child *= np.maximum(1 - together, 0)
