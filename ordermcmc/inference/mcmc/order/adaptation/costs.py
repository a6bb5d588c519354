"""Rough microseconds for each move, from counts alone, so that no plan depends on a clock."""

from typing import NamedTuple

import numpy as np

from ordermcmc.inference.mcmc.order.sets import Rows
from ordermcmc.inference.mcmc.order.subsample import ActiveSet, Target
from ordermcmc.options import SamplingOptions


class Visits(NamedTuple):
    """How often a step relocates each variable, and moves the DAG at each of some pairs."""

    relocations: Rows
    dag_pairs: Rows
    dag_moves: Rows


class Costs:
    """`relocation` and `summing` are by variable."""

    def __init__(self, target: Target, active: ActiveSet, options: SamplingOptions) -> None:
        n = len(target.strata) - 1
        strata = np.diff(active.stratum_start)
        own = np.diff(active.row_start) + strata
        holding = np.bincount(target.undominated.members[active.rows].ravel(), minlength=n + 1)[:n]
        holding = holding + 2.5 * strata.mean()
        # Sums stop early, so long lists cost less than their length.
        self.relocation = 0.4 + 0.001 * n + 0.0025 * own + 0.013 * holding**0.7
        self.summing = 0.05 + 0.004 * own
        # A new subsample means a new index. Where that is dear, the old one serves for longer.
        self.indexing = 0.025 * own.sum() * target.undominated.members.shape[1]
        self.subsample_period = int(
            np.clip(np.sqrt(32 * self.indexing / self.relocation.sum()), 8, 32)
        )
        self.dag_test = 0.01 * n * (1 + n / 200) * (options.weighting == "dag")
        mix = options.move_mix
        self.adjacent = mix.get("adjacent", 0)
        self.swaps = sum(mix.values()) - mix["relocate"] - self.adjacent

    def sweep(self, block: Rows) -> float:
        return float(self.relocation[block].sum())

    def jump(self, block: Rows) -> float:
        n = len(self.summing)
        # Most jumps fail before anything is summed.
        affected = min(1, 4 * len(block) / n)
        return float(2 + 0.04 * n + affected * self.summing.sum() / 6 + self.dag_test)

    def step(self, visits: Visits) -> float:
        """A step without its block moves."""
        n = len(self.summing)
        sums = 2 + self.swaps * n / 3 + 2 * self.adjacent
        tests = visits.relocations.sum() + n * (self.swaps + self.adjacent)
        return float(
            1.2 * self.relocation @ visits.relocations
            + visits.dag_moves.sum() * (0.005 * n + 2 * self.summing.mean())
            + sums * self.summing.sum()
            + tests * self.dag_test
            + self.indexing / self.subsample_period
        )
