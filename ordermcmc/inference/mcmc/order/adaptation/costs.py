"""Rough microseconds for each move, from counts alone, so that no plan depends on a clock."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.orders.replicas import Order
from ordermcmc.core.orders.sets import Rows
from ordermcmc.inference.mcmc.order.strata import ActiveSet, Target
from ordermcmc.options import SamplingOptions


class Work(NamedTuple):
    """What a sweep does: how many moves it makes, and how many variables and sets they pass."""

    moves: float = 0.0
    sets_summed: float = 0.0
    sets_gathered: float = 0.0
    variables_passed: float = 0.0
    variables_jumped: float = 0.0


MICROSECONDS = {
    "order": Work(0.09, 0.045, 0.03, 0.004, 0.26),
    "dag": Work(0.4, 0.02, 0.02, 0.004, 0.4),
}
"""By weighting, as `benchmarks/ablation.py` fits them."""


class Costs:
    """Of sweeps on one active set. `passed` is the number of sets that a variable's move reads."""

    def __init__(self, target: Target, active: ActiveSet, options: SamplingOptions) -> None:
        n, mix, self.rates = (
            len(active.start) - 1,
            options.move_mix,
            MICROSECONDS[str(options.weighting)],
        )
        self.variables, self.swaps = n, n * (sum(mix.values()) - mix["relocate"])
        own, members = (
            np.diff(active.start),
            target.members[target.listed[target.first[active.strata]]],
        )
        holding = np.bincount(members.ravel(), minlength=n + 1)[:n] * (options.weighting != "dag")
        # Sums stop early, so long lists cost less than their length.
        self.own, self.passed, self.gathered = own**0.75, (2 * own + holding) ** 0.75, own.sum()
        self.by_variable: Floats = (
            self.time(Work(1, variables_passed=n)) + self.rates.sets_summed * self.passed
        )
        # A new subsample means a new index. Where that is dear, the old one serves for longer.
        dearness = self.rates.sets_gathered * self.gathered / self.by_variable.sum()
        self.subsample_period = int(np.clip(np.sqrt(PERIOD * dearness), 2, 16))

    def time(self, work: Work) -> float:
        return float(np.dot(work, self.rates))

    def jump(self, block: Rows) -> Work:
        return Work(sets_summed=self.own[block].sum(), variables_jumped=self.variables)

    def sweep(self, moves: Order, period: int | None = None) -> Work:
        """Without its jumps, if the sets are gathered every so many sweeps."""
        return Work(
            moves=len(moves) + self.variables / 2,
            sets_summed=self.passed[moves].sum() + self.own.sum() * self.swaps,
            sets_gathered=self.gathered / (period or self.subsample_period),
            variables_passed=self.variables * len(moves),
            variables_jumped=self.variables * self.swaps / 4,
        )


PERIOD = 32
