"""Summaries of the rows that count in a child's score: those in which it was not set."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Dataset

Summary = TypeVar("Summary")
Derived = TypeVar("Derived")
SUMMARIES_KEPT = 64
ALL_ROWS = -1


class RowSummaries(Generic[Summary]):
    """A summary of each child's rows, made on demand. Children with the same rows share one.

    `group[child]` is the first such child.
    """

    def __init__(self, dataset: Dataset, summarise: Callable[[Floats], Summary]) -> None:
        self._of_group = partial(_composed, summarise, dataset.row_weights)
        self._has_interventions = dataset.intervened is not None
        self._kept: dict[int, Summary] = {}
        self.group = np.zeros(len(dataset.columns), int)
        if dataset.intervened is not None:
            first: dict[bytes, int] = {}
            for child, rows in enumerate(np.packbits(dataset.intervened, axis=1)):
                self.group[child] = first.setdefault(rows.tobytes(), child)

    def then(self, derive: Callable[[Summary], Derived]) -> "RowSummaries[Derived]":
        """Summaries that are made of these."""
        derived: RowSummaries[Any] = copy(self)
        derived._kept, derived._of_group = {}, partial(_composed, derive, self.of)
        return derived

    def of(self, child: int | None) -> Summary:
        """None, or a covariate's number, stands for all rows."""
        is_all = child is None or child >= len(self.group) or not self._has_interventions
        group = ALL_ROWS if is_all else int(self.group[child])
        summary = self._kept.get(group)
        if summary is None:
            if len(self._kept) >= SUMMARIES_KEPT:
                self._kept.clear()
            summary = self._kept[group] = self._of_group(child)
        return summary


def _composed(
    last: Callable[..., Summary], first: Callable[..., Any], child: int | None
) -> Summary:
    return last(first(child))
