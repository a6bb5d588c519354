"""Order-MCMC as the driver sees it."""

from typing import Any

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.streams import new_stream
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.chain import Block, Chain, Position, Sampler, Window
from ordermcmc.inference.mcmc.order.active_set import full_set
from ordermcmc.inference.mcmc.order.adaptation.windows import Adaptation
from ordermcmc.inference.mcmc.order.carried import new_carried
from ordermcmc.inference.mcmc.order.kernel import new_workspace, run_steps
from ordermcmc.inference.mcmc.order.moves.registry import MOVES, address_of
from ordermcmc.inference.mcmc.order.settings import DOMINATED, FIRST_MEASURED_WINDOW, Mechanisms
from ordermcmc.inference.mcmc.order.starts import Starts
from ordermcmc.inference.mcmc.order.state import Info, OrderChain, Params, State
from ordermcmc.inference.mcmc.order.subsample import Target, split_table
from ordermcmc.options import SamplingOptions

EVERY_MECHANISM = Mechanisms()


class OrderSampler(Sampler[Target, OrderChain]):
    """With restricted sweeps, a chain's parameters hold only for this table's own target."""

    has_orders = True

    def __init__(
        self, table: FamilyTable, options: SamplingOptions, uses: Mechanisms = EVERY_MECHANISM
    ) -> None:
        if not options.tempering:
            uses = uses._replace(annealing=False, mode_jumps=False)
        self.variables, self.width, self.options = table.variables, table.parents.shape[1], options
        self.target = split_table(table, DOMINATED * uses.subsampling)
        self.full = full_set(self.target)
        self.heaviest = float(table.log_weight[table.start[:-1]].sum())
        self.starts = Starts(table, options, uses.annealing)
        self.adaptation = Adaptation(self.target, options, uses)
        times = {name: round(options.move_mix.get(name, 0) * self.variables) for name in MOVES}
        self.proposals = [MOVES[name].propose for name in MOVES for _ in range(times[name])]

    @staticmethod
    def describe(options: SamplingOptions, diagnostics: dict[str, Any]) -> tuple[str, list[str]]:
        mix, levels, jumps = options.move_mix, diagnostics.get("levels"), diagnostics.get("jumps")
        was_used = {
            "Gibbs relocation of single variables": mix["relocate"],
            **{move.title: mix.get(name) for name, move in MOVES.items()},
            "moves on a DAG that fits the order": options.weighting == "dag",
            f"parallel tempering at {levels} temperatures": levels,
            "Metropolis–Hastings jumps between the modes found by annealing": jumps,
        }
        return "variable orders (Friedman and Koller, 2003)", [*filter(was_used.get, was_used)]

    def start(self, stream: Bits) -> OrderChain:
        order, dags, strong_rows = self.starts.draw(stream)
        dag, subsample = (
            self.target.undominated.start[:-1].copy(),
            np.zeros(self.target.strata[-1], np.int64),
        )
        state = State(stream, np.zeros(1, np.int64), order, dag, subsample)
        rng = np.random.default_rng(stream)
        return self.with_params(state, *self.adaptation.first(dags, strong_rows, rng))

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
        if dag is None and len(plan.movers):
            # Each relocation added the edges at both ends of which its mover stands.
            source, sink = np.nonzero(block.edge)
            block.edge[source, sink] /= plan.visits[source] + plan.visits[sink]

    def step_cost(self, chain: OrderChain) -> float:
        return chain.params.cost

    def adapt(self, chains: list[OrderChain], window: Window) -> tuple[list[OrderChain], bool]:
        pairs = zip(chains, self.adaptation.adapt(chains, window), strict=True)
        adapted = [self.with_params(chain.state, *own) for chain, own in pairs]
        return adapted, window.number >= FIRST_MEASURED_WINDOW

    def wants_adapting(self, chains: list[OrderChain], window: Window) -> bool:
        return self.adaptation.is_wanted(chains[0].params, window)

    def diagnostics(self, chains: list[OrderChain]) -> dict[str, Any]:
        jumps = sum(int(chain.info.jumps[0]) for chain in chains)
        return {"round_trips": self.starts.annealings * len(chains), "jumps": jumps}

    def with_params(self, state: State, params: Params, relevance: Floats) -> OrderChain:
        """A chain that begins a window."""
        return Chain(state, params, Info(np.zeros(1, np.int64), relevance))


def compile_steps(weighting: str) -> None:
    options = SamplingOptions(weighting=weighting, tempering=False)
    sampler = OrderSampler(FamilyTable.from_sets([{(): 0.0}] * 2), options)
    sampler.compile(sampler.start(new_stream(0)))
