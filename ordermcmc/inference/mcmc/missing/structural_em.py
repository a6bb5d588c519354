"""Structural EM (Friedman 1997) by multiple imputation: completions, and one score for them all.

A pilot DAG and its completions are improved in turn. Each such search may settle on a wrong family,
so the score is the mean over several that are independent.
"""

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
from ordermcmc.families.build import SCREENING_BUDGET
from ordermcmc.families.model import Model
from ordermcmc.families.plausible import heaviest_dag
from ordermcmc.inference.mcmc.missing.counts import CountImputer
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.gaussian import GaussianImputer
from ordermcmc.inference.mcmc.missing.imputer import SETTLING_SWEEPS, Imputer
from ordermcmc.inference.mcmc.missing.metropolis import MetropolisImputer
from ordermcmc.inference.mcmc.missing.neighbours import corrected, find_neighbours
from ordermcmc.models.dirichlet.scorer import CategoricalScorer
from ordermcmc.models.gaussian.scorer import GaussianScorer
from ordermcmc.models.pooled import PooledScorer

# The score costs as many times more as there are completions, and its noise falls with their root.
MOST_PILOTS, COPIES_A_PILOT, COPIED_CELLS = 4, 2, 2e7
# A pilot is only a start, so it is found with small sets at first.
FIRST_BOUND = 3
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
    progress.stage("Filling the missing cells")
    imputer = new_imputer(model, gaps := Gaps(model.dataset))
    pilots = int(np.clip(COPIED_CELLS / gaps.is_outside.size / COPIES_A_PILOT, 1, MOST_PILOTS))
    found = [_under_one_pilot(imputer, 0, workers)]
    while len(found) < pilots and not has_spent(TIME_SHARE):
        found.append(_under_one_pilot(imputer, len(found), workers))
    scorer = PooledScorer.mean_of(found)
    scorer.is_cut_short = has_spent(TIME_SHARE)
    prune = model.options.prune * (PRUNING_MARGIN if model.draws_gaps else 1)
    options, warnings = replace(model.options, prune=prune), model.warnings + gaps.warnings
    return replace(model.scored_by(scorer), options=options, warnings=warnings)


def _under_one_pilot(imputer: Imputer, number: int, workers: Workers) -> PooledScorer:
    model, gaps = imputer.model, imputer.gaps
    rng = np.random.default_rng([canonical.SEED, number])
    completions = [gaps.first_imputed(rng) for _ in range(COPIES_A_PILOT)]
    asked = model.options.max_parents
    most = gaps.variables if asked == "auto" else int(asked)
    bound = min(max(FIRST_BOUND, int(model.required.sum(axis=0).max())), most)
    allowed = model.design.allowed.copy()
    allowed[: gaps.variables] &= ~(gaps.is_thin | gaps.is_thin[:, None]) | model.required

    def pilot(scored: Model) -> Parents:
        options = replace(model.options, max_parents=bound, directions="structure")
        small = replace(scored, design=replace(scored.design, allowed=allowed), options=options)
        table = build_table(small, workers=workers, budget=SCREENING_BUDGET, time_share=TIME_SHARE)
        return heaviest_dag(table, workers)

    def settled(dag: Parents) -> list[Floats]:
        tasks = [(own, new_stream(int(rng.integers(2**62)))) for own in completions]
        return list(workers.map(_settled, (imputer, dag), tasks))

    dag = pilot(model.with_data(gaps.completed(completions[0])))
    if (1 - len(gaps.rows) / gaps.is_outside.size) ** FIRST_BOUND < NEARLY_WHOLE:
        # Parents that matter only together are no step away. Rows seen twice show them too.
        tables = [*map(gaps.completed, settled(dag))]
        dag = pilot(model.with_data(stacked(tables)))
    for turn in count(1):
        completions = settled(dag)
        parts = [*map(imputer.scorer, completions)]
        neighbours = find_neighbours(model, parts, imputer, completions, dag, most, workers)
        sizes = (neighbours.parents != NO_PARENT).sum(axis=1)
        bound = int(sizes[neighbours.log_odds > 0].max(initial=bound))
        scorer = corrected(parts, dag, neighbours)
        if turn == MOST_ROUNDS or has_spent(TIME_SHARE):
            break
        pooled = model.scored_by(scorer)
        if _log_weight(pooled, better := pilot(pooled)) < _log_weight(pooled, dag) + CLEAR_GAIN:
            break
        dag = better
    return scorer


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
