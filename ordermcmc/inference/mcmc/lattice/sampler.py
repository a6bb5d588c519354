"""The lattice chain as the driver sees it, and the tables that it is used for."""

from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import Bits
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.families.lattice_space import Candidates, PlusOne
from ordermcmc.families.plausible import table_shares
from ordermcmc.families.plus_one import listed_in
from ordermcmc.families.search.account import MUCH_OUTSIDE
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.estimates import Estimates
from ordermcmc.inference.mcmc.chain import Block, Position
from ordermcmc.inference.mcmc.ladder import TemperedChain, TemperedSampler
from ordermcmc.inference.mcmc.lattice.kernel import new_work, run_steps
from ordermcmc.inference.mcmc.lattice.sums import Lattice, build_lattice
from ordermcmc.inference.mcmc.order import starts
from ordermcmc.inference.mcmc.order.settings import LONGEST_ROUND
from ordermcmc.options import SamplingOptions

DENSE = 500.0
"""Past this sum of a child's ratios, each at most 1, lists cost more than the ladder does."""

IN_USE = 1e-5
WIDEST = 26
"""A sum costs a step for each variable beyond the candidates, so wider lattices lose to lists."""

MOST_LOST = 0.05
HOTTEST_BARRIER = 4.0
"""At the hottest level, the best of all parent sets is worth this many nats."""

MICROSECONDS_PER_SUM = 0.02


class LatticeSampler(TemperedSampler[Lattice]):
    has_orders = True
    warm_up_windows = 4

    def __init__(self, table: FamilyTable, space: PlusOne, workers: Workers = SERIAL) -> None:
        self.variables, self.width = table.variables, max(table.max_parents, 1)
        self.target, heaviest = build_lattice(space, workers)
        self.candidates = space.candidates
        self.heaviest, self.smallest_sets = float(heaviest.sum()), starts.smallest_sets(table)
        gains = np.repeat(heaviest, np.diff(table.start)) - table.log_weight
        self.hottest = HOTTEST_BARRIER / gains[np.isposinf(table.log_ratio)].max(initial=8.0)

    @staticmethod
    def serves(options: SamplingOptions) -> bool:
        """Any option that is about the moves asks for the list sampler."""
        usual = SamplingOptions()
        is_usual = (options.moves, options.tempering) == (usual.moves, usual.tempering)
        return is_usual and options.weighting == "order" and options.start != "greedy"

    @classmethod
    def if_dense(
        cls, table: FamilyTable, options: SamplingOptions, workers: Workers = SERIAL
    ) -> "LatticeSampler | None":
        if table.plus_one:
            return cls(table, table.plus_one, workers)
        density = np.exp(np.minimum(table.log_ratio, 0)).sum() / table.variables
        if not cls.serves(options) or table.variables > WIDEST or density < DENSE:
            return None
        in_use = np.count_nonzero(table_shares(table, workers) > IN_USE) / table.variables
        if in_use + density / LONGEST_ROUND < DENSE / 2:  # Restricted sweeps then keep lists short.
            return None
        space = listed_in(table)
        return cls(table, space, workers) if space.lost <= MOST_LOST else None

    def start(self, stream: Bits) -> TemperedChain:
        order = starts.random_order(self.smallest_sets, np.random.default_rng(stream))
        return self.first_chain(order.astype(np.int64), stream)

    def move_to(self, chain: TemperedChain, position: Position) -> None:
        if position.order is not None:
            chain.state.rows[:] = position.order

    def step(self, target: Lattice, chain: TemperedChain, block: Block) -> None:
        work = new_work(self.variables, len(chain.params.beta))
        run_steps(target, _cold_sweeps(chain), *chain, work, block)
        block.log_score[:] += self.heaviest

    def step_cost(self, chain: TemperedChain) -> float:
        sweeps = len(chain.params.beta) + _cold_sweeps(chain) + 2
        return MICROSECONDS_PER_SUM * 2 * self.variables**2 * sweeps

    def reviewed(self, estimates: Estimates) -> Estimates:
        return reviewed(self.candidates, estimates)


def reviewed(candidates: Candidates, estimates: Estimates) -> Estimates:
    """With the probability of the sets that a lattice of these candidates lacks."""
    outside = float(candidates.mass_outside(estimates.draws.dags).max())
    warning = (
        f"Parent sets with two members beyond a variable's {candidates.size} likeliest "
        f"parents were left out, and may hold a probability of up to {outside:.2f}. Weak edges "
        "may be understated. To score every set, give `max_parents` and `candidates=0`."
    )
    return replace(
        estimates,
        diagnostics=estimates.diagnostics | {"mass_beyond_candidates": round(outside, 4)},
        warnings=estimates.warnings + (warning,) * (outside >= MUCH_OUTSIDE),
    )


def _cold_sweeps(chain: TemperedChain) -> int:
    """With its closed forms, the coldest level gets about a third of the work."""
    return max(len(chain.params.beta) // 4, 2)
