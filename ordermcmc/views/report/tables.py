"""The page's tables: features, convergence checks and the columns read."""

from typing import Any, NamedTuple

import numpy as np

from ordermcmc.checks.sizes import sized_links
from ordermcmc.core.graphs.features import SYMMETRIC_FEATURES
from ordermcmc.core.text import short
from ordermcmc.data.dataset import Column
from ordermcmc.inference.mcmc.convergence import INFINITE_RHAT, LARGEST_RHAT, LEAST_ESS
from ordermcmc.queries.tables import ranked_pairs
from ordermcmc.result import Result
from ordermcmc.views.names import ARROWS, size_text

MOST_ROWS = 15_000
LEAST_PROBABILITY = 0.001  # Of a row, where there are too many pairs for all to stand.
LEVELS_SHOWN = 8

# Each one's title, the mark between its two variables, and its meaning.
FEATURES = {
    "link": ("Links", "—", f"An edge joins the two, either way round. {ARROWS}"),
    "edge": ("Edges", "to", "An edge leads from the first to the second."),
    "markov": ("Markov edges", "and", "The two are linked, or share a child."),
    "path": ("Paths", "to", "A directed path leads from the first to the second."),
    "class_edge": ("Class edges", "to", "The edge points this way in every equivalent network."),
    "class_path": ("Class paths", "to", "A path of class edges leads from first to second."),
}


class Check(NamedTuple):
    name: str
    value: str
    wanted: str
    passed: bool | None
    meaning: str


class ColumnRead(NamedTuple):
    name: str
    kind: str
    values: str
    missing: int


def feature_tables(post: Result) -> list[dict[str, Any]]:
    """For each feature, rows of source, target, probability, error and a link's size and arrow."""
    return [_feature_table(post, name) for name in FEATURES]


def _feature_table(post: Result, name: str) -> dict[str, Any]:
    probability, mcse = post.feature(name)
    total = len(mcse) * (len(mcse) - 1) // (1 + (name in SYMMETRIC_FEATURES))
    ranked = next(ranked_pairs(post, name, LEAST_PROBABILITY * (total > MOST_ROWS)))
    at = ranked[0][:MOST_ROWS], ranked[1][:MOST_ROWS]
    if name == "link":  # Each stands its likelier way round.
        edge = post.feature("edge").probability
        at = tuple(np.where(edge[at] + 1e-9 < edge.T[at], at[::-1], at))
    columns = [probability[at], mcse[at]]
    numbers = np.column_stack(columns).round(4)
    cells = np.where(np.isnan(numbers), np.array(None), numbers).tolist()
    rows = [[*pair, *rest] for pair, rest in zip(np.transpose(at).tolist(), cells, strict=True)]
    if name == "link":
        sized = {frozenset(link[:2]): link for link in sized_links(post).links}
        for row in rows:
            if link := sized.get(frozenset(row[:2])):
                row += [size_text(link), int(link.directed)]
    title, mark, meaning = FEATURES[name]
    cut = rows[-1][2] if len(rows) == MOST_ROWS else LEAST_PROBABILITY
    return {
        "name": name,
        "title": title,
        "mark": mark,
        "meaning": meaning,
        "pairs": total,
        "cut": cut,
        "rows": rows,
    }


def checks(post: Result) -> list[Check]:
    """The stopping rule's figures. Methods without chains have none."""
    found, tolerance = post.diagnostics, post.options.sampling.tolerance
    if "largest_mcse" not in found:
        return []
    error, rhat, ess = found["largest_mcse"], found["rhat"], found["ess"]
    meaning = "How far an edge or Markov probability might move under another seed"
    rows = [
        Check(
            "Largest standard error",
            f"{error:.4f}",
            f"≤ {tolerance:g}",
            error <= tolerance,
            meaning,
        )
    ]
    if rhat is not None:
        meaning = "1 if the chains, and the halves of each, look alike"
        value = "infinite" if rhat == INFINITE_RHAT else f"{rhat:.3f}"
        rows.append(Check("R-hat", value, f"≤ {LARGEST_RHAT}", rhat <= LARGEST_RHAT, meaning))
    if ess is not None:
        meaning = "The independent draws that the slowest trace is worth"
        rows.append(
            Check(
                "Effective sample size", f"{ess:,.0f}", f"≥ {LEAST_ESS}", ess >= LEAST_ESS, meaning
            )
        )
    meaning = "The most by which two chains differ on any probability"
    rows.append(Check("Gap between chains", f"{found['chain_gap']:.4f}", "", None, meaning))
    if found.get("round_trips") is not None:
        meaning = "Times that a chain was heated, to let it change modes, and came back"
        rows.append(Check("Round trips", f"{found['round_trips']:,}", "", None, meaning))
    meaning = f"After {found['warm_up_sweeps']:,} of warm-up"
    return [*rows, Check("Sweeps", f"{found['sweeps']:,}", "", None, meaning)]


def columns_read(post: Result) -> list[ColumnRead]:
    dataset = post.dataset
    if not dataset.rows:
        return []
    roles = [(column, str(column.kind)) for column in dataset.columns]
    roles += [(column, f"{column.kind} covariate") for column in dataset.covariates]
    return [
        ColumnRead(column.name, kind, _values(column), dataset.missing_cells.get(column.name, 0))
        for column, kind in roles
    ]


def _values(column: Column) -> str:
    if column.is_continuous:
        ends = column.in_original_units(
            np.array([f(column.values) for f in (np.nanmin, np.nanmax)])
        )
        return " to ".join(f"{end:.6g}" for end in ends)
    rest = len(column.levels) - LEVELS_SHOWN
    between = " < " if column.kind == "ordinal" else " · "
    return between.join(map(short, column.levels[:LEVELS_SHOWN])) + f" and {rest} more" * (rest > 0)
