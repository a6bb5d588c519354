"""On networks drawn from the prior, are edges of probability p true a share p of the time?"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from benchmarks.common import show
from benchmarks.friedman_koller.figures import legend_above, new_grid, save
from benchmarks.friedman_koller.prior import dag_weighted_dag, order_weighted_dag, simulate
from benchmarks.friedman_koller.setting import (
    CLIMBS,
    DAG_WEIGHTED,
    DEFAULT,
    PLAIN,
    SWAPS,
    Method,
    Setting,
    after_warm_up,
    by_pair,
    score,
)
from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.data.dataset import Dataset
from ordermcmc.inference.exact.answers import exact_edges
from ordermcmc.inference.search.averaging import hillclimb
from ordermcmc.options import SamplingOptions

VARIABLES, LEVELS, ROWS = 12, 2, 100
NETWORKS, EXACT_NETWORKS = 200, 800
SWEEPS = 200
CUTS = np.array([0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98])
PRIORS = {"order": order_weighted_dag, "DAG": dag_weighted_dag}
EXACT = Method("exact", "#000000", SamplingOptions(method="exact"))
EXACT_DAG = Method("exact, DAG weighting", "#000000", SamplingOptions("exact", weighting="dag"))
# The fourth assumes the wrong prior and the last is biased: they show that the check can fail.
CASES = (
    (EXACT, "order"),
    (DEFAULT, "order"),
    (SWAPS, "order"),
    (EXACT, "DAG"),
    (EXACT_DAG, "DAG"),
    (DAG_WEIGHTED, "DAG"),
    (PLAIN, "DAG"),
    (CLIMBS, "DAG"),
)


class Bins(NamedTuple):
    """For each bin: its mean probability, the share of true edges, and their gap's error."""

    probability: Floats
    share: Floats
    error: Floats


def run(setting: Setting) -> None:
    figure, grid = new_grid(2, 4, (11, 6), sharex=True, sharey=True)
    lines = []
    for (method, prior), axes in zip(CASES, grid.flat, strict=True):
        is_exact = method.options.method == "exact"
        networks = setting.repeats(EXACT_NETWORKS if is_exact else NETWORKS)
        datasets, truth = zip(
            *(draw_case(prior, setting.seed, i) for i in range(networks)), strict=True
        )
        edges = exact = np.array(
            [solve(each, method.options.weighting or "order") for each in datasets]
        )
        if not is_exact:
            seeds = range(setting.seed * networks, (setting.seed + 1) * networks)
            edges = np.array([infer(method, *case) for case in zip(datasets, seeds, strict=True)])
            draw_exact(axes, binned(exact, np.array(truth)))
        bins = binned(edges, np.array(truth))
        draw(axes, bins, method, f"{networks} {prior}-weighted networks")
        gap = bins.share - bins.probability
        lines.append(
            {
                "method": method.name,
                "networks from": prior,
                "networks": networks,
                "from exact": abs(edges - exact).max(axis=1).mean(),
                "most errors": abs(gap / bins.error).max(),
                "bins past 2 errors": f"{(abs(gap) > 2 * bins.error).sum()} of {len(gap)}",
                "top bin": f"{bins.probability[-1]:.3f}",
                "true in it": f"{bins.share[-1]:.3f}",
            }
        )
    figure.supxlabel("probability given to the edge", fontsize=11)
    figure.supylabel("share of true edges − probability", fontsize=11)
    legend_above(figure, grid[-1, -1], columns=1)
    print("From exact: the largest distance of an edge in a network, as a mean over networks.")
    show(lines)
    save(figure, setting, "calibration")


@cache
def draw_case(prior: str, seed: int, number: int) -> tuple[Dataset, Bools]:
    rng = np.random.default_rng([seed, list(PRIORS).index(prior), number])
    dag = PRIORS[prior](VARIABLES, rng)
    is_edge = [
        [source in dag[target] for target in range(VARIABLES)] for source in range(VARIABLES)
    ]
    return simulate(dag, LEVELS, ROWS, rng), by_pair(np.array(is_edge), "edge")


@cache
def solve(dataset: Dataset, weighting: str) -> Floats:
    return by_pair(exact_edges(score(dataset, DEFAULT.options), weighting), "edge").clip(0, 1)


def infer(method: Method, dataset: Dataset, seed: int) -> Floats:
    options = replace(method.options, seed=seed)
    table = score(dataset, options)
    if options.method == "hillclimb":
        return by_pair(hillclimb(table, options).features["edge"].probability, "edge")
    blocks = after_warm_up(table, options, np.array([SWEEPS - 1]))
    return by_pair(np.mean([block.edge for block in blocks], axis=0) / SWEEPS, "edge").clip(0, 1)


def binned(probability: Floats, is_true: Bools) -> Bins:
    """Both are (networks, pairs). Only networks are independent, so the error comes from each
    network's summed residual. The binomial error is its floor: in a bin with no surprise at all,
    the residuals alone would claim an error near 0."""
    place = np.digitize(probability, CUTS)
    member = place == np.unique(place)[:, None, None]
    edges = member.sum(axis=(1, 2))
    mean, share = ((member * values).sum(axis=(1, 2)) / edges for values in (probability, is_true))
    residual = (member * (is_true - probability - (share - mean)[:, None, None])).sum(axis=2)
    clustered = len(probability) * residual.var(axis=1, ddof=1)
    binomial = (member * probability * (1 - probability)).sum(axis=(1, 2))
    return Bins(mean, share, np.sqrt(np.maximum(clustered, binomial)) / edges)


def draw(axes: Axes, bins: Bins, method: Method, source: str) -> None:
    axes.axhline(0, color="#999999", lw=0.8)
    gap = bins.share - bins.probability
    axes.errorbar(bins.probability, gap, 2 * bins.error, fmt="o", ms=4, color=method.colour)
    axes.set_title(f"{method.name}\n{source}", fontsize=10)


def draw_exact(axes: Axes, bins: Bins) -> None:
    gap = bins.share - bins.probability
    axes.plot(
        bins.probability, gap, "kx", ms=4, mew=0.8, zorder=3, label="exact, on the same networks"
    )
