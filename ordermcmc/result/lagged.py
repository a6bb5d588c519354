"""The probabilities of lagged edges, as one matrix a lag."""

from collections.abc import Mapping

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Dataset
from ordermcmc.families.past import input_chances
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.counting import average
from ordermcmc.inference.estimates import Draws, Feature


def by_lagged_column(dataset: Dataset, features: Mapping[str, Feature]) -> Floats:
    """By [probability or mcse, lagged column, target]."""
    pasts = (column.past for column in dataset.lagged)
    rows = [[own[dataset.index(name)] for own in features[f"lag{lag}"]] for name, lag in pasts]
    return np.reshape(rows, (-1, 2, len(dataset.columns))).swapaxes(0, 1)


def lagged_features(dataset: Dataset, table: FamilyTable, draws: Draws) -> dict[str, Feature]:
    """By [source, target]. Each draw counts with the closed form given its same-time parents."""
    if not table.with_past:
        return {}
    n = table.variables
    found = np.zeros((dataset.lags, 2, n, n))
    for child in range(n):
        drawn = draws.dags[:, :, child].reshape(-1, draws.dags.shape[-1])
        chances = input_chances(table.with_past[child], n + len(dataset.lagged), drawn)[:, n:]
        for column, own in zip(dataset.lagged, np.ascontiguousarray(chances.T), strict=True):
            if own.any():
                name, lag = column.past
                found[lag - 1, :, dataset.index(name), child] = average(draws, own)
    return {f"lag{lag}": Feature(*own) for lag, own in enumerate(found, 1)}
