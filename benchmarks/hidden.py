"""Hidden causes: whether they are found or invented, and what the links and effects gain.

The default stands beside `hidden=0` and, if the package causal-learn is there, bootstrapped FCI.
A claim is a probability above 0.9. `paths` and `causes` claim that one column is an ancestor of
another; FCI claims it by a path of fully directed edges.
"""

import contextlib
import io
import json
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import networkx as nx
import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

import ordermcmc as om
from benchmarks.common import cpu_seconds, new_parser, show, table_path
from benchmarks.recovery import (
    CLAIM,
    FIRST_SEED,
    RESAMPLES,
    adjacency,
    as_numbers,
    average_precision,
    true_edges,
)
from benchmarks.simulated_tables import CURVES, simulate_world
from ordermcmc.data import read_dataset
from ordermcmc.families.model import build_model
from ordermcmc.hidden.finding import FAINT_GAIN, clear_causes

Row = dict[str, object]

KINDS = ("linear", "curved", "mixed")
WITH_CAUSES = ("narrow", "broad")
DECEPTIVE = ("hub", "curved hub", "faint", "dense")
"""Nothing is hidden in these, but their columns are related as if something were."""

WORLDS_WITHOUT = ("faint effects everywhere", "dense")

WITHOUT = {
    "instruments": patch("ordermcmc.result.record.borne_out", lambda *given: given[-1]),
    "coarsening": patch("ordermcmc.hidden.search.FAINT", np.inf),
    "loadings": patch("ordermcmc.hidden.explanations.with_all_loadings", lambda own, _: own),
}


class World(NamedTuple):
    """The `edges` are among the measured columns, by [source, target].

    The hidden causes' slopes are the `loadings`, by [column, cause].
    """

    frame: pd.DataFrame
    edges: np.ndarray
    loadings: np.ndarray


