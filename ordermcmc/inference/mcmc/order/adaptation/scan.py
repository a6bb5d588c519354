"""Adaptive scan frequencies: which features are slow, and how much effort their variables get.

Variances are those of one step's estimate, correlation included. A pair's *difficulty* is its
variance at an effort of 1, on the assumption that variance falls in proportion to effort.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.orders.sets import Rows
from ordermcmc.inference.mcmc.order.adaptation import blocks
from ordermcmc.inference.mcmc.order.settings import (
    BARRIER_DIFFICULTY,
    LOWEST_GOAL,
    MOST_EXTRA_WORK,
    MOST_SLOW_PAIRS,
)
from ordermcmc.inference.mcmc.order.state import Effort


class Cluster(NamedTuple):
    """Variables that are slow together, and their slowest pair."""

    members: Rows
    pair: tuple[int, int]
    effort: float


def even_effort(variables: int) -> Effort:
    return Effort(np.ones(variables), np.zeros((0, 2), np.int64), np.zeros(0), LOWEST_GOAL)


def allot(last: Effort, variance: Floats, shares: Floats) -> tuple[list[Cluster], Effort]:
    """`shares` is the part of a plain step's work that each variable's relocation takes."""
    n = len(variance)
    difficulty = variance * np.minimum.outer(last.by_variable, last.by_variable)
    # A rare mode may not have shown itself this time.
    lately = tuple(last.pairs.T)
    difficulty[lately] = np.maximum(difficulty[lately], last.difficulty / 2)
    slow = np.flatnonzero(difficulty > BARRIER_DIFFICULTY)
    slow = slow[np.argsort(-difficulty.flat[slow], kind="stable")[:MOST_SLOW_PAIRS]]
    pairs, difficulty = np.column_stack(np.divmod(slow, n)), difficulty.flat[slow]

    found = blocks.clusters(pairs, difficulty)
    # A cluster's neighbours get effort too, which about doubles its cost.
    burden = sum(2 * shares[members].sum() * difficulty[hardest] for members, hardest in found)
    goal = max(LOWEST_GOAL, burden / MOST_EXTRA_WORK)
    clusters = [
        Cluster(members, tuple(pairs[hardest]), difficulty[hardest] / goal)
        for members, hardest in found
    ]
    effort = np.ones(n)
    for cluster in reversed(clusters):
        effort[cluster.members] = max(cluster.effort, 1)
    return clusters, Effort(effort, pairs, difficulty, goal)
