"""The chain as the driver sees it: its starts, its steps and the tuning of its ladder."""

import math
from typing import Any

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits
from ordermcmc.core.errors import InputError
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.chain import Block, Position
from ordermcmc.inference.mcmc.ladder import TemperedChain, TemperedSampler
from ordermcmc.inference.mcmc.structure.moves import Mix, run_steps
from ordermcmc.inference.search.climbing import greedy_rows, new_landscape
from ordermcmc.inference.search.neighbours import (
    NeighbouringDags,
    is_connected,
    link_families,
    new_trail,
)
from ordermcmc.inference.search.starts import ANY, SMALLEST, starting_dag
from ordermcmc.options import SamplingOptions

TOGGLES_PER_VARIABLE = 2
REVERSALS_PER_VARIABLE = 1
COLD_ROUNDS = 4
MICROSECONDS_PER_MOVE, MICROSECONDS_PER_SET = 0.08, 0.003
# Reversals that redraw parents get about this many microseconds a step for each variable.
REDRAWING_WORK = 2.0

# At the hottest level the strongest edge is worth this many nats.
HOTTEST_BARRIER = 12.0


class StructureSampler(TemperedSampler[NeighbouringDags]):
    """Needs a table built with `keep_subsets`."""

    warm_up_windows = 6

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
        self.redrawing_cost = MICROSECONDS_PER_SET * (4 * len(table.log_weight) / n + 10 * n)
        redrawing = min(math.ceil(REDRAWING_WORK * n / self.redrawing_cost), n)
        self.mix = Mix(
            TOGGLES_PER_VARIABLE * n,
            REVERSALS_PER_VARIABLE * n,
            redrawing,
            COLD_ROUNDS,
            math.log(n),
        )
        strongest = max(new_landscape(self.target).most_gain.max(), HOTTEST_BARRIER)
        self.hottest = HOTTEST_BARRIER / strongest if options.tempering else 1.0

    @staticmethod
    def describe(options: SamplingOptions, diagnostics: dict[str, Any]) -> tuple[str, list[str]]:
        moves = [
            "additions, deletions and reversals of single edges",
            "reversals with new parents for both ends (Grzegorczyk and Husmeier, 2008)",
        ]
        if diagnostics.get("levels", 1) > 1:
            moves.append(f"parallel tempering at {diagnostics['levels']} temperatures")
        return "DAGs (Madigan and York, 1995)", moves

    def start(self, stream: Bits) -> TemperedChain:
        if self.first_dag == "greedy":
            dag = greedy_rows(self.target, stream)
        else:
            dag = starting_dag(self.target, ANY if self.first_dag == "random" else SMALLEST, stream)
        return self.first_chain(dag, stream)

    def move_to(self, chain: TemperedChain, position: Position) -> None:
        """A set that is no longer in the table gives way to its largest subset."""
        for child, members in enumerate([] if position.parents is None else position.parents):
            sets = self.table.parents[self.table.rows_of(child)]
            fits, sizes = (
                np.isin(sets, [*members, NO_PARENT]).all(axis=1),
                (sets != NO_PARENT).sum(1),
            )
            chain.state.rows[:, child] = self.table.start[child] + np.argmax(fits * (1 + sizes))

    def step(self, target: NeighbouringDags, chain: TemperedChain, block: Block) -> None:
        by_level, flags = np.empty(len(chain.params.beta)), np.empty(self.variables, np.int64)
        run_steps(target, self.mix, *chain, new_trail(self.variables), by_level, flags, block)
        block.markov[:] = np.triu(block.markov)

    def step_cost(self, chain: TemperedChain) -> float:
        rounds = self.mix.cold_rounds + len(chain.params.beta) - 1
        plain = MICROSECONDS_PER_MOVE * rounds * (self.mix.toggles + self.mix.reversals)
        return plain + self.mix.redrawing_reversals * self.redrawing_cost
