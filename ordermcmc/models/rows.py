"""Summaries of the rows that count in a child's score: those in which it was not set."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Dataset

Summary = TypeVar("Summary")
SUMMARIES_KEPT = 64
ALL_ROWS = -1


class RowSummaries(Generic[Summary]):
    """A summary of each child's rows, made on demand. Children with the same rows share one.

    `group[child]` is the first such child.
    """

    def __init__(self, dataset: Dataset, summarise: Callable[[Floats], Summary]) -> None:
        self._dataset, self._summarise = dataset, summarise
        self._kept: dict[int, Summary] = {}
        self.group = np.zeros(len(dataset.columns), int)
        if dataset.intervened is not None:
            first: dict[bytes, int] = {}
            for child, rows in enumerate(np.packbits(dataset.intervened, axis=1)):
                self.group[child] = first.setdefault(rows.tobytes(), child)

    def of(self, child: int | None) -> Summary:
        """None, or a covariate's number, stands for all rows."""
        group = ALL_ROWS if child is None or child >= len(self.group) else int(self.group[child])
        summary = self._kept.get(group)
        if summary is None:
            if len(self._kept) >= SUMMARIES_KEPT:
                self._kept.clear()
            summary = self._kept[group] = self._summarise(self._dataset.row_weights(child))
        return summary
