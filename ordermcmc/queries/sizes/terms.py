"""A table as regressors that need no fitted model, so that any run can be described cheaply."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.data.panel import rank_scores
from ordermcmc.data.resampling import subsample

MOST_LEVELS = 12


class PlainTerms:
    """For each input, `main` and `curved` terms by [row, term], which are 0 in a gap.

    A longer table is cut to about `most_rows`, by whole clusters.
    """

    def __init__(self, dataset: Dataset, most_rows: int) -> None:
        if dataset.rows > most_rows:
            rng = np.random.default_rng(0)
            dataset = dataset.take(subsample(dataset, rng, most_rows / dataset.rows))
        self.dataset, self.columns = dataset, dataset.all_columns
        self.main, self.curved = cache(self._main), cache(self._curved)
        self.varies = cache(self._varies)

    def has_order(self, variable: int) -> bool:
        column = self.columns[variable]
        return column.kind != "categorical" or len(column.levels) == 2

    def given(self, inputs: Iterable[int]) -> Floats:
        """An intercept, and the curves of all these inputs."""
        return np.hstack([np.ones((self.dataset.rows, 1)), *map(self.curved, inputs)])

    def rows_of(self, source: int, target: int) -> Bools:
        """Those in which both were seen, and the target was not set from outside."""
        is_gap = self.columns[source].gaps | self.columns[target].gaps
        return ~is_gap & (self.dataset.row_weights(target) > 0)

    def centred(self, values: Floats, rows: Bools, *inputs: int) -> tuple[Floats, float]:
        """Those rows, weighted for least squares, and how many independent ones they are worth.

        Clusters' means are taken out; or, if an input is constant within them, are all that stays.
        """
        values, weights = values[rows], self.dataset.row_weights()[rows]
        count = weights.sum()
        if self.dataset.subjects is not None:
            subjects = self.dataset.subjects[rows]
            clusters = len(np.unique(subjects))
            means = pd.DataFrame(values).groupby(subjects).transform("mean").to_numpy()
            is_within = all(map(self.varies, inputs))
            values, count = (values - means, count - clusters) if is_within else (means, clusters)
        return values * np.sqrt(weights)[:, None], float(count)

    def _varies(self, variable: int) -> bool:
        subjects = self.dataset.subjects
        return subjects is None or not Clusters(subjects).is_constant(self.columns[variable])

    def _main(self, variable: int) -> Floats:
        column = self.columns[variable]
        return _scores(column)[:, None] if self.has_order(variable) else _indicators(column)

    def _curved(self, variable: int) -> Floats:
        column, main = self.columns[variable], self.main(variable)
        if column.is_continuous or (self.has_order(variable) and len(column.levels) > 4):
            return np.hstack([main, *(np.maximum(main - knot, 0) for knot in (-0.7, 0, 0.7))])
        return _indicators(column)


def residuals(values: Floats, given: Floats) -> Floats:
    gram = given.T @ given
    gram[np.diag_indices_from(gram)] += 1e-9 * (gram.diagonal().max(initial=0) + 1)
    return values - given @ np.linalg.solve(gram, given.T @ values)


def _scores(column: Column) -> Floats:
    """Normal scores of the ranks; for a survival time, log-rank scores, which rise with it too."""
    if not column.is_survival:
        return rank_scores(column)
    values, is_event = pd.Series(column.values), column.sides == 0
    jumps = is_event / values.rank(ascending=False, method="max")
    scores = values.map(jumps.groupby(values).sum().cumsum()) - is_event
    return np.nan_to_num((scores - scores.mean()) / (scores.std() or 1.0))


def _indicators(column: Column) -> Floats:
    """Of the common levels, but for the commonest."""
    counts = np.bincount(column.values[~column.gaps], minlength=1)
    levels = np.argsort(-counts, kind="stable")[1:MOST_LEVELS]
    return (column.values[:, None] == levels[counts[levels] > 0]).astype(float)
