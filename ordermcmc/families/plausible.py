"""A rough look at the posterior, to tell which parent sets matter before anything is sampled.

A set's weight alone does not say: a child's heaviest sets are full of its own children. So a few
short annealed chains find plausible orders, among the *strong* sets: those that beat all their
subsets. They depend on the weights alone: not on the run's seed, nor on the order of the columns.
"""

from collections.abc import Iterable

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Bools, Floats, Ints, Parents
from ordermcmc.core.compiled import kernel, lowest_bit
from ordermcmc.core.streams import lane_streams, new_stream
from ordermcmc.core.vectors import LANES
from ordermcmc.core.workers import Workers
from ordermcmc.families.sets import Sets, join
from ordermcmc.families.table import FamilyTable
from ordermcmc.orders import annealing

CHAINS, DRAWS = 2, 2
SWEEPS_A_DRAW = 3
FIRST_COOLING = np.geomspace(0.003, 1, 40)
LATER_COOLING = np.geomspace(0.05, 1, 10)
MOST_SETS = 400_000
NO_FIT_PENALTY = 1000.0
NEGLIGIBLE = -16.0


class PlausibleOrders:
    """Each look resumes the chains from where the one before left them.

    They start in the order of each child's mean weight over `every` set, which seldom ties.
    """

    def __init__(self, workers: Workers, every: Iterable[Sets]) -> None:
        self.workers, self.looks = workers, 0
        means = [own.log_weight.sum() / max(len(own.log_weight), 1) for own in every]
        self.orders: list[Ints] = [np.tile(np.round(means, 7).argsort(), (LANES, 1))] * CHAINS

    def positions(self, strong: list[Sets]) -> Ints:
        """[i, v] is the place of variable v in the i-th plausible order."""
        return np.argsort(self.look(strong)[0], axis=1)

    def look(self, strong: list[Sets]) -> tuple[Ints, Parents, Floats]:
        """Plausible orders, and the heaviest DAG in each with its log weight."""
        lists = _heaviest_first(strong)
        start, (parents, weight, _) = np.cumsum([0, *(len(s.parents) for s in lists)]), join(lists)
        betas = LATER_COOLING if self.looks else FIRST_COOLING
        tasks = [(order, betas, new_stream(self.looks, k)) for k, order in enumerate(self.orders)]
        shared = annealing.landscape(start, parents, weight)
        draws = np.array(list(self.workers.map(_chain, shared, tasks)))
        self.orders, self.looks = list(draws[:, -1, 0]), self.looks + 1
        orders, rows = np.moveaxis(draws, 2, 0).reshape(2, -1, len(lists))
        return orders, parents[rows], weight[rows].sum(axis=1)


def _orders_of(table: FamilyTable, workers: Workers) -> PlausibleOrders:
    return PlausibleOrders(workers, map(table.sets_of, range(table.variables)))


def plausible_positions(table: FamilyTable, workers: Workers) -> Ints:
    return _orders_of(table, workers).positions(strong_sets(table.coarse or table))


def heaviest_dag(table: FamilyTable, workers: Workers) -> Parents:
    """Of those that fit a plausible order."""
    _, dags, log_weights = _orders_of(table, workers).look(strong_sets(table))
    return dags[log_weights.round(5).argmax()]


def table_shares(table: FamilyTable, workers: Workers) -> Floats:
    """Each row's probability, averaged over plausible orders."""
    positions, children = plausible_positions(table, workers), range(table.variables)
    return np.concatenate(
        [set_shares(table.sets_of(j), fitting_orders(positions, j))[0] for j in children]
    )


def preceding(positions: Ints, child: int) -> Bools:
    """By [order, variable], whether it stands before the child. Padding, the last, always does."""
    return np.column_stack([positions < positions[:, [child]], np.ones(len(positions), bool)])


def fitting_orders(positions: Ints, child: int) -> Ints:
    """For each variable and the padding, a bit for each order that has it before the child."""
    return (1 << np.arange(len(positions))) @ preceding(positions, child)


def set_shares(sets: Sets, fits: Ints) -> tuple[Floats, Floats]:
    """Each set's probability, averaged over the orders, and each order's log total weight."""
    orders = int(fits[NO_PARENT]).bit_length()
    top, totals, shares = np.full(orders, -np.inf), np.zeros(orders), np.zeros(len(sets.parents))
    _share_out(sets.parents, sets.log_weight, fits, top, totals, shares)
    return shares / orders, top + np.log(np.maximum(totals, 1))


@kernel
def _share_out(
    parents: Parents, log_weight: Floats, fits: Ints, top: Floats, totals: Floats, shares: Floats
) -> None:
    for stage in range(3):
        for row in range(len(parents)):
            orders = fits[NO_PARENT]
            for place in range(parents.shape[1]):
                orders &= fits[parents[row, place]]
            while orders:
                order = lowest_bit(np.uint64(orders))
                orders &= orders - 1
                below_top = log_weight[row] - top[order]
                if stage == 0:
                    top[order] = max(top[order], log_weight[row])
                elif below_top > NEGLIGIBLE and stage == 1:
                    totals[order] += np.exp(below_top)
                elif below_top > NEGLIGIBLE:
                    shares[row] += np.exp(below_top) / totals[order]


def strong_sets(table: FamilyTable) -> list[Sets]:
    return [table.sets_of(child).above(0) for child in range(table.variables)]


def _heaviest_first(strong: list[Sets]) -> list[Sets]:
    """Each child's last row is a penalised empty set, for orders that none of the others fits."""
    ratios = np.concatenate([sets.log_ratio for sets in strong])
    least = np.partition(ratios, -MOST_SETS)[-MOST_SETS] if len(ratios) > MOST_SETS else 0.0
    lists = []
    for sets in strong:
        rows = np.flatnonzero(sets.log_ratio >= least)
        sets = sets.pick(rows[np.argsort(-sets.log_weight[rows])])
        lowest, highest = sets.log_weight.min(initial=0), sets.log_weight.max(initial=0)
        no_fit = np.array([2 * lowest - highest - NO_FIT_PENALTY])
        lists.append(join([sets, Sets(np.empty((1, 0), np.int16), no_fit, no_fit)]))
    return lists


def _chain(sets: annealing.PackedSets, task: tuple[Ints, Floats, Bits]) -> list[tuple[Ints, Ints]]:
    """The orders of every lane, with their heaviest rows, once cool and after further sweeps."""
    orders, betas, stream = task
    streams = lane_streams(stream)
    draws = [annealing.anneal(sets, orders, betas, streams)]
    while len(draws) < DRAWS:
        draws.append(annealing.anneal(sets, draws[-1][0], np.ones(SWEEPS_A_DRAW), streams))
    return [*draws]
