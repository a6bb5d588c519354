"""From a table of parent sets to the exact `Estimates`."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from ordermcmc.core.arrays import NO_PARENT, Floats
from ordermcmc.core.deadline import OutOfTimeError, cut_off, time_limit
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.machine import usable_cores
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.workers import SERIAL, Workers, open_workers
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
from ordermcmc.inference.method import Context
from ordermcmc.options import SamplingOptions

FEWEST_DRAWS = 20_000
MOST_DRAWS = 1_000_000

# Enumeration lists the heaviest DAGs that hold all but this much of the posterior. If they are
# too many to store, independent draws stand for them.
UNLISTED_MASS = 1e-12
MOST_LISTED = 200_000


def solve(
    way: Callable[..., tuple[Estimates, float]],
    table: FamilyTable,
    options: SamplingOptions,
    context: Context,
) -> Estimates:
    """The answer `by_enumeration` or `by_recursion`, with the evidence if the model is known."""
    weighting, model, progress = str(options.weighting), context.model, context.progress
    lattice = new_lattice(table, weighting)
    with _within(options), _threads(context.workers) as threads:
        estimates, log_total = way(table, lattice, options, threads, progress)
        log_total += float(table.log_weight[table.start[:-1]].sum())
        log_prior = log_prior_total(model, table, weighting, threads, progress) if model else None
    return replace(
        estimates,
        diagnostics={**estimates.diagnostics, "log_total_weight": log_total},
        log_evidence=None if log_prior is None else float(log_total - log_prior),
    )


def exact_edges(
    table: FamilyTable, weighting: str, *, workers: Workers = SERIAL, progress: Progress = SILENT
) -> Floats:
    """Edge probabilities alone, by [source, target]."""
    lattice = new_lattice(table, weighting)
    with _threads(workers) as threads:
        return _edges(table, lattice, _completions(lattice, threads, progress), threads, progress)


@contextmanager
def _within(options: SamplingOptions) -> Iterator[None]:
    try:
        with time_limit(options.max_time), cut_off():
            yield
    except OutOfTimeError as error:
        raise OutOfTimeError(f"{error} `method='order'` needs far less time.") from None


def _threads(workers: Workers) -> AbstractContextManager[Workers]:
    """The recursion shares large arrays, so it runs in this process whatever the executor."""
    return open_workers(min(workers.jobs, usable_cores()))


def by_enumeration(
    table: FamilyTable,
    lattice: Lattice,
    options: SamplingOptions,
    threads: Workers,
    progress: Progress,
) -> tuple[Estimates, float]:
    progress.stage("Visiting every DAG")
    rows, log_weight = every_dag(lattice)
    _require_a_dag(len(rows) > 0)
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


def by_recursion(
    table: FamilyTable,
    lattice: Lattice,
    options: SamplingOptions,
    threads: Workers,
    progress: Progress,
) -> tuple[Estimates, float]:
    rest = _completions(lattice, threads, progress)
    edge = _edges(table, lattice, rest, threads, progress)
    draws = _draws(table, lattice, rest, options, threads, progress)
    log_total = float(to_log(rest[0]))
    del rest  # The next step needs the memory.
    progress.stage("Finding the best DAG")
    best = table.parents[best_rows(lattice, threads, progress)]
    link = _exactly(edge + edge.T)
    estimates = Estimates(
        {"edge": _exactly(edge), "link": link, "markov": _markov(link.probability, draws)},
        draws,
        converged=True,
        diagnostics={"independent_draws": draws.dags.shape[1]},
        best_dag=best,
    )
    return estimates, log_total


def _completions(lattice: Lattice, threads: Workers, progress: Progress) -> Wides:
    progress.stage(f"Summing over {1 << lattice.variables:,} subsets")
    rest = completion_weights(lattice, threads, progress)
    _require_a_dag(rest[0].real > 0)
    return rest


def _edges(
    table: FamilyTable, lattice: Lattice, rest: Wides, threads: Workers, progress: Progress
) -> Floats:
    progress.stage("Weighing the edges")
    probability = family_probabilities(lattice, rest, threads, progress)
    children = np.repeat(np.arange(table.variables), np.diff(table.start))
    rows, slots = np.nonzero(table.parents != NO_PARENT)
    edge = np.zeros((table.variables, table.variables))
    np.add.at(edge, (table.parents[rows, slots], children[rows]), probability[rows])
    # Each total is 1 but for rounding. Dividing by it makes a required edge exactly 1.
    return edge / np.bincount(children, probability)


def _draws(
    table: FamilyTable,
    lattice: Lattice,
    rest: Wides,
    options: SamplingOptions,
    threads: Workers,
    progress: Progress,
) -> Draws:
    count, seed = _draw_count(options), options.seed or 0
    progress.stage("Drawing DAGs")
    if lattice.dag_weighting:
        rows = draw_by_layers(lattice, rest, count, seed, threads, progress)
        return Draws(table.parents[rows][None], independent=True)
    rows, orders = draw_by_order(lattice, rest, count, seed, threads, progress)
    return Draws(table.parents[rows][None], orders[None], independent=True)


def _draw_count(options: SamplingOptions) -> int:
    """Enough for a standard error within the tolerance, even at a probability of one half."""
    wanted = 0.25 / max(options.tolerance, 1e-9) ** 2
    return min(max(math.ceil(wanted), FEWEST_DRAWS), MOST_DRAWS)


def _markov(link: Floats, draws: Draws) -> Feature:
    """The link is exact. Only the chance that an unlinked pair shares a child is counted."""
    dags = draws.dags[0]
    linked = count_feature(dags, "link")
    spouses, unlinked = count_feature(dags, "markov") - linked, len(dags) - linked
    # Never seeing a thing does not make it impossible: half a hit and half a miss are added.
    softened = (spouses + 0.5) / (unlinked + 1)
    error = (1 - link) * np.sqrt(softened * (1 - softened) / (unlinked + 1))
    np.fill_diagonal(error, 0)
    return Feature(link + (1 - link) * spouses / np.maximum(unlinked, 1), error)


def _exactly(probability: Floats) -> Feature:
    """What is certain but for rounding becomes certain."""
    probability = np.where(probability > 1 - UNLISTED_MASS, 1.0, probability)
    return Feature(probability, np.zeros_like(probability))


def _require_a_dag(exists: bool) -> None:
    if not exists:
        raise InputError(
            "No DAG can be made of the allowed parent sets. Require or forbid fewer edges."
        )
