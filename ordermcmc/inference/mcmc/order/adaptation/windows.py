"""Where an order chain spends its moves.

Warm-up begins with pilot runs: each chain is annealed again and again, and the DAGs that it
reaches become references for mode jumps. In the second window the chains settle, and in the third
their errors show which features are slow. A step then relocates every variable once, gives the
slow ones more moves, and tries block moves all over the network in search of other modes. Each
window also renews the active set.
"""

import numpy as np

from ordermcmc.core.arrays import Floats, Parents
from ordermcmc.inference.mcmc.chain import Window
from ordermcmc.inference.mcmc.order import settings
from ordermcmc.inference.mcmc.order.active_set import active_set_of, full_set
from ordermcmc.inference.mcmc.order.adaptation import blocks, mode_check, references, scan
from ordermcmc.inference.mcmc.order.adaptation.costs import Costs, Visits
from ordermcmc.inference.mcmc.order.adaptation.params import OrderChain, Params
from ordermcmc.inference.mcmc.order.adaptation.schedule import Schedule
from ordermcmc.inference.mcmc.order.state import Periods
from ordermcmc.inference.mcmc.order.subsample import ActiveSet, Target
from ordermcmc.inference.mcmc.tally import EDGE, MARKOV
from ordermcmc.options import SamplingOptions

NO_SETS = ActiveSet(*np.zeros((4, 0), np.int64))


