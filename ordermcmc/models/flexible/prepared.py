"""What the flexible model learns of a table once, for all its scores and fits."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.fits.fitting import Families
from ordermcmc.models.flexible.gaps.imputation import Imputation
from ordermcmc.models.flexible.gaps.outliers import outlying_cells
from ordermcmc.models.flexible.greedy import greedy_dag
from ordermcmc.models.flexible.regressions import Regressions
from ordermcmc.models.flexible.shapes import shape_penalties


class PreparedTable:
    """Lagged columns count as variables here. Outliers count as missing.

    A complete table may keep the terms of one that it is `like`.
    """

    def __init__(self, dataset: Dataset, like: "PreparedTable | None" = None) -> None:
        self.design, self.like = Design.of(dataset.unrolled()), like

    @property
    def is_made(self) -> bool:
        return "regressions" in vars(self)

    @property
    def is_cut_short(self) -> bool:
        return bool(self._imputation and self._imputation.is_cut_short)

    @cached_property
    def regressions(self) -> Regressions:
        if self._imputation:
            return self._imputation.regressions
        return Regressions(self.design, like=self.like.regressions if self.like else None)

    @property
    def tables(self) -> list[Dataset]:
        return self._imputation.completions if self._imputation else [self.design.dataset]

    @property
    def repeated(self) -> Floats | float:
        nodes = self.design.nodes
        return self._imputation.repeated[:nodes, :nodes] if self._imputation else 0.0

    @cached_property
    def by_shape(self) -> Floats:
        return shape_penalties(Families(self.regressions), greedy_dag(self.regressions))

    @cached_property
    def is_outlier(self) -> Bools:
        columns = self.design.columns
        filled = [
            replace(own, values=np.where(own.gaps, _middle(own.values[~own.gaps]), own.values))
            for own in columns
        ]
        return outlying_cells(
            columns, self.design.with_data(self.design.dataset.with_columns(filled))
        )

    @cached_property
    def _imputation(self) -> Imputation | None:
        if self.like:
            return None
        is_unknown = np.array([column.gaps for column in self.design.columns]) | self.is_outlier
        return Imputation(self.design, is_unknown) if is_unknown.any() else None


def _middle(values: np.ndarray) -> np.ndarray:
    return np.sort(values)[len(values) // 2] if len(values) else values.dtype.type(0)
