"""Where an order chain spends its moves.

The DAGs in which annealing ended are the first references for mode jumps. The first window finds
the active set, in the second the chains settle, and in the third their errors show which features
are slow. A step then relocates every variable once, gives the slow ones more moves, and tries
jumps all over the network.
"""

import numpy as np

from ordermcmc.core.arrays import Floats, Parents
from ordermcmc.core.orders.sets import Rows
from ordermcmc.inference.mcmc.chain import Window
from ordermcmc.inference.mcmc.order import settings
from ordermcmc.inference.mcmc.order.active_set import active_set_of, full_set
from ordermcmc.inference.mcmc.order.adaptation import blocks, references, scan
from ordermcmc.inference.mcmc.order.adaptation.costs import Costs, Visits
from ordermcmc.inference.mcmc.order.state import OrderChain, Params, Plan
from ordermcmc.inference.mcmc.order.subsample import ActiveSet, Target
from ordermcmc.inference.mcmc.tally import EDGE, MARKOV
from ordermcmc.options import SamplingOptions

NO_SETS = ActiveSet(*np.zeros((4, 0), np.int64))


class Adaptation:
    """Its methods return each chain's parameters, with the relevance to count on from."""

    def __init__(self, target: Target, options: SamplingOptions, uses: settings.Mechanisms) -> None:
        self.target, self.options, self.uses = target, options, uses
        self.variables = n = len(target.strata) - 1
        self.full_costs = Costs(target, full_set(target), options)
        self.plain = self._visits(np.ones(n), np.zeros((1, 1)), np.ones(n))
        self.full_sweep = self.full_costs.step(self.plain, period=1)
        self.jitter = settings.JITTER if uses.antithetic_relocation else 1.0

    def first(self, dags: Parents, strong: Rows, rng: np.random.Generator) -> tuple[Params, Floats]:
        """The references' sets, given as rows among the strong ones, are relevant for good."""
        plan = self.plan(self.plain, references.packed([]), NO_SETS, self.full_costs, 1, rng)
        relevance = np.zeros(len(self.target.undominated.weight))
        relevance[self.target.strong[strong]] = settings.USUAL_RELEVANCE
        restricts = self.uses.restricted_sweeps and self.options.move_mix["relocate"] > 0
        params = Params(plan, self.full_sweep.microseconds, scan.even_effort(self.variables), dags)
        return params, relevance[: len(relevance) * restricts]

    def adapt(self, chains: list[OrderChain], window: Window) -> list[tuple[Params, Floats]]:
        last, is_measured = chains[0].params, window.number >= settings.FIRST_MEASURED_WINDOW
        active, costs, period = self._restrict(chains, is_measured)
        full_work = self.full_sweep.microseconds / period * (period > 1)

        clusters: list[scan.Cluster] = []
        effort = scan.even_effort(self.variables)
        if is_measured:
            variance = window.error.max(axis=0) ** 2 * window.steps
            shares = costs.relocation / (costs.step(self.plain).microseconds + full_work)
            clusters, effort = scan.allot(last.effort, variance, shares)
        earlier = [chain.params.references for chain in chains[: 1 if window.number else None]]
        seen, kept = references.renewed(earlier, window.dags, [c.pair for c in clusters])

        affinity = window.probability[MARKOV] / 2 + window.probability[EDGE]
        affinity = affinity + affinity.T
        relocations, kinds = self._aim_at(clusters, costs, affinity, window.dags)
        visits = self._visits(relocations, window.probability[EDGE], effort.by_variable)
        visits = visits._replace(rounds=min(round(relocations.max()), settings.MOST_ROUNDS))
        cost = costs.step(visits).microseconds + full_work + sum(kind.work for kind in kinds)
        rngs = [np.random.default_rng(chain.state.stream) for chain in chains]
        if self.uses.mode_jumps:
            cover = blocks.cover(affinity, rngs[0])
            work = settings.JUMP_SHARE * cost
            kinds += [references.Kind(block, seen, work / len(cover)) for block in cover]
            cost += work
        jumps = references.packed(kinds, costs.jump.microseconds * visits.rounds)
        return [
            (
                Params(self.plan(visits, jumps, active, costs, period, rng), cost, effort, kept),
                chain.info.relevance if period > 1 else np.zeros(0),
            )
            for chain, rng in zip(chains, rngs, strict=True)
        ]

    def is_wanted(self, params: Params, window: Window) -> bool:
        """Yes if most of the run lies ahead and the plan does not suit it."""
        is_early = window.steps * params.cost / 1e6 < settings.LONGEST_WINDOW_SECONDS
        is_slow = window.error.max() ** 2 * window.steps > 2 * params.effort.goal
        return bool(is_early and is_slow)

    def _restrict(self, chains: list[OrderChain], is_last: bool) -> tuple[ActiveSet, Costs, int]:
        """The sets and the costs of most steps, and how often a sweep is full."""
        if len(chains[0].info.relevance):
            active = active_set_of(self.target, np.sum([c.info.relevance for c in chains], axis=0))
            costs = Costs(self.target, active, self.options)
            gain = self.full_sweep.microseconds / costs.step(self.plain).microseconds
            if gain >= settings.LEAST_GAIN:
                longest = settings.LONGEST_ROUND if is_last else settings.LONGEST_ROUND_IN_WARM_UP
                return active, costs, int(min(gain / settings.FULL_SHARE, longest))
        return NO_SETS, self.full_costs, 1

    def _aim_at(
        self, clusters: list[scan.Cluster], costs: Costs, affinity: Floats, dags: Parents
    ) -> tuple[Floats, list[references.Kind]]:
        """Each variable's relocations, and jumps across the clusters' barriers."""
        relocations, kinds = np.ones(self.variables), []
        for members, pair, difficulty, effort in clusters:
            # Neighbours must move too, or they bar the way.
            wider = blocks.grow(members, affinity, len(members) + min(len(members) + 2, 32))
            can_jump = self.uses.mode_jumps and len(members) <= settings.WIDEST_CLUSTER
            if can_jump and difficulty > settings.BARRIER_DIFFICULTY:
                known = references.on_both_sides(dags, *pair, settings.NEW_REFERENCES)
                work = effort * costs.relocation[members].sum()
                kinds += [
                    references.Kind(members, known, work),
                    references.Kind(wider, known, 0.15 * work),
                ]
                effort = np.sqrt(effort)
            effort *= settings.RELOCATION_SHARE_WITH_DAG if costs.carries_dag else 1
            relocations[wider] = np.maximum(relocations[wider], effort / 2)
            relocations[members] = np.maximum(relocations[members], effort)
        return relocations, kinds

    def _visits(self, relocations: Floats, edge: Floats, effort: Floats) -> Visits:
        """Under DAG weighting, also draw each parent set and reverse the edges in doubt."""
        if not self.uses.adaptive_scan:
            relocations = effort = np.ones(self.variables)
        counts = np.rint(relocations * self.options.move_mix["relocate"]).astype(np.int64)
        if not self.full_costs.carries_dag:
            return Visits(counts, np.zeros((0, 2), np.int64), np.zeros(0, np.int64))
        doubt = np.minimum(edge, edge.T) * self.uses.edge_reversals
        one, other = np.nonzero(np.triu(doubt > settings.RAREST_DIRECTION))
        reversals = settings.REVERSALS * np.sqrt(
            2 * doubt[one, other] * effort[one] * effort[other]
        )
        pairs = np.vstack([np.column_stack([one, other]), np.indices((len(effort), 2))[0]])
        return Visits(counts, pairs, np.ceil([*reversals, *np.sqrt(effort)]).astype(np.int64))

    def plan(
        self,
        visits: Visits,
        jumps: references.Jumps,
        active: ActiveSet,
        costs: Costs,
        period: int,
        rng: np.random.Generator,
    ) -> Plan:
        """Each chain takes the same moves in a sequence of its own."""
        movers, pairs = _spread(visits.relocations, rng), _spread(visits.dag_moves, rng)
        sweep = rng.permutation(np.flatnonzero(visits.relocations))
        rest = jumps, visits.rounds, active, period, costs.subsample_period, self.jitter
        return Plan(movers, sweep, visits.relocations, visits.dag_pairs[pairs], *rest)


def _spread(visits: Rows, rng: np.random.Generator) -> Rows:
    """Each number as often as it is visited, evenly spaced."""
    numbers = np.repeat(np.arange(len(visits)), visits)
    turn = np.arange(len(numbers)) - np.repeat(np.cumsum(visits) - visits, visits)
    return numbers[np.argsort((turn + rng.random(len(visits))[numbers]) / visits[numbers])]