class Adaptation:
    """Its methods return each chain's parameters, with the relevance to count on from."""

    def __init__(self, target: Target, options: SamplingOptions, uses: settings.Mechanisms) -> None:
        self.target, self.options, self.uses = target, options, uses
        self.variables = n = len(target.strata) - 1
        self.carries_dag = options.weighting == "dag"
        self.full_costs = Costs(target, full_set(target), options)
        self.plain = self._visits(np.ones(n), np.zeros((n, n)), np.ones(n))
        self.full_step = self.full_costs.step(self.plain)
        self.jitter = settings.JITTER if uses.antithetic_relocation else 1.0

    def first(self, rng: np.random.Generator) -> tuple[Params, Floats]:
        everyone, steps = np.arange(self.variables), settings.PILOT_STEPS
        schedule = Schedule(self.target, self.full_costs, self.full_costs, self.uses)
        schedule.add_annealing(everyone, settings.PILOT_SWEEPS)
        anneals = self.uses.pilot_runs and self.options.start != "greedy"
        annealing = anneals * settings.PILOT_SWEEPS / steps * self.full_costs.sweep(everyone)
        periods = Periods(1, self.full_costs.subsample_period, steps * anneals)
        plan = schedule.plan(self.plain, NO_SETS, periods, self.jitter, rng)
        cost, no_dags = self.full_step + annealing, np.zeros((0, self.variables, 1), np.int16)
        params = Params(plan, cost, plan.rate, cost, scan.even_effort(self.variables), no_dags)
        restricts = self.uses.restricted_sweeps and self.options.move_mix["relocate"] > 0
        return params, np.zeros(len(self.target.undominated.weight) * restricts)

    def adapt(
        self, chains: list[OrderChain], window: Window
    ) -> tuple[list[tuple[Params, Floats]], bool]:
        last, is_measured = chains[0].params, window.number >= settings.FIRST_MEASURED_WINDOW
        active, costs, period = self._restrict(chains, window.number)
        full_work = (self.full_step + self.full_costs.indexing) / period * (period > 1)

        clusters: list[scan.Cluster] = []
        effort = scan.even_effort(self.variables)
        if is_measured:
            variance = scan.removable_variance(window.error, window.steps)
            shares = costs.relocation / (costs.step(self.plain) + full_work)
            clusters, effort = scan.allot(last.effort, variance, shares)
        seen, kept = references.renewed(last.references, window, [c.pair for c in clusters])

        affinity = window.probability[MARKOV] / 2 + window.probability[EDGE]
        affinity = affinity + affinity.T
        schedule = Schedule(self.target, self.full_costs, costs, self.uses)
        relocations = self._aim_at(clusters, schedule, affinity, window.dags)
        visits = self._visits(relocations, window.probability[EDGE], effort.by_variable)
        cost = costs.step(visits) + full_work
        for block, parents in (found := mode_check.new_modes(chains, window.probability[EDGE])):
            dag = window.dags[-1:].copy()
            dag[0, block] = parents[:, : dag.shape[2]]
            kept = np.concatenate([kept, dag])
            schedule.add_jumps(
                [block], np.concatenate([seen, dag]), settings.JUMP_SHARE * cost / len(found)
            )
        rngs = [np.random.default_rng(chain.state.stream) for chain in chains]
        schedule.cover(affinity, seen, cost + schedule.work, rngs[0])

        cost, periods = cost + schedule.work, Periods(period, costs.subsample_period, 0)
        discount = 1.0 if window.number else settings.PILOT_RELEVANCE
        adapted = []
        for chain, rng in zip(chains, rngs, strict=True):
            plan = schedule.plan(visits, active, periods, self.jitter, rng)
            relevance = discount * chain.info.relevance if period > 1 else np.zeros(0)
            adapted.append((Params(plan, cost, plan.rate, cost, effort, kept), relevance))
        return adapted, is_measured

    def is_wanted(self, chains: list[OrderChain], window: Window) -> bool:
        """Yes for a new mode, or if most of the run lies ahead and the plan does not suit it."""
        params = chains[0].params
        is_early = window.steps * params.cost / 1e6 < settings.LONGEST_WINDOW_SECONDS
        is_slow = scan.removable_variance(window.error, window.steps).max() > 2 * params.effort.goal
        if is_early and is_slow and window.error.max() > 2 * self.options.tolerance:
            return True
        return bool(mode_check.new_modes(chains, window.probability[EDGE]))

    def _restrict(self, chains: list[OrderChain], number: int) -> tuple[ActiveSet, Costs, int]:
        """The sets and the costs of most steps, and how often a sweep is full."""
        if len(chains[0].info.relevance):
            active = active_set_of(self.target, np.sum([c.info.relevance for c in chains], axis=0))
            costs = Costs(self.target, active, self.options)
            gain = (self.full_step + self.full_costs.indexing) / costs.step(self.plain)
            if number == 0 or gain >= settings.LEAST_GAIN:
                is_measured = number >= settings.FIRST_MEASURED_WINDOW
                longest = (
                    settings.LONGEST_ROUND if is_measured else settings.LONGEST_ROUND_IN_WARM_UP
                )
                period = np.clip(gain / settings.FULL_SHARE, settings.SHORTEST_ROUND, longest)
                return active, costs, int(period)
        return NO_SETS, self.full_costs, 1

    def _aim_at(
        self, clusters: list[scan.Cluster], schedule: Schedule, affinity: Floats, dags: Parents
    ) -> Floats:
        """Add block moves across the clusters' barriers. Return each variable's relocations."""
        relocations = np.ones(self.variables)
        for members, pair, difficulty, effort in clusters:
            # Neighbours must move too, or they bar the way.
            wider = blocks.grow(members, affinity, len(members) + min(len(members) + 2, 32))
            can_jump = self.uses.mode_jumps and len(members) <= settings.WIDEST_CLUSTER
            if can_jump and difficulty > settings.BARRIER_DIFFICULTY:
                known = references.on_both_sides(dags, *pair, settings.NEW_REFERENCES)
                work = effort * schedule.costs.sweep(members)
                schedule.add_jumps([members], known, work)
                schedule.add_jumps([wider], known, 0.15 * work)
                effort = np.sqrt(effort)
            effort *= settings.RELOCATION_SHARE_WITH_DAG if self.carries_dag else 1
            relocations[wider] = np.maximum(relocations[wider], effort / 2)
            relocations[members] = np.maximum(relocations[members], effort)
        return relocations

    def _visits(self, relocations: Floats, edge: Floats, effort: Floats) -> Visits:
        """Under DAG weighting, also draw each parent set and reverse the edges in doubt."""
        if not self.uses.adaptive_scan:
            relocations = effort = np.ones(self.variables)
        counts = np.rint(relocations * self.options.move_mix["relocate"]).astype(np.int64)
        if not self.carries_dag:
            return Visits(counts, np.zeros((0, 2), np.int64), np.zeros(0, np.int64))
        doubt = np.minimum(edge, edge.T) * self.uses.edge_reversals
        pairs = np.argwhere(
            np.triu(doubt > settings.RAREST_DIRECTION) | np.eye(len(edge), dtype=bool)
        )
        one, other = pairs.T
        reversals = settings.REVERSALS * np.sqrt(
            2 * doubt[one, other] * effort[one] * effort[other]
        )
        moves = np.where(one == other, np.sqrt(effort[one]), reversals)
        return Visits(counts, pairs, np.ceil(moves).astype(np.int64))
