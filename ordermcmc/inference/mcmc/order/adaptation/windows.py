"""Where an order chain spends its moves.

The DAGs in which annealing ended are the first references for mode jumps. The first window finds
the active set, in the second the chains settle, and in the third their errors show which features
are slow. A step then relocates every variable once, gives the slow ones more moves, and tries
jumps all over the network.
"""

import numpy as np

from ordermcmc.core.arrays import Floats, Parents
from ordermcmc.core.orders.replicas import Order
from ordermcmc.core.orders.sets import Rows
from ordermcmc.core.vectors import LANES
from ordermcmc.inference.mcmc.chain import Window
from ordermcmc.inference.mcmc.order import settings
from ordermcmc.inference.mcmc.order.active_set import active_set_of
from ordermcmc.inference.mcmc.order.adaptation import blocks, references, scan
from ordermcmc.inference.mcmc.order.adaptation.costs import Costs
from ordermcmc.inference.mcmc.order.state import OrderChain, Params, Plan
from ordermcmc.inference.mcmc.order.strata import ActiveSet, Target
from ordermcmc.inference.mcmc.tally import EDGE, MARKOV
from ordermcmc.options import SamplingOptions

NO_SETS = ActiveSet(*np.zeros((2, 0), np.int64))


class Adaptation:
    """Its methods return each chain's parameters, with the relevance to count on from."""

    def __init__(self, target: Target, options: SamplingOptions, uses: settings.Mechanisms) -> None:
        self.target, self.options, self.uses = target, options, uses
        self.variables = len(target.full.start) - 1
        self.full_costs = Costs(target, target.full, options)
        self.jitter = settings.JITTER if uses.antithetic_relocation else 1.0

    def first(self, dags: Parents, rows: Rows, rng: np.random.Generator) -> tuple[Params, Floats]:
        """The DAGs' sets, also given as rows of the table, are relevant for good."""
        edge = np.zeros((self.variables + 1, self.variables))
        np.add.at(edge, (dags, np.arange(self.variables)[:, None]), 1 / len(dags))
        moves, costs = self.moves(edge[:-1]), self.full_costs
        plan = Plan(
            rng.permutation(moves),
            references.packed([]),
            NO_SETS,
            1,
            costs.subsample_period,
            self.jitter,
        )
        relevance = np.zeros(len(self.target.full.strata))
        relevance[self.target.stratum[rows]] = settings.LEAST_RELEVANCE
        restricts = self.uses.restricted_sweeps and self.options.move_mix["relocate"] > 0
        params = Params(
            plan, costs.time(costs.sweep(moves)), scan.even_effort(self.variables), dags
        )
        return params, relevance[: len(relevance) * restricts]

    def adapt(self, chains: list[OrderChain], window: Window) -> list[tuple[Params, Floats]]:
        last, is_measured = chains[0].params, window.number >= settings.FIRST_MEASURED_WINDOW
        moves = self.moves(window.probability[EDGE])
        active, costs, period = self._restrict(chains, moves, is_measured)
        cost = costs.time(costs.sweep(moves))
        cost += costs.time(self.full_costs.sweep(moves, 1)) / period * (period > 1)

        clusters: list[scan.Cluster] = []
        effort = scan.even_effort(self.variables)
        if is_measured:
            variance = window.error.max(axis=0) ** 2 * window.steps
            clusters, effort = scan.allot(last.effort, variance, costs.by_variable / cost)
        earlier = [chain.params.references for chain in chains[: 1 if window.number else None]]
        seen, kept = references.renewed(earlier, window.dags, [c.pair for c in clusters])

        rngs, kinds = [np.random.default_rng(chain.state.stream) for chain in chains], []
        if self.uses.mode_jumps:
            affinity = window.probability[MARKOV] / 2 + window.probability[EDGE]
            affinity = affinity + affinity.T
            kinds = _across_barriers(clusters, costs, affinity, window.dags)
            cover = blocks.cover(affinity, rngs[0])
            work = settings.JUMP_SHARE * (cost + sum(kind.work for kind in kinds))
            kinds += [references.Kind(block, seen, work / len(cover)) for block in cover]
        cost += sum(kind.work for kind in kinds)
        jumps = references.packed(kinds, lambda block: costs.time(costs.jump(block)))
        rest = jumps, active, period, costs.subsample_period, self.jitter
        return [
            (
                Params(Plan(rng.permutation(moves), *rest), cost, effort, kept),
                chain.info.relevance if period > 1 else np.zeros(0),
            )
            for chain, rng in zip(chains, rngs, strict=True)
        ]

    def is_wanted(self, params: Params, window: Window) -> bool:
        """Yes if most of the run lies ahead and the plan does not suit it."""
        is_early = window.steps / LANES * params.cost / 1e6 < settings.LONGEST_WINDOW_SECONDS
        goal = max(2 * params.effort.goal, settings.BARRIER_DIFFICULTY)
        return bool(is_early and window.error.max() ** 2 * window.steps > goal)

    def moves(self, edge: Floats) -> Order:
        """Under DAG weighting: each variable with its likeliest link, and every other likely link."""
        n = self.variables
        if self.options.weighting != "dag":
            return np.arange(n * (self.options.move_mix["relocate"] > 0), dtype=np.int16)[:, None]
        link = edge + edge.T - np.eye(n)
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
            gain = costs.time(self.full_costs.sweep(moves)) / costs.time(costs.sweep(moves))
            if gain >= settings.LEAST_GAIN:
                longest = settings.LONGEST_ROUND if is_last else settings.LONGEST_ROUND_IN_WARM_UP
                return active, costs, int(min(gain / settings.FULL_SHARE, longest))
        return NO_SETS, self.full_costs, 1


def _across_barriers(
    clusters: list[scan.Cluster], costs: Costs, affinity: Floats, dags: Parents
) -> list[references.Kind]:
    """Jumps of each cluster, and fewer of it with the neighbours that may bar its way."""
    kinds = []
    for members, pair, effort in clusters:
        if len(members) <= settings.WIDEST_CLUSTER:
            wider = blocks.grow(members, affinity, len(members) + min(len(members) + 2, 32))
            known = references.on_both_sides(dags, *pair, settings.NEW_REFERENCES)
            work = effort * costs.by_variable[members].sum()
            kinds += [
                references.Kind(members, known, work),
                references.Kind(wider, known, 0.15 * work),
            ]
    return kinds
