"""Numbers about numbered variables, as labelled tables."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats
from ordermcmc.core.graphs.features import SYMMETRIC_FEATURES
from ordermcmc.data.dataset import Dataset
from ordermcmc.result import Result, drawn
from ordermcmc.result.lagged import by_lagged_column


def label_index(dataset: Dataset, name: str | None = None) -> pd.Index:
    return pd.Index([column.label for column in dataset.columns], name=name)


def matrix(dataset: Dataset, values: Floats) -> pd.DataFrame:
    """A copy of the values, by `.loc[source, target]`."""
    return pd.DataFrame(
        values, label_index(dataset, "source"), label_index(dataset, "target"), copy=True
    )


def feature_table(post: Result, name: str) -> pd.DataFrame:
    """A row for each pair, most probable first. A symmetric feature's pairs stand once."""
    dataset, feature, symmetric = post.dataset, post.feature(name), name in SYMMETRIC_FEATURES
    pairs = ~np.eye(len(dataset.columns), dtype=bool)
    sources, targets = np.nonzero(np.triu(pairs) if symmetric else pairs)
    table = _pair_table(dataset, sources, targets, feature._asdict())
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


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
    dataset, edge, link = post.dataset, post.feature("edge"), post.feature("link")
    either = edge.probability + edge.probability.T
    direction = np.divide(edge.probability, either, out=np.zeros_like(either), where=either > 0)
    first, second = np.triu_indices(len(either), 1)
    pairs = np.column_stack([first, second])
    backward = direction[second, first] > direction[first, second] + 1e-9
    pairs[backward] = pairs[backward, ::-1]
    columns = {"strength": link.probability, "direction": direction}
    table = _pair_table(dataset, pairs.ravel(), pairs[:, ::-1].ravel(), columns)
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def parent_sets(post: Result, variable: Hashable, top: int) -> pd.DataFrame:
    sets = drawn.likeliest_sets(post.estimates.draws, post.dataset.index(variable), top)
    rows = [
        (tuple(post.labels[parent] for parent in parents), *post.mean_of(present))
        for parents, present in sets
    ]
    return pd.DataFrame(rows, columns=["parents", "probability", "mcse"])


def mass_at_bound(post: Result) -> pd.Series:
    mass = drawn.mass_at_size(post.estimates.draws, post.account.max_parents)
    return pd.Series(mass, label_index(post.dataset), name="mass_at_bound")


def orders(post: Result) -> pd.DataFrame:
    return pd.DataFrame(label_index(post.dataset).to_numpy()[drawn.orders_of(post.estimates.draws)])


def positions(post: Result) -> pd.DataFrame:
    return pd.DataFrame(drawn.position_shares(post.estimates.draws), label_index(post.dataset))


def _pair_table(
    dataset: Dataset, sources: np.ndarray, targets: np.ndarray, columns: dict[str, Floats]
) -> pd.DataFrame:
    labels = label_index(dataset)
    values = {name: column[sources, targets] for name, column in columns.items()}
    return pd.DataFrame({"source": labels[sources], "target": labels[targets], **values})
