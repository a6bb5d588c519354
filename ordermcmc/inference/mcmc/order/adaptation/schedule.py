"""Kinds of block move, each at the rate that a share of the work pays for, and the plan of all."""

import numpy as np

from ordermcmc.core.arrays import Floats, Parents
from ordermcmc.inference.mcmc.order import settings
from ordermcmc.inference.mcmc.order.adaptation import blocks
from ordermcmc.inference.mcmc.order.adaptation.costs import Costs, Visits
from ordermcmc.inference.mcmc.order.adaptation.references import of_block
from ordermcmc.inference.mcmc.order.moves.mode_jumps import Jumps
from ordermcmc.inference.mcmc.order.moves.tempered import Transitions
from ordermcmc.inference.mcmc.order.sets import Members, Rows
from ordermcmc.inference.mcmc.order.state import Periods, Plan, Scan
from ordermcmc.inference.mcmc.order.subsample import ActiveSet, Target
from ordermcmc.inference.mcmc.order.weights import DOUBLING


class Schedule:
    """`transitions` lists (block, sweeps, depth, rate), and `jumps` (block, references, rate).

    A rate is the mean number in a step, and `work` is their cost in a step.
    """

    def __init__(
        self, target: Target, full_costs: Costs, costs: Costs, uses: settings.Mechanisms
    ) -> None:
        self.full_costs, self.costs, self.uses = full_costs, costs, uses
        start, _, weight = target.undominated
        # The bits by which each variable's best parents outweigh its worst undominated ones.
        self.spans = (weight[start[:-1]] - weight[start[1:] - 1]) / DOUBLING
        self.transitions: list[tuple[Rows, float, float, float]] = []
        self.jumps: list[tuple[Rows, Members, float]] = []
        self.work = 0.0

    def add_annealing(self, block: Rows, sweeps: int) -> None:
        self.transitions.append((block, sweeps, self._depth(block), 0))

    def add_transitions(self, every: list[Rows], work: float) -> None:
        """All at one rate, since it is the least heated variable that holds a run back."""
        if self.uses.tempered_transitions:
            depths = np.array([self._depth(block) for block in every])
            sizes = np.minimum([*map(len, every)], settings.WIDEST_TRANSITION)
            sweeps = 2 + settings.SWEEPS_PER_MEMBER_AND_SQUARED_DEPTH * depths**2 * sizes
            rate = work / (2 * sweeps @ [self.full_costs.sweep(block) for block in every])
            self.transitions += zip(every, sweeps, depths, [rate] * len(every), strict=True)
            self.work += work

    def add_jumps(self, every: list[Rows], dags: Parents, work: float) -> None:
        if self.uses.mode_jumps:
            for block in every:
                rate = work / len(every) / self.costs.jump(block)
                self.jumps.append((block, of_block(block, dags), rate))
            self.work += work

    def cover(
        self, affinity: Floats, dags: Parents, other_work: float, rng: np.random.Generator
    ) -> None:
        """Block moves that hold every variable between them, to reach modes that no chain is in."""
        n, everyone, parts = len(affinity), [np.arange(len(affinity))], []
        if n > settings.WIDEST_TRANSITION and self.uses.mode_jumps | self.uses.tempered_transitions:
            parts = blocks.cover(affinity, settings.BLOCK_SIZE, rng)
        self.add_transitions(parts or everyone, settings.TRANSITION_SHARE * other_work)
        everyone *= n <= settings.WIDEST_GLOBAL_JUMP
        self.add_jumps(parts + everyone, dags, settings.JUMP_SHARE * other_work)

    def plan(
        self,
        visits: Visits,
        active: ActiveSet,
        periods: Periods,
        jitter: float,
        rng: np.random.Generator,
    ) -> Plan:
        """Each chain takes the same moves in a sequence of its own."""
        no_rows, no_sets = np.zeros(0, np.int64), np.zeros((0, 1), np.uint16)
        transitions = Transitions(
            *_packed([rng.permutation(block) for block, *_ in self.transitions], no_rows),
            moves=np.array([round(n * len(block)) for block, n, *_ in self.transitions], np.int64),
            depth=np.array([depth for *_, depth, _ in self.transitions], float),
        )
        jumps = Jumps(
            *_packed([block for block, _, _ in self.jumps], no_rows),
            *_packed([references for _, references, _ in self.jumps], no_sets),
        )
        scan = Scan(
            movers=_spread(visits.relocations, rng),
            sweep=rng.permutation(np.flatnonzero(visits.relocations)),
            visits=visits.relocations,
            dag_pairs=visits.dag_pairs[_spread(visits.dag_moves, rng)],
        )
        rate = np.array([kind[-1] for kind in (*self.transitions, *self.jumps)], float)
        return Plan(scan, transitions, jumps, rate, active, periods, jitter)

    def _depth(self, block: Rows) -> float:
        return float(np.log2(max(self.spans[block].max() / settings.BITS_AT_THE_TOP, 4)))


def _packed(parts: list[np.ndarray], empty: np.ndarray) -> tuple[Rows, np.ndarray]:
    return np.cumsum([0, *map(len, parts)]), np.concatenate(parts or [empty])


def _spread(visits: Rows, rng: np.random.Generator) -> Rows:
    """Each number as often as it is visited, evenly spaced."""
    numbers = np.repeat(np.arange(len(visits)), visits)
    turn = np.arange(len(numbers)) - np.repeat(np.cumsum(visits) - visits, visits)
    return numbers[np.argsort((turn + rng.random(len(visits))[numbers]) / visits[numbers])]
