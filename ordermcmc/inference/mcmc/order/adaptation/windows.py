"""Where an order chain spends its moves.

The DAGs in which annealing ended are the first references for mode jumps. The first window finds
the active set, in the second the chains settle, and in the third their errors show the barriers.
"""

import numpy as np

from ordermcmc.core.arrays import Floats, Parents
from ordermcmc.core.vectors import LANES
from ordermcmc.inference.mcmc.chain import Window
from ordermcmc.inference.mcmc.order import settings
from ordermcmc.inference.mcmc.order.active_set import active_set_of
from ordermcmc.inference.mcmc.order.adaptation import barriers, blocks, references
from ordermcmc.inference.mcmc.order.adaptation.costs import Costs
from ordermcmc.inference.mcmc.order.state import OrderChain, Params, Plan
from ordermcmc.inference.mcmc.order.strata import ActiveSet, Target
from ordermcmc.inference.mcmc.tally import EDGE, MARKOV
from ordermcmc.options import SamplingOptions
from ordermcmc.orders.replicas import Order
from ordermcmc.orders.sets import Rows

NO_SETS = ActiveSet(*np.zeros((2, 0), np.int64))


class Adaptation:
    """Its methods return each chain's parameters, with the relevance to count on from."""

    def __init__(self, target: Target, options: SamplingOptions, uses: settings.Mechanisms) -> None:
        self.target, self.options, self.uses = target, options, uses
        self.full_costs = Costs(target, target.full, options)
        self.jitter = settings.JITTER if uses.antithetic_moves else 1.0

    def first(self, dags: Parents, rows: Rows) -> tuple[Params, Floats]:
        """The DAGs' sets, also given as rows of the table, are relevant for good."""
        n, costs = dags.shape[1], self.full_costs
        edge = np.zeros((n + 1, n), np.float32)
        np.add.at(edge, (dags, np.arange(n)[:, None]), 1 / len(dags))
        plan = Plan(self._moves(edge[:-1]), references.packed([]), NO_SETS, 1, self.jitter)
        cost = costs.time(costs.sweep(plan.moves, settings.SUBSAMPLE_PERIOD))
        relevance = np.zeros(len(self.target.full.strata))
        relevance[self.target.stratum[rows]] = settings.LEAST_RELEVANCE
        restricts = self.uses.restricted_sweeps and self.options.move_mix["relocate"] > 0
        return Params(plan, cost, barriers.NO_BARRIERS, dags), relevance[
            : len(relevance) * restricts
        ]

    def adapt(self, chains: list[OrderChain], window: Window) -> list[tuple[Params, Floats]]:
        """Each chain takes the same moves in a sequence of its own."""
        known, is_measured = (
            chains[0].params.barriers,
            window.number >= settings.FIRST_MEASURED_WINDOW,
        )
        moves = self._moves(window.probability[EDGE])
        active, costs, period = self._restrict(chains, moves, is_measured)
        cost = costs.time(costs.sweep(moves, settings.SUBSAMPLE_PERIOD))
        cost += costs.time(self.full_costs.sweep(moves, 1)) / period * (period > 1)
        if is_measured:
            known = barriers.find_barriers(known, _variance(window))
        earlier = [chain.params.references for chain in chains[: 1 if window.number else None]]
        slowest = [known.pairs[hardest] for _, hardest in blocks.clusters(*known)]
        seen, kept = references.renewed(earlier, window.dags, slowest)

        rngs, kinds = [np.random.default_rng(chain.state.stream) for chain in chains], []
        if self.uses.mode_jumps:
            affinity = window.probability[MARKOV] / 2 + window.probability[EDGE]
            affinity = affinity + affinity.T
            cover = blocks.cover(affinity, rngs[0])
            kinds = [
                references.Kind(b, seen, settings.JUMP_SHARE * cost / len(cover)) for b in cover
            ]
            kinds += barriers.aim_at(known, affinity, window, cost)
        cost += sum(kind.work for kind in kinds)
        jumps = references.packed(kinds, lambda block: costs.time(costs.jump(block)))
        plans = [Plan(rng.permutation(moves), jumps, active, period, self.jitter) for rng in rngs]
        return [
            (Params(plan, cost, known, kept), chain.info.relevance if period > 1 else np.zeros(0))
            for chain, plan in zip(chains, plans, strict=True)
        ]

    def is_wanted(self, params: Params, window: Window) -> bool:
        """Yes if most of the run lies ahead, and a barrier is new or higher than it seemed."""
        is_early = window.steps / LANES * params.cost / 1e6 < settings.LONGEST_WINDOW_SECONDS
        variance = _variance(window)
        variance[tuple(params.barriers.pairs.T)] -= params.barriers.difficulty
        return bool(
            is_early and self.uses.mode_jumps and variance.max() > settings.BARRIER_DIFFICULTY
        )

    def _moves(self, edge: Floats) -> Order:
        """Under DAG weighting: every likely link, and each variable's likeliest."""
        n = len(edge)
        if self.options.weighting != "dag":
            return np.arange(n * (self.options.move_mix["relocate"] > 0), dtype=np.int16)[:, None]
        link = edge + edge.T - np.eye(n, dtype=bool)
        is_paired = link > settings.RAREST_LINK
        is_paired[np.arange(n), link.argmax(axis=1)] = True
        one, other = np.nonzero(np.triu(is_paired | is_paired.T, 1))
        doubt = 2 * np.minimum(edge[one, other], edge[other, one]).clip(0)
        times = 1 + (settings.REVERSALS * np.sqrt(doubt)).astype(int)
        return np.column_stack([one, other]).repeat(times, axis=0).astype(np.int16)

    def _restrict(
        self, chains: list[OrderChain], moves: Order, is_last: bool
    ) -> tuple[ActiveSet, Costs, int]:
        """The sets and the costs of most sweeps, and how often one is full."""
        if len(chains[0].info.relevance):
            active = active_set_of(self.target, np.sum([c.info.relevance for c in chains], axis=0))
            costs = Costs(self.target, active, self.options)
            full, own = (
                c.sweep(moves, settings.SUBSAMPLE_PERIOD) for c in (self.full_costs, costs)
            )
            if (gain := costs.time(full) / costs.time(own)) >= settings.LEAST_GAIN:
                longest = settings.LONGEST_ROUND if is_last else settings.LONGEST_ROUND_IN_WARM_UP
                return active, costs, int(min(gain / settings.FULL_SHARE, longest))
        return NO_SETS, self.full_costs, 1


def _variance(window: Window) -> Floats:
    """By pair, that of one step's estimate of its slower feature."""
    return window.error.max(axis=0) ** 2 * window.steps
