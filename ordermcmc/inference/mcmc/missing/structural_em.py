"""Structural EM (Friedman 1997) by multiple imputation: completions, and one score for them all.

A pilot DAG and independent completions are improved in turn. Their mean score favours the pilot,
since cells drawn under an edge repeat its evidence and cells drawn without one dilute it. So each
of the pilot's close rivals gets a bonus that brings its odds to those on the seen cells alone.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints, Parents, unpack_parents
from ordermcmc.core.deadline import has_spent
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.data.stacking import stacked
from ordermcmc.families import build_table
from ordermcmc.families.build import SCOUTING
from ordermcmc.families.model import Model
from ordermcmc.families.pilot import heaviest_dag
from ordermcmc.families.sets import stack, tidy
from ordermcmc.inference.mcmc.missing.counts import CountImputer
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.gaussian import GaussianImputer
from ordermcmc.inference.mcmc.missing.imputer import Imputer
from ordermcmc.inference.mcmc.missing.metropolis import MetropolisImputer
from ordermcmc.inference.mcmc.missing.tallies import Tallies
from ordermcmc.models.dirichlet.scorer import CategoricalScorer
from ordermcmc.models.gaussian.scorer import GaussianScorer
from ordermcmc.models.pooled import Bonuses, PooledScorer
from ordermcmc.models.scorer import Scorer

MOST_COPIES, FEWEST_COPIES, COPIED_CELLS = 8, 2, 2e7
PILOT_COPIES, RIVAL_COPIES = 3, 4
MOST_ROUNDS, FIRST_BOUND = 4, 3
RIVALS_A_CHILD = 8
NEGLIGIBLE = -12.0
"""A rival with these log odds on the seen cells needs no bonus."""

NEARLY_WHOLE, CLEAR_GAIN, TIME_SHARE = 0.9, 2.0, 0.5


class Pooled(NamedTuple):
    """The `model` of a table without gaps, whose score stands for the `completions`."""

    imputer: Imputer
    model: Model
    completions: list[Floats]
    pilot: Parents


class Alternatives(NamedTuple):
    """Other parents for some children, and each one's log odds against the pilot's."""

    children: Ints
    parents: Parents
    log_odds: Floats


def structural_em(model: Model, workers: Workers = SERIAL, progress: Progress = SILENT) -> Pooled:
    """Its draws have a fixed seed, so that the score is a function of the table."""
    gaps = Gaps(model.dataset)
    imputer, rng = new_imputer(model, gaps), np.random.default_rng(0)
    copies = int(np.clip(COPIED_CELLS / gaps.is_outside.size, FEWEST_COPIES, MOST_COPIES))
    completions = [gaps.first_imputed(rng) for _ in range(copies)]
    asked = model.options.max_parents
    most = gaps.variables if asked == "auto" else int(asked)
    bound = min(max(FIRST_BOUND, int(model.required.sum(axis=0).max())), most)

    def pilot(scored: Model) -> Parents:
        small = replace(scored, options=replace(model.options, max_parents=bound))
        table = build_table(small, workers=workers, budget=SCOUTING, time_share=TIME_SHARE)
        return heaviest_dag(table, workers)

    def settled(dag: Parents, turn: int) -> list[Floats]:
        tasks = [(own, new_stream(turn, copy)) for copy, own in enumerate(completions)]
        return list(workers.map(_settled, (imputer, dag), tasks))

    progress.stage("Filling the missing cells")
    dag = pilot(model.with_data(gaps.completed(completions[0])))
    if (whole := (1 - len(gaps.rows) / gaps.is_outside.size) ** FIRST_BOUND) < NEARLY_WHOLE:
        # Parents that matter only together are no step away. Rows seen twice show them too.
        tables = [*map(gaps.completed, settled(dag, MOST_ROUNDS)[: math.ceil(1 / whole)])]
        dag = pilot(model.with_data(stacked(tables)))
    for turn in range(MOST_ROUNDS):
        completions = settled(dag, turn)
        parts = [*map(imputer.scorer, completions)]
        rivals = _rivals(_pooled(model, parts), imputer, completions, dag, most, workers)
        sizes = (rivals.parents != NO_PARENT).sum(axis=1)
        bound = int(sizes[rivals.log_odds > 0].max(initial=bound))
        if turn + 1 == MOST_ROUNDS or has_spent(TIME_SHARE):
            break
        quick = _corrected(model, parts[:PILOT_COPIES], dag, rivals)
        if _log_weight(quick, better := pilot(quick)) < _log_weight(quick, dag) + CLEAR_GAIN:
            break
        dag = better
    pooled = _corrected(model, parts, dag, rivals)
    pooled.scorer.is_cut_short = has_spent(TIME_SHARE)
    return Pooled(imputer, pooled, completions, dag)


def new_imputer(model: Model, gaps: Gaps) -> Imputer:
    scorer = model.bound
    if isinstance(scorer, CategoricalScorer):
        return CountImputer(model, gaps, scorer)
    if isinstance(scorer, GaussianScorer) and scorer.name == "bge" and not scorer.groupings:
        return GaussianImputer(model, gaps, scorer.coding)
    return MetropolisImputer(model, gaps)


def _pooled(model: Model, parts: list[Scorer], bonuses: Bonuses | None = None) -> Model:
    scorer = PooledScorer(parts, bonuses or {})
    return replace(model, design=scorer.design, bound=scorer)


def _log_weight(model: Model, dag: Parents) -> float:
    return float(model.log_weight(np.arange(len(dag)), dag).sum())


def _settled(shared: tuple[Imputer, Parents], task: tuple[Floats, Bits]) -> Floats:
    imputed = task[0].copy()
    shared[0].settle(imputed, shared[1], task[1].copy())
    return imputed


def _rivals(
    model: Model,
    imputer: Imputer,
    completions: list[Floats],
    dag: Parents,
    bound: int,
    workers: Workers,
) -> Alternatives:
    """The likeliest sets that add, drop or swap one parent. A score that varies may rise."""
    assert isinstance(model.scorer, PooledScorer)
    children, parents = _neighbours(dag, bound)
    prior = model.log_prior(children, parents) - model.log_prior(np.arange(len(dag)), dag)[children]
    gains = np.array(
        [
            part.score(children, parents) - part.score(np.arange(len(dag)), dag)[children]
            for part in model.scorer.parts
        ]
    )
    hope = prior + gains.mean(axis=0) + 1.5 * gains.var(axis=0) + gains.std(axis=0)
    rows = np.flatnonzero((hope > NEGLIGIBLE) & (gains.std(axis=0) > 1e-6))
    turn = np.argsort(imputer.gaps.sequence[1])[children]
    rows = rows[np.lexsort([-hope[rows].round(6), turn[rows]])]
    rows = rows[np.arange(len(rows)) - turn[rows].searchsorted(turn[rows]) < RIVALS_A_CHILD]
    children, parents, relaxed = children[rows], parents[rows], gains[:, rows].mean(axis=0)
    if isinstance(imputer, CountImputer) and imputer.sums_out:
        shared = imputer, imputer.tallies(completions[0], dag, (children, parents))
        tasks = [(own, new_stream(copy)) for copy, own in enumerate(completions[:RIVAL_COPIES])]
        each = gains[: len(tasks), rows] + list(workers.map(_relaxations, shared, tasks))
        relaxed = logsumexp(each, axis=0, b=1 / len(tasks))
    return Alternatives(children, parents, relaxed + prior[rows])


def _relaxations(shared: tuple[CountImputer, Tallies], task: tuple[Floats, Bits]) -> Floats:
    """What each rival gains when the cells may follow it."""
    imputer, tallies = shared
    never = np.full(len(tallies.members) - imputer.gaps.variables, np.inf)
    rivals = imputer.move(task[0].copy(), tallies, 0, never, task[1].copy())
    return rivals.log_factor - rivals.held_factor


def _neighbours(dag: Parents, bound: int) -> tuple[Ints, Parents]:
    leads_to, children, sets = count_feature(dag[None], "path") > 0, [], []
    for child, own in enumerate(unpack_parents(dag)):
        bases = np.tile(np.array([*own, NO_PARENT], np.int16), (len(own) + 1, 1))
        np.fill_diagonal(bases, NO_PARENT)
        extras = np.setdiff1d(np.flatnonzero(~leads_to[child]), [child, *own])
        grown = np.repeat(bases[: len(own) + (len(own) < bound)], len(extras), axis=0)
        grown[:, -1] = np.resize(extras, len(grown))
        sets += [tidy(bases[:-1]), tidy(grown)]
        children += [child] * (len(own) + len(grown))
    return np.array(children, np.int64), stack(sets)


def _corrected(model: Model, parts: list[Scorer], dag: Parents, rivals: Alternatives) -> Model:
    """A rival's bonus goes to its family, smallest first.

    One that drops a parent takes it from the pilot's family instead, or else from that link.
    """
    (children, parents, log_odds), plain = rivals, _pooled(model, parts)
    mean = (
        plain.log_weight(children, parents) - plain.log_weight(np.arange(len(dag)), dag)[children]
    )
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
