"""Numbers about numbered variables, as labelled tables."""

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Dataset
from ordermcmc.inference.estimates import Feature


def label_index(dataset: Dataset, name: str | None = None) -> pd.Index:
    return pd.Index([column.label for column in dataset.columns], name=name)


def matrix(dataset: Dataset, values: Floats) -> pd.DataFrame:
    """A copy of the values, by `.loc[source, target]`."""
    return pd.DataFrame(
        values, label_index(dataset, "source"), label_index(dataset, "target"), copy=True
    )


def long_form(dataset: Dataset, feature: Feature, *, symmetric: bool) -> pd.DataFrame:
    """A row for each pair, most probable first. A symmetric feature's pairs stand once."""
    pairs = ~np.eye(len(dataset.columns), dtype=bool)
    sources, targets = np.nonzero(np.triu(pairs) if symmetric else pairs)
    table = _pair_table(dataset, sources, targets, feature._asdict())
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def link_form(dataset: Dataset, edge: Feature, link: Feature) -> pd.DataFrame:
    """bnlearn's form: both ways round, the chance of a link and of this direction given one."""
    either = edge.probability + edge.probability.T
    direction = np.divide(edge.probability, either, out=np.zeros_like(either), where=either > 0)
    first, second = np.triu_indices(len(either), 1)
    pairs = np.column_stack([first, second])
    backward = direction[second, first] > direction[first, second] + 1e-9
    pairs[backward] = pairs[backward, ::-1]
    columns = {"strength": link.probability, "direction": direction}
    table = _pair_table(dataset, pairs.ravel(), pairs[:, ::-1].ravel(), columns)
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def _pair_table(
    dataset: Dataset, sources: np.ndarray, targets: np.ndarray, columns: dict[str, Floats]
) -> pd.DataFrame:
    labels = label_index(dataset)
    values = {name: column[sources, targets] for name, column in columns.items()}
    return pd.DataFrame({"source": labels[sources], "target": labels[targets], **values})
