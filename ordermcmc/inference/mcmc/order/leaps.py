"""Kinds of excursion and jump for a group, made at the rate that a share of the work pays for."""

from typing import NamedTuple

import numpy as np

from ordermcmc.inference.mcmc.order.costs import Costs
from ordermcmc.inference.mcmc.order.guides import Seen, guides_for
from ordermcmc.inference.mcmc.order.sets import Members, Rows
from ordermcmc.inference.mcmc.order.thinning import Pool
from ordermcmc.inference.mcmc.order.weights import DOUBLING

# At the top of an excursion the group's strongest parents are worth this many bits.
BITS_AT_THE_TOP = 24
# To be accepted as often, an excursion's length must grow with its group and its depth squared.
SWEEPS_PER_MEMBER_AND_SQUARED_DEPTH = 0.055
# A wider group's excursions are no longer than this one's, or they would hold up Ctrl-C.
WIDEST_EXCURSION = 30


class ExcursionKind(NamedTuple):
    """`rate` is how many are made in a step, on average."""

    group: Rows
    sweeps: float
    depth: float
    rate: float


class JumpKind(NamedTuple):
    group: Rows
    guides: Members
    rate: float


class Leaps:
    """Collects kinds. `work` is in microseconds a step."""

    def __init__(self, wide_costs: Costs, costs: Costs, spans: np.ndarray) -> None:
        self.wide_costs, self.costs, self.spans = wide_costs, costs, spans
        self.excursions: list[ExcursionKind] = []
        self.jumps: list[JumpKind] = []
        self.work = 0.0

    def add_annealing(self, group: Rows, sweeps: int) -> None:
        self.excursions.append(ExcursionKind(group, sweeps, self._depth(group), rate=0))

    def add_excursions(self, groups: list[Rows], work: float) -> None:
        """All at one rate, since it is the least heated variable that holds a run back."""
        depths = np.array([self._depth(group) for group in groups])
        sizes = np.minimum([*map(len, groups)], WIDEST_EXCURSION)
        sweeps = 2 + SWEEPS_PER_MEMBER_AND_SQUARED_DEPTH * depths**2 * sizes
        rate = work / (2 * sweeps @ [self.wide_costs.sweep(group) for group in groups])
        kinds = zip(groups, sweeps, depths, strict=True)
        self.excursions += [ExcursionKind(*kind, rate) for kind in kinds]
        self.work += work

    def add_jumps(self, groups: list[Rows], seen: Seen, work: float) -> None:
        for group in groups:
            rate = work / len(groups) / self.costs.jump(group)
            self.jumps.append(JumpKind(group, guides_for(group, seen), rate))
        self.work += work

    def _depth(self, group: Rows) -> float:
        return float(np.log2(max(self.spans[group].max() / BITS_AT_THE_TOP, 4)))


def spans_of(pool: Pool) -> np.ndarray:
    """For each variable, the bits by which its best parents outweigh its worst strong ones."""
    start, _, weight = pool.strong
    return (weight[start[:-1]] - weight[start[1:] - 1]) / DOUBLING
