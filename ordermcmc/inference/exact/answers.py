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
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import SERIAL, Workers, open_workers
from ordermcmc.families.sets import by_member, require_a_dag
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.estimates import Draws, Estimates, Feature
from ordermcmc.inference.exact.best import best_rows
from ordermcmc.inference.exact.completions import completion_weights
from ordermcmc.inference.exact.draws import draw_by_layers, draw_by_order
from ordermcmc.inference.exact.enumeration import every_dag, every_dag_by_orders
from ordermcmc.inference.exact.evidence import log_prior_total
from ordermcmc.inference.exact.lattice import SubsetLattice, new_lattice
from ordermcmc.inference.exact.marginals import family_probabilities
from ordermcmc.inference.exact.wide import Wides, to_log
from ordermcmc.inference.features import derive_feature
from ordermcmc.inference.given_orders import GivenOrders
from ordermcmc.inference.method import Context
from ordermcmc.inference.second_stage import second_stage
from ordermcmc.options import SamplingOptions

FEWEST_DRAWS, ROUGH_DRAWS, ROUGH_TOLERANCE = 20_000, 2000, 0.05
MOST_DRAWS, REFERENCE_DRAWS = 1_000_000, 200_000

# Enumeration lists the heaviest DAGs that hold all but this much of the posterior. If they are
# too many to store, independent draws stand for them.
UNLISTED_MASS = 1e-12
MOST_LISTED = 200_000
LISTABLE = 5
"""Up to so many variables, every order is listed with its DAGs in a moment."""


class Job(NamedTuple):
    table: FamilyTable
    lattice: SubsetLattice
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
    """Edge probabilities alone, by [source, target].

    With a coarse table under DAG weighting they may be averages over draws, within about 0.002.
    """
    with _threads(workers) as threads:
        job = Job(table, new_lattice(table, weighting), threads, progress)
        lattice, rest = _of_orders(job)
        if not _has_exact_edges(job):
            return _drawn(job, lattice, rest, REFERENCE_DRAWS, 0)[1]["edge"].probability
        return _edges(job, lattice, rest)


def _threads(workers: Workers) -> AbstractContextManager[Workers]:
    """The recursion shares large arrays, so it runs in this process whatever the executor."""
    return open_workers(min(workers.jobs, usable_cores()))


def by_enumeration(job: Job, options: SamplingOptions) -> tuple[Estimates, float]:
    table, lattice, _, progress = job
    progress.stage("Visiting every DAG")
    rows, log_weight = every_dag(lattice)
    require_a_dag(len(rows) > 0)
    log_total = float(logsumexp(log_weight))
    best = table.parents[rows[np.argmax(sum(lattice.log_weight[own] for own in rows.T))]]
    visited, log_probability = len(rows), log_weight - log_total
    if table.coarse:
        rows, log_probability = every_dag_by_orders(table, lattice.dag_weighting)
    lightest_first = np.argsort(log_probability)
    weights = np.exp(log_probability[lightest_first])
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
    diagnostics = {"dags_visited": visited}
    return Estimates(features, draws, True, diagnostics=diagnostics, best_dag=best), log_total


def by_recursion(job: Job, options: SamplingOptions) -> tuple[Estimates, float]:
    """The evidence and the best DAG are those of all the rows, whatever the orders rest on."""
    table, _, threads, progress = job
    lattice, rest = _of_orders(job)
    draws, features = _drawn(job, lattice, rest, _draw_count(options), options.seed or 0)
    if _has_exact_edges(job):
        edge = _edges(job, lattice, rest)
        features = {"edge": _exactly(edge), "link": _exactly(edge + edge.T)}
    log_total = float(to_log(rest[0]))
    del rest  # The next steps need the memory.
    if table.coarse:
        log_total = to_log(completion_weights(job.lattice, threads, progress)[0])
    progress.stage("Finding the best DAG")
    best = table.parents[best_rows(job.lattice, threads, progress)]
    features["markov"] = derive_feature("markov", draws, None, features.__getitem__)
    diagnostics = {"independent_draws": draws.dags.shape[1]}
    return Estimates(features, draws, True, diagnostics=diagnostics, best_dag=best), log_total


def _of_orders(job: Job) -> tuple[SubsetLattice, Wides]:
    """The lattice that the orders follow, and its weights R(U)."""
    table, lattice, threads, progress = job
    if table.coarse:
        lattice = new_lattice(
            table.coarse, "dag" if lattice.dag_weighting else "order", lattice.low
        )
    progress.stage(f"Summing over {1 << lattice.variables:,} subsets")
    rest = completion_weights(lattice, threads, progress)
    require_a_dag(rest[0].real > 0)
    return lattice, rest


def _drawn(
    job: Job, lattice: SubsetLattice, rest: Wides, count: int, seed: int
) -> tuple[Draws, dict[str, Feature]]:
    """Independent draws. With a coarse table, also their estimates of the edges and links."""
    table, _, threads, progress = job
    progress.stage("Drawing DAGs")
    draw = draw_by_layers if lattice.dag_weighting else draw_by_order
    rows, orders = draw(lattice, rest, count, seed, threads, progress)
    if not table.coarse:
        return Draws(table.parents[rows][None], orders, independent=True), {}
    coarse = Draws(table.coarse.parents[rows][None], orders)
    return second_stage(GivenOrders(table), coarse, new_stream(seed))


def _has_exact_edges(job: Job) -> bool:
    """The orders of coarse DAGs follow no recursion over subsets, so they must be listed."""
    return not (job.table.coarse and job.lattice.dag_weighting) or job.table.variables <= LISTABLE


def _edges(job: Job, lattice: SubsetLattice, rest: Wides) -> Floats:
    table, credited, threads, progress = job
    progress.stage("Weighing the edges")
    if table.coarse and lattice.dag_weighting:
        rows, log_probability = every_dag_by_orders(table, True)
        return count_feature(table.parents[rows], "edge", weights=np.exp(log_probability))
    by_row = family_probabilities(lattice, rest, credited, threads, progress)
    shares, sets = np.split(by_row, table.start[1:-1]), np.split(table.parents, table.start[1:-1])
    edge = np.transpose(
        [by_member(*own, table.variables) for own in zip(sets, shares, strict=True)]
    )
    # Each total is 1 but for rounding. Dividing by it makes a required edge 1.
    return edge / [own.sum() for own in shares]


def _draw_count(options: SamplingOptions) -> int:
    """Enough for a standard error within the tolerance, even at a probability of one half."""
    wanted = 0.25 / max(options.tolerance, 1e-9) ** 2
    fewest = FEWEST_DRAWS if options.tolerance < ROUGH_TOLERANCE else ROUGH_DRAWS
    return min(max(math.ceil(wanted), fewest), MOST_DRAWS)


def _exactly(probability: Floats) -> Feature:
    """What is certain but for rounding becomes certain."""
    probability = np.where(probability > 1 - UNLISTED_MASS, 1.0, probability)
    return Feature(probability, np.zeros_like(probability))
