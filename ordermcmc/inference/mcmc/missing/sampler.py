"""A chain over structures and missing cells together.

An iteration redraws the cells given the DAG, scores some parent sets on the new completion, and
makes several steps of an inner chain with those scores.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints
from ordermcmc.core.workers import Workers
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.stacking import with_gaps_from
from ordermcmc.families import FamilyTable
from ordermcmc.families.model import Model
from ordermcmc.inference.mcmc.chain import Block, Chain, Position, Sampler, Window
from ordermcmc.inference.mcmc.missing.counts import CountImputer
from ordermcmc.inference.mcmc.missing.engines import Engine
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.imputer import SETTLING_SWEEPS, Imputer, generator
from ordermcmc.inference.mcmc.missing.joint_moves import move_jointly
from ordermcmc.inference.mcmc.missing.shortlist import PickedSets, Shortlist
from ordermcmc.inference.mcmc.missing.snapshots import Snapshots
from ordermcmc.inference.mcmc.missing.structural_em import new_imputer
from ordermcmc.inference.mcmc.tally import EDGE
from ordermcmc.models.pooled import PooledScorer
from ordermcmc.models.registry import MODELS
from ordermcmc.options import SamplingOptions

# One iteration in so many scores every set that a chain may need, and not only the usual ones.
FULL_EVERY = 8
# Warm-up must see this many completions and DAGs, and sampling so many completions to judge by.
WARM_UP_ITERATIONS, WARM_UP_DRAWS, FEWEST_ITERATIONS = 30, 1000, 64
# Slow children show only after many iterations. Later than this, the draws are worth more.
READAPTING_ITERATIONS, LAST_READAPTING_ITERATION = 200, 800
MICROSECONDS_AN_ITERATION, MICROSECONDS_A_SET = 1200, 0.6
# An iteration's steps get at least this share of its cost, and more as their variance dominates.
MOST_STEPS, LEAST_STEP_SHARE, STEP_VARIANCE = 64, 0.35, 0.5
MOST_DISCOUNT = 4


class Scored(NamedTuple):
    """The ascending rows of the shortlist that an iteration picked, and the chance that each had.

    `shift` is the anchor's change of log weight from the pooled one.
    """

    rows: Ints
    log_weight: Floats
    log_chance: Floats
    shift: float

    def of(self, dags: Ints) -> Floats:
        return self.log_weight[self.rows.searchsorted(dags)]


@dataclass
class AugmentedState:
    """`dag` is rows of the shortlist, and `due` the steps left in the present iteration."""

    inner: Any
    imputed: Floats
    dag: Ints
    scored: Scored
    due: int = 0
    iterations: int = 0


class AugmentedParams(NamedTuple):
    """An iteration has so many `steps`, and its imputer tries this `share` of the rows.

    `anchor` is a DAG from warm-up that is always scored. The log score that a chain reports has
    the anchor's shift taken off, which removes most of the completions' noise.
    """

    inner: Any
    share: float
    active: PickedSets
    anchor: Ints
    slowness: Floats
    steps: int = 1


class AugmentedInfo(NamedTuple):
    """`moves` counts the imputer's tries and its successes."""

    inner: Any
    moves: Floats
    snapshots: Snapshots


GapChain = Chain[AugmentedState, AugmentedParams, AugmentedInfo]


