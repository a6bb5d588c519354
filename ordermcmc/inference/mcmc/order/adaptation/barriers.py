"""Aiming jumps at features so slow that a barrier must lie between their modes.

A feature's *difficulty* is the variance of one step's estimate, correlation included.
"""

from typing import Any

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.inference.mcmc.chain import Window
from ordermcmc.inference.mcmc.order import settings
from ordermcmc.inference.mcmc.order.adaptation import blocks
from ordermcmc.inference.mcmc.order.adaptation.references import Kind, on_both_sides
from ordermcmc.inference.mcmc.order.state import Barriers
from ordermcmc.inference.mcmc.tally import EDGE

NO_BARRIERS = Barriers(np.zeros((0, 2), np.int64), np.zeros(0))


def find_barriers(known: Barriers, variance: Floats) -> Barriers:
    """None is forgotten, since its jumps may be all that keeps its variance low."""
    variance[tuple(known.pairs.T)] += known.difficulty
    slow = np.flatnonzero(variance > settings.BARRIER_DIFFICULTY)
    slow = slow[np.argsort(-variance.flat[slow], kind="stable")[: settings.MOST_SLOW_PAIRS]]
    return Barriers(np.column_stack(np.divmod(slow, len(variance))), variance.flat[slow])


def aim_at(barriers: Barriers, affinity: Floats, window: Window, sweep_cost: float) -> list[Kind]:
    """Jumps of each cluster of slow variables, and fewer with the neighbours in its way.

    The parts that slow links alone join also jump apart, which finds the modes that mix two others.
    """
    edge, (one, other) = window.probability[EDGE], barriers.pairs.T
    is_link = edge[one, other] + edge[other, one] > settings.RAREST_LINK
    kinds: list[Kind] = []
    found: dict[bytes, tuple[Any, ...]] = {}
    for pairs, difficulty in (barriers, (own[is_link] for own in barriers)):
        for members, hardest in blocks.clusters(pairs, difficulty):
            found.setdefault(members.tobytes(), (members, *pairs[hardest], difficulty[hardest]))
    for members, source, target, difficulty in found.values():
        if len(members) <= settings.WIDEST_CLUSTER:
            wider = blocks.grow(members, affinity, len(members) + min(len(members) + 2, 32))
            known = on_both_sides(window.dags, source, target, settings.NEW_REFERENCES)
            share = difficulty / settings.GOAL * len(members) / len(affinity)
            kinds += [Kind(members, known, share), Kind(wider, known, settings.JUMP_SHARE * share)]
    excess = max(sum(kind.work for kind in kinds) / settings.MOST_EXTRA_WORK, 1)
    return [kind._replace(work=kind.work / excess * sweep_cost) for kind in kinds]
