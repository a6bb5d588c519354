"""Parent sets given orders that come from elsewhere, looked up in a dense table's lattice."""

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints, Parents
from ordermcmc.core.workers import Workers
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.lattice.kernel import draw_in_orders, new_work
from ordermcmc.inference.mcmc.lattice.sampler import MICROSECONDS_PER_SUM
from ordermcmc.inference.mcmc.lattice.sums import build_lattice


class LatticeGivenOrders:
    def __init__(self, table: FamilyTable, workers: Workers) -> None:
        assert table.plus_one
        self.lattice, _ = build_lattice(table.plus_one, workers)
        self.width, self.cost = table.max_parents, MICROSECONDS_PER_SUM * 4 * table.variables**2

    def draw(self, orders: Ints, stream: Bits, edge: Floats) -> Parents:
        """A DAG for each order. Its edges' probabilities are added to `edge`."""
        dags = np.full((*orders.shape, self.width), NO_PARENT, np.int16)
        work = new_work(orders.shape[1], 0)
        draw_in_orders(self.lattice, orders.astype(np.int64), stream, work, edge, dags)
        return dags
