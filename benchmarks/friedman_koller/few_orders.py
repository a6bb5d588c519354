"""Estimates from 5, 20 and 50 orders against the exact posterior, on 100 rows of Flare."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from benchmarks.common import show
from benchmarks.friedman_koller.figures import legend_above, new_grid, save, unit_square
from benchmarks.friedman_koller.setting import (
    DEFAULT,
    SWAPS,
    Setting,
    after_warm_up,
    by_pair,
    public_table,
    score,
    take_rows,
)
from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.data.dataset import Dataset
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference import registry
from ordermcmc.options import SamplingOptions
from ordermcmc.queries.given_order import closed_forms

COLUMNS, ROWS = 9, 100
ORDERS = (5, 20, 50)
SWEEPS_BETWEEN_ORDERS = 11  # The paper's 100 swaps.
REPEATS = 40
FEATURES = {"markov": "Markov features", "edge": "edges"}
INDEPENDENT = "independent orders"

# By feature: (repeats, numbers of orders, pairs).
Estimates = dict[str, Floats]


def run(setting: Setting) -> None:
    flare = public_table(setting.shared, "flare", COLUMNS)
    dataset = take_rows(flare, np.random.default_rng(setting.seed).permutation(flare.rows)[:ROWS])
    table, repeats = score(dataset, DEFAULT.options), setting.repeats(REPEATS)
    answer = registry.estimate(
        table, SamplingOptions(method="exact", tolerance=0.001, seed=setting.seed)
    )
    dags = answer.draws.dags[0]
    exact = {
        "markov": by_pair(count_feature(dags, "markov") / len(dags), "markov"),
        "edge": by_pair(answer.features["edge"].probability, "edge"),
    }
    orders = {
        method.name: list(islice(chains_of_orders(table, method.options, setting.seed), repeats))
        for method in (SWAPS, DEFAULT)
    }
    independent = answer.draws.orders[0, : repeats * max(ORDERS)]
    orders[INDEPENDENT] = np.split(independent, repeats)
    estimates = {name: estimate(table, dataset, drawn) for name, drawn in orders.items()}
    print(f"The largest error, as a mean of {repeats} chains. {len(dags):,} exact draws.")
    show(
        [
            {"feature": feature, "chain": name}
            | dict(zip(ORDERS, abs(own[feature] - exact[feature]).max(2).mean(0), strict=True))
            for feature in FEATURES
            for name, own in estimates.items()
        ]
    )
    draw(setting, exact, estimates)


def chains_of_orders(table: FamilyTable, options: SamplingOptions, seed: int) -> Iterator[Ints]:
    """Without end, the spaced orders of one more chain that has been through warm-up."""
    keep = SWEEPS_BETWEEN_ORDERS * np.arange(1, max(ORDERS) + 1) - 1
    rng = np.random.default_rng(seed)
    while True:
        options = replace(options, seed=int(rng.integers(2**31)))
        yield from (block.orders for block in after_warm_up(table, options, keep))


def estimate(table: FamilyTable, dataset: Dataset, chains: list[Ints]) -> Estimates:
    names = np.array(dataset.names)
    known = [[closed_forms(table, dataset, names[order]) for order in own] for own in chains]
    given_order = {
        "markov": np.array([[each.markov.to_numpy() for each in own] for own in known]),
        "edge": np.array([[each.edges.to_numpy() for each in own] for own in known]),
    }
    return {
        feature: by_pair(np.stack([values[:, :count].mean(1) for count in ORDERS], 1), feature)
        for feature, values in given_order.items()
    }


def draw(setting: Setting, exact: dict[str, Floats], estimates: dict[str, Estimates]) -> None:
    figure, grid = new_grid(len(FEATURES), len(ORDERS), (8, 5.8), sharex=True, sharey=True)
    for (feature, words), row in zip(FEATURES.items(), grid, strict=True):
        row[0].set_ylabel(f"{words}, estimated")
        for place, axes in enumerate(row):
            unit_square(axes)
            for method, marker in ((SWAPS, "o"), (DEFAULT, "+")):
                first = estimates[method.name][feature][0, place]
                axes.plot(exact[feature], first, marker, color=method.colour, label=method.name)
            grid[0, place].set_title(f"{ORDERS[place]} orders", fontsize=11)
            grid[-1, place].set_xlabel("exact probability")
    legend_above(figure, grid[0, 0], columns=2)
    save(figure, setting, "few-orders")
