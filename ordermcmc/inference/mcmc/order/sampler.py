"""Order-MCMC as the driver sees it."""

from typing import Any

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.streams import lane_streams, new_stream
from ordermcmc.core.vectors import LANES
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.chain import Block, Chain, Position, Sampler, Window
from ordermcmc.inference.mcmc.order import settings
from ordermcmc.inference.mcmc.order.adaptation.windows import Adaptation
from ordermcmc.inference.mcmc.order.kernel import new_workspace, run_sweeps
from ordermcmc.inference.mcmc.order.moves.registry import MOVES, address_of
from ordermcmc.inference.mcmc.order.starts import Starts
from ordermcmc.inference.mcmc.order.state import JUMPS, SWEEPS, Info, OrderChain, Params, State
from ordermcmc.inference.mcmc.order.strata import Target, stratified
from ordermcmc.options import SamplingOptions
from ordermcmc.orders.replicas import Order
from ordermcmc.orders.sets import Rows

EVERY_MECHANISM = settings.Mechanisms()


class OrderSampler(Sampler[Target, OrderChain]):
    """A step is one replica's sweep. An active set holds only for this table's own target."""

    has_orders = True
    shortest_batch = settings.FIRST_WINDOW_SWEEPS * LANES

    def __init__(
        self,
        table: FamilyTable,
        options: SamplingOptions,
        uses: settings.Mechanisms = EVERY_MECHANISM,
    ) -> None:
        if not options.tempering:
            uses = uses._replace(annealing=False, mode_jumps=False)
        self.variables, self.width, self.options = table.variables, table.parents.shape[1], options
        self.target = stratified(table, settings.DOMINATED * uses.subsampling)
        self.starts = Starts(table, options, uses.annealing)
        self.adaptation = Adaptation(self.target, options, uses)
        times = {name: round(options.move_mix.get(name, 0) * self.variables) for name in MOVES}
        self.swaps = [MOVES[name].propose for name in MOVES for _ in range(times[name])]

    @staticmethod
    def describe(options: SamplingOptions, diagnostics: dict[str, Any]) -> tuple[str, list[str]]:
        mix, levels, jumps = options.move_mix, diagnostics.get("levels"), diagnostics.get("jumps")
        has_dag = options.weighting == "dag"
        was_used = {
            "Gibbs relocation of single variables": mix["relocate"] and not has_dag,
            "blocked Gibbs draws of two variables' parents in a DAG that fits the order": has_dag,
            **{move.title: mix.get(name) for name, move in MOVES.items()},
            f"parallel tempering at {levels} temperatures": levels,
            "Metropolis–Hastings jumps between the modes found by annealing": jumps,
        }
        space = "variable orders (Friedman and Koller, 2003)"
        replicas = f", each of {LANES} replicas" * ("jumps" in diagnostics)
        return space + replicas, [*filter(was_used.get, was_used)]

    def start(self, stream: Bits) -> OrderChain:
        streams = lane_streams(stream)
        return self.chain_at(*self.starts.draw(stream, streams), stream, streams)

    def chain_at(self, orders: Order, rows: Rows, stream: Bits, streams: Bits) -> OrderChain:
        """`rows` are DAGs, of which the last fit the orders."""
        state = State(stream, streams, np.zeros(1, np.int64), orders, rows[-LANES:].T.copy())
        return self.with_params(
            state, *self.adaptation.first(self.starts.table.parents[rows], rows)
        )

    def move_to(self, chain: OrderChain, position: Position) -> None:
        if position.order is not None:
            chain.state.orders[:] = position.order

    def step(self, target: Target, chain: OrderChain, block: Block) -> None:
        """The block's steps, and so its draws, come one replica after another."""
        state, plan = chain.state, chain.params.plan
        kept = np.full((LANES, -(-block.steps // LANES)), -1)
        kept.flat[block.keep] = np.arange(len(block.keep))
        swaps = np.array([*map(address_of, self.swaps)], np.int64)
        work = new_workspace(target, state, self.options.weighting == "dag")
        run_sweeps(target, state, plan, swaps, chain.info, work, block, kept)

    def step_cost(self, chain: OrderChain) -> float:
        return chain.params.cost / LANES

    def adapt(self, chains: list[OrderChain], window: Window) -> tuple[list[OrderChain], bool]:
        pairs = zip(chains, self.adaptation.adapt(chains, window), strict=True)
        adapted = [self.with_params(chain.state, *own) for chain, own in pairs]
        return adapted, window.number >= settings.FIRST_MEASURED_WINDOW

    def wants_adapting(self, chains: list[OrderChain], window: Window) -> bool:
        return self.adaptation.is_wanted(chains[0].params, window)

    def diagnostics(self, chains: list[OrderChain]) -> dict[str, Any]:
        jumps = sum(int(chain.info.counts[JUMPS]) for chain in chains)
        return {"round_trips": self.starts.annealings * len(chains), "jumps": jumps}

    def doubts(self, chains: list[OrderChain]) -> list[str]:
        """A chain's mean hides replicas that each stay in the mode where their annealing ended."""
        means = np.array([c.info.signatures / max(c.info.counts[SWEEPS], 1) for c in chains])
        error = np.sqrt(means.var(axis=2).mean(axis=0).max() / means[:, 0].size)
        doubt = "replicas that were annealed apart still differ in a variable's parents"
        return [doubt] if error > settings.AGREEMENT * self.options.tolerance else []

    def with_params(self, state: State, params: Params, relevance: Floats) -> OrderChain:
        """A chain that begins a window."""
        info = Info(np.zeros(2, np.int64), relevance, np.zeros(state.dag.shape))
        return Chain(state, params, info)


def compile_steps() -> None:
    """But not the annealing, which the run itself compiles meanwhile."""
    options = SamplingOptions(weighting="order", tempering=False)
    sampler = OrderSampler(FamilyTable.from_sets([{(): 0.0}] * 2), options)
    orders, stream = np.tile(np.arange(2, dtype=np.int16), (LANES, 1)), new_stream(0)
    sampler.compile(sampler.chain_at(orders, orders.astype(np.int64), stream, lane_streams(stream)))
