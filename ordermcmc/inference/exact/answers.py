"""From a table of parent sets to the exact `Estimates`."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from ordermcmc.core.arrays import Floats
from ordermcmc.core.deadline import OutOfTimeError, cut_off, time_limit
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.machine import usable_cores
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.workers import SERIAL, Workers, open_workers
from ordermcmc.families.sets import by_member, require_a_dag
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.estimates import Draws, Estimates, Feature
from ordermcmc.inference.exact.best import best_rows
from ordermcmc.inference.exact.completions import completion_weights
from ordermcmc.inference.exact.draws import draw_by_layers, draw_by_order
from ordermcmc.inference.exact.enumeration import every_dag
from ordermcmc.inference.exact.evidence import log_prior_total
from ordermcmc.inference.exact.lattice import Lattice, new_lattice
from ordermcmc.inference.exact.marginals import family_probabilities
from ordermcmc.inference.exact.wide import Wides, to_log
from ordermcmc.inference.features import derive_feature
from ordermcmc.inference.method import Context
from ordermcmc.options import SamplingOptions

FEWEST_DRAWS, ROUGH_DRAWS, ROUGH_TOLERANCE = 20_000, 2000, 0.05
MOST_DRAWS = 1_000_000

# Enumeration lists the heaviest DAGs that hold all but this much of the posterior. If they are
# too many to store, independent draws stand for them.
UNLISTED_MASS = 1e-12
MOST_LISTED = 200_000


class Job(NamedTuple):
    table: FamilyTable
    lattice: Lattice
    threads: Workers
    progress: Progress


def solve(
    way: Callable[[Job, SamplingOptions], tuple[Estimates, float]],
    table: FamilyTable,
    options: SamplingOptions,
    context: Context,
) -> Estimates:
    """The answer `by_enumeration` or `by_recursion`, with the evidence if the model is known."""
    weighting, model, progress = str(options.weighting), context.model, context.progress
    try:
        with time_limit(options.max_time), cut_off(), _threads(context.workers) as own:
            job = Job(table, new_lattice(table, weighting), own, progress)
            estimates, log_total = way(job, options)
            log_prior = log_prior_total(model, table, weighting, own, progress) if model else None
    except OutOfTimeError as error:
        raise OutOfTimeError(f"{error} `method='order'` needs far less time.") from None
    log_total += float(table.log_weight[table.start[:-1]].sum())
    return replace(
        estimates,
        diagnostics={**estimates.diagnostics, "log_total_weight": log_total},
        log_evidence=None if log_prior is None else float(log_total - log_prior),
    )


def exact_edges(
    table: FamilyTable, weighting: str, *, workers: Workers = SERIAL, progress: Progress = SILENT
) -> Floats:
    """Edge probabilities alone, by [source, target]."""
    with _threads(workers) as threads:
        return _edges(Job(table, new_lattice(table, weighting), threads, progress))[0]


def _threads(workers: Workers) -> AbstractContextManager[Workers]:
    """The recursion shares large arrays, so it runs in this process whatever the executor."""
    return open_workers(min(workers.jobs, usable_cores()))


def by_enumeration(job: Job, options: SamplingOptions) -> tuple[Estimates, float]:
    table, lattice, _, progress = job
    progress.stage("Visiting every DAG")
    rows, log_weight = every_dag(lattice)
    require_a_dag(len(rows) > 0)
    log_total = float(logsumexp(log_weight))
    lightest_first = np.argsort(log_weight)
    weights = np.exp(log_weight[lightest_first] - log_total)
    listed = np.cumsum(weights) > UNLISTED_MASS
    listed_rows, weights = rows[lightest_first[listed][::-1]], weights[listed][::-1]
    dags, weights = table.parents[listed_rows], weights / weights.sum()
    features = {
        name: _exactly(count_feature(dags, name, weights=weights))
        for name in ("edge", "link", "markov", "path")
    }
    draws = Draws(dags[None], weights=weights[None])
    if len(dags) > MOST_LISTED:
        rng = np.random.default_rng(options.seed)
        draws = Draws(rng.choice(dags, (1, _draw_count(options)), p=weights), independent=True)
    estimates = Estimates(
        features,
        draws,
        converged=True,
        diagnostics={"dags_visited": len(rows)},
        best_dag=dags[np.argmax(sum(lattice.log_weight[own] for own in listed_rows.T))],
    )
    return estimates, log_total


def by_recursion(job: Job, options: SamplingOptions) -> tuple[Estimates, float]:
    table, lattice, threads, progress = job
    edge, rest = _edges(job)
    progress.stage("Drawing DAGs")
    draw = draw_by_layers if lattice.dag_weighting else draw_by_order
    rows, orders = draw(lattice, rest, _draw_count(options), options.seed or 0, threads, progress)
    draws = Draws(table.parents[rows][None], orders, independent=True)
    log_total = float(to_log(rest[0]))
    del rest  # The next step needs the memory.
    progress.stage("Finding the best DAG")
    best = table.parents[best_rows(lattice, threads, progress)]
    features = {"edge": _exactly(edge), "link": _exactly(edge + edge.T)}
    features["markov"] = derive_feature("markov", draws, None, features.__getitem__)
    diagnostics = {"independent_draws": len(rows)}
    return Estimates(features, draws, True, diagnostics=diagnostics, best_dag=best), log_total


def _edges(job: Job) -> tuple[Floats, Wides]:
    """Their probabilities, and the weights R(U) that those come from."""
    table, lattice, threads, progress = job
    progress.stage(f"Summing over {1 << lattice.variables:,} subsets")
    rest = completion_weights(lattice, threads, progress)
    require_a_dag(rest[0].real > 0)
    progress.stage("Weighing the edges")
    shares = np.split(family_probabilities(lattice, rest, threads, progress), table.start[1:-1])
    n, sets = table.variables, np.split(table.parents, table.start[1:-1])
    edge = np.transpose([by_member(*own, n) for own in zip(sets, shares, strict=True)])
    # Each total is 1 but for rounding. Dividing by it makes a required edge 1.
    return edge / [own.sum() for own in shares], rest


def _draw_count(options: SamplingOptions) -> int:
    """Enough for a standard error within the tolerance, even at a probability of one half."""
    wanted = 0.25 / max(options.tolerance, 1e-9) ** 2
    fewest = FEWEST_DRAWS if options.tolerance < ROUGH_TOLERANCE else ROUGH_DRAWS
    return min(max(math.ceil(wanted), fewest), MOST_DRAWS)


def _exactly(probability: Floats) -> Feature:
    """What is certain but for rounding becomes certain."""
    probability = np.where(probability > 1 - UNLISTED_MASS, 1.0, probability)
    return Feature(probability, np.zeros_like(probability))
