"""Families one step from a pilot DAG's, and corrections that give their odds on the seen cells.

The completions' mean score favours the pilot, since cells drawn under an edge repeat its evidence
and cells drawn without one dilute it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents, unpack_parents
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.workers import Workers
from ordermcmc.families.model import Model
from ordermcmc.families.sets import stack, tidy
from ordermcmc.inference.mcmc.missing.imputer import Imputer
from ordermcmc.models.pooled import Corrections, PooledScorer
from ordermcmc.models.scorer import Scorer

NEIGHBOURS_A_CHILD = 8
# A neighbour with these log odds needs no correction. It gets the whole of one from half way there.
NEGLIGIBLE = -12.0


class Alternatives(NamedTuple):
    """Other parents for some children, and each one's log odds against the pilot's.

    Of those, the `relaxation` is what the completions' mean score lacks.
    """

    children: Ints
    parents: Parents
    log_odds: Floats
    relaxation: Floats


def _gains(
    value: Callable[[Ints, Parents], Floats], dag: Parents, children: Ints, parents: Parents
) -> Floats:
    """The value of each family, less that of its child's in the DAG."""
    return value(children, parents) - value(np.arange(len(dag)), dag)[children]


def find_neighbours(
    model: Model,
    parts: list[Scorer],
    imputer: Imputer,
    completions: list[Floats],
    dag: Parents,
    bound: int,
    workers: Workers,
) -> Alternatives:
    """The likeliest sets that add, drop or swap one parent. A score that varies may rise."""
    is_barred = (count_feature(dag[None], "path") > 0) | imputer.gaps.is_thin
    children, parents, gains = _neighbours(parts, dag, bound, is_barred)
    prior = _gains(model.scored_by(parts[0]).log_prior, dag, children, parents)
    mean, sd = gains.mean(axis=0), gains.std(axis=0)
    hope = prior + mean + 1.5 * gains.var(axis=0) + sd
    rows = np.flatnonzero((hope > NEGLIGIBLE) & (sd > 1e-6))
    turn = np.argsort(imputer.gaps.sequence[1])[children]
    rows = rows[np.lexsort([-hope[rows].round(6), turn[rows]])]
    rows = rows[np.arange(len(rows)) - turn[rows].searchsorted(turn[rows]) < NEIGHBOURS_A_CHILD]
    neighbours, mean = (children[rows], parents[rows]), mean[rows]
    factors = imputer.log_factors(completions, dag, neighbours, workers)
    factors = mean if factors is None else factors
    return Alternatives(*neighbours, factors + prior[rows], factors - mean)


def _neighbours(
    parts: list[Scorer], dag: Parents, bound: int, is_barred: Bools
) -> tuple[Ints, Parents, Floats]:
    """Children, their other sets, and by [part, set] each one's gain in score."""
    children, sets, scores, is_dropped = [], [], [], []
    for child, own in enumerate(unpack_parents(dag)):
        bases = np.tile(np.array([*own, NO_PARENT], np.int16), (len(own) + 1, 1))
        np.fill_diagonal(bases, NO_PARENT)
        extras = np.setdiff1d(np.flatnonzero(~is_barred[child]), [child, *own])
        smaller, bases = tidy(bases[:-1]), tidy(bases[: len(own) + (len(own) < bound)])
        grown = np.repeat(bases, len(extras), axis=0)
        grown[:, -1] = np.resize(extras, len(grown))
        sets += [smaller, tidy(grown)]
        children += [child] * (len(own) + len(grown))
        is_dropped += [True] * len(own) + [False] * len(grown)
        scores.append([part.extend(child, bases, extras).ravel() for part in parts])
    every, parents, dropped = np.array(children, np.int64), stack(sets), np.array(is_dropped, bool)
    gains = np.empty((len(parts), len(every)))
    gains[:, ~dropped] = np.hstack(scores)
    for part, own_gains in zip(parts, gains, strict=True):
        own_gains[dropped] = part.score(every[dropped], parents[dropped])
        own_gains -= part.score(np.arange(len(dag)), dag)[every]
    return every, parents, gains


def corrected(parts: list[Scorer], dag: Parents, neighbours: Alternatives) -> PooledScorer:
    """A neighbour's correction goes to its family, smallest first.

    One that drops a parent takes it from the pilot's family instead, or else from that link.
    """
    children, parents, log_odds, relaxation = neighbours
    mean = log_odds - relaxation
    say = np.clip(2 * (1 - np.maximum(log_odds, mean) / NEGLIGIBLE), 0, 1)
    sets, own_sets = unpack_parents(parents), unpack_parents(dag)
    corrections: Corrections = {}
    holding: list[list[frozenset[int]]] = [[] for _ in dag]
    for row in sorted(np.flatnonzero(say), key=lambda row: (len(sets[row]), -log_odds[row])):
        child = int(children[row])
        new, old = frozenset({child, *sets[row]}), frozenset({child, *own_sets[child]})
        had = sum(corrections[own] * ((own <= new) - (own <= old)) for own in holding[child])
        key = new if not new < old else old if old not in corrections else old - new | {child}
        if key not in corrections:
            corrections[key] = (
                say[row] * (log_odds[row] - mean[row] - had) * (-1 if new < old else 1)
            )
            for member in key:
                holding[member].append(key)
    return PooledScorer(parts, corrections, dag)
