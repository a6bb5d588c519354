"""The chain as the driver sees it: its starts, its steps and the tuning of its ladder."""

import math
from typing import Any

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.chain import Block, Review, Sampler, State
from ordermcmc.inference.mcmc.structure.moves import ROUND_TRIPS, STEPS, Ladder, Mix, run_steps
from ordermcmc.inference.search.climbing import greedy_rows, new_landscape
from ordermcmc.inference.search.neighbours import is_connected, link_families, new_trail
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
WARM_UP_STAGES = 6


class StructureSampler(Sampler):
    """Needs a table built with `keep_subsets`."""

    def __init__(self, table: FamilyTable, options: SamplingOptions) -> None:
        n = self.variables = table.variables
        self.width = table.parents.shape[1]
        self.table, self.links = table, link_families(table)
        if not is_connected(self.links):
            raise InputError(
                "Some parent sets come without their subsets, as in a pruned file of scores, so "
                "--method structure cannot reach them. Use --method order --weighting dag."
            )
        self.first_dag = options.start
        self.mix = Mix(
            TOGGLES_PER_VARIABLE * n, REVERSALS_PER_VARIABLE * n, COLD_ROUNDS, math.log(n)
        )
        strongest = max(new_landscape(self.links).most_gain.max(), HOTTEST_BARRIER)
        self.hottest = HOTTEST_BARRIER / strongest if options.tempering else 1.0

    def start(self, stream: Bits) -> State:
        if self.first_dag == "greedy":
            dag = greedy_rows(self.links, stream)
        else:
            dag = starting_dag(self.links, ANY if self.first_dag == "random" else SMALLEST, stream)
        levels = _level_count(-math.log(self.hottest) * math.sqrt(self.variables) / 3)
        beta = np.geomspace(1, self.hottest, levels)
        return _new_state(np.tile(dag, (levels, 1)), beta, stream)

    def move_to(self, state: State, position: State) -> None:
        """A set that is no longer in the table gives way to its largest subset."""
        for child, members in enumerate(position.get("parents", ())):
            rows = self.table.rows_of(child)
            fits = np.isin(self.table.parents[rows], [*members, NO_PARENT]).all(axis=1)
            sizes = (self.table.parents[rows] != NO_PARENT).sum(axis=1)
            state["dags"][:, child] = self.table.start[child] + np.argmax(fits * (1 + sizes))

    def advance(self, state: State, block: Block) -> None:
        run_steps(
            self.links,
            self.mix,
            Ladder(**state),
            new_trail(self.variables),
            block.steps,
            block.keep,
            block.edge,
            block.markov,
            block.dags,
            block.log_score,
        )
        block.markov[:] = np.triu(block.markov)

    def step_cost(self, states: list[State]) -> float:
        rounds = self.mix.cold_rounds + len(states[0]["beta"]) - 1
        return MICROSECONDS_PER_MOVE * rounds * (self.mix.toggles + self.mix.reversals)

    def tune(self, states: list[State], review: Review) -> bool:
        """Space the levels so that swaps between all neighbours are refused equally often."""
        beta = states[0]["beta"]
        rejection = np.mean([2 * own["rejection"] / own["counts"][STEPS] for own in states], axis=0)
        barrier = np.append(0, np.cumsum(rejection + 1e-3))
        spots = np.linspace(0, barrier[-1], _level_count(barrier[-1]))
        new_beta = np.exp(np.interp(spots, barrier, np.log(beta)))
        nearest = np.interp(spots, barrier, np.arange(len(beta))).round().astype(int)
        for state in states:
            state.update(_new_state(state["dags"][nearest], new_beta.copy(), state["stream"]))
        return review.stage + 1 >= WARM_UP_STAGES

    def diagnostics(self, states: list[State]) -> dict[str, Any]:
        round_trips = sum(int(state["counts"][ROUND_TRIPS]) for state in states)
        return {"levels": len(states[0]["beta"]), "round_trips": round_trips}

    def doubts(self, states: list[State]) -> list[str]:
        if self.hottest < 1 and any(state["counts"][ROUND_TRIPS] == 0 for state in states):
            return ["some chains have not yet been to the hottest level and back"]
        return []


def _level_count(barrier: float) -> int:
    """For a ladder whose swaps have this total chance of refusal."""
    return min(1 + math.ceil(barrier / SWAP_REJECTION), MOST_LEVELS)


def _new_state(dags: Ints, beta: Floats, stream: Bits) -> State:
    levels = len(beta)
    heading, counts = np.zeros(levels, np.int64), np.zeros(2, np.int64)
    return Ladder(dags, beta, np.zeros(levels - 1), heading, counts, stream)._asdict()
