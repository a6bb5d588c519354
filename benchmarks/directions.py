"""Whether arrows run the right way: by default, in the literal posterior, and by two peers.

A claim is an arrowhead, or an edge or a path whose probability is above 0.9. It is right if it runs
from an earlier tier to a later one, or from a cause to an effect, and backwards if the other way.
Columns are renamed, so that nothing can be read from their names. With `--vary`, each constant of
the orders' model is changed in turn. FLOP needs the package flopsearch, and bnlearn `--rscript`.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import networkx as nx
import numpy as np
import pandas as pd

import ordermcmc as om
from benchmarks.common import new_parser, show, table_path
from benchmarks.recovery import (
    CLAIM,
    FIRST_SEED,
    adjacency,
    average_precision,
    bnlearn,
    flop,
    true_edges,
)
from benchmarks.simulated_tables import KINDS, WORLDS, simulate, simulate_world
from ordermcmc.api.inference import infer, run_options
from ordermcmc.core.workers import open_workers
from ordermcmc.data import read_dataset
from ordermcmc.families import robust
from ordermcmc.families.model import Model, build_model

NETWORKS = ("asia", "sachs", "child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts")
NOT_A_MISSING_CODE = {"adult": "cap_gain"}
VARIED = {
    "all rows": {"CAUTION": 0.0},
    "caution 1": {"CAUTION": 1.0},
    "caution 8": {"CAUTION": 8.0},
    "odds ignore density": {"STEEPNESS": 0.0, "MOST_ODDS": 0.1},
    "even degree 2": {"EVEN_DEGREE": 2.0},
    "even degree 3": {"EVEN_DEGREE": 3.0},
    "most odds 0.35": {"MOST_ODDS": 0.35},
    "odds ignore size": {"LARGE_EFFECT": 1.0},
    "odds ignore partners": {"MANY_PARTNERS": np.inf},
    "no least τ": {"DENSE_TAU": 0.0},
    "no refund": {"REFUND": 0.0},
    "never literal": {"SPARSE_DEGREE": 0.0},
    "least gain 0.5": {"LEAST_GAIN": 0.5},
}


class Case(NamedTuple):
    """By [source, target], the pairs known to run that way, and any true edges."""

    group: str
    name: str
    frame: pd.DataFrame
    precedes: np.ndarray
    edges: np.ndarray | None = None


class Answer(NamedTuple):
    """By [source, target]. A peer has no paths."""

    heads: np.ndarray
    edges: np.ndarray
    paths: np.ndarray | None = None
    rows: float = np.nan


def ours(case: Case, model: Model, directions: str, constants: dict[str, Any]) -> Answer:
    options = run_options(seed=1, tolerance=0.02, directions=directions)
    model = replace(model, options=options.model)
    with (
        patch.multiple(robust, **constants) if constants else nullcontext(),
        open_workers(options.sampling.jobs) as workers,
    ):
        post = infer(model, options, workers=workers)
    names = [f"v{place}" for place in range(case.frame.shape[1])]
    edges, paths = (
        own.reindex(index=names, columns=names, fill_value=0).to_numpy()
        for own in (post.edges, post.paths)
    )
    return Answer(adjacency(post.consensus().directed, names), edges, paths, post.order_rows)


def of_peer(method: Callable[[pd.DataFrame], np.ndarray], case: Case, _: Model) -> Answer:
    """Peers get the complete rows. Their arrowheads follow our rule."""
    edges = method(case.frame.dropna())
    links = edges + edges.T
    return Answer((links >= 0.5) & (edges >= 0.9 * links), edges)


def model_of(case: Case) -> Model:
    names = {name: f"v{place}" for place, name in enumerate(case.frame)}
    amounts = [names[NOT_A_MISSING_CODE[case.name]]] if case.name in NOT_A_MISSING_CODE else []
    reading = run_options(continuous=amounts).reading
    return build_model(read_dataset(case.frame.rename(columns=names), reading))


def counts(case: Case, answer: Answer) -> dict[str, float]:
    links, found = answer.edges + answer.edges.T, {"order rows": answer.rows}
    claims = {"heads": answer.heads, "edges": answer.edges > CLAIM}
    if answer.paths is not None:
        claims["paths"] = answer.paths > CLAIM
    for name, claimed in claims.items():
        found[name], found[f"{name} back"] = (
            claimed[case.precedes].sum(),
            claimed.T[case.precedes].sum(),
        )
    is_sure = case.precedes & (links > CLAIM)
    found |= {
        "sure": is_sure.sum(),
        "Brier": ((answer.edges.T / links.clip(1e-9))[is_sure] ** 2).sum(),
    }
    if case.edges is not None:
        pairs = np.triu_indices(len(links), 1)
        found["AP"] = average_precision(links[pairs], (case.edges | case.edges.T)[pairs])
    return found


def with_graph(group: str, name: str, frame: pd.DataFrame, edges: Any) -> Case:
    paths = nx.transitive_closure(nx.DiGraph(list(edges))).edges
    return Case(
        group, name, frame, adjacency(paths, frame.columns), adjacency(edges, frame.columns)
    )


def real(shared: Path, _: int) -> Iterator[Case]:
    """As they are, and with each column cut into three labels."""
    folder = table_path(shared, "real/nhefs").parent
    for name, tiers in json.loads((folder / "truth" / "tiers.json").read_text()).items():
        frame = pd.read_csv(table_path(shared, f"real/{name}"))
        tier_of = {column: number for number, tier in enumerate(tiers) for column in tier}
        tier = frame.columns.map(tier_of).to_numpy(float)
        yield Case("real", name, frame, tier[:, None] < tier)
        yield Case("real, as labels", f"{name} cut", frame.apply(_cut), tier[:, None] < tier)


def _cut(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "if" and column.nunique() > 3:
        column = pd.cut(
            column, [-np.inf, *column.quantile([1 / 3, 2 / 3]).unique(), np.inf], labels=False
        )
    return column.map("level {}".format, na_action="ignore").dropna()


def devices(shared: Path, _: int) -> Iterator[Case]:
    yield next(case for case in real(shared, 0) if case.name == "airfoil")._replace(group="airfoil")
    frame = pd.read_csv(table_path(shared, "real/light-tunnel"))
    yield with_graph("light-tunnel", "", frame, true_edges(shared, "../real/truth/light-tunnel"))


def long_and_dense(shared: Path, _: int) -> Iterator[Case]:
    """A stone's measures and grades come before its price."""
    frame = pd.read_csv(table_path(shared, "real/diamonds"))
    tier = 1 * (frame.columns == "price")
    yield Case("diamonds", "", frame, tier[:, None] < tier)


