"""A rough look at the posterior, to tell which parent sets matter before anything is sampled.

A set's weight alone does not say: a child's heaviest sets are full of its own children. So a few
short annealed chains find plausible orders, giving each child only its best set that fits. They
depend on the weights alone: not on the run's seed, nor on the order of the columns.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints, Parents
from ordermcmc.core.compiled import inner, kernel, lowest_bit
from ordermcmc.core.workers import Workers
from ordermcmc.families.sets import Sets, join
from ordermcmc.families.table import FamilyTable

CHAINS = 4
DRAWS = 8
FIRST_COOLING = np.geomspace(0.003, 1, 40)
LATER_COOLING = np.geomspace(0.05, 1, 10)
MOST_SETS = 400_000
NO_FIT_PENALTY = 1000.0
NEGLIGIBLE = -16.0


class Strong(NamedTuple):
    """Sets heavier than all their subsets, heaviest first within each child.

    A child's last row is a penalised empty set, for orders that none of the others fits.
    Variable v is a member of the rows `holding[first_holding[v]:first_holding[v + 1]]`.
    """

    start: Ints
    child: Ints
    parents: Parents
    log_weight: Floats
    first_holding: Ints
    holding: Ints


class Pilot:
    """Each look resumes the chains from where the one before left them."""

    def __init__(self, workers: Workers) -> None:
        self.workers = workers
        self.looks = 0
        self.orders: list[Ints] = []

    def positions(self, strong_sets: list[Sets]) -> Ints:
        """[i, v] is the place of variable v in the i-th plausible order."""
        strong = _strong(strong_sets)
        if not self.orders:
            extremes = strong.log_weight[[strong.start[:-1], strong.start[1:] - 2]]
            self.orders = [np.lexsort(extremes.round(5))] * CHAINS
        cooling = LATER_COOLING if self.looks else FIRST_COOLING
        tasks = [(order, cooling, (self.looks, i)) for i, order in enumerate(self.orders)]
        draws = list(self.workers.map(_run_chain, strong, tasks))
        self.orders = [np.argsort(chain[-1]) for chain in draws]
        self.looks += 1
        return np.concatenate(draws)


def plausible_positions(table: FamilyTable, workers: Workers) -> Ints:
    return Pilot(workers).positions([table.sets_of(j).above(0) for j in range(table.variables)])


def table_shares(table: FamilyTable, workers: Workers) -> Floats:
    """Each row's probability, averaged over plausible orders."""
    positions, children = plausible_positions(table, workers), range(table.variables)
    return np.concatenate(
        [set_shares(table.sets_of(j), fitting_orders(positions, j))[0] for j in children]
    )


def heaviest_dag(table: FamilyTable, workers: Workers) -> Parents:
    """Of those that fit a plausible order."""
    strong, dags = np.flatnonzero(table.log_ratio > 0), []
    for position in plausible_positions(table, workers):
        last = np.append(position, -1)[table.parents[strong]].max(axis=1)
        fitting = np.append(strong[last < position[table.children[strong]]], 0)
        dags.append(fitting[fitting[:-1].searchsorted(table.start[:-1])])
    fits = [(table.children[rows] == np.arange(table.variables)).all() for rows in dags]
    weights = np.where(fits, table.log_weight[dags].sum(axis=1).round(5), -np.inf)
    return table.parents[dags[weights.argmax()]]


def fitting_orders(positions: Ints, child: int) -> Ints:
    """For each variable, a bit for each order that has it before the child. Padding fits all."""
    before = positions < positions[:, child : child + 1]
    bits = 1 << np.arange(len(positions))
    return np.append(bits @ before, bits.sum())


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


