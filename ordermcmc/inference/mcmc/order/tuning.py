"""Where an order chain spends its moves. The plan is fixed before the draws that count.

Warm-up begins with scouts: each chain is annealed again and again, and the DAGs that it reaches
become guides for jumps. In the second stage the chains settle, and in the third their errors show
which features are slow. A step then relocates every variable once, aims more moves at the slow
ones, and surveys the whole network for other modes. Each stage also renews the focus.
"""

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.inference.mcmc.chain import Review, State
from ordermcmc.inference.mcmc.order import aiming, groups, surveys
from ordermcmc.inference.mcmc.order.costs import Costs, Visits
from ordermcmc.inference.mcmc.order.focus import narrow_focus, wide_focus
from ordermcmc.inference.mcmc.order.guides import Seen, join
from ordermcmc.inference.mcmc.order.leaps import Leaps, spans_of
from ordermcmc.inference.mcmc.order.plans import new_plan
from ordermcmc.inference.mcmc.order.thinning import Focus, Pool
from ordermcmc.inference.mcmc.tally import EDGE, MARKOV
from ordermcmc.options import SamplingOptions

SCOUT_STEPS = 4
SCOUT_SWEEPS = 30
FIRST_MEASURED_STAGE = 2
NEW_GUIDES = 32

# A cluster this difficult has a barrier in it, and most of its effort goes to leaps.
BARRIER_DIFFICULTY = 2.0
WIDEST_LEAP = 96
# Under DAG weighting most of the effort goes to reversals instead of relocations.
RELOCATION_SHARE_WITH_DAG = 0.3
RAREST_DIRECTION = 0.002
REVERSALS = 4

# Scouts pass through poor orders, in which other sets matter.
SCOUTS_RELEVANCE = 0.01
# Narrow steps must be this many times cheaper to make up for the children that they hold still.
LEAST_GAIN = 2.0
WIDE_SHARE = 0.1
SHORTEST_ROUND, LONGEST_ROUND, LONGEST_ROUND_IN_WARM_UP = 4, 32, 8

LONGEST_STAGE_SECONDS = 60.0


