"""The hidden causes of a run: what each drives, and its value in each row."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordermcmc.queries.sizes.links import PROBABLE, sized_links
from ordermcmc.result import Result
from ordermcmc.result.record import kept

COLUMNS = ("hidden", "variable", "probability", "size")


class Cause(NamedTuple):
    """The `variables` that it probably drives, largest first, and their signed `sizes`.

    `reliability` is the share of its variance that the columns reveal. It is probably linked
    with the hidden causes named in `related`.
    """

    name: str
    variables: tuple[Hashable, ...]
    sizes: tuple[float, ...]
    reliability: float
    related: tuple[str, ...]


def hidden_table(post: Result) -> pd.DataFrame:
    """A row for each hidden cause and each column that it drives with probability 0.05 or more."""
    count, labels = len(post.labels), post.whole.labels
    links = sized_links(post.whole).links if post.with_hidden else []
    rows = [
        (max(link[:2]), min(link[:2]), link.probability, link.size * (link.sign or 1))
        for link in links
        if min(link[:2]) < count <= max(link[:2])
    ]
    if rows:  # The run's own table has only noise for a cause that most explanations lack.
        has_sizes = post.diagnostics["hidden"]["has_sizes"]
        rows = [(*row[:3], row[3] if has_sizes[row[0] - count] else np.nan) for row in rows]
    rows.sort(key=lambda row: (row[0], -round(row[2], 2), -np.nan_to_num(abs(row[3]))))
    return pd.DataFrame([(labels[a], labels[b], *rest) for a, b, *rest in rows], columns=COLUMNS)


@kept
def causes_of(post: Result) -> list[Cause]:
    """For views. A cause whose children the sampled networks all dropped is left out."""
    names, table = post.hidden_names, hidden_table(post)
    table = table[table["probability"] >= PROBABLE]
    table = table.sort_values("size", key=abs, ascending=False, kind="stable")
    links, causes = post.whole.feature("link").probability[len(post.labels) :], []
    for place, name in enumerate(names):
        own, ties = table[table["hidden"] == name], links[place, len(post.labels) :]
        related = tuple(other for other, tie in zip(names, ties, strict=True) if tie >= PROBABLE)
        reliability = post.diagnostics["hidden"]["reliability"][place]
        causes.append(Cause(name, (*own["variable"],), (*own["size"],), reliability, related))
    return [cause for cause in causes if cause.variables]


def hidden_values(post: Result) -> pd.DataFrame:
    """Each used row's expected value of each hidden cause, whose own variance is 1."""
    values = post.whole.hidden_draws
    cells = np.empty((post.dataset.rows, 0)) if values is None else values[0].T
    return pd.DataFrame(cells, columns=list(post.hidden_names), copy=True)
