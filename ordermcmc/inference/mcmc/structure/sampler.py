"""The chain as the driver sees it: its starts, its steps and the tuning of its ladder."""

import math
from typing import Any

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.chain import Block, Chain, Position, Sampler, Window
from ordermcmc.inference.mcmc.structure.moves import (
    ROUND_TRIPS,
    STEPS,
    Ladder,
    Mix,
    Replicas,
    Swaps,
    run_steps,
)
from ordermcmc.inference.search.climbing import greedy_rows, new_landscape
from ordermcmc.inference.search.neighbours import Neighbours, is_connected, link_families, new_trail
from ordermcmc.inference.search.starts import ANY, SMALLEST, starting_dag
from ordermcmc.options import SamplingOptions

TOGGLES_PER_VARIABLE = 2
REVERSALS_PER_VARIABLE = 1
COLD_ROUNDS = 4
MICROSECONDS_PER_MOVE = 0.08

# At the hottest level the strongest edge is worth this many nats.
HOTTEST_BARRIER = 12.0
SWAP_REJECTION = 0.55
MOST_LEVELS = 64
WARM_UP_WINDOWS = 6

StructureChain = Chain[Replicas, Ladder, Swaps]


class StructureSampler(Sampler[Neighbours, StructureChain]):
    """Needs a table built with `keep_subsets`."""

    def __init__(self, table: FamilyTable, options: SamplingOptions) -> None:
        n = self.variables = table.variables
        self.width = table.parents.shape[1]
        self.table, self.target = table, link_families(table)
        if not is_connected(self.target):
            raise InputError(
                "Some parent sets come without their subsets, as in a pruned file of scores, so "
                "`method='structure'` cannot reach them. Use `method='order'` `weighting='dag'`."
            )
        self.first_dag = options.start
        self.mix = Mix(
            TOGGLES_PER_VARIABLE * n, REVERSALS_PER_VARIABLE * n, COLD_ROUNDS, math.log(n)
        )
        strongest = max(new_landscape(self.target).most_gain.max(), HOTTEST_BARRIER)
        self.hottest = HOTTEST_BARRIER / strongest if options.tempering else 1.0

    @staticmethod
    def describe(options: SamplingOptions, diagnostics: dict[str, Any]) -> tuple[str, list[str]]:
        moves = ["additions, deletions and reversals of single edges"]
        if diagnostics.get("levels", 1) > 1:
            moves.append(f"parallel tempering at {diagnostics['levels']} temperatures")
        return "DAGs (Madigan and York, 1995)", moves

    def start(self, stream: Bits) -> StructureChain:
        if self.first_dag == "greedy":
            dag = greedy_rows(self.target, stream)
        else:
            dag = starting_dag(self.target, ANY if self.first_dag == "random" else SMALLEST, stream)
        levels = _level_count(-math.log(self.hottest) * math.sqrt(self.variables) / 3)
        beta = np.geomspace(1, self.hottest, levels)
        return _new_chain(np.tile(dag, (levels, 1)), beta, stream)

    def move_to(self, chain: StructureChain, position: Position) -> None:
        """A set that is no longer in the table gives way to its largest subset."""
        for child, members in enumerate([] if position.parents is None else position.parents):
            sets = self.table.parents[self.table.rows_of(child)]
            fits, sizes = (
                np.isin(sets, [*members, NO_PARENT]).all(axis=1),
                (sets != NO_PARENT).sum(1),
            )
            chain.state.dags[:, child] = self.table.start[child] + np.argmax(fits * (1 + sizes))

    def step(self, target: Neighbours, chain: StructureChain, block: Block) -> None:
        run_steps(target, self.mix, *chain, new_trail(self.variables), block)
        block.markov[:] = np.triu(block.markov)

    def step_cost(self, chain: StructureChain) -> float:
        rounds = self.mix.cold_rounds + len(chain.params.beta) - 1
        return MICROSECONDS_PER_MOVE * rounds * (self.mix.toggles + self.mix.reversals)

    def adapt(
        self, chains: list[StructureChain], window: Window
    ) -> tuple[list[StructureChain], bool]:
        """Space the levels so that swaps between all neighbours are refused equally often."""
        beta = chains[0].params.beta
        rejection = np.mean([2 * c.info.rejection / c.info.counts[STEPS] for c in chains], axis=0)
        barrier = np.append(0, np.cumsum(rejection + 1e-3))
        spots = np.linspace(0, barrier[-1], _level_count(barrier[-1]))
        new_beta = np.exp(np.interp(spots, barrier, np.log(beta)))
        nearest = np.interp(spots, barrier, np.arange(len(beta))).round().astype(int)
        adapted = [_new_chain(c.state.dags[nearest], new_beta, c.state.stream) for c in chains]
        return adapted, window.number + 1 >= WARM_UP_WINDOWS

    def diagnostics(self, chains: list[StructureChain]) -> dict[str, Any]:
        round_trips = sum(int(chain.info.counts[ROUND_TRIPS]) for chain in chains)
        return {"levels": len(chains[0].params.beta), "round_trips": round_trips}

    def doubts(self, chains: list[StructureChain]) -> list[str]:
        if self.hottest < 1 and any(chain.info.counts[ROUND_TRIPS] == 0 for chain in chains):
            return ["some chains have not yet been to the hottest level and back"]
        return []


def _level_count(barrier: float) -> int:
    """For a ladder whose swaps have this total chance of refusal."""
    return min(1 + math.ceil(barrier / SWAP_REJECTION), MOST_LEVELS)


def _new_chain(dags: Ints, beta: Floats, stream: Bits) -> StructureChain:
    state = Replicas(stream, dags, np.zeros(len(beta), np.int64))
    return Chain(state, Ladder(beta), Swaps(np.zeros(len(beta) - 1), np.zeros(2, np.int64)))
