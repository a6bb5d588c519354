"""The page's tables: features, effects, centrality, convergence checks and the columns read."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordermcmc.checks.between import links_between
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.features import SYMMETRIC_FEATURES
from ordermcmc.core.text import printable, short
from ordermcmc.data.dataset import Column
from ordermcmc.inference.mcmc.convergence import INFINITE_RHAT, LARGEST_RHAT, LEAST_ESS
from ordermcmc.queries.sizes.centrality import centrality
from ordermcmc.queries.sizes.links import sized_links
from ordermcmc.queries.tables import lagged_table, ranked_pairs
from ordermcmc.result import Result
from ordermcmc.views import findings
from ordermcmc.views.lagged import lagged_edges
from ordermcmc.views.names import ARROWS, size_text
from ordermcmc.views.summary import gaps_handled

MOST_ROWS = 15_000
LEAST_PROBABILITY = 0.001  # Of a row, if there are more pairs than `MOST_ROWS`.
DECIMALS = 6
FEWEST_FOR_CENTRALITY = 4
MOST_VARIABLES_BETWEEN = 15
"""Links between subjects take a second run, which is quick only for a few variables."""

# Each one's title, the mark between its two variables, and its meaning.
FEATURES = {
    "link": ("Links", "—", f"An edge joins the two, either way round. {ARROWS}"),
    "edge": ("Edges", "to", "An edge leads from the first to the second."),
    "markov": ("Markov edges", "and", "The two are linked, or share a child."),
    "path": ("Paths", "to", "A directed path leads from the first to the second."),
    "class_edge": ("Class edges", "to", "The edge points this way in every equivalent network."),
    "class_path": ("Class paths", "to", "A path of class edges leads from first to second."),
    "cause": ("Causes", "to", "A path leads there, even if further causes are hidden."),
}


class CheckRow(NamedTuple):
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
    missing_in_use: int


def feature_tables(post: Result) -> list[dict[str, Any]]:
    """For each feature, rows of source, target, probability and error.

    A link also has its size and whether it is an arrow. Lagged edges stand among the links.
    """
    return [_feature_table(post, name) for name in FEATURES]


def _feature_table(post: Result, name: str) -> dict[str, Any]:
    probability, mcse = post.feature(name)
    total = len(mcse) * (len(mcse) - 1) // (1 + (name in SYMMETRIC_FEATURES))
    ranked = next(ranked_pairs(post, name, LEAST_PROBABILITY * (total > MOST_ROWS)))
    at = ranked[0][:MOST_ROWS], ranked[1][:MOST_ROWS]
    if name == "link":  # Each is listed in its likelier direction.
        edge = post.feature("edge").probability
        at = tuple(np.where(edge[at] + 1e-9 < edge.T[at], at[::-1], at))
    columns = [probability[at], mcse[at]]
    numbers = np.column_stack(columns).round(DECIMALS)
    cells = np.where(np.isnan(numbers), np.array(None), numbers).tolist()
    rows = [[*pair, *rest] for pair, rest in zip(np.transpose(at).tolist(), cells, strict=True)]
    if name == "link":
        sized = {frozenset(link[:2]): link for link in sized_links(post).links}
        for row in rows:
            if link := sized.get(frozenset(row[:2])):
                row += [size_text(link), int(link.directed)]
    title, mark, meaning = FEATURES[name]
    cut = rows[-1][2] if len(rows) == MOST_ROWS else LEAST_PROBABILITY
    if name == "link" and post.dataset.lags:
        lagged = lagged_table(post)
        total += len(lagged)
        rows += _lagged_rows(post, lagged[lagged["probability"] >= cut * (total > MOST_ROWS)])
    return {
        "name": name,
        "title": title,
        "mark": mark,
        "meaning": meaning,
        "pairs": total,
        "cut": cut,
        "rows": rows,
    }


def _lagged_rows(post: Result, table: pd.DataFrame) -> list[list[Any]]:
    errors = [None if np.isnan(own) else round(own, DECIMALS) for own in table["mcse"]]
    return [
        [*link[:2], round(float(link.probability), DECIMALS), error, size_text(link), 1]
        for link, error in zip(lagged_edges(post, table), errors, strict=True)
    ]


def present_variables(post: Result) -> list[int]:
    """For each variable and then each lagged column, the variable that it is a value of."""
    dataset = post.dataset
    return [*range(len(post.labels)), *(dataset.index(own.past[0]) for own in dataset.lagged)]


def effect_sentences(post: Result, effects: list[Any]) -> list[tuple[int, int, str]]:
    """Source, target and a sentence. A pair whose effects are open has one association."""
    told: dict[tuple[Any, ...], tuple[int, int, str]] = {}
    for row in effects:
        ends = post.dataset.index(row.source), post.dataset.index(row.target)
        if (key := (*ends, row.Index if row.identified else None)) not in told:
            advice = f" {findings.advice(post, row)}" if row.identified else ""
            told[key] = (*ends, printable(findings.effect_sentence(post, row) + advice))
    return list(told.values())


def central_variables(post: Result) -> list[Any]:
    """The rows of `Posterior.centrality`, strongest first."""
    if not post.dataset.rows or len(post.labels) < FEWEST_FOR_CENTRALITY:
        return []
    return list(
        centrality(post).sort_values("strength", ascending=False, kind="stable").itertuples()
    )


def between_subjects(post: Result) -> list[Any] | None:
    """The rows of `Posterior.between`, or None if they are not to be had quickly."""
    is_quick = len(post.labels) <= MOST_VARIABLES_BETWEEN and post.converged
    if post.dataset.subjects is None or not is_quick:
        return None
    try:
        table = links_between(post)
    except InputError:  # Too few subjects, or too few columns with an order.
        return None
    return list(table.itertuples(index=False, name=None))


def checks(post: Result) -> list[CheckRow]:
    """The stopping rule's figures. Methods without chains have none."""
    found, tolerance = post.diagnostics, post.options.sampling.tolerance
    if "largest_mcse" not in found:
        return []
    error, rhat, ess = found["largest_mcse"], found["rhat"], found["ess"]
    meaning = "How far an edge or Markov probability might move under another seed"
    rows = [
        CheckRow(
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
        rows.append(CheckRow("R-hat", value, f"≤ {LARGEST_RHAT}", rhat <= LARGEST_RHAT, meaning))
    if ess is not None:
        meaning = "The independent draws that the slowest trace is worth"
        rows.append(
            CheckRow(
                "Effective sample size", f"{ess:,.0f}", f"≥ {LEAST_ESS}", ess >= LEAST_ESS, meaning
            )
        )
    meaning = "The most by which two chains differ on any probability"
    rows.append(CheckRow("Gap between chains", f"{found['chain_gap']:.4f}", "", None, meaning))
    if found.get("round_trips") is not None:
        meaning = "Times that a chain was heated, to let it change modes, and came back"
        rows.append(CheckRow("Round trips", f"{found['round_trips']:,}", "", None, meaning))
    meaning = f"After {found['warm_up_sweeps']:,} of warm-up"
    return [*rows, CheckRow("Sweeps", f"{found['sweeps']:,}", "", None, meaning)]


def columns_read(post: Result) -> list[ColumnRead]:
    dataset = post.dataset
    if not dataset.rows:
        return []
    read, in_use = dataset.missing_cells, gaps_handled(dataset, post.options.reading.missing)
    roles = {name: ("set aside", reason) for name, reason in dataset.set_aside.items()}
    roles |= {column.name: (str(column.kind), _values(column)) for column in dataset.columns}
    for column in dataset.covariates[len(dataset.lagged) :]:
        roles[column.name] = f"{column.kind} covariate", _values(column)
    roles |= {name: ("no variable", "") for name in read if read[name] and name not in roles}
    return [
        ColumnRead(name, *role, read.get(name, 0), in_use[name]) for name, role in roles.items()
    ]


def _values(column: Column) -> str:
    if column.is_continuous:
        ends = column.in_original_units(
            np.array([f(column.values) for f in (np.nanmin, np.nanmax)])
        )
        return " to ".join(f"{end:.6g}" for end in ends)
    return (" < " if column.kind == "ordinal" else " · ").join(map(short, column.levels))
