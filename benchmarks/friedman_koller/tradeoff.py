"""False positives against false negatives in recovering Alarm's features."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.common import show
from benchmarks.friedman_koller.figures import legend_above, new_grid, save
from benchmarks.friedman_koller.setting import (
    ALARM_FEATURES,
    ALARM_ROWS,
    CHAINS,
    CLIMBS,
    DAG_WEIGHTED,
    DEFAULT,
    PLAIN,
    SWAPS,
    Setting,
    alarm_dag,
    alarm_sample,
    by_pair,
    score,
    take_rows,
)
from benchmarks.friedman_koller.timed_runs import timed_run
from ordermcmc.core.arrays import Bools, Floats, Parents, pack_parents, unpack_parents
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.workers import SERIAL
from ordermcmc.data.dataset import Dataset
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.search.averaging import CLIMBS_PER_ROUND, DagSearch

TABLES = 10
SECONDS = 0.5
RESAMPLES = 20
BOOTSTRAP = CLIMBS._replace(name="bootstrap", colour="#009E73")
SAMPLERS = (*CHAINS, DAG_WEIGHTED)
METHODS = (*SAMPLERS, CLIMBS, BOOTSTRAP)
DASHED = (PLAIN, SWAPS, CLIMBS)
MOST_FALSE = {"markov": 30, "class_path": 100}
QUOTED_FALSE = {"markov": 5, "class_path": 20}

Features = dict[str, Floats]


def run(setting: Setting) -> None:
    truth = {key: value > 0 for key, value in average(alarm_dag(setting.shared)[None]).items()}
    figure, grid = new_grid(len(truth), len(ALARM_ROWS), (10, 6.6), sharex="row")
    lines = []
    for rows, panels in zip(ALARM_ROWS, grid.T, strict=True):
        tables = [
            list(estimates(alarm_sample(setting, rows, repeat), 1000 * setting.seed + repeat))
            for repeat in range(setting.repeats(TABLES))
        ]
        for (feature, words), axes in zip(ALARM_FEATURES.items(), panels, strict=True):
            # By table, method and pair.
            found = np.array([[own[feature] for own in table] for table in tables])
            allowed = np.arange(MOST_FALSE[feature] + 1)
            missed = np.apply_along_axis(misses, 2, found, truth[feature], allowed)
            for method, curve in zip(METHODS, missed.mean(axis=0), strict=True):
                dashes = "--" if method in DASHED else "-"
                axes.plot(allowed, curve, dashes, color=method.colour, label=method.name)
            axes.set_xlabel(f"false positive {words} features")
            axes.grid(alpha=0.25)
            axes.yaxis.get_major_locator().set_params(integer=True)
            lines += summary(rows, feature, found, missed, truth[feature])
        panels[0].set_title(f"{rows:,} rows", fontsize=11)
    for feature, axes in zip(truth, grid[:, 0], strict=True):
        axes.set_ylabel(f"false negatives, of {truth[feature].sum()}")
    legend_above(figure, grid[0, 0], columns=4)
    print(f"Means of {len(tables)} tables. Missed: with these false positives: {QUOTED_FALSE}.")
    show(sorted(lines, key=lambda line: line["feature"]))
    save(figure, setting, "tradeoff")


def estimates(dataset: Dataset, seed: int) -> Iterator[Features]:
    """Those of each of `METHODS`."""
    for_orders, for_dags = score(dataset, DEFAULT.options), score(dataset, PLAIN.options)
    for method in SAMPLERS:
        options = replace(method.options, seed=seed, start="empty")
        table = for_orders if options.method == "order" else for_dags
        features = timed_run(table, options, SECONDS).features
        yield {feature: chains.mean(axis=0) for feature, chains in features.items()}
    yield climbed_set(for_dags, seed)
    yield bootstrap(dataset, seed)


def climbed_set(table: FamilyTable, seed: int) -> Features:
    DagSearch(table, seed).restart(1, SERIAL)  # Loads the kernels.
    deadline = time.thread_time() + SECONDS
    search = DagSearch(table, seed)
    search.restart(1, SERIAL)
    while time.thread_time() < deadline:
        search.restart(CLIMBS_PER_ROUND, SERIAL)
    return average(table.parents[search.found.dags], search.weights())


def bootstrap(dataset: Dataset, seed: int) -> Features:
    """The share of resampled tables whose best DAG found has each feature."""
    rng, families = np.random.default_rng(seed), []
    for resample in range(RESAMPLES):
        rows = rng.integers(dataset.rows, size=dataset.rows)
        table = score(take_rows(dataset, rows), BOOTSTRAP.options)
        search = DagSearch(table, RESAMPLES * seed + resample)
        for climbs in (1, CLIMBS_PER_ROUND):
            search.restart(climbs, SERIAL)
        families += unpack_parents(table.parents[search.found.dags[0]])
    return average(pack_parents(families).reshape(RESAMPLES, len(dataset.columns), -1))


def average(dags: Parents, weights: Floats | None = None) -> Features:
    weights = np.full(len(dags), 1 / len(dags)) if weights is None else weights
    return {key: by_pair(count_feature(dags, key, weights=weights), key) for key in ALARM_FEATURES}


def misses(probability: Floats, is_true: Bools, allowed: Floats) -> Floats:
    """The false negatives at each number of false positives, with ties broken at random."""
    _, rank = np.unique(-probability.round(9), return_inverse=True)
    false, true = (np.append(0, np.bincount(rank, kind).cumsum()) for kind in (~is_true, is_true))
    # Just past a whole number, so that the lowest threshold with that many errors is taken.
    return is_true.sum() - np.interp(allowed + 1e-9, false, true)


def summary(
    rows: int, feature: str, found: Floats, missed: Floats, is_true: Bools
) -> Iterator[dict[str, object]]:
    quoted = missed[:, :, QUOTED_FALSE[feature]]
    excess = quoted - quoted[:, [METHODS.index(DEFAULT)]]
    for place, method in enumerate(METHODS):
        yield {
            "feature": feature,
            "rows": rows,
            "method": method.name,
            "missed": quoted[:, place].mean(),
            "more than default": excess[:, place].mean().round(3),
            "its error": excess[:, place].std(ddof=1) / np.sqrt(len(excess)),
            "false above 0.4": (found[:, place, ~is_true] > 0.4).sum(axis=1).mean(),
            "missed at 0.4": (found[:, place, is_true] <= 0.4).sum(axis=1).mean(),
        }
