"""Structural EM (Friedman 1997) by multiple imputation: completions, and one score for them all.

A pilot DAG and independent completions are improved in turn.
"""

import math
from dataclasses import replace
from itertools import count

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Parents
from ordermcmc.core.deadline import has_spent
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.data import canonical
from ordermcmc.data.stacking import stacked
from ordermcmc.families import build_table
from ordermcmc.families.build import PILOT_BUDGET
from ordermcmc.families.model import Model
from ordermcmc.families.pilot import heaviest_dag
from ordermcmc.families.sets import tidy
from ordermcmc.inference.mcmc.missing.counts import CountImputer
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.gaussian import GaussianImputer
from ordermcmc.inference.mcmc.missing.imputer import SETTLING_SWEEPS, Imputer
from ordermcmc.inference.mcmc.missing.metropolis import MetropolisImputer
from ordermcmc.inference.mcmc.missing.neighbours import corrected, find_neighbours, self_made_edges
from ordermcmc.models.dirichlet.scorer import CategoricalScorer
from ordermcmc.models.gaussian.scorer import GaussianScorer

# The score costs as many times more as there are completions, and its noise falls with their root.
MOST_COPIES, FEWEST_COPIES, COPIED_CELLS = 8, 2, 2e7
# A pilot is only a start, so it is found on a few completions, with small sets at first.
PILOT_COPIES, FIRST_BOUND = 3, 3
# Rounds end when no pilot is better by this many nats, or with this share of the time.
MOST_ROUNDS, CLEAR_GAIN, TIME_SHARE = 4, 0.2, 0.5
# Where families are seen whole in this share of the rows, little evidence is diluted.
NEARLY_WHOLE = 0.9
# One completion may move a set's weight by some nats from the pooled one.
PRUNING_MARGIN = 0.01


def scored_model(model: Model, workers: Workers = SERIAL, progress: Progress = SILENT) -> Model:
    """The model itself or, if it needs imputation, one whose score pools some completions.

    Their draws have a fixed seed, so that the score is a function of the table.
    """
    if not model.needs_imputation:
        return model
    gaps = Gaps(model.dataset)
    imputer, rng = new_imputer(model, gaps), np.random.default_rng(canonical.SEED)
    copies = int(np.clip(COPIED_CELLS / gaps.is_outside.size, FEWEST_COPIES, MOST_COPIES))
    completions = [gaps.first_imputed(rng) for _ in range(copies)]
    asked = model.options.max_parents
    most = gaps.variables if asked == "auto" else int(asked)
    bound = min(max(FIRST_BOUND, int(model.required.sum(axis=0).max())), most)
    allowed = model.design.allowed.copy()
    allowed[: gaps.variables] &= ~(gaps.is_thin | gaps.is_thin[:, None]) | model.required

    def pilot(scored: Model) -> Parents:
        options = replace(model.options, max_parents=bound, directions="structure")
        small = replace(scored, design=replace(scored.design, allowed=allowed), options=options)
        table = build_table(small, workers=workers, budget=PILOT_BUDGET, time_share=TIME_SHARE)
        return heaviest_dag(table, workers)

    def settled(dag: Parents, turn: int) -> list[Floats]:
        tasks = [(own, new_stream(turn + 100 * canonical.SEED, copy)) for copy, own in enumerate(completions)]
        return list(workers.map(_settled, (imputer, dag), tasks))

    progress.stage("Filling the missing cells")
    dag = pilot(model.with_data(gaps.completed(completions[0])))
    if (whole := (1 - len(gaps.rows) / gaps.is_outside.size) ** FIRST_BOUND) < NEARLY_WHOLE:
        # Parents that matter only together are no step away. Rows seen twice show them too.
        tables = [*map(gaps.completed, settled(dag, 0)[: math.ceil(1 / whole)])]
        dag = pilot(model.with_data(stacked(tables)))
    for turn in count(1):
        completions = settled(dag, turn)
        parts = [*map(imputer.scorer, completions)]
        neighbours = find_neighbours(model, parts, imputer, completions, dag, most, workers)
        sizes = (neighbours.parents != NO_PARENT).sum(axis=1)
        bound = int(sizes[neighbours.log_odds > 0].max(initial=bound))
        barred = self_made_edges(dag, neighbours)
        if turn >= MOST_ROUNDS * (1 + bool(barred)) or has_spent(TIME_SHARE):
            break
        for child, parent in barred.items():
            allowed[parent, child] = allowed[child, parent] = False
            dag[child] = tidy(np.where(dag[child] == parent, NO_PARENT, dag[child]))
        if barred:
            continue
        quick = corrected(model, parts[:PILOT_COPIES], dag, neighbours)
        if _log_weight(quick, better := pilot(quick)) < _log_weight(quick, dag) + CLEAR_GAIN:
            break
        dag = better
    pooled = corrected(model, parts, dag, neighbours)
    pooled.scorer.is_cut_short = has_spent(TIME_SHARE)
    prune = model.options.prune * (PRUNING_MARGIN if model.draws_gaps else 1)
    options, warnings = replace(model.options, prune=prune), model.warnings + gaps.warnings
    return replace(pooled, options=options, warnings=warnings)


def new_imputer(model: Model, gaps: Gaps) -> Imputer:
    scorer = model.bound
    if isinstance(scorer, CategoricalScorer):
        return CountImputer(model, gaps, scorer)
    if isinstance(scorer, GaussianScorer) and scorer.name == "bge" and not scorer.categories:
        return GaussianImputer(model, gaps, scorer.coding)
    return MetropolisImputer(model, gaps)


def _log_weight(model: Model, dag: Parents) -> float:
    return float(model.log_weight(np.arange(len(dag)), dag).sum())


def _settled(shared: tuple[Imputer, Parents], task: tuple[Floats, Bits]) -> Floats:
    imputed = task[0].copy()
    shared[0].settle(imputed, shared[1], task[1].copy(), SETTLING_SWEEPS)
    return imputed
