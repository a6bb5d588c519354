"""Order-MCMC as the driver sees it."""

from typing import Any

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.chain import Block, Chain, Position, Sampler, Window
from ordermcmc.inference.mcmc.order import starts
from ordermcmc.inference.mcmc.order.active_set import full_set
from ordermcmc.inference.mcmc.order.adaptation import mode_check
from ordermcmc.inference.mcmc.order.adaptation.params import OrderChain, Params
from ordermcmc.inference.mcmc.order.adaptation.windows import Adaptation
from ordermcmc.inference.mcmc.order.carried import new_carried
from ordermcmc.inference.mcmc.order.kernel import new_workspace, run_steps
from ordermcmc.inference.mcmc.order.moves.registry import MOVES, address_of
from ordermcmc.inference.mcmc.order.settings import DOMINATED, ROUND_TRIPS, Mechanisms
from ordermcmc.inference.mcmc.order.state import Info, State
from ordermcmc.inference.mcmc.order.subsample import Target, split_table
from ordermcmc.inference.search.climbing import greedy_dag
from ordermcmc.options import SamplingOptions

EVERY_MECHANISM = Mechanisms()


class OrderSampler(Sampler[Target, OrderChain]):
    """With restricted sweeps, a chain's parameters hold only for this table's own target."""

    has_orders = True

    def __init__(
        self, table: FamilyTable, options: SamplingOptions, uses: Mechanisms = EVERY_MECHANISM
    ) -> None:
        if not options.tempering:
            uses = uses._replace(pilot_runs=False, mode_jumps=False, tempered_transitions=False)
        self.variables, self.width = table.variables, table.parents.shape[1]
        self.options, self.uses = options, uses
        self.target = split_table(table, DOMINATED * uses.subsampling)
        self.full = full_set(self.target)
        self.heaviest = float(table.log_weight[table.start[:-1]].sum())
        self.smallest_sets = starts.smallest_sets(table)
        self.table_to_climb = table if options.start == "greedy" else None
        self.adaptation = Adaptation(self.target, options, uses)
        mix = options.move_mix
        self.proposals = [
            move.propose
            for name, move in MOVES.items()
            for _ in range(round(mix.get(name, 0) * self.variables))
        ]

    @staticmethod
    def describe(options: SamplingOptions, diagnostics: dict[str, Any]) -> tuple[str, list[str]]:
        mix, levels = options.move_mix, diagnostics.get("levels")
        was_used = {
            "Gibbs relocation of single variables": mix["relocate"],
            **{move.title: mix.get(name) for name, move in MOVES.items()},
            "moves on a DAG that fits the order": options.weighting == "dag",
            "tempered transitions (Neal, 1996)": diagnostics.get("round_trips") and not levels,
            f"parallel tempering at {levels} temperatures": levels,
            "Metropolis–Hastings jumps guided by the modes found in warm-up": diagnostics.get(
                "jumps"
            ),
        }
        return "variable orders (Friedman and Koller, 2003)", [*filter(was_used.get, was_used)]

    def start(self, stream: Bits) -> OrderChain:
        choices = self.smallest_sets
        if self.table_to_climb is not None:
            choices = starts.sets_of_dag(greedy_dag(self.table_to_climb, stream))
        rng = np.random.default_rng(stream)
        state = State(
            stream,
            steps=np.zeros(1, np.int64),
            order=starts.random_order(choices, rng),
            dag=self.target.undominated.start[:-1].copy(),
            subsample=np.zeros(self.target.strata[-1], np.int64),
            credit=np.zeros(0),
        )
        return self.with_params(state, *self.adaptation.first(rng))

    def move_to(self, chain: OrderChain, position: Position) -> None:
        if position.order is not None:
            chain.state.order[:] = position.order

    def step(self, target: Target, chain: OrderChain, block: Block) -> None:
        state, plan = chain.state, chain.params.plan
        work = new_workspace(target, state, plan)
        dag = new_carried(work.selection.used) if self.options.weighting == "dag" else None
        full = self.full if target is self.target else full_set(target)
        proposals = np.array([*map(address_of, self.proposals)], np.int64)
        markov = block.markov.reshape(-1)
        run_steps(target, full, state, plan, proposals, chain.info, work, dag, block, markov)
        block.log_score[:] += self.heaviest
        if dag is None and len(plan.scan.movers):
            # Each relocation added the edges at both ends of which its mover stands.
            block.edge[:] /= plan.scan.visits[:, None] + plan.scan.visits

    def step_cost(self, chain: OrderChain) -> float:
        return chain.params.cost

    def adapt(self, chains: list[OrderChain], window: Window) -> tuple[list[OrderChain], bool]:
        adapted, is_over = self.adaptation.adapt(chains, window)
        pairs = zip(chains, adapted, strict=True)
        return [self.with_params(chain.state, *own) for chain, own in pairs], is_over

    def wants_adapting(self, chains: list[OrderChain], window: Window) -> bool:
        return self.adaptation.is_wanted(chains, window)

    def diagnostics(self, chains: list[OrderChain]) -> dict[str, Any]:
        return {
            "round_trips": int(mode_check.round_trips(chains).min()),
            "jumps": sum(int(c.info.accepted[len(c.info.returned) :].sum()) for c in chains),
        }

    def doubts(self, chains: list[OrderChain]) -> list[str]:
        if self.uses.tempered_transitions and mode_check.round_trips(chains).min() < ROUND_TRIPS:
            return ["the chains have not been heated often enough to rule out another mode"]
        return []

    def press_on(self, chains: list[OrderChain]) -> list[OrderChain]:
        if not self.uses.tempered_transitions:
            return chains
        return mode_check.hastened(chains, self.adaptation.full_costs)

    def with_params(self, state: State, params: Params, relevance: Floats) -> OrderChain:
        """A chain that begins a window."""
        kinds, transitions = len(params.plan.rate), params.plan.transitions
        # Kinds take turns, and all chains make them at once, so that no core waits for another.
        credit = (np.arange(kinds) + 0.5) / max(kinds, 1)
        slots, width = (
            -(-ROUND_TRIPS // self.options.chains),
            self.target.dominated.members.shape[1],
        )
        ends = np.full((len(transitions.variables), slots, width), self.variables, np.uint16)
        info = Info(np.zeros(kinds, np.int64), np.zeros_like(transitions.moves), ends, relevance)
        return Chain(state._replace(credit=credit), params, info)
