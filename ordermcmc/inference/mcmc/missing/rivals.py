"""The close rivals of a pilot DAG, and the bonuses that give them their odds on the seen cells.

The completions' mean score favours the pilot, since cells drawn under an edge repeat its evidence
and cells drawn without one dilute it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from ordermcmc.core.arrays import NO_PARENT, Bits, Bools, Floats, Ints, Parents, unpack_parents
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import Workers
from ordermcmc.families.model import Model
from ordermcmc.families.sets import stack, tidy
from ordermcmc.inference.mcmc.missing.counts import CountImputer
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.imputer import Imputer
from ordermcmc.inference.mcmc.missing.tallies import Tallies
from ordermcmc.models.pooled import Bonuses, PooledScorer
from ordermcmc.models.scorer import Scorer

# Each costs a pass over the rows with gaps in each of so many completions.
RIVALS_A_CHILD, RIVAL_COPIES = 8, 4
# A rival with these log odds needs no bonus. It gets the whole of one from half way there.
NEGLIGIBLE = -12.0
# An edge with less evidence than the first, and more than the second from its own imputations,
# would lend that to links that no rival corrects.
CLEAR_EVIDENCE, SELF_MADE = 3.0, 10.0


class Alternatives(NamedTuple):
    """Other parents for some children, and each one's log odds against the pilot's.

    Of those, the `relaxation` is what the completions' mean score lacks.
    """

    children: Ints
    parents: Parents
    log_odds: Floats
    relaxation: Floats


def _pooled(model: Model, parts: list[Scorer], bonuses: Bonuses | None = None) -> Model:
    scorer = PooledScorer(parts, bonuses or {})
    return replace(model, design=scorer.design, bound=scorer)


def _gains(
    value: Callable[[Ints, Parents], Floats], dag: Parents, children: Ints, parents: Parents
) -> Floats:
    """The value of each family, less that of its child's in the DAG."""
    return value(children, parents) - value(np.arange(len(dag)), dag)[children]


def find_rivals(
    model: Model,
    parts: list[Scorer],
    imputer: Imputer,
    completions: list[Floats],
    dag: Parents,
    bound: int,
    workers: Workers,
) -> Alternatives:
    """The likeliest sets that add, drop or swap one parent. A score that varies may rise."""
    children, parents = _neighbours(dag, bound, imputer.gaps.is_thin)
    prior = _gains(_pooled(model, parts).log_prior, dag, children, parents)
    gains = np.array([_gains(part.score, dag, children, parents) for part in parts])
    mean, spread = gains.mean(axis=0), gains.std(axis=0)
    hope = prior + mean + 1.5 * gains.var(axis=0) + spread
    rows = np.flatnonzero((hope > NEGLIGIBLE) & (spread > 1e-6))
    turn = np.argsort(imputer.gaps.sequence[1])[children]
    rows = rows[np.lexsort([-hope[rows].round(6), turn[rows]])]
    rows = rows[np.arange(len(rows)) - turn[rows].searchsorted(turn[rows]) < RIVALS_A_CHILD]
    children, parents, relaxed = children[rows], parents[rows], mean[rows]
    if isinstance(imputer, CountImputer) and imputer.sums_out:
        shared = imputer, imputer.tallies(completions[0], dag, (children, parents))
        tasks = [(own, new_stream(copy)) for copy, own in enumerate(completions[:RIVAL_COPIES])]
        each = list(workers.map(_from_gappy_rows, shared, tasks))
        pairs = zip(
            children.tolist(), unpack_parents(parents), unpack_parents(dag[children]), strict=True
        )
        relaxed = logsumexp(each, axis=0, b=1 / len(tasks))
        relaxed += [_from_whole_rows(parts[0], imputer.gaps, *pair) for pair in pairs]
    return Alternatives(children, parents, relaxed + prior[rows], relaxed - mean[rows])


def self_made_edges(dag: Parents, rivals: Alternatives) -> dict[int, int]:
    """For some children, the parent that the seen cells support least."""
    found = {}
    is_weak = (rivals.log_odds > -CLEAR_EVIDENCE) & (rivals.relaxation > SELF_MADE)
    for row in sorted(np.flatnonzero(is_weak), key=rivals.log_odds.__getitem__):
        child = int(rivals.children[row])
        old, new = {*dag[child].tolist(), NO_PARENT}, {*rivals.parents[row].tolist(), NO_PARENT}
        if new < old:
            [found[child]] = old - new
    return found


def _from_whole_rows(
    scorer: Scorer, gaps: Gaps, child: int, new: tuple[int, ...], old: tuple[int, ...]
) -> float:
    """A rival's log Bayes factor in the rows that show both families, under the score itself."""
    weights = gaps.weights.copy()
    for column in (child, *scorer.design.regressors(child, new + old)):
        weights[gaps.rows[gaps.of(column)]] = 0
    whole = scorer.with_data(replace(scorer.design.dataset, weights=weights))
    return whole.fit(child, new).log_evidence - whole.fit(child, old).log_evidence


def _from_gappy_rows(shared: tuple[CountImputer, Tallies], task: tuple[Floats, Bits]) -> Floats:
    """What the other rows add to each rival's."""
    imputer, tallies = shared
    never = np.full(len(tallies.members) - imputer.gaps.variables, np.inf)
    return imputer.move(task[0].copy(), tallies, 0, never, task[1].copy()).gappy_factor


def _neighbours(dag: Parents, bound: int, is_thin: Bools) -> tuple[Ints, Parents]:
    leads_to, children, sets = count_feature(dag[None], "path") > 0, [], []
    for child, own in enumerate(unpack_parents(dag)):
        bases = np.tile(np.array([*own, NO_PARENT], np.int16), (len(own) + 1, 1))
        np.fill_diagonal(bases, NO_PARENT)
        extras = np.setdiff1d(np.flatnonzero(~leads_to[child] & ~is_thin), [child, *own])
        grown = np.repeat(bases[: len(own) + (len(own) < bound)], len(extras), axis=0)
        grown[:, -1] = np.resize(extras, len(grown))
        sets += [tidy(bases[:-1]), tidy(grown)]
        children += [child] * (len(own) + len(grown))
    return np.array(children, np.int64), stack(sets)


def corrected(model: Model, parts: list[Scorer], dag: Parents, rivals: Alternatives) -> Model:
    """A rival's bonus goes to its family, smallest first.

    One that drops a parent takes it from the pilot's family instead, or else from that link.
    """
    children, parents, log_odds, _ = rivals
    mean = _gains(_pooled(model, parts).log_weight, dag, children, parents)
    say = np.clip(2 * (1 - np.maximum(log_odds, mean) / NEGLIGIBLE), 0, 1)
    sets, own_sets = unpack_parents(parents), unpack_parents(dag)
    bonuses: Bonuses = {}
    holding: list[list[frozenset[int]]] = [[] for _ in dag]
    for row in sorted(np.flatnonzero(say), key=lambda row: (len(sets[row]), -log_odds[row])):
        child = int(children[row])
        new, old = frozenset({child, *sets[row]}), frozenset({child, *own_sets[child]})
        had = sum(bonuses[own] * ((own <= new) - (own <= old)) for own in holding[child])
        key = new if not new < old else old if old not in bonuses else old - new | {child}
        if key not in bonuses:
            bonuses[key] = say[row] * (log_odds[row] - mean[row] - had) * (-1 if new < old else 1)
            for member in key:
                holding[member].append(key)
    return _pooled(model, parts, bonuses)
