"""What the flexible model learns of a table once, for all its scores and fits."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.fitting import Families
from ordermcmc.models.flexible.greedy import greedy_dag
from ordermcmc.models.flexible.imputation import Imputation, is_hurried
from ordermcmc.models.flexible.regressions import Regressions
from ordermcmc.models.flexible.shapes import shape_penalties
from ordermcmc.models.flexible.wild import wild_cells

ROUNDS_AT_SHARES = (0.0, 0.01, 0.05, 0.2)
"""The gaps are drawn under a new DAG once for each of these that some column's share exceeds."""


class Study:
    """Lagged columns count as variables here. Wild cells count as missing.

    A complete table may keep the terms of one that it is `like`.
    """

    def __init__(self, dataset: Dataset, like: "Study | None" = None) -> None:
        self.design, self.like = Design.of(dataset.unrolled()), like
        self.is_cut_short = False

    @property
    def is_made(self) -> bool:
        return "_completed" in vars(self)

    @property
    def regressions(self) -> Regressions:
        return self._completed[0]

    @property
    def tables(self) -> list[Dataset]:
        return self._completed[1]

    @cached_property
    def penalties(self) -> Floats:
        return shape_penalties(Families(self.regressions), greedy_dag(self.regressions))

    @cached_property
    def is_wild(self) -> Bools:
        columns = self.design.columns
        filled = [
            replace(own, values=np.where(own.gaps, _middle(own.values[~own.gaps]), own.values))
            for own in columns
        ]
        return wild_cells(columns, self.design.with_data(self.design.dataset.with_columns(filled)))

    @cached_property
    def _completed(self) -> tuple[Regressions, list[Dataset]]:
        """With gaps this is structural EM (Friedman 1997), by multiple imputation."""
        design = self.design
        if self.like:
            return Regressions(design, like=self.like.regressions), [design.dataset]
        is_unknown = np.array([column.gaps for column in design.columns]) | self.is_wild
        if not is_unknown.any():
            return Regressions(design), [design.dataset]
        imputation = Imputation(design, is_unknown)
        regressions = Regressions(imputation.pooled(), imputation.seen())
        rounds = sum(is_unknown.mean(axis=1).max() > np.array(ROUNDS_AT_SHARES))
        for turn in range(1, rounds + 1):
            dag = greedy_dag(regressions, imputation.leniency())
            imputation.redraw(regressions, dag, is_last=turn == rounds)
            regressions = Regressions(imputation.pooled(), imputation.seen(dag))
            if is_hurried():
                self.is_cut_short = True
                break
        return regressions, imputation.completions()


def _middle(values: np.ndarray) -> np.ndarray:
    return np.sort(values)[len(values) // 2] if len(values) else values.dtype.type(0)
