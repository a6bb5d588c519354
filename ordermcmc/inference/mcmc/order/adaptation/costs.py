"""Rough microseconds for each move, from counts alone, so that no plan depends on a clock."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.orders.sets import Rows
from ordermcmc.inference.mcmc.order.subsample import ActiveSet, Target
from ordermcmc.options import SamplingOptions


class Work(NamedTuple):
    """What a step does: how many moves it makes, and how many variables and sets they pass."""

    relocations: float = 0.0
    sets_summed: float = 0.0
    sets_indexed: float = 0.0
    variables_jumped: float = 0.0
    variables_rated: float = 0.0

    @property
    def microseconds(self) -> float:
        return float(np.dot(self, MICROSECONDS))


MICROSECONDS = Work(0.22, 0.0047, 0.0043, 0.032, 0.0022)
"""As `benchmarks/ablation.py` fits them."""


class Visits(NamedTuple):
    """How often a step relocates each variable, and moves the DAG at each of some pairs."""

    relocations: Rows
    dag_pairs: Rows
    dag_moves: Rows
    rounds: int = 1


class Costs:
    """Of steps on one active set. `own` and `passed` are numbers of sets, by variable."""

    def __init__(self, target: Target, active: ActiveSet, options: SamplingOptions) -> None:
        self.variables = n = len(target.strata) - 1
        self.carries_dag, mix = options.weighting == "dag", options.move_mix
        self.swaps = n * (sum(mix.values()) - mix["relocate"])
        own = np.diff(active.row_start) + np.diff(active.stratum_start)
        holding = np.bincount(target.undominated.members[active.rows].ravel(), minlength=n + 1)
        # Sums stop early, so long lists cost less than their length.
        self.own, self.passed = (
            own**0.75,
            (own + holding[:n] + 2.5 * len(active.strata) / n) ** 0.75,
        )
        self.relocation: Floats = MICROSECONDS.relocations + MICROSECONDS.sets_summed * self.passed
        # A new subsample means a new index. Where that is dear, the old one serves for longer.
        self.indexed = own.sum() * target.undominated.members.shape[1]
        dearness = MICROSECONDS.sets_indexed * self.indexed / self.relocation.sum()
        self.subsample_period = int(np.clip(np.sqrt(32 * dearness), 8, 32))
        self.jump = Work(variables_jumped=n, variables_rated=n * self.carries_dag)

    def step(self, visits: Visits, period: int | None = None) -> Work:
        """Without its jumps, if the sets are indexed every so many steps."""
        moves, dag_moves = visits.relocations.sum() + self.swaps, visits.dag_moves.sum()
        summed = self.passed @ visits.relocations + self.own.sum() * (
            visits.rounds + self.swaps / 3
        )
        return Work(
            relocations=moves + visits.rounds * self.variables / 4 + dag_moves / 2,
            sets_summed=summed + 2 * self.own.mean() * dag_moves,
            sets_indexed=self.indexed / (period or self.subsample_period),
            variables_rated=self.variables * (moves * self.carries_dag + dag_moves / 2),
        )