def world(hidden: str, kind: str, columns: int, seed: int, rows: int = 1000) -> World:
    """A DAG with 7 edges for each 6 columns, whose slopes are 0.35 to 0.9 of the noise.

    "narrow" has a cause of two or three columns for each four columns. "broad" has one or two
    causes, each of five sixths of the columns. A "hub" is such a cause that is measured.
    """
    rng = np.random.default_rng([seed, columns, KINDS.index(kind), *hidden.encode()])
    pairs = np.transpose(np.triu_indices(columns, 1))
    edges, count = np.zeros((columns, columns), bool), columns * (18 if hidden == "dense" else 7)
    edges[*rng.permutation(pairs)[: count // 6].T] = True
    edges[0, 1:] |= (rng.random(columns - 1) < 5 / 6) & hidden.endswith("hub")
    sizes = {
        "narrow": rng.integers(2, 4, columns // 4),
        "broad": [columns * 5 // 6] * (1 + seed % 2),
    }
    loadings = np.zeros((columns, len(sizes.get(hidden, ()))))
    for own, size in zip(loadings.T, sizes.get(hidden, ()), strict=True):
        own[rng.permutation(columns)[:size]] = _slopes(rng, size)
    means = loadings @ rng.normal(size=(loadings.shape[1], rows))
    values = np.zeros((columns, rows))
    for child, mean in enumerate(means):
        for parent in np.flatnonzero(edges[:, child]):
            is_curved = kind == "curved" or (hidden == "curved hub" and not parent)
            curve = CURVES[rng.choice([*CURVES])] if is_curved else CURVES["line"]
            mean += _slopes(rng, 1) * _standard(curve(_standard(values[parent])))
        for parent in range(child * (hidden == "faint")):
            mean += rng.normal(0, 0.06) * _standard(values[parent])
        values[child] = _measured(rng, mean, kind)
    shown = rng.permutation(columns)
    frame = pd.DataFrame(values[shown].T).add_prefix("v")
    return World(frame, edges[np.ix_(shown, shown)], loadings[shown])


def _measured(rng: Generator, mean: np.ndarray, kind: str) -> np.ndarray:
    value = mean + rng.normal(size=len(mean))
    forms = [
        value,
        value,
        np.exp(0.7 * _standard(value)),
        np.digitize(_standard(value), [-1.2, -0.4, 0.3, 1.1]),
        rng.random(len(mean)) < expit(1.7 * mean),
    ]
    return forms[rng.integers(len(forms)) * (kind == "mixed")]


def _slopes(rng: Generator, count: int) -> np.ndarray:
    return rng.uniform(0.35, 0.9, count) * rng.choice([-1, 1], count)


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def sample(table: object, **options: object) -> om.Posterior:
    return om.sample(table, seed=1, jobs=1, quiet=True, **options)


def ancestors(edges: np.ndarray) -> np.ndarray:
    paths = nx.transitive_closure(nx.DiGraph(edges), reflexive=None)
    return nx.to_numpy_array(paths, range(len(edges))) > 0


def fci(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The shares of resamples with each link, and with each directed path."""
    from causallearn.search.ConstraintBased.FCI import fci as search

    values, rng = as_numbers(frame).to_numpy(float), np.random.default_rng(1)
    with contextlib.redirect_stdout(io.StringIO()):
        marks = [
            search(rng.choice(values, len(values)), alpha=0.01, show_progress=False)[0].graph
            for _ in range(RESAMPLES)
        ]
    paths = [ancestors((own == -1) & (own.T == 1)) for own in marks]
    return np.mean(np.array(marks) != 0, axis=0), np.mean(paths, axis=0)


def judged(truth: World, links: np.ndarray, **claims: np.ndarray) -> Row:
    pairs, leads = np.triu_indices(len(links), 1), ancestors(truth.edges)
    is_link = (truth.edges | truth.edges.T)[pairs]
    row: Row = {"AP": average_precision(links[pairs], is_link)}
    row["false links"] = (links[pairs][~is_link] > CLAIM).sum()
    for name, own in claims.items():
        row |= {name: (own[leads] > CLAIM).sum(), f"false {name}": (own[~leads] > CLAIM).sum()}
    return row


def answers(truth: World, with_peer: bool) -> Iterator[Row]:
    for hidden in ("auto", 0):
        seconds, post = cpu_seconds(lambda own=hidden: sample(truth.frame, hidden=own))
        links, paths, causes = (post.feature(own).probability for own in ("link", "path", "cause"))
        found = {"with causes": int(len(post.hidden) > 0), "seconds": seconds}
        yield {"method": hidden} | found | judged(truth, links, paths=paths, causes=causes)
    if with_peer:
        seconds, (links, causes) = cpu_seconds(lambda: fci(truth.frame))
        yield {"method": "FCI", "seconds": seconds} | judged(truth, links, causes=causes)


def recovery(worlds: list[str], kinds: list[str], columns: int, seeds: range, peer: bool) -> None:
    found = pd.DataFrame(
        {"hidden": hidden, "kind": kind} | row
        for hidden in worlds
        for kind in kinds
        for seed in seeds
        for row in answers(world(hidden, kind, columns, seed), peer)
    )
    for keys in (["hidden", "kind", "method"], ["hidden", "method"]):
        groups = found.groupby(keys, sort=False)
        totals = groups.sum(numeric_only=True, min_count=1)
        totals = totals.assign(AP=groups.AP.mean(), seconds=groups.seconds.mean())
        show(totals.assign(tables=groups.size()).reset_index().to_dict("records"))


def invention(seeds: range) -> None:
    """How often a cause is found where none is, with and without the allowance for faintness."""
    rows = []
    for name, is_cut in product(WORLDS_WITHOUT, (False, True)):
        tables = [simulate_world(name, 3000, 8 + seed % 11, seed)[0] for seed in seeds]
        models = [build_model(read_dataset(own > 0 if is_cut else own)) for own in tables]
        for gain in (FAINT_GAIN, 0):
            found = [clear_causes(own, own, gain) for own in models]
            found = [own and own.are_probable for own in found]
            row = {"world": name, "cut in two": is_cut, "FAINT_GAIN": gain}
            rows.append(row | {"invented": sum(map(bool, found))})
    show(rows)


def confounded(seed: int, rows: int = 1000) -> tuple[pd.DataFrame, float]:
    """One hidden cause drives x, y and eight other columns. The number is x's slope in y."""
    rng = np.random.default_rng(seed)
    values = np.outer(_slopes(rng, 10), rng.normal(size=rows)) + rng.normal(size=(10, rows))
    slope = rng.choice([0, 0.1, 0.3, 0.6])
    for source, target in np.sort(rng.permutation(8)[:6].reshape(3, 2)):
        values[target] += _slopes(rng, 1) * values[source]
    values[8] += _slopes(rng, 1) * values[0]
    values[9] += slope * values[8] + _slopes(rng, 1) * values[1]
    return pd.DataFrame(values.T, columns=[*"abcdefghxy"]), slope


def coverage(seeds: range) -> None:
    rows = []
    for frame, slope in map(confounded, seeds):
        for hidden in ("auto", 0):
            post = sample(frame, hidden=hidden, tiers=[[*"abcdefgh"], ["x"], ["y"]])
            effect = post.effect("x", "y", contrast=(0, 1))
            rows.append((hidden, effect.lower - slope, effect.mean - slope, effect.upper - slope))
    errors = pd.DataFrame(rows, columns=["hidden", "lower", "mean", "upper"])
    show(
        [
            {
                "hidden": hidden,
                "95% intervals that cover": ((own.lower <= 0) & (own.upper >= 0)).mean(),
                "width": (own.upper - own.lower).mean(),
                "root mean squared error": np.sqrt((own["mean"] ** 2).mean()),
            }
            for hidden, own in errors.groupby("hidden", sort=False)
        ]
    )


def real(shared: Path) -> None:
    """Each known group of columns is matched with the cause whose children overlap it most."""
    folder, rows = table_path(shared, "real/bfi").parent, []
    known = json.loads((folder / "truth" / "hidden.json").read_text())
    known["bfi"] = {trait: [f"{trait}{item}" for item in range(1, 6)] for trait in "ACENO"}
    for name, groups in (known | {"danube": {}}).items():
        for hidden in ("auto", 0):
            path = folder / f"{name}.csv"
            seconds, post = cpu_seconds(lambda path=path, own=hidden: sample(path, hidden=own))
            table = post.hidden[(post.hidden.probability > 0.5) & (post.hidden["size"].abs() > 0.2)]
            children = [set(own) for _, own in table.groupby("hidden").variable]
            overlaps = [
                max((len(own & {*group}) / len(own | {*group}) for own in children), default=0)
                for group in groups.values()
            ]
            is_sure = np.triu(post.feature("link").probability > CLAIM)
            row = {"table": name, "hidden": hidden, "causes": post.hidden.hidden.nunique()}
            row |= {"overlaps": " ".join(f"{own:.1f}" for own in overlaps), "links": is_sure.sum()}
            if name == "danube":
                river = adjacency(true_edges(shared, "../real/truth/danube"), pd.Index(post.labels))
                row["false"] = (is_sure & ~river & ~river.T).sum()
            rows.append(row | {"converged": post.converged, "seconds": seconds})
    show(rows)


def main() -> None:
    parser, worlds = new_parser(__doc__), ["nothing", *WITH_CAUSES, *DECEPTIVE]
    parser.add_argument("part", choices=["recovery", "invention", "coverage", "real"])
    parser.add_argument("--worlds", nargs="+", choices=worlds, default=worlds)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--columns", type=int, default=12)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--without", choices=WITHOUT, help="a mechanism to turn off")
    arguments = parser.parse_args()
    if arguments.without:
        WITHOUT[arguments.without].start()
    warnings.simplefilter("ignore")
    sample(confounded(0)[0])  # No timing includes the loading of compiled code.
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    if arguments.part == "recovery":
        peer = bool(find_spec("causallearn")) and not arguments.no_peer
        recovery(arguments.worlds, arguments.kinds, arguments.columns, seeds, peer)
    elif arguments.part == "invention":
        invention(seeds)
    elif arguments.part == "coverage":
        coverage(seeds)
    else:
        real(arguments.shared)


if __name__ == "__main__":
    main()