def _strong(strong_sets: list[Sets]) -> Strong:
    ratios = np.concatenate([sets.log_ratio for sets in strong_sets])
    least = np.partition(ratios, -MOST_SETS)[-MOST_SETS] if len(ratios) > MOST_SETS else 0.0
    lists = []
    for sets in strong_sets:
        rows = np.flatnonzero(sets.log_ratio >= least)
        sets = sets.pick(rows[np.argsort(-sets.log_weight[rows])])
        lowest, highest = sets.log_weight.min(initial=0), sets.log_weight.max(initial=0)
        no_fit = np.array([2 * lowest - highest - NO_FIT_PENALTY])
        lists.append(join([sets, Sets(np.empty((1, 0), np.int16), no_fit, no_fit)]))
    lengths = [len(sets.parents) for sets in lists]
    parents, log_weight, _ = join(lists)
    rows, places = np.nonzero(parents != NO_PARENT)
    members = parents[rows, places]
    return Strong(
        start=np.cumsum([0, *lengths]),
        child=np.repeat(np.arange(len(lists), dtype=np.int16), lengths),
        parents=parents,
        log_weight=log_weight,
        first_holding=np.append(0, np.bincount(members, minlength=len(lists)).cumsum()),
        holding=rows[np.argsort(members, kind="stable")],
    )


def _run_chain(strong: Strong, task: tuple[Ints, Floats, tuple[int, int]]) -> Ints:
    order, cooling, seed = task
    order, rng = order.copy(), np.random.default_rng(seed)
    position, best = np.argsort(order), strong.start[:-1].copy()
    scratch = np.empty((3, len(order)), np.int64), np.empty(len(order))
    draws = []
    for beta in (*cooling, *[1.0] * (DRAWS - 1)):
        visits, uniforms = rng.permutation(order), rng.random(len(order))
        _sweep(strong, order, position, best, beta, visits, uniforms, *scratch)
        draws.append(position.copy())
    return np.array(draws[-DRAWS:])


@inner
def _reach(parents: Parents, row: int, position: Ints) -> int:
    """The earliest place at which a child can have this set."""
    reach = 0
    for place in range(parents.shape[1]):
        if parents[row, place] == NO_PARENT:
            break
        reach = max(reach, position[parents[row, place]] + 1)
    return reach


@kernel
def _sweep(
    strong: Strong,
    order: Ints,
    position: Ints,
    best: Ints,
    beta: float,
    visits: Ints,
    uniforms: Floats,
    rows: Ints,
    chances: Floats,
) -> None:
    """Take out each variable and put it back with probability ∝ (Π best weights) ** beta.

    `best` is each child's first row that fits. On entry it may be any row before that.
    """
    parents, weight, last = strong.parents, strong.log_weight, len(order) - 1
    with_it, without, own = rows[0], rows[1], rows[2]
    for visit in range(len(visits)):
        moved, left = visits[visit], position[visits[visit]]
        for place in range(left, last):
            order[place] = order[place + 1]
            position[order[place]] = place

        position[moved] = last
        for place in range(last):
            child = order[place]
            row = best[child]
            while _reach(parents, row, position) > place:
                row += 1
            without[child] = with_it[child] = row
        position[moved] = -1
        for entry in range(strong.first_holding[moved], strong.first_holding[moved + 1]):
            row = strong.holding[entry]
            child = strong.child[row]
            if row < with_it[child] and _reach(parents, row, position) <= position[child]:
                with_it[child] = row

        row, unfilled = strong.start[moved], last + 1
        while unfilled:
            reach = _reach(parents, row, position)
            while unfilled > reach:
                unfilled -= 1
                own[unfilled] = row
            row += 1

        gain, top, total = 0.0, -np.inf, 0.0
        for place in range(last, -1, -1):
            if place < last:
                gain += weight[with_it[order[place]]] - weight[without[order[place]]]
            chances[place] = beta * (gain + weight[own[place]])
            top = max(top, chances[place])
        for place in range(last + 1):
            total += np.exp(chances[place] - top)
            chances[place] = total
        target = 0
        while target < last and chances[target] <= uniforms[visit] * total:
            target += 1

        for place in range(last - 1, -1, -1):
            child = order[place]
            best[child] = with_it[child] if place >= target else without[child]
            position[child] = place + (place >= target)
            order[position[child]] = child
        order[target], position[moved], best[moved] = moved, target, own[target]
