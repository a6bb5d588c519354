"""Model averaging over the distinct high-scoring DAGs that hill-climbing finds."""

from collections.abc import Iterator

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Parents, heaviest_rows
from ordermcmc.core.deadline import time_is_up, time_limit
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.estimates import Draws, Estimates, Feature
from ordermcmc.inference.given_orders import GivenOrders
from ordermcmc.inference.method import PLAIN, Context, Method
from ordermcmc.inference.search.climbing import Landscape, Walk, climb, new_landscape
from ordermcmc.inference.search.neighbours import NO_ROW, link_families
from ordermcmc.inference.search.starts import HEAVIEST, SMALLEST, starting_dag
from ordermcmc.inference.second_stage import second_stage
from ordermcmc.options import SamplingOptions

MOST_DAGS = 10_000
CLIMBS_PER_ROUND = 8

# A DAG this many nats below the best changes no printed digit.
WINDOW = 20.0

BIAS_WARNING = (
    "Hill-climbing is biased: it averages only the DAGs that it found, so its probabilities lie "
    "too near 0 and 1, and it has no error bars. For the posterior use `method='order'` "
    "`weighting='dag'`."
)


class DagSearch:
    """The best distinct DAGs of the climbs so far, best first."""

    def __init__(self, table: FamilyTable, seed: int) -> None:
        self.table, self.seed = table, seed
        self.landscape = new_landscape(link_families(table))
        self.climbs = 0
        no_dags = np.zeros((0, table.variables), np.int64)
        self.found = Walk(no_dags, np.zeros(0), np.zeros(0, np.uint64))

    def restart(self, times: int, workers: Workers) -> None:
        tasks = [(self.seed, self.climbs + i, self.found.dags[:1]) for i in range(times)]
        walks = [self.found, *workers.map(_climb_once, self.landscape, tasks)]
        dags, log_weight, key = map(np.concatenate, zip(*walks, strict=True))
        distinct = np.unique(key, return_index=True)[1]
        kept = distinct[np.argsort(-log_weight[distinct], kind="stable")][:MOST_DAGS]
        kept = kept[log_weight[kept] > log_weight[kept[0]] - WINDOW]
        self.found = Walk(dags[kept], log_weight[kept], key[kept])
        self.climbs += times

    def weights(self) -> Floats:
        weights = np.exp(self.found.log_weight - self.found.log_weight[0])
        return weights / weights.sum()


def _climb_once(landscape: Landscape, task: tuple[int, int, Ints]) -> Walk:
    """The first climb starts from the empty graph. Of the others, one in four starts from a random
    order, and the rest from the best DAG so far with a random share of its families redrawn."""
    seed, number, best = task
    kept = None
    if len(best) and number % 4:
        rng = np.random.default_rng([seed, number])
        kept = np.where(rng.random(best.shape[1]) < rng.uniform(0.1, 0.7), NO_ROW, best[0])
    choice = HEAVIEST if number else SMALLEST
    return climb(landscape, starting_dag(landscape.links, choice, new_stream(seed, number), kept))


def hillclimb(table: FamilyTable, options: SamplingOptions, context: Context = PLAIN) -> Estimates:
    """The best DAG is that of all the rows, whatever the orders rest on."""
    with time_limit(options.max_time):
        search = _searched(table, options, context)
        best = table.parents[search.found.dags[0]]
        if table.coarse:
            search = _searched(table.coarse, options, context)
    dags, weights = _weighted_dags(search, table)
    unknown = np.full((table.variables, table.variables), np.nan)
    finished = search.climbs == options.restarts
    doubts = [] if finished else [f"time ran out after {search.climbs:,} climbs"]
    features = ("edge", "link", "markov", "path")
    return Estimates(
        {name: Feature(_average(dags, weights, name), unknown) for name in features},
        Draws(dags[None], weights=weights[None]),
        converged=finished,
        diagnostics={"restarts": search.climbs, "distinct_dags": len(dags), "doubts": doubts},
        warnings=(BIAS_WARNING,),
        best_dag=best,
    )


def _searched(table: FamilyTable, options: SamplingOptions, context: Context) -> DagSearch:
    context.progress.stage("Hill-climbing")
    search = DagSearch(table, options.seed or 0)
    search.restart(1, SERIAL)  # Compiles in this thread, where Ctrl-C can stop it.
    while search.climbs < options.restarts and not time_is_up():
        search.restart(min(CLIMBS_PER_ROUND, options.restarts - search.climbs), context.workers)
        context.progress.advance(search.climbs / options.restarts, f"{search.climbs:,} climbs")
    return search


def _weighted_dags(search: DagSearch, table: FamilyTable) -> tuple[Parents, Floats]:
    """The DAGs found or, if they are a coarse table's, those drawn within their orders."""
    dags, weights = search.table.parents[search.found.dags], search.weights()
    if not table.coarse:
        return dags, weights
    coarse = np.random.default_rng(search.seed).choice(dags, (1, MOST_DAGS), p=weights)
    [dags] = second_stage(GivenOrders(table), Draws(coarse), new_stream(search.seed))[0].dags
    first, weights = heaviest_rows(dags.reshape(len(dags), -1), np.full(len(dags), 1 / len(dags)))
    return dags[first], weights


def _average(dags: Parents, weights: Floats, feature: str) -> Floats:
    """Rounded, so that what every DAG has is exactly 1."""
    return count_feature(dags, feature, weights=weights).round(12).clip(0, 1)


def _running_estimates(
    table: FamilyTable, options: SamplingOptions
) -> Iterator[tuple[Floats, bool]]:
    search = DagSearch(table.coarse or table, options.seed or 0)
    while True:
        search.restart(CLIMBS_PER_ROUND if search.climbs else 1, SERIAL)
        yield _average(*_weighted_dags(search, table), "edge"), False


def _describe(options: SamplingOptions, estimates: Estimates) -> str:
    return (
        f"Probabilities were averaged over {estimates.draws.dags.shape[1]:,} high-scoring DAGs "
        f"found in {options.restarts:,} hill-climbing searches. This approximation is biased, and "
        "its error was not estimated."
    )


HILL_CLIMBING = Method(
    "hillclimb",
    "hill-climbing",
    "search",
    hillclimb,
    _describe,
    weightings=("dag",),
    needs_subsets=True,
    anytime=_running_estimates,
)
