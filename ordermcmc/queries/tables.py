"""Numbers about numbered variables, as labelled tables."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.graphs.features import SYMMETRIC_FEATURES
from ordermcmc.data.dataset import Dataset
from ordermcmc.result import Result, drawn
from ordermcmc.result.lagged import by_lagged_column

PAIRS_AT_ONCE = 1 << 18


def label_index(dataset: Dataset, name: str | None = None) -> pd.Index:
    return pd.Index([column.label for column in dataset.columns], name=name)


def matrix(dataset: Dataset, values: Floats) -> pd.DataFrame:
    """A copy of the values, by `.loc[source, target]`."""
    return pd.DataFrame(
        values, label_index(dataset, "source"), label_index(dataset, "target"), copy=True
    )


def ranked_pairs(post: Result, name: str, least: float = 0) -> Iterator[tuple[Ints, Ints]]:
    """Sources and targets in parts, most probable first. A symmetric feature's pairs stand once."""
    probability = post.feature(name).probability
    n = len(probability)
    pairs = ~(np.tri if name in SYMMETRIC_FEATURES else np.eye)(n, dtype=bool)
    pairs &= probability >= least
    is_possible = probability > 0  # Most of a wide run's pairs need no sorting.
    possible = np.flatnonzero(pairs & is_possible)
    ranks = np.argsort(-probability[np.divmod(possible, n)], kind="stable")
    ranked = np.append(possible[ranks], np.flatnonzero(pairs & ~is_possible))
    for first in range(0, len(ranked) or 1, PAIRS_AT_ONCE):
        yield np.divmod(ranked[first : first + PAIRS_AT_ONCE], n)


def feature_table(post: Result, name: str, least: float = 0) -> pd.DataFrame:
    """A row for each pair of at least this probability, most probable first."""
    return _joined(feature_parts(post, name, least))


def feature_parts(post: Result, name: str, least: float = 0) -> Iterator[pd.DataFrame]:
    (probability, mcse), labels = post.feature(name), label_index(post.dataset)
    for at in ranked_pairs(post, name, least):
        yield _part(labels, *at, probability=probability[at], mcse=mcse[at])


def lagged_table(post: Result) -> pd.DataFrame:
    """A row for each edge from an earlier step, most probable first."""
    dataset = post.dataset
    sources = np.array([dataset.index(column.past[0]) for column in dataset.lagged], int)
    lags = np.array([column.past[1] for column in dataset.lagged], int)
    rows, targets = np.indices((len(sources), len(dataset.columns))).reshape(2, -1)
    probability, mcse = by_lagged_column(dataset, post.estimates.features)[:, rows, targets]
    labels = label_index(dataset)
    table = pd.DataFrame({"source": labels[sources[rows]], "target": labels[targets]})
    table = table.assign(lag=lags[rows], probability=probability, mcse=mcse)
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def link_table(post: Result) -> pd.DataFrame:
    """bnlearn's form: both ways round, the chance of a link and of this direction given one."""
    return _joined(link_parts(post))


def link_parts(post: Result) -> Iterator[pd.DataFrame]:
    edge, link = (post.feature(name).probability for name in ("edge", "link"))
    labels = label_index(post.dataset)
    for first, second in ranked_pairs(post, "link"):
        ends = np.array([first, second])
        edges = edge[ends, ends[::-1]]
        shares = np.divide(edges, edges.sum(axis=0), out=np.zeros_like(edges), where=edges > 0)
        backward = shares[1] > shares[0] + 1e-9
        ends, shares = (np.where(backward, own[::-1], own).T for own in (ends, shares))
        values = {"strength": link[first, second].repeat(2), "direction": shares.ravel()}
        yield _part(labels, ends.ravel(), ends[:, ::-1].ravel(), **values)


def link_strengths(post: Result) -> Floats:
    """Of each pair once."""
    return post.feature("link").probability[~np.tri(len(post.labels), dtype=bool)]


def parent_sets(post: Result, variable: Hashable, top: int) -> pd.DataFrame:
    sets = drawn.likeliest_sets(post.estimates.draws, post.dataset.index(variable), top)
    rows = [
        (tuple(post.labels[parent] for parent in parents), *post.mean_of(present))
        for parents, present in sets
    ]
    return pd.DataFrame(rows, columns=["parents", "probability", "mcse"])


def mass_at_bound(post: Result) -> pd.Series:
    mass = drawn.mass_at_size(post.whole.estimates.draws, post.account.max_parents)
    return pd.Series(mass[: len(post.labels)], label_index(post.dataset), name="mass_at_bound")


def orders(post: Result) -> pd.DataFrame:
    return pd.DataFrame(label_index(post.dataset).to_numpy()[drawn.orders_of(post.estimates.draws)])


def positions(post: Result) -> pd.DataFrame:
    return pd.DataFrame(drawn.position_shares(post.estimates.draws), label_index(post.dataset))


def _part(labels: pd.Index, sources: Ints, targets: Ints, **values: Floats) -> pd.DataFrame:
    """Its names are categories, which are quick to make and to write."""
    kind, ends = pd.CategoricalDtype(labels), {"source": sources, "target": targets}
    names = {name: pd.Categorical.from_codes(own, dtype=kind) for name, own in ends.items()}
    return pd.DataFrame(names | values, copy=False)


def _joined(parts: Iterator[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(parts, ignore_index=True)
    names = {end: table[end].cat for end in ("source", "target")}
    return table.assign(**{end: own.categories[own.codes] for end, own in names.items()})
