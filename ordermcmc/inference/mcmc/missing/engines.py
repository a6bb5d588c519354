"""Order-MCMC and structure-MCMC, on the sets that one iteration has picked and scored."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.families import FamilyTable
from ordermcmc.inference.mcmc.chain import Block, Chain, Sampler
from ordermcmc.inference.mcmc.missing.shortlist import Shortlist
from ordermcmc.inference.mcmc.order.sampler import OrderSampler
from ordermcmc.inference.mcmc.order.settings import Mechanisms
from ordermcmc.inference.mcmc.order.strata import stratified
from ordermcmc.inference.mcmc.structure.sampler import StructureSampler
from ordermcmc.options import SamplingOptions


class Engine(ABC):
    """Sets and DAGs are rows of the shortlist."""

    sampler: Sampler
    shortlist: Shortlist

    @abstractmethod
    def __init__(self, shortlist: Shortlist, options: SamplingOptions) -> None: ...

    @abstractmethod
    def first_dag(self, chain: Chain) -> Ints:
        """The sets that a new chain needs."""

    @abstractmethod
    def step(self, rows: Ints, log_weight: Floats, chain: Chain, dag: Ints, block: Block) -> Ints:
        """Make the block's steps on a target of these ascending rows, and return the last DAG."""


class OrderEngine(Engine):
    sampler: OrderSampler

    def __init__(self, shortlist: Shortlist, options: SamplingOptions) -> None:
        self.shortlist, uses = shortlist, Mechanisms(restricted_sweeps=False)
        self.sampler = OrderSampler(_typical_pick(shortlist), options, uses)

    def first_dag(self, chain: Chain) -> Ints:
        # The first step draws a DAG that fits the order from the sets that are always picked.
        return self.shortlist.table.start[:-1].copy()

    def step(self, rows: Ints, log_weight: Floats, chain: Chain, dag: Ints, block: Block) -> Ints:
        """Every replica sets out from the first, which alone goes on with the completion."""
        table, state = self.shortlist.table, chain.state
        start, ratios = rows.searchsorted(table.start), np.zeros(len(rows))
        picked = FamilyTable(start, table.parents[rows], log_weight, ratios, table.max_parents)
        state.orders[:], state.dag[:] = state.orders[0], rows.searchsorted(dag)[:, None]
        self.sampler.step(stratified(picked, 0), chain, block)
        return rows[state.dag[:, 0]]


class StructureEngine(Engine):
    """Without tempering: hot levels cannot share a completion that only the cold one updates."""

    sampler: StructureSampler

    def __init__(self, shortlist: Shortlist, options: SamplingOptions) -> None:
        self.sampler = StructureSampler(shortlist.table, replace(options, tempering=False))
        # The way to a set leads through its subsets, so they are picked at least as often.
        links, log_chance = self.sampler.target, shortlist.log_chance.copy()
        source = np.repeat(np.arange(len(links.size)), np.diff(links.first))
        for size in range(links.size.max(), 0, -1):
            down = (links.size[source] == size) & (links.size[links.target] < size)
            np.maximum.at(log_chance, links.target[down], log_chance[source[down]])
        self.shortlist = copy(shortlist)
        self.shortlist.set_chances(log_chance)

    def first_dag(self, chain: Chain) -> Ints:
        return chain.state.rows[0].copy()

    def step(self, rows: Ints, log_weight: Floats, chain: Chain, dag: Ints, block: Block) -> Ints:
        every = np.full(len(self.shortlist.child), -np.inf)
        every[rows] = log_weight
        self.sampler.step(self.sampler.target._replace(log_weight=every), chain, block)
        return self.first_dag(chain)


def _typical_pick(shortlist: Shortlist) -> FamilyTable:
    """A table from which the order sampler can judge its costs. None of its sets is dominated."""
    table = shortlist.table
    rows, _ = shortlist.pick(table.start[:-1], shortlist.full, np.random.default_rng(0))
    return FamilyTable(
        rows.searchsorted(table.start),
        table.parents[rows],
        table.log_weight[rows],
        np.maximum(table.log_ratio[rows], 0),
        table.max_parents,
    )