class Tuner:
    def __init__(self, pool: Pool, options: SamplingOptions, narrows: bool) -> None:
        self.pool, self.options = pool, options
        self.narrows = narrows and options.move_mix["relocate"] > 0
        self.variables = len(pool.strata) - 1
        self.carries_dag = options.weighting == "dag"
        self.wide_costs = Costs(pool, wide_focus(pool), self.carries_dag)
        self.spans = spans_of(pool)
        once = np.ones(self.variables)
        self.plain = self._visits(once, np.zeros((self.variables,) * 2), once)
        self.wide_step_cost = self.wide_costs.visits(self.plain, options.move_mix)

    def first_plan(self, rng: np.random.Generator) -> State:
        n, everyone = self.variables, np.arange(self.variables)
        leaps = Leaps(self.wide_costs, self.wide_costs, self.spans)
        leaps.add_annealing(everyone, SCOUT_SWEEPS)
        scouts = self.options.tempering and self.options.start != "greedy"
        annealing = scouts * SCOUT_SWEEPS / SCOUT_STEPS * self.wide_costs.sweep(everyone)
        anneal_every = np.array(SCOUT_STEPS * scouts)
        return (
            new_plan(self.plain, leaps, self.wide_step_cost + annealing, rng)
            | aiming.no_aim(n)[1]
            | self._only_wide()
            | {"anneal_every": anneal_every}
            | {"relevance": np.zeros(len(self.pool.strong.weight) * self.narrows)}
        )

    def tune(self, states: list[State], review: Review) -> bool:
        costs, wide_work, narrowing = self._narrow(states, review.stage)
        clusters, memory = aiming.no_aim(self.variables)
        if review.stage >= FIRST_MEASURED_STAGE:
            variance = aiming.removable_variance(review.error, review.steps)
            plain_cost = costs.visits(self.plain, self.options.move_mix) + wide_work
            clusters, memory = aiming.aim(states[0], variance, costs.relocation / plain_cost)
        latest = Seen(review.dags)
        if review.stage == 0:
            seen = kept = latest.take(slice(SCOUT_STEPS - 1, None, SCOUT_STEPS))
        else:
            earlier = Seen(states[0]["seen_dags"])
            seen = join(earlier, latest.spread(NEW_GUIDES))
            kept = join(earlier, latest.spread(NEW_GUIDES // 4))
        sides = (latest.on_both_sides(*cluster.pair, 8) for cluster in clusters[:4])
        kept = join(kept, *sides)
        memory |= {"seen_dags": kept.dags, "anneal_every": np.array(0)}

        affinity = review.probability[MARKOV] / 2 + review.probability[EDGE]
        affinity = affinity + affinity.T
        leaps, relocations = Leaps(self.wide_costs, costs, self.spans), np.ones(self.variables)
        for members, pair, difficulty, effort in clusters:
            # Neighbours must move too, or they bar the way.
            wider = groups.grow(members, affinity, len(members) + min(len(members) + 2, 32))
            can_leap = self.options.tempering and len(members) <= WIDEST_LEAP
            if can_leap and difficulty > BARRIER_DIFFICULTY:
                known = latest.on_both_sides(*pair, NEW_GUIDES)
                work = effort * costs.sweep(members)
                leaps.add_jumps([members], known, work)
                leaps.add_jumps([wider], known, 0.15 * work)
                leaps.add_excursions([wider], 0.1 * work)
                effort = np.sqrt(effort)
            effort *= RELOCATION_SHARE_WITH_DAG if self.carries_dag else 1
            relocations[wider] = np.maximum(relocations[wider], effort / 2)
            relocations[members] = np.maximum(relocations[members], effort)

        visits = self._visits(relocations, review.probability[EDGE], memory["effort"])
        cost = costs.visits(visits, self.options.move_mix) + wide_work
        rngs = [np.random.default_rng(state["stream"]) for state in states]
        if self.options.tempering:
            surveys.add_surveys(leaps, affinity, seen, cost + leaps.work, rngs[0])
        for state, rng in zip(states, rngs, strict=True):
            state.update(new_plan(visits, leaps, cost + leaps.work, rng) | memory | narrowing)
        return review.stage >= FIRST_MEASURED_STAGE

    def wants_tuning(self, states: list[State], error: Floats, steps: int) -> bool:
        """Yes if most of the run lies ahead, and the plan was not made for what it has met."""
        seconds = steps * states[0]["cost"] / 1e6
        is_early = error.max() > 2 * self.options.tolerance and seconds < LONGEST_STAGE_SECONDS
        variance = aiming.removable_variance(error, steps).max()
        return bool(is_early and variance > 2 * states[0]["variance_goal"])

    def _narrow(self, states: list[State], stage: int) -> tuple[Costs, float, State]:
        """The costs in most steps, what wide steps add to their mean, and the state to match."""
        if len(states[0]["relevance"]) == 0:
            return self.wide_costs, 0.0, {}
        focus = narrow_focus(self.pool, np.sum([state["relevance"] for state in states], axis=0))
        costs = Costs(self.pool, focus, self.carries_dag)
        wide = self.wide_step_cost + self.wide_costs.indexing
        gain = wide / costs.visits(self.plain, self.options.move_mix)
        if stage == 0:
            for state in states:
                state["relevance"] *= SCOUTS_RELEVANCE
        elif gain < LEAST_GAIN:
            return self.wide_costs, 0.0, self._only_wide()
        longest = LONGEST_ROUND if stage >= FIRST_MEASURED_STAGE else LONGEST_ROUND_IN_WARM_UP
        every = int(np.clip(gain / WIDE_SHARE, SHORTEST_ROUND, longest))
        rhythm = {"wide_every": np.array(every), "pick_every": np.array(costs.pick_every)}
        return costs, wide / every, focus._asdict() | rhythm

    def _only_wide(self) -> State:
        return {
            **dict.fromkeys(Focus._fields, np.zeros(0, np.int64)),
            "relevance": np.zeros(0),
            "wide_every": np.array(1),
            "pick_every": np.array(self.wide_costs.pick_every),
        }

    def _visits(self, relocations: Floats, edge: Floats, effort: Floats) -> Visits:
        """Under DAG weighting, also draw each parent set and reverse the edges in doubt."""
        counts = np.rint(relocations * self.options.move_mix["relocate"]).astype(np.int64)
        if not self.carries_dag:
            return Visits(counts, np.zeros((0, 2), np.int64), np.zeros(0, np.int64))
        doubt = np.minimum(edge, edge.T)
        pairs = np.argwhere(np.triu(doubt > RAREST_DIRECTION) | np.eye(len(edge), dtype=bool))
        one, other = pairs.T
        reversals = REVERSALS * np.sqrt(2 * doubt[one, other] * effort[one] * effort[other])
        moves = np.where(one == other, np.sqrt(effort[one]), reversals)
        return Visits(counts, pairs, np.ceil(moves).astype(np.int64))