class GapSampler(Sampler[Imputer, GapChain]):
    """Each chain draws a first completion of its own, under the pilot."""

    def __init__(
        self,
        model: Model,
        pooled: Model,
        table: FamilyTable,
        engine: type[Engine],
        options: SamplingOptions,
        workers: Workers,
    ) -> None:
        assert isinstance(pooled.scorer, PooledScorer)
        self.pilot, completed = pooled.scorer.pilot, replace(pooled, bound=pooled.scorer.parts[0])
        self.target = imputer = new_imputer(model, Gaps(model.dataset))
        self.engine = engine(Shortlist(table, completed, imputer.gaps.has_gaps, workers), options)
        self.shortlist, self.inner = self.engine.shortlist, self.engine.sampler
        self.variables, self.width = self.inner.variables, self.inner.width
        self.has_orders, self.tolerance = self.inner.has_orders, options.tolerance
        is_exact = MODELS[model.score].is_exact and not imputer.gaps.is_fractional
        self.moves_jointly = is_exact and options.weighting == "order"
        cell_count = imputer.gaps.dataset.rows * len(imputer.gaps.columns)
        self.fixed_cost = MICROSECONDS_AN_ITERATION + imputer.cost + 0.005 * cell_count
        self.set_cost = MICROSECONDS_A_SET + completed.scorer.cost / 10

    def start(self, stream: Bits) -> GapChain:
        inner = self.inner.start(stream)
        imputed = self.target.gaps.first_imputed(generator(stream))
        self.target.settle(imputed, self.pilot, stream, SETTLING_SWEEPS)
        dag, full = self.engine.first_dag(inner), self.shortlist.full
        slowness = np.full(self.variables, 1e-3)
        params = AugmentedParams(inner.params, self.target.first_share, full, dag.copy(), slowness)
        scored = self._scored(self.target, imputed, dag, full, params.anchor, stream)
        chain = self._begin(
            inner, AugmentedState(inner.state, imputed, dag, scored), params, variance=1.0
        )
        chain.state.due = chain.params.steps
        return chain

    def move_to(self, chain: GapChain, position: Position) -> None:
        self.inner.move_to(_inner(chain), position._replace(parents=None))
        if position.imputed is not None:
            chain.state.imputed[:] = position.imputed

    def step(self, target: Imputer, chain: GapChain, block: Block) -> None:
        state, done = chain.state, 0
        while done < block.steps:
            if state.due == 0:
                self._next_iteration(target, chain)
            steps = min(state.due, block.steps - done)
            self._make_steps(chain, block, done, steps)
            done += steps
            state.due -= steps
            chain.info.snapshots.add_steps(steps, state.imputed)

    def compile(self, chain: GapChain) -> None:
        self.advanced(chain, chain.state.due + 1)

    def step_cost(self, chain: GapChain) -> float:
        own = self._iteration_cost(chain.params.active) / chain.params.steps
        return self.inner.step_cost(_inner(chain)) + own

    def adapt(self, chains: list[GapChain], window: Window) -> tuple[list[GapChain], bool]:
        last, shortlist = chains[0].params, self.shortlist
        error = _error_for_inner(last, window.error)
        inner, is_over = self.inner.adapt([*map(_inner, chains)], window._replace(error=error))
        variance = window.error**2 * window.steps / last.steps
        params = last._replace(
            share=self.target.adapted(last.share, *np.sum([c.info.moves for c in chains], axis=0)),
            active=shortlist.active_set_of(window.dags) if window.number else shortlist.full,
            anchor=shortlist.rows_of(window.dags[-1]),
            slowness=np.maximum(last.slowness, variance[EDGE].max(axis=0) * (window.number > 1)),
        )
        is_mature = (
            chains[0].state.iterations >= WARM_UP_ITERATIONS and window.steps >= WARM_UP_DRAWS
        )
        adapted = [
            self._begin(own, chain.state, params, variance[EDGE].max())
            for own, chain in zip(inner, chains, strict=True)
        ]
        return adapted, is_over and is_mature

    def wants_adapting(self, chains: list[GapChain], window: Window) -> bool:
        """Early in a long run, the draws so far are worth more as a longer warm-up."""
        is_early = chains[0].state.iterations < LAST_READAPTING_ITERATION
        is_far = window.error.max() > 3 * self.tolerance
        if is_early and is_far and _iterations(chains[0]) >= READAPTING_ITERATIONS:
            return True
        error = _error_for_inner(chains[0].params, window.error)
        inner = [*map(_inner, chains)]
        return is_early and self.inner.wants_adapting(inner, window._replace(error=error))

    def diagnostics(self, chains: list[GapChain]) -> dict[str, Any]:
        return self.inner.diagnostics([*map(_inner, chains)]) | {
            "imputations": _iterations(chains[0])
        }

    def doubts(self, chains: list[GapChain]) -> list[str]:
        is_early = _iterations(chains[0]) < FEWEST_ITERATIONS
        own = ["the missing cells have not been redrawn often enough"] if is_early else []
        return self.inner.doubts([*map(_inner, chains)]) + own

    def completions(self, chains: list[GapChain], steps: int) -> list[Dataset]:
        """Chain after chain, from their last steps."""
        gaps, kept = self.target.gaps, (own.info.snapshots.spaced_over(steps) for own in chains)
        return [with_gaps_from(gaps.original, gaps.completed(each)) for own in kept for each in own]

    def _begin(
        self, inner: Chain, last: AugmentedState, params: AugmentedParams, variance: float
    ) -> GapChain:
        """The less that edges vary between iterations, the more steps a completion is worth."""
        ratio = self._iteration_cost(params.active) / self.inner.step_cost(inner)
        best = np.sqrt(ratio * STEP_VARIANCE / max(variance, 1e-6))
        steps = min(max(round(max(LEAST_STEP_SHARE * ratio, best)), 1), MOST_STEPS)
        return Chain(
            AugmentedState(
                inner.state, last.imputed, last.dag, last.scored, iterations=last.iterations
            ),
            params._replace(inner=inner.params, steps=steps),
            AugmentedInfo(inner.info, np.zeros(2), Snapshots(last.imputed[None].copy())),
        )

    def _iteration_cost(self, active: PickedSets) -> float:
        usual, full = map(self.shortlist.rescored, (active, self.shortlist.full))
        return self.fixed_cost + self.set_cost * (usual + (full - usual) / FULL_EVERY)

    def _next_iteration(self, imputer: Imputer, chain: GapChain) -> None:
        (state, params, info), shortlist = chain, self.shortlist
        dag, stream = state.dag, state.inner.stream
        if self.moves_jointly and isinstance(imputer, CountImputer):
            order = state.inner.orders[0]
            move_jointly(imputer, shortlist, state.imputed, dag, order, params.slowness, stream)
        else:
            scores = state.scored.of(dag) - shortlist.log_prior[dag]
            parents = shortlist.table.parents[dag]
            info.moves[:] += 1, imputer.redraw(state.imputed, parents, scores, params.share, stream)
        state.due += params.steps
        state.iterations += 1
        active = params.active if state.iterations % FULL_EVERY else shortlist.full
        state.scored = self._scored(imputer, state.imputed, dag, active, params.anchor, stream)

    def _scored(
        self,
        imputer: Imputer,
        imputed: Floats,
        dag: Ints,
        active: PickedSets,
        anchor: Ints,
        stream: Bits,
    ) -> Scored:
        active = active._replace(favourites=np.append(active.favourites, anchor))
        rows, log_chance = self.shortlist.pick(dag, active, generator(stream))
        log_weight = self.shortlist.log_weights(rows, imputer.scorer(imputed))
        change = log_weight[rows.searchsorted(anchor)] - self.shortlist.table.log_weight[anchor]
        return Scored(rows, log_weight, log_chance, change.sum())

    def _make_steps(self, chain: GapChain, block: Block, done: int, steps: int) -> None:
        state, scored = chain.state, chain.state.scored
        first, end = block.keep.searchsorted([done, done + steps])
        part = self.new_block(steps, block.keep[first:end] - done)
        raised = scored.log_weight - scored.log_chance
        state.dag = self.engine.step(scored.rows, raised, _inner(chain), state.dag, part)
        block.edge[:] += part.edge
        block.markov[:] += part.markov
        if first < end:
            block.dags[first:end], block.orders[first:end] = part.dags, part.orders
            log_weights = scored.of(self.shortlist.rows_of(part.dags))
            block.log_score[first:end] = log_weights.sum(axis=1) - scored.shift


def _inner(chain: GapChain) -> Chain:
    return Chain(chain.state.inner, chain.params.inner, chain.info.inner)


def _iterations(chain: GapChain) -> int:
    """In this window."""
    return chain.info.snapshots.age // chain.params.steps


def _error_for_inner(params: AugmentedParams, error: Floats) -> Floats:
    """No move of the order can remove the variance that an iteration's steps share.

    In a long iteration, though, more moves a step cost nothing: it then has fewer steps.
    """
    return error / np.sqrt(min(params.steps, MOST_DISCOUNT))
