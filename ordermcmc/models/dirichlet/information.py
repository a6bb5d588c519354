"""Empirical entropy and mutual information of categorical variables, in nats."""

from collections.abc import Sequence

import numpy as np

from ordermcmc.data.dataset import Dataset


def entropy(dataset: Dataset, variables: Sequence[int]) -> float:
    """The entropy of the variables' joint frequencies. Rows count by their weights."""
    cells = np.zeros(dataset.rows, np.int64)
    for column in (dataset.columns[variable] for variable in variables):
        cells = np.unique(cells * len(column.levels) + column.values, return_inverse=True)[1]
    counts = np.bincount(cells, dataset.weights)
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log(1 / shares))


def mutual_information(dataset: Dataset, first: Sequence[int], second: Sequence[int]) -> float:
    apart = entropy(dataset, first) + entropy(dataset, second)
    return max(apart - entropy(dataset, [*first, *second]), 0.0)
