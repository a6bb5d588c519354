"""Orders to start from, and the search for modes."""

import numpy as np

from ordermcmc.core.arrays import Bits, Parents, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.orders.annealing import anneal, cooling, landscape
from ordermcmc.core.orders.ordering import Order
from ordermcmc.core.orders.sets import Rows
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.order.settings import ANNEALINGS
from ordermcmc.inference.search.climbing import greedy_dag
from ordermcmc.options import SamplingOptions

Choices = list[list[tuple[int, ...]]]


class Starts:
    """Each chain is annealed again and again, among the sets that beat all their subsets."""

    def __init__(self, table: FamilyTable, options: SamplingOptions, anneals: bool) -> None:
        self.smallest = smallest_sets(table)
        self.table_to_climb = table if options.start == "greedy" else None
        self.annealings = ANNEALINGS * (anneals and options.start != "greedy")
        strong = np.flatnonzero(table.log_ratio >= 0)
        start, self.parents, weight = strong.searchsorted(table.start), *table.sets.pick(strong)[:2]
        self.sets = landscape(start, self.parents, weight)
        self.betas = cooling((weight[start[:-1]] - weight[start[1:] - 1]).max())

    def draw(self, stream: Bits) -> tuple[Order, Parents, Rows]:
        """An order, and the DAG in which each annealing ended, also as rows of the strong sets."""
        choices = self.smallest
        if self.table_to_climb is not None:
            choices = [[own] for own in unpack_parents(greedy_dag(self.table_to_climb, stream))]
        order = random_order(choices, np.random.default_rng(stream))
        if not self.annealings:
            return order, self.parents[np.zeros((0, len(order)), int)], np.zeros(0, np.int64)
        orders, rows = anneal(self.sets, order, np.tile(self.betas, self.annealings), stream)
        return orders[-1].astype(np.int32), self.parents[rows], rows


def smallest_sets(table: FamilyTable) -> Choices:
    """For each child, the sets with no allowed subset: its required parents, usually none."""
    every = map(table.sets_of, range(table.variables))
    return [unpack_parents(sets.parents[np.isposinf(sets.log_ratio)]) for sets in every]


def random_order(choices: Choices, rng: np.random.Generator) -> Order:
    """An order that one of each child's choices fits."""
    waiting = rng.permutation(len(choices)).tolist()
    placed: dict[int, None] = {}
    while waiting:
        for child in waiting:
            if any(all(parent in placed for parent in parents) for parents in choices[child]):
                placed[child] = None
        if not any(child in placed for child in waiting):
            raise InputError("No DAG can be made of the allowed parent sets. Allow smaller sets.")
        waiting = [child for child in waiting if child not in placed]
    return np.array(list(placed), np.int32)
