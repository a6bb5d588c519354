"""Non-reversible parallel tempering (Syed et al. 2022), for any state that is a row of numbers."""

import math
from typing import Any, Generic, NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints
from ordermcmc.core.compiled import inner
from ordermcmc.core.streams import uniform
from ordermcmc.inference.mcmc.chain import Chain, Sampler, Target, Window

STEPS, ROUND_TRIPS = 0, 1
SWAP_REJECTION = 0.55
MOST_LEVELS = 64


class LadderReplicas(NamedTuple):
    """A chain's state: by level, coldest first, a DAG's rows in the table or an order.

    `heading` moves with a replica: +1 once it has been coldest, then −1 once it has been hottest.
    """

    stream: Bits
    rows: Ints
    heading: Ints


class Ladder(NamedTuple):
    """A chain's parameters: each level's inverse temperature."""

    beta: Floats


class Swaps(NamedTuple):
    """`rejection[level]` sums the chances that swaps with the next level were refused.

    `counts` holds the steps and the round trips.
    """

    rejection: Floats
    counts: Ints


TemperedChain = Chain[LadderReplicas, Ladder, Swaps]


class TemperedSampler(Sampler[Target, TemperedChain], Generic[Target]):
    """`hottest` is the least inverse temperature."""

    hottest: float
    warm_up_windows: int

    def first_chain(self, row: Ints, stream: Bits) -> TemperedChain:
        levels = _level_count(-math.log(self.hottest) * math.sqrt(self.variables) / 3)
        return _new_chain(np.tile(row, (levels, 1)), np.geomspace(1, self.hottest, levels), stream)

    def adapt(
        self, chains: list[TemperedChain], window: Window
    ) -> tuple[list[TemperedChain], bool]:
        """Space the levels so that swaps between all neighbours are refused equally often."""
        beta = chains[0].params.beta
        rejection = np.mean([2 * c.info.rejection / c.info.counts[STEPS] for c in chains], axis=0)
        barrier = np.append(0, np.cumsum(rejection + 1e-3))
        spots = np.linspace(0, barrier[-1], _level_count(barrier[-1]))
        new_beta = np.exp(np.interp(spots, barrier, np.log(beta)))
        nearest = np.interp(spots, barrier, np.arange(len(beta))).round().astype(int)
        adapted = [_new_chain(c.state.rows[nearest], new_beta, c.state.stream) for c in chains]
        return adapted, window.number + 1 >= self.warm_up_windows

    def diagnostics(self, chains: list[TemperedChain]) -> dict[str, Any]:
        round_trips = sum(int(chain.info.counts[ROUND_TRIPS]) for chain in chains)
        return {"levels": len(chains[0].params.beta), "round_trips": round_trips}

    def doubts(self, chains: list[TemperedChain]) -> list[str]:
        if self.hottest < 1 and any(chain.info.counts[ROUND_TRIPS] == 0 for chain in chains):
            return ["some chains have not yet been to the hottest level and back"]
        return []


@inner
def swap_levels(log_weights: Floats, state: LadderReplicas, beta: Floats, info: Swaps) -> None:
    """Even and odd pairs in turn, so that a replica keeps its direction along the ladder."""
    hottest, heading = len(beta) - 1, state.heading
    for level in range(info.counts[STEPS] % 2, hottest, 2):
        gain = log_weights[level + 1] - log_weights[level]
        chance = math.exp(min(0.0, gain * (beta[level] - beta[level + 1])))
        info.rejection[level] += 1 - chance
        if uniform(state.stream) < chance:
            colder, hotter = state.rows[level], state.rows[level + 1]
            for place in range(len(colder)):
                colder[place], hotter[place] = hotter[place], colder[place]
            heading[level], heading[level + 1] = heading[level + 1], heading[level]
    info.counts[STEPS] += 1
    info.counts[ROUND_TRIPS] += heading[0] < 0
    heading[0] = 1
    if hottest and heading[hottest] > 0:
        heading[hottest] = -1


def _level_count(barrier: float) -> int:
    """For a ladder whose swaps have this total chance of refusal."""
    return min(1 + math.ceil(barrier / SWAP_REJECTION), MOST_LEVELS)


def _new_chain(rows: Ints, beta: Floats, stream: Bits) -> TemperedChain:
    state = LadderReplicas(stream, rows, np.zeros(len(beta), np.int64))
    return Chain(state, Ladder(beta), Swaps(np.zeros(len(beta) - 1), np.zeros(2, np.int64)))
