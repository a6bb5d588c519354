"""How well the default score recovers known graphs, beside BGe, FLOP and bnlearn's bootstrap.

A link is an edge either way. A claim is a link or an edge whose probability is above 0.9.
FLOP needs the package flopsearch, and bnlearn needs `--rscript`.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show, table_path
from benchmarks.simulated_tables import KINDS, simulate

Row = dict[str, object]
Method = Callable[[pd.DataFrame], np.ndarray]
"""The probability of each edge, by [source, target]."""

FIRST_SEED = 1000  # The model was developed on tables with lower seeds.
CLAIM, RESAMPLES = 0.9, 20
PUBLIC_TABLES = {
    "gaussian-1000": "gaussian-1000",
    "mixed-1000": "mixed-1000",
    "sachs-continuous": "sachs-17",
    **{f"real/{name}": f"../real/truth/{name}" for name in ("gp-01", "gp-02", "gp-03")},
    **{f"real/{name}": f"../real/truth/{name}" for name in ("light-tunnel", "syntren-01")},
}
SHUFFLED_TABLES = ("pbc", "nhefs", "abalone", "auto-mpg", "penguins", "colon", "bfi", "nsw-cps")
BOOTSTRAP = f"""
library(bnlearn); set.seed(1); files <- commandArgs(TRUE)
table <- read.csv(files[1], stringsAsFactors = TRUE)
table[] <- lapply(table, function(column) if (is.factor(column)) column else as.numeric(column))
write.csv(boot.strength(table, R = {RESAMPLES}, algorithm = "tabu"), files[2])
"""


def ours(frame: pd.DataFrame, **options: object) -> np.ndarray:
    edges = om.sample(frame, seed=1, quiet=True, tolerance=0.03, **options).edges
    return edges.reindex(index=frame.columns, columns=frame.columns, fill_value=0).to_numpy()


def as_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Labels are numbered, for the methods that read only numbers."""
    return frame.apply(lambda own: own if own.dtype.kind in "if" else pd.factorize(own)[0] + 0.5)


def bge(frame: pd.DataFrame) -> np.ndarray:
    return ours(as_numbers(frame), score="bge")


def flop(frame: pd.DataFrame) -> np.ndarray:
    """The share of resamples with each edge. An undirected edge counts half each way."""
    import flopsearch

    values, rng = as_numbers(frame).to_numpy(float), np.random.default_rng(1)
    resamples = (rng.choice(values, len(values)) for _ in range(RESAMPLES))
    graphs = np.array([flopsearch.flop(rows, 2.0, restarts=10) for rows in resamples])
    return ((graphs == 1) + (graphs == 2) / 2).mean(axis=0)


def bnlearn(rscript: Path, frame: pd.DataFrame) -> np.ndarray:
    names = [f"v{place}" for place in range(frame.shape[1])]
    with tempfile.TemporaryDirectory() as folder:
        table, arcs = Path(folder, "table.csv"), Path(folder, "arcs.csv")
        frame.set_axis(names, axis=1).to_csv(table, index=False)
        subprocess.run([rscript, "-e", BOOTSTRAP, table, arcs], check=True, capture_output=True)
        found = pd.read_csv(arcs, index_col=["from", "to"])
    return (found.strength * found.direction).unstack(fill_value=0).loc[names, names].to_numpy()


def average_precision(probability: np.ndarray, is_true: np.ndarray) -> float:
    """The mean precision at each true link. Equal probabilities share their worst rank."""
    probability = probability.round(9)
    return np.mean([is_true[probability >= level].mean() for level in probability[is_true]])


def adjacency(edges: Iterable[tuple[str, str]], names: pd.Index) -> np.ndarray:
    present = set(edges)
    return np.array([[(source, target) in present for target in names] for source in names])


def recovery(method: Method, frame: pd.DataFrame, truth: Iterable[tuple[str, str]]) -> Row:
    started = time.perf_counter()
    edges, directed = method(frame), adjacency(truth, frame.columns)
    pairs = np.triu_indices(len(edges), 1)
    is_true, links = (directed | directed.T)[pairs], (edges + edges.T)[pairs]
    return {
        "average precision": average_precision(links, is_true),
        "true links": is_true.sum(),
        "links claimed": (links > CLAIM).sum(),
        "false": (links[~is_true] > CLAIM).sum(),
        "edges claimed": (edges > CLAIM).sum(),
        "reversed": (edges.T[directed] > CLAIM).sum(),
        "leaning rightly": (edges > edges.T)[directed].sum(),
        "seconds": time.perf_counter() - started,
    }