def sparse(_: Path, repeats: int) -> Iterator[Case]:
    for rows in (500, 4000, 20_000):
        for number, kind in enumerate([*KINDS] * repeats):
            table = simulate(kind, rows, (8, 14, 20)[number % 3], FIRST_SEED + number)
            yield with_graph(f"every kind, {rows:,} rows", kind, *table)


def networks(shared: Path, _: int) -> Iterator[Case]:
    table_path(shared, "asia")
    for rows in (1000, 20_000):
        for name in NETWORKS:
            network = om.read_bif(shared / "networks" / f"{name}.bif")
            frame = network.simulate(rows, seed=FIRST_SEED).astype(str).map("level {}".format)
            yield with_graph(f"networks, {rows:,} rows", name, frame, network.edges)


def worlds(_: Path, repeats: int) -> Iterator[Case]:
    for world in WORLDS:
        for rows in (1000, 4000):
            for seed in range(FIRST_SEED, FIRST_SEED + 6 * repeats):
                yield Case(world, f"{rows} {seed}", *simulate_world(world, rows, 10, seed))


def wide_worlds(_: Path, repeats: int) -> Iterator[Case]:
    for world in ("sparse", *WORLDS[-2:]):
        for columns in (20, 40):
            for seed in range(FIRST_SEED, FIRST_SEED + 2 * repeats):
                table = simulate_world(world, 2000, columns, seed)
                yield Case(f"{world}, {columns} columns", str(seed), *table)


def totals(found: pd.DataFrame) -> list[dict[str, object]]:
    groups = found.drop(columns="table").groupby(["group", "method"], sort=False)
    table = groups.sum(min_count=1).assign(**{"order rows": groups["order rows"].median()})
    table["Brier"] /= table.pop("sure")
    if "AP" in table:
        table["AP"] /= groups.size()
    return table.reset_index().to_dict("records")


def main() -> None:
    every = real, devices, long_and_dense, sparse, networks, worlds, wide_worlds
    parts = {own.__name__: own for own in every}
    parser = new_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--vary", nargs="*", choices=VARIED, help="all, if none is named")
    parser.add_argument("--directions", nargs="+", default=["robust", "structure"])
    parser.add_argument("--each", action="store_true", help="show each table too")
    parser.add_argument("--rscript", type=Path, help="an Rscript that has bnlearn")
    arguments = parser.parse_args()
    methods: dict[str, Callable[[Case, Model], Answer]] = {
        name: partial(ours, directions=name, constants={}) for name in arguments.directions
    }
    if arguments.vary is not None:
        for name in arguments.vary or VARIED:
            methods[name] = partial(ours, directions="robust", constants=VARIED[name])
    peers = {"FLOP": partial(of_peer, flop)} if find_spec("flopsearch") else {}
    if arguments.rscript:
        peers["bnlearn"] = partial(of_peer, partial(bnlearn, arguments.rscript))
    for part in arguments.only:
        found = []
        for case in parts[part](arguments.shared, arguments.repeats):
            model = model_of(case)
            for name, method in (methods | (peers if case.group == "real" else {})).items():
                labels = {"group": case.group, "table": case.name, "method": name}
                found.append(labels | counts(case, method(case, model)))
        if arguments.each:
            show(found)
        show(totals(pd.DataFrame(found)))


if __name__ == "__main__":
    main()
