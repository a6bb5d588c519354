"""A fitted family as slopes: average predictive comparisons of its mean.

A parent moves by a small step in every row, and the others keep their values. Where the family is
a straight line, the mean change for each unit is its coefficient.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.core.subsampling import systematic
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.measurement import Measurement
from ordermcmc.models.gaussian.terms import Number, level_values
from ordermcmc.models.logistic import Logistic

Fitted = Measurement | Logistic
Cells = Mapping[int, NDArray[Any]]
MOST_ROWS = 4096


class Comparison(NamedTuple):
    """The parent goes from `low` to `high`, which is `width` units on average over the rows.

    It is to a `level` from the first one, or along the parent's scale if that is None.
    """

    parent: int
    level: int | None
    low: NDArray[Any]
    high: NDArray[Any]
    width: float


class Averages:
    """Means over the rows that a family was fitted to, or over `most_rows` that stand for them.

    An estimate is a vector: its value, then its loadings on independent standard normals.
    """

    def __init__(self, design: Design, child: int, most_rows: int = MOST_ROWS) -> None:
        weights = design.dataset.row_weights(child)
        weights = weights if weights.any() else np.ones(len(weights))
        rows = np.flatnonzero(weights)
        if len(rows) > most_rows:
            rows = np.argsort(design.values[child], kind="stable")
            rows, weights = rows[systematic(weights[rows], most_rows)], np.ones(len(weights))
        self.columns, self.child = design.columns, child
        self.shares = weights[rows] / weights[rows].sum()
        self.values = {variable: own[rows] for variable, own in enumerate(design.values)}

    def numbers(self, variable: int, cells: NDArray[Any] | None = None) -> Floats:
        cells = self.values[variable] if cells is None else cells
        points = level_values(self.columns[variable])
        return cells if points is None else points[cells]

    def spread(self, variable: int) -> float:
        """The standard deviation of an ordered column's numbers."""
        column = self.columns[variable].with_values(self.values[variable])
        return Number.standardised(variable, column, self.shares).scale

    def step(self, parent: int) -> Comparison:
        """From half a standard deviation, or one level, below each value to as far above it."""
        cells, column = self.values[parent], self.columns[parent]
        half = self.spread(parent) / 2 if column.is_continuous else 1
        low, high = ((cells + side).clip(cells.min(), cells.max()) for side in (-half, half))
        width = self.shares @ (self.numbers(parent, high) - self.numbers(parent, low))
        return Comparison(parent, None, low, high, float(width) or 1.0)

    def contrasts(self, parent: int) -> list[Comparison]:
        first = np.zeros(len(self.shares), np.int16)
        levels = range(1, len(self.columns[parent].levels))
        return [Comparison(parent, level, first, first + level, 1.0) for level in levels]

    def feature(self, comparison: Comparison) -> Floats:
        """By row, what the comparison's slope multiplies."""
        parent, level = comparison.parent, comparison.level
        return self.numbers(parent) if level is None else 1.0 * (self.values[parent] == level)

    def mean(self, fit: Fitted, values: Cells, points: Floats | None = None) -> Floats:
        """The child's estimated mean. Its levels count as their own numbers, or as `points`."""
        if isinstance(fit, Measurement):
            return fit.average(values, self.shares)
        levels = np.arange(len(self.columns[self.child].levels))
        points = self.numbers(self.child, levels) if points is None else points
        return fit.average(values, self.shares, points)

    def slope(self, of: Callable[[Cells], Floats], comparison: Comparison) -> Floats:
        """The change in any average `of` the rows, for each unit of the comparison."""
        parent, _, low, high, width = comparison
        return (of(self.values | {parent: high}) - of(self.values | {parent: low})) / width
