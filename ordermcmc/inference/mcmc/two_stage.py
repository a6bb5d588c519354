"""Any chain on a coarse table, with the parents drawn afresh from all the rows at every step."""

from typing import Any

import numpy as np

from ordermcmc.core.arrays import Bits
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import Workers
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.estimates import Estimates
from ordermcmc.inference.given_orders import GivenOrders
from ordermcmc.inference.mcmc.chain import Block, Chain, Sampler, Window
from ordermcmc.inference.mcmc.lattice.given_orders import LatticeGivenOrders
from ordermcmc.inference.mcmc.lattice.sampler import reviewed
from ordermcmc.orders.extensions import orders_given

MOST_REDRAWN = 1000


class TwoStageSampler(Sampler[Any, Chain]):
    """The chains, their adaptation and their log scores are those of the `inner` sampler."""

    has_orders = True

    def __init__(self, inner: Sampler, table: FamilyTable, workers: Workers) -> None:
        assert table.coarse
        self.inner, self.target, self.shortest_batch = inner, inner.target, inner.shortest_batch
        self.parents = LatticeGivenOrders(table, workers) if table.plus_one else GivenOrders(table)
        self.candidates = table.plus_one and table.plus_one.candidates
        self.coarse_parents = GivenOrders(table.coarse)
        self.variables, self.width = table.variables, self.parents.width

    def start(self, stream: Bits) -> Chain:
        return self.inner.start(stream)

    def step(self, target: Any, chain: Chain, block: Block) -> None:
        coarse, stream = (
            self.inner.new_block(block.steps, np.arange(block.steps)),
            chain.state.stream,
        )
        self.inner.step(target, chain, coarse)
        orders = coarse.orders if self.inner.has_orders else orders_given(coarse.dags, stream)
        dags = self.parents.draw(orders, stream, block.edge)
        block.markov[:] = np.triu(count_feature(dags, "markov"))
        block.dags[:], block.orders[:] = dags[block.keep], orders[block.keep]
        block.log_score[:] = coarse.log_score[block.keep]

    def step_cost(self, chain: Chain) -> float:
        return self.inner.step_cost(chain) + self.parents.cost

    def adapt(self, chains: list[Chain], window: Window) -> tuple[list[Chain], bool]:
        """The errors show what is slow. But jumps are between DAGs of the chain's own table."""
        assert window.orders is not None
        orders = window.orders[:: -(-len(window.orders) // MOST_REDRAWN)]
        edge = np.zeros((self.variables,) * 2)
        dags = self.coarse_parents.draw(orders, new_stream(window.number), edge)
        probability = np.array([edge, np.triu(count_feature(dags, "markov"))]) / len(orders)
        return self.inner.adapt(chains, window._replace(probability=probability, dags=dags))

    def wants_adapting(self, chains: list[Chain], window: Window) -> bool:
        return self.inner.wants_adapting(chains, window)

    def diagnostics(self, chains: list[Chain]) -> dict[str, Any]:
        return self.inner.diagnostics(chains)

    def doubts(self, chains: list[Chain]) -> list[str]:
        return self.inner.doubts(chains)

    def reviewed(self, estimates: Estimates) -> Estimates:
        return reviewed(self.candidates, estimates) if self.candidates else estimates
