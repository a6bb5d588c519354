"""What may be regressed on what."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bools
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column, Dataset


@dataclass(frozen=True, eq=False)
class Design:
    """A dataset, and the inputs from which its nodes take their parents.

    The nodes are the first inputs, so node j is input j. Both tables are by [input, node]:
    `allowed` marks what a node may choose as a parent, and `always` what it is given in any case.
    """

    dataset: Dataset
    allowed: Bools
    always: Bools

    @classmethod
    def of(cls, dataset: Dataset, forbidden: Bools | None = None) -> "Design":
        """Covariates are always there, and of the lagged ones each variable's own.

        `forbidden` is by [source, target], among the nodes.
        """
        inputs, nodes = len(dataset.all_columns), len(dataset.columns)
        always = np.zeros((inputs, nodes), bool)
        always[nodes:] = True
        for place, column in enumerate(dataset.lagged, nodes):
            always[place] = np.array(dataset.names) == column.past[0]
        allowed = ~always & ~np.eye(inputs, nodes, dtype=bool)
        if forbidden is not None:
            allowed[:nodes] &= ~forbidden
        return cls(dataset, allowed, always)

    @property
    def nodes(self) -> int:
        return self.allowed.shape[1]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The column of each input."""
        return self.dataset.all_columns

    @cached_property
    def values(self) -> list[NDArray[Any]]:
        """The level codes or measurements of each input, and after them any clusters' codes."""
        values, subjects = [column.values for column in self.columns], self.dataset.subjects
        return values if subjects is None else [*values, Clusters(subjects).codes]

    def regressors(self, child: int, parents: Iterable[int]) -> tuple[int, ...]:
        """The chosen parents, then the inputs that a node always has. A covariate has none."""
        if child >= self.nodes:
            return ()
        return (*map(int, parents), *np.flatnonzero(self.always[:, child]).tolist())

    def clusters(self, child: int | None = None) -> Clusters | None:
        """Of the rows that count for the child."""
        subjects = self.dataset.subjects
        return None if subjects is None else Clusters(subjects, self.dataset.row_weights(child))

    def with_data(self, dataset: Dataset) -> "Design":
        """The same design on other rows of the same columns."""
        return replace(self, dataset=dataset)
