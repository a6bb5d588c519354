"""Which features are slow, and how much more effort their variables get.

Variances are those of one step's estimate, correlation included. A pair's *difficulty* is its
variance at an effort of 1, on the assumption that variance falls in proportion to effort.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.inference.mcmc.chain import State
from ordermcmc.inference.mcmc.order import groups
from ordermcmc.inference.mcmc.order.sets import Rows
from ordermcmc.inference.mcmc.tally import MARKOV

# A Markov feature is measured once a step, so no move lowers its variance below a coin's.
COIN_VARIANCE = 0.25
LOWEST_GOAL = 0.12
# Beside a plain step's. More gains little, as the other variables must move too.
MOST_AIMED_WORK = 2.5
MOST_SLOW_PAIRS = 400
LEAST_EXTRA_EFFORT = 1.5


class Cluster(NamedTuple):
    """Variables that are slow together, and their slowest pair."""

    members: Rows
    pair: tuple[int, int]
    difficulty: float
    effort: float


def removable_variance(error: Floats, steps: int) -> Floats:
    """By [source, target], from the errors of edges and Markov features after so many steps."""
    variance = error**2 * steps
    variance[MARKOV] -= COIN_VARIANCE
    return variance.max(axis=0)


def no_aim(variables: int) -> tuple[list[Cluster], State]:
    return [], {
        "slow_pairs": np.zeros((0, 2), np.int64),
        "difficulty": np.zeros(0),
        "effort": np.ones(variables),
        "variance_goal": np.array(LOWEST_GOAL),
    }


def aim(last: State, variance: Floats, shares: Floats) -> tuple[list[Cluster], State]:
    """Clusters with the efforts that bring them all to one variance, and what to remember.

    `shares` is the part of a plain step's work that each variable's relocation takes.
    """
    n = len(variance)
    difficulty = variance * np.minimum.outer(last["effort"], last["effort"])
    # A rare mode may not have shown itself this time.
    lately = tuple(last["slow_pairs"].T)
    difficulty[lately] = np.maximum(difficulty[lately], last["difficulty"] / 2)
    slow = np.flatnonzero(difficulty > LOWEST_GOAL)
    slow = slow[np.argsort(-difficulty.flat[slow], kind="stable")[:MOST_SLOW_PAIRS]]
    pairs, difficulty = np.column_stack(np.divmod(slow, n)), difficulty.flat[slow]

    found = groups.clusters(pairs, difficulty)
    # A cluster's neighbours get effort too, which about doubles its cost.
    burden = sum(2 * shares[members].sum() * difficulty[hardest] for members, hardest in found)
    goal = max(LOWEST_GOAL, burden / MOST_AIMED_WORK)
    clusters = [
        Cluster(members, tuple(pairs[hardest]), difficulty[hardest], difficulty[hardest] / goal)
        for members, hardest in found
        if difficulty[hardest] >= LEAST_EXTRA_EFFORT * goal
    ]
    effort = np.ones(n)
    for cluster in reversed(clusters):
        effort[cluster.members] = cluster.effort
    return clusters, {
        "slow_pairs": pairs,
        "difficulty": difficulty,
        "effort": effort,
        "variance_goal": np.array(goal),
    }
