"""A chain over structures and missing cells together.

A cycle redraws the cells given the DAG, scores some parent sets on the new completion, and makes
several steps with those scores.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.inference.mcmc.chain import Block, Review, Sampler, State
from ordermcmc.inference.mcmc.missing import history
from ordermcmc.inference.mcmc.missing.cells import Cells, generator
from ordermcmc.inference.mcmc.missing.contests import Contests
from ordermcmc.inference.mcmc.missing.engines import new_engine
from ordermcmc.inference.mcmc.missing.shortlist import Focus, Shortlist
from ordermcmc.inference.mcmc.tally import EDGE
from ordermcmc.options import SamplingOptions

MOST_STEPS_IN_CYCLE = 64
WIDE_EVERY = 8
WARM_UP_CYCLES, WARM_UP_DRAWS = 30, 1000
FEWEST_CYCLES = 64
RETUNING_CYCLES, LAST_RETUNING_CYCLE = 200, 800
MOST_DISCOUNT = 4
MICROSECONDS_A_CYCLE, MICROSECONDS_A_SET = 1200, 0.6
LEAST_STEP_SHARE = 0.35
STEP_VARIANCE = 0.5


class GapSampler(Sampler):
    """Each chain takes its first fills from one of `starts`.

    In its state, `cycle` is the steps in a cycle and `due` those left in the present one.
    `anchor` is a DAG from warm-up that is always scored. The log score that a chain reports has
    the anchor's change since the pilots taken off, which removes most of the completions' noise.
    A rough sampler is for finding starts, and has cycles of few steps.
    """

    def __init__(
        self,
        cells: Cells,
        shortlist: Shortlist,
        options: SamplingOptions,
        starts: Sequence[Floats],
        is_rough: bool = False,
    ) -> None:
        self.cells, self.starts, self.is_rough = cells, starts, is_rough
        self.engine = new_engine(shortlist, options)
        self.shortlist, self.inner = self.engine.shortlist, self.engine.sampler
        self.variables, self.width = self.inner.variables, self.inner.width
        self.has_orders = self.inner.has_orders
        self.contests, self.tolerance = Contests(cells, self.shortlist, options), options.tolerance
        cell_count = cells.gaps.dataset.rows * len(cells.gaps.columns)
        self.fixed_cost = MICROSECONDS_A_CYCLE + cells.cost + 0.005 * cell_count
        self.set_cost = MICROSECONDS_A_SET + cells.scorer(starts[0]).cost / 10

    def start(self, stream: Bits) -> State:
        state = self.inner.start(stream)
        fills = self.starts[int(stream[0] % len(self.starts))].copy()
        state |= {"fills": fills, "dag": self.engine.first_dag(state), **self.cells.first_state()}
        state |= {
            "cycles": np.array(0),
            "rivals": np.zeros(0, np.int64),
            **self.shortlist.wide._asdict(),
        }
        state["anchor"] = state["dag"].copy()
        self._rescore(state)
        self._set_cycle([state], variance=1.0)
        state["due"] = state["cycle"].copy()
        return state

    def advance(self, state: State, block: Block) -> None:
        done = 0
        while done < block.steps:
            if state["due"] == 0:
                self._next_cycle(state)
            steps = min(int(state["due"]), block.steps - done)
            self._make_steps(state, block, done, steps)
            done += steps
            state["due"] -= steps
            history.add_steps(state, steps)

    def compile(self, state: State) -> None:
        scratch = {name: array.copy() for name, array in state.items()}
        self.advance(scratch, self.new_block(int(state["due"]) + 1, np.zeros(0, np.int64)))

    def step_cost(self, states: list[State]) -> float:
        return self.inner.step_cost(states) + self._cycle_cost(states[0]) / int(states[0]["cycle"])

    def tune(self, states: list[State], review: Review) -> bool:
        behind, best = history.laggards(states)
        for chain in behind:
            states[chain] |= {k: own.copy() for k, own in states[best].items() if k != "stream"}
        error = _error_for_tuner(states, review.error)
        is_tuned = self.inner.tune(states, review._replace(error=error))
        self.cells.tune(states)
        focus = self.shortlist.focus_on(review.dags) if review.stage else self.shortlist.wide
        anchor = self.shortlist.rows_of(review.dags[-1])
        variance = review.error**2 * review.steps / states[0]["cycle"]
        rivals = self.contests.choose(states[0]["rivals"], review.dags, variance)
        for state in states:
            state.update(focus._asdict(), rivals=rivals, anchor=anchor, due=np.array(0))
        self._set_cycle(states, variance[EDGE].max())
        is_mature = states[0]["cycles"] >= WARM_UP_CYCLES and review.steps >= WARM_UP_DRAWS
        return is_tuned and bool(is_mature) and not len(behind)

    def wants_tuning(self, states: list[State], error: Floats, steps: int) -> bool:
        """Early in a long run, the draws so far are worth more as a longer warm-up."""
        if len(history.laggards(states)[0]):
            return True
        if states[0]["cycles"] >= LAST_RETUNING_CYCLE:
            return False
        if self._cycles(states) >= RETUNING_CYCLES and error.max() > 3 * self.tolerance:
            return True
        return self.inner.wants_tuning(states, _error_for_tuner(states, error), steps)

    def press_on(self, states: list[State]) -> None:
        self.inner.press_on(states)

    def diagnostics(self, states: list[State]) -> dict[str, Any]:
        return {**self.inner.diagnostics(states), "imputations": self._cycles(states)}

    def doubts(self, states: list[State]) -> list[str]:
        is_early = self._cycles(states) < FEWEST_CYCLES
        own = ["the missing cells have not been redrawn often enough"] if is_early else []
        return self.inner.doubts(states) + own

    def _cycles(self, states: list[State]) -> int:
        return int(states[0]["age"] // states[0]["cycle"])

    def _set_cycle(self, states: list[State], variance: float) -> None:
        """The less that edges vary between cycles, the more steps a completion is worth."""
        ratio = self._cycle_cost(states[0]) / self.inner.step_cost(states)
        best = np.sqrt(ratio * STEP_VARIANCE / max(variance, 1e-6))
        steps = round(max(LEAST_STEP_SHARE * ratio, best))
        for state in states:
            state["cycle"] = np.array(min(max(steps, 1), MOST_STEPS_IN_CYCLE))
            history.begin(state, _dag_weights(state).sum())

    def _cycle_cost(self, state: State) -> float:
        narrow, wide = map(self.shortlist.rescored, (_focus(state), self.shortlist.wide))
        return self.fixed_cost + self.set_cost * (narrow + (wide - narrow) / WIDE_EVERY)

    def _next_cycle(self, state: State) -> None:
        dag, shortlist = state["dag"], self.shortlist
        if len(state["rivals"]):
            self.contests.hold(state)
        else:
            scores = _dag_weights(state) - shortlist.log_prior[dag]
            self.cells.redraw(
                state, shortlist.table.parents[dag], None if self.is_rough else scores
            )
        state["due"] += state["cycle"]
        state["cycles"] += 1
        self._rescore(state)
        history.add_score(state, _dag_weights(state).sum())

    def _rescore(self, state: State) -> None:
        focus = _focus(state) if state["cycles"] % WIDE_EVERY else self.shortlist.wide
        anchor = state["anchor"]
        focus = focus._replace(favourites=np.append(focus.favourites, anchor))
        rows, state["log_chance"] = self.shortlist.pick(state["dag"], focus, generator(state))
        state["picked"] = rows
        state["log_weight"] = self.shortlist.log_weights(rows, self.cells.scorer(state["fills"]))
        change = (
            state["log_weight"][rows.searchsorted(anchor)] - self.shortlist.table.log_weight[anchor]
        )
        state["shift"] = np.array(change.sum())

    def _make_steps(self, state: State, block: Block, done: int, steps: int) -> None:
        first, end = block.keep.searchsorted([done, done + steps])
        part = self.new_block(steps, block.keep[first:end] - done)
        self.engine.advance(state, part)
        block.edge[:] += part.edge
        block.markov[:] += part.markov
        if first < end:
            block.dags[first:end], block.orders[first:end] = part.dags, part.orders
            places = state["picked"].searchsorted(self.shortlist.rows_of(part.dags))
            block.log_score[first:end] = state["log_weight"][places].sum(axis=1) - state["shift"]


def _error_for_tuner(states: list[State], error: Floats) -> Floats:
    """No move of the order can remove the variance that a cycle's steps share.

    In a long cycle, though, more moves a step cost nothing: the cycle then has fewer steps.
    """
    return error / np.sqrt(min(int(states[0]["cycle"]), MOST_DISCOUNT))


def _dag_weights(state: State) -> Floats:
    return state["log_weight"][state["picked"].searchsorted(state["dag"])]


def _focus(state: State) -> Focus:
    return Focus(state["favourites"], state["shares"])