def true_edges(shared: Path, name: str) -> list[tuple[str, str]]:
    edges = pd.read_csv(table_path(shared, f"truth/{name}"))
    return list(edges.iloc[:, :2].itertuples(index=False, name=None))


def simulated(methods: dict[str, Method], repeats: int) -> Iterator[Row]:
    sizes = [(rows, columns) for rows in (500, 4000) for columns in (8, 14, 20)]
    for kind in KINDS:
        seeds = range(FIRST_SEED, FIRST_SEED + repeats)
        tables = [simulate(kind, *size, seed) for size in sizes for seed in seeds]
        for name, method in methods.items():
            results = pd.DataFrame([recovery(method, *table) for table in tables])
            precision = {"average precision": results["average precision"].mean()}
            yield {"kind": kind, "method": name} | results.sum().to_dict() | precision


def calibration(repeats: int) -> Iterator[Row]:
    """How often links are true, by their probability, in tables that leave many in doubt."""
    for share in 0.0, 0.15:
        found = []
        for kind, rows, seed in product(
            KINDS, (100, 400), range(FIRST_SEED, FIRST_SEED + 3 * repeats)
        ):
            frame, truth = simulate(kind, rows, 10, seed)
            frame = frame.mask(np.random.default_rng(seed).random(frame.shape) < share)
            edges, directed = (
                om.exact(frame, quiet=True).edges.to_numpy(),
                adjacency(truth, frame.columns),
            )
            found.append([(own + own.T)[np.triu_indices(10, 1)] for own in (edges, directed)])
        links, is_true = np.hstack(found)
        for low, high in pairwise([0, 0.05, 0.2, 0.45, 0.75, 0.97, 1.01]):
            is_in = (low <= links) & (links < high)
            given, true = links[is_in].mean(), is_true[is_in].mean()
            yield {"gaps": share, "links": is_in.sum(), "given": given, "true": true}


def public(methods: dict[str, Method], shared: Path) -> Iterator[Row]:
    for table, graph in PUBLIC_TABLES.items():
        frame = pd.read_csv(table_path(shared, table))
        truth = true_edges(shared, graph)
        by_shape = (
            {"shape": partial(ours, directions="shape")}
            if "gp" in table and "default" in methods
            else {}
        )
        for name, method in (methods | by_shape).items():
            yield {"table": table, "method": name} | recovery(method, frame, truth)


def pairs(shared: Path) -> Iterator[Row]:
    """Pairs of cause and effect, in both orders of their columns."""
    truth = pd.read_csv(table_path(shared, "real/truth/pairs"))
    for directions in ("structure", "shape"):
        right = []
        for pair in truth.pair:
            frame = pd.read_csv(table_path(shared, f"real/pairs/{pair}"))
            for table in (frame, frame.iloc[:, ::-1]):
                edges = om.exact(table, directions=directions, quiet=True).edges
                there, back = edges.loc["cause", "effect"], edges.loc["effect", "cause"]
                right.append(round(0.5 + (there - back) / 2, 9))
        chances, weights = np.array(right), truth.weight.repeat(2)
        yield {
            "directions": directions,
            "Brier score": np.average((1 - chances) ** 2, weights=weights),
            "right": np.average((np.sign(chances - 0.5) + 1) / 2, weights=weights),
        }


def shuffled(shared: Path) -> Iterator[Row]:
    """Each column is shuffled apart from the others, so no link is real."""
    for table in SHUFFLED_TABLES:
        frame, rng = pd.read_csv(table_path(shared, f"real/{table}")), np.random.default_rng(1)
        edges = ours(frame.apply(rng.permutation).astype(frame.dtypes))
        yield {"table": table, "likeliest link": (edges + edges.T).max()}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=2, help="tables of each kind and size")
    parser.add_argument(
        "--only", choices=["simulated", "calibration", "public", "pairs", "shuffled"]
    )
    parser.add_argument("--methods", nargs="+", default=["default", "bge", "FLOP", "bnlearn"])
    parser.add_argument("--rscript", type=Path, help="an Rscript that has bnlearn")
    arguments = parser.parse_args()
    methods: dict[str, Method] = {"default": ours, "bge": bge}
    if find_spec("flopsearch"):
        methods["FLOP"] = flop
    if arguments.rscript:
        methods["bnlearn"] = partial(bnlearn, arguments.rscript)
    methods = {name: own for name, own in methods.items() if name in arguments.methods}
    for name, rows in {
        "simulated": simulated(methods, arguments.repeats),
        "calibration": calibration(arguments.repeats),
        "public": public(methods, arguments.shared),
        "pairs": pairs(arguments.shared),
        "shuffled": shuffled(arguments.shared),
    }.items():
        if arguments.only in (None, name):
            show(list(rows))


if __name__ == "__main__":
    main()
