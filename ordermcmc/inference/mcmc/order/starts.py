"""Orders to start from, and the search for modes."""

from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import Bits, Ints, unpack_parents
from ordermcmc.core.progress import SILENT
from ordermcmc.core.streams import lane_streams, new_stream
from ordermcmc.core.vectors import LANES
from ordermcmc.core.workers import SERIAL
from ordermcmc.families.sets import require_a_dag
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.exact.best import best_rows
from ordermcmc.inference.exact.lattice import new_lattice
from ordermcmc.inference.mcmc.order.settings import ANNEALINGS, WIDEST_EXACT_SEARCH
from ordermcmc.inference.search.climbing import greedy_dag
from ordermcmc.inference.search.rotation import with_families_turned
from ordermcmc.options import SamplingOptions
from ordermcmc.orders.annealing import SHUFFLE, anneal, cooling, landscape
from ordermcmc.orders.replicas import Order
from ordermcmc.orders.sets import Rows

Choices = list[list[tuple[int, ...]]]


class Starts:
    """Each replica is annealed on its own, among the sets that beat all their subsets.

    Annealing can miss a narrow mode, so one replica starts at the heaviest DAG that is known.
    """

    def __init__(self, table: FamilyTable, options: SamplingOptions, anneals: bool) -> None:
        self.table, self.is_greedy = table, options.start == "greedy"
        self.annealings = ANNEALINGS * (anneals and not self.is_greedy)
        self.strong = rows = np.flatnonzero(table.log_ratio >= 0)
        start, (parents, weight, _) = rows.searchsorted(table.start), table.sets.pick(rows)
        self.sets, self.smallest = landscape(start, parents, weight), smallest_sets(table)
        span = (weight[start[:-1]] - weight[start[1:] - 1]).max()
        self.betas = np.append(SHUFFLE, cooling(span) if self.annealings else [])
        self.heaviest: Rows | None = None
        if self.annealings:
            strong = replace(table, start=start, **table.sets.pick(rows)._asdict())
            self.heaviest = rows[self._heaviest(strong, new_stream(options.seed or 0))]

    def _heaviest(self, strong: FamilyTable, stream: Bits) -> Ints:
        """Exactly in a small table, and otherwise by climbing from the best of some annealings."""
        orders = np.tile(random_order(self.smallest, np.random.default_rng(stream)), (LANES, 1))
        if strong.variables <= WIDEST_EXACT_SEARCH:
            return best_rows(new_lattice(strong, "order"), SERIAL, SILENT)
        _, ends = anneal(self.sets, orders, self.betas, lane_streams(stream))
        return with_families_turned(strong, ends[strong.log_weight[ends].sum(axis=1).argmax()])

    def draw(self, stream: Bits, streams: Bits) -> tuple[Order, Rows]:
        """An order for each lane, and the table's rows in which each annealing ended."""
        choices, betas = self.smallest, self.betas
        if self.is_greedy:
            choices = [[own] for own in unpack_parents(greedy_dag(self.table, stream))]
            betas = betas[:0]
        orders = np.tile(random_order(choices, np.random.default_rng(stream)), (LANES, 1))
        times = max(self.annealings // LANES, 1)
        ends = [anneal(self.sets, orders, betas, streams) for _ in range(times)]
        orders, rows = ends[-1][0], self.strong[np.vstack([rows for _, rows in ends])]
        if self.heaviest is not None:
            choices = [[own] for own in unpack_parents(self.table.parents[self.heaviest])]
            orders[-1] = random_order(choices, np.random.default_rng(stream))
            rows[-1] = self.heaviest
        return orders, rows


def smallest_sets(table: FamilyTable) -> Choices:
    """For each child, the sets with no allowed subset: its required parents, usually none."""
    choices: Choices = [[] for _ in range(table.variables)]
    rows = np.flatnonzero(np.isposinf(table.log_ratio))
    for row, parents in zip(rows, unpack_parents(table.parents[rows]), strict=True):
        choices[table.start.searchsorted(row, side="right") - 1].append(parents)
    return choices


def random_order(choices: Choices, rng: np.random.Generator) -> Order:
    """An order that one of each child's choices fits."""
    waiting = rng.permutation(len(choices)).tolist()
    placed: dict[int, None] = {}
    while waiting:
        for child in waiting:
            if any(all(parent in placed for parent in parents) for parents in choices[child]):
                placed[child] = None
        require_a_dag(any(child in placed for child in waiting))
        waiting = [child for child in waiting if child not in placed]
    return np.array(list(placed), np.int16)
