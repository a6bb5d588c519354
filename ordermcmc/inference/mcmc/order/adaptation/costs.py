"""Rough microseconds for each move, from counts alone, so that no plan depends on a clock."""

from typing import NamedTuple

import numpy as np

from ordermcmc.inference.mcmc.order.strata import ActiveSet, Target
from ordermcmc.options import SamplingOptions
from ordermcmc.orders.replicas import Order
from ordermcmc.orders.sets import Rows


class Work(NamedTuple):
    """What a sweep does: how many moves it makes, and how many variables and sets they pass."""

    moves: float = 0.0
    sets_summed: float = 0.0
    sets_gathered: float = 0.0
    variables_passed: float = 0.0
    variables_jumped: float = 0.0


MICROSECONDS = {
    "order": Work(0.2, 0.035, 0.03, 0.002, 0.27),
    "dag": Work(0.5, 0.012, 0.01, 0.002, 0.22),
}
"""By weighting, as `benchmarks/ablation.py` fits them."""


class Costs:
    """Of sweeps on one active set. `passed` is the number of sets that a variable's move reads."""

    def __init__(self, target: Target, active: ActiveSet, options: SamplingOptions) -> None:
        own, mix = np.diff(active.start), options.move_mix
        self.variables, self.rates = len(own), MICROSECONDS[options.weighting or "order"]
        self.swaps, self.gathered = len(own) * (sum(mix.values()) - mix["relocate"]), own.sum()
        members = target.members[target.listed[target.first[active.strata]]]
        holding = np.bincount(members.ravel(), minlength=len(own) + 1)[:-1]
        # Sums stop early, so long lists cost less than their length.
        self.own, self.passed = (
            own**0.75,
            (2 * own + holding * (options.weighting != "dag")) ** 0.75,
        )

    def time(self, work: Work) -> float:
        return float(np.dot(work, self.rates))

    def jump(self, block: Rows) -> Work:
        return Work(sets_summed=self.own[block].sum(), variables_jumped=self.variables)

    def sweep(self, moves: Order, period: int) -> Work:
        """Without its jumps, if the sets are gathered every so many sweeps."""
        return Work(
            moves=len(moves) + self.variables / 2,
            sets_summed=self.passed[moves].sum() + self.own.sum() * self.swaps,
            sets_gathered=self.gathered / period,
            variables_passed=self.variables * len(moves),
            variables_jumped=self.variables * self.swaps / 4,
        )
