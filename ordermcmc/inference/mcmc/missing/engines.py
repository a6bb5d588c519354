"""Order-MCMC and structure-MCMC, on the sets that one cycle has picked and scored.

A state holds those as `picked`, with their `log_weight` and `log_chance`, and its DAG as `dag`.
Both are rows of the shortlist.
"""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import Ints
from ordermcmc.families import FamilyTable
from ordermcmc.inference.mcmc.chain import Block, Sampler, State
from ordermcmc.inference.mcmc.missing.shortlist import Shortlist
from ordermcmc.inference.mcmc.order.sampler import OrderSampler
from ordermcmc.inference.mcmc.order.sets import Sets, as_members
from ordermcmc.inference.mcmc.order.weights import weights_from_logs
from ordermcmc.inference.mcmc.structure import Ladder, StructureSampler
from ordermcmc.options import SamplingOptions


class Engine(ABC):
    sampler: Sampler

    def __init__(self, shortlist: Shortlist) -> None:
        self.shortlist = shortlist

    @abstractmethod
    def first_dag(self, state: State) -> Ints:
        """The sets that a new chain needs."""

    @abstractmethod
    def advance(self, state: State, block: Block) -> None: ...


class OrderEngine(Engine):
    sampler: OrderSampler

    def __init__(self, shortlist: Shortlist, options: SamplingOptions) -> None:
        super().__init__(shortlist)
        self.sampler = OrderSampler(_typical_pick(shortlist), options, narrows=False)
        self.members = as_members(shortlist.table.parents, shortlist.table.variables)

    def first_dag(self, state: State) -> Ints:
        # The first step draws a DAG that fits the order from the sets that are always picked.
        return self.shortlist.table.start[:-1].copy()

    def advance(self, state: State, block: Block) -> None:
        rows, log_weight = state["picked"], state["log_weight"] - state["log_chance"]
        start, child = rows.searchsorted(self.shortlist.table.start), self.shortlist.child[rows]
        log_weight -= np.maximum.reduceat(log_weight, start[:-1])[child]
        order = np.argsort(-log_weight)
        order = order[np.argsort(child[order].astype(np.int16), kind="stable")]
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        state["used_origin"] = place[rows.searchsorted(state["dag"])]
        rows = rows[order]
        sets = Sets(start, self.members.take(rows, axis=0), weights_from_logs(log_weight[order]))
        self.sampler.advance_on(self.sampler.pool._replace(strong=sets), state, block)
        state["dag"] = rows[state["used_origin"]]


class StructureEngine(Engine):
    """Without tempering: hot levels cannot share a completion that only the cold one updates."""

    sampler: StructureSampler

    def __init__(self, shortlist: Shortlist, options: SamplingOptions) -> None:
        super().__init__(shortlist)
        self.sampler = StructureSampler(shortlist.table, replace(options, tempering=False))
        # The way to a set leads through its subsets, so they are picked at least as often.
        links, log_chance = self.sampler.links, shortlist.log_chance.copy()
        source = np.repeat(np.arange(len(links.size)), np.diff(links.first))
        for size in range(links.size.max(), 0, -1):
            down = (links.size[source] == size) & (links.size[links.target] < size)
            np.maximum.at(log_chance, links.target[down], log_chance[source[down]])
        self.shortlist = copy(shortlist)
        self.shortlist.set_chances(log_chance)

    def first_dag(self, state: State) -> Ints:
        return state["dags"][0].copy()

    def advance(self, state: State, block: Block) -> None:
        log_weight = np.full(len(self.shortlist.child), -np.inf)
        log_weight[state["picked"]] = state["log_weight"] - state["log_chance"]
        sampler = copy(self.sampler)
        sampler.links = sampler.links._replace(log_weight=log_weight)
        sampler.advance({name: state[name] for name in Ladder._fields}, block)
        state["dag"] = self.first_dag(state)


def new_engine(shortlist: Shortlist, options: SamplingOptions) -> Engine:
    return (StructureEngine if options.method == "structure" else OrderEngine)(shortlist, options)


def _typical_pick(shortlist: Shortlist) -> FamilyTable:
    """A table from which the order sampler can judge its costs. All its sets count as strong."""
    table = shortlist.table
    rows, _ = shortlist.pick(table.start[:-1], shortlist.wide, np.random.default_rng(0))
    return FamilyTable(
        rows.searchsorted(table.start),
        table.parents[rows],
        table.log_weight[rows],
        np.maximum(table.log_ratio[rows], 0),
        table.max_parents,
    )
