"""Order-MCMC as the driver sees it."""

from typing import Any

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.chain import Block, Review, Sampler, State
from ordermcmc.inference.mcmc.order import starts, surveys
from ordermcmc.inference.mcmc.order.carried import new_carried
from ordermcmc.inference.mcmc.order.closed_forms import new_shares
from ordermcmc.inference.mcmc.order.focus import wide_focus
from ordermcmc.inference.mcmc.order.jumps import new_frame
from ordermcmc.inference.mcmc.order.ordering import new_ordering
from ordermcmc.inference.mcmc.order.plans import plan_of
from ordermcmc.inference.mcmc.order.sets import Sets, empty_holders
from ordermcmc.inference.mcmc.order.steps import Clock, Plan, Workspace, run_steps
from ordermcmc.inference.mcmc.order.stretches import new_stretches
from ordermcmc.inference.mcmc.order.thinning import Focus, Pool, Selection, split_table
from ordermcmc.inference.mcmc.order.tuning import Tuner
from ordermcmc.options import SamplingOptions


class OrderSampler(Sampler):
    """A chain that `narrows` keeps a focus, which is valid for this table's pool alone."""

    has_orders = True

    def __init__(self, table: FamilyTable, options: SamplingOptions, narrows: bool = True) -> None:
        self.variables, self.width = table.variables, table.parents.shape[1]
        self.options, self.move_mix = options, options.move_mix
        self.pool = split_table(table)
        self.wide = wide_focus(self.pool)
        self.heaviest = float(table.log_weight[table.start[:-1]].sum())
        self.smallest_sets = starts.smallest_sets(table)
        self.table_to_climb = table if options.start == "greedy" else None
        self.tuner = Tuner(self.pool, options, narrows)

    def start(self, stream: Bits) -> State:
        choices = self.smallest_sets
        if self.table_to_climb is not None:
            from ordermcmc.inference.search import greedy_dag

            choices = starts.sets_of_dag(greedy_dag(self.table_to_climb, stream))
        rng = np.random.default_rng(stream)
        return {
            "stream": stream,
            "steps": np.array(0),
            "order": starts.random_order(choices, rng),
            "picks": np.zeros(self.pool.strata[-1], np.int64),
            "used_origin": self.pool.strong.start[:-1].copy(),
            **self.tuner.first_plan(rng),
        }

    def advance(self, state: State, block: Block) -> None:
        self.advance_on(self.pool, state, block)
        block.log_score[:] += self.heaviest

    def advance_on(self, pool: Pool, state: State, block: Block) -> None:
        """Advance with these weights, which may be of another completion of the data."""
        plan = plan_of(state, self.move_mix)
        work = _new_workspace(pool, state, plan)
        origin, used = np.empty(len(work.sets.weight), np.int64), np.zeros(self.variables, np.int64)
        selection = Selection(state["picks"], origin, used, state["used_origin"])
        dag = new_carried(used) if self.options.weighting == "dag" else None
        clock = Clock(*(int(state[name]) for name in Clock._fields))
        wide = self.wide if pool is self.pool else wide_focus(pool)
        foci = wide, Focus(*(state[name] for name in Focus._fields)), state["relevance"]
        markov = block.markov.reshape(-1)
        run_steps(pool, *foci, selection, work, dag, plan, clock, state["stream"], block, markov)
        state["steps"] += block.steps
        if dag is None and len(plan.movers):
            # Each relocation added the edges at both ends of which its mover stands.
            block.edge[:] /= plan.visits[:, None] + plan.visits

    def step_cost(self, states: list[State]) -> float:
        return float(states[0]["cost"])

    def tune(self, states: list[State], review: Review) -> bool:
        return self.tuner.tune(states, review)

    def wants_tuning(self, states: list[State], error: Floats, steps: int) -> bool:
        return self.tuner.wants_tuning(states, error, steps)

    def diagnostics(self, states: list[State]) -> dict[str, Any]:
        jumps = slice(len(states[0]["moves"]), None)
        return {
            "round_trips": int(surveys.excursions_by_variable(states, "accepted").min()),
            "jumps": int(sum(state["accepted"][jumps].sum() for state in states)),
        }

    def doubts(self, states: list[State]) -> list[str]:
        if self.options.tempering and surveys.lacks_round_trips(states).any():
            return ["the chains have not been heated often enough to rule out another mode"]
        return []

    def press_on(self, states: list[State]) -> None:
        if self.options.tempering:
            surveys.hasten_round_trips(states, self.tuner.wide_costs)


def _new_workspace(pool: Pool, state: State, plan: Plan) -> Workspace:
    start = pool.strong.start + pool.strata
    rows, width = start[-1], pool.strong.members.shape[1]
    members = np.empty((rows + 2 * len(start), width), np.uint16)  # Jumps need the spare rows.
    sets = Sets(start, members, np.empty(rows, np.int64))
    return Workspace(
        sets,
        empty_holders(len(start) - 1, rows * width, width),
        new_ordering(state["order"]),
        new_ordering(state["order"].copy()),
        new_stretches(sets),
        new_shares(sets),
        new_frame(len(start) - 1, plan.jumps),
    )
