"""A fitted family as slopes: average predictive comparisons of its mean.

A parent moves in every row, and the others keep their values. Where the family is a straight
line, the mean change for each unit is its coefficient.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.core.subsampling import systematic
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.fits.measurement import Measurement
from ordermcmc.models.gaussian.terms import Number, level_values
from ordermcmc.models.interface import Conditional
from ordermcmc.models.logistic import Logistic

Fitted = Measurement | Logistic
Cells = Mapping[int, NDArray[Any]]
Sum = Callable[[Cells, Floats], Floats]
"""Of some function of the rows, with these weights."""

MOST_ROWS = 4096
LEAST_OWN_SHARE = 1e-6


class SlopeComparison(NamedTuple):
    """The parent goes from `low` to `high`. The rows' changes, times `weights`, sum to the slope.

    It is to a `level` from the first one, or along the parent's scale if that is None.
    """

    parent: int
    level: int | None
    low: NDArray[Any]
    high: NDArray[Any]
    weights: Floats


class Averages:
    """Means over the rows that a family was fitted to, or over `most_rows` that stand for them.

    Rows with a censored parent are left out, since a slope needs the parent's value.
    An estimate is a vector: its value, then its loadings on independent standard normals.
    """

    def __init__(self, design: Design, fit: Conditional, most_rows: int = MOST_ROWS) -> None:
        child, weights = fit.child, design.dataset.row_weights(fit.child)
        self.parents = [own for own in dict.fromkeys(fit.parents) if own < len(design.columns)]
        is_exact = sum(design.columns[own].sides != 0 for own in self.parents) == 0
        weights = next(own for own in (weights * is_exact, weights, weights + 1) if own.any())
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

    def sd(self, variable: int) -> float:
        """The standard deviation of an ordered column's numbers."""
        column = self.columns[variable].with_values(self.values[variable])
        return Number.standardised(variable, column, self.shares).scale

    def step(self, parent: int) -> SlopeComparison:
        """From what the other parents predict of it to its own value, weighted by that distance.

        These are the weights of least squares, and both ends lie among the table's rows.
        """
        cells, own = self.values[parent], self._standardised(parent)
        others = [other for other in self.parents if other != parent]
        x = np.vstack([np.ones(len(own)), *map(self._regressors, others)]).T
        roots = np.sqrt(self.shares)
        expected = x @ np.linalg.lstsq(x * roots[:, None], own * roots, rcond=1e-8)[0]
        ranked = np.argsort(own)
        low = cells[ranked]
        for target in (expected, np.zeros(len(own))):  # The others may fix it.
            if self.columns[parent].is_continuous:
                low = np.interp(target, own[ranked], cells[ranked])
            else:
                low = cells[ranked][((own[ranked][1:] + own[ranked][:-1]) / 2).searchsorted(target)]
            distances = (self.numbers(parent) - self.numbers(parent, low)) / self.sd(parent)
            if (squares := self.shares @ distances**2) > LEAST_OWN_SHARE:
                break
        weights = self.shares * distances / (squares or 1.0) / self.sd(parent)
        return SlopeComparison(parent, None, low, cells, weights)

    def _standardised(self, variable: int) -> Floats:
        numbers = self.numbers(variable)
        return (numbers - self.shares @ numbers) / self.sd(variable)

    def _regressors(self, variable: int) -> Floats:
        if (column := self.columns[variable]).kind != "categorical":
            return self._standardised(variable)
        return 1.0 * (self.values[variable] == np.arange(1, len(column.levels))[:, None])

    def contrasts(self, parent: int) -> list[SlopeComparison]:
        first = np.zeros(len(self.shares), np.int16)
        levels = range(1, len(self.columns[parent].levels))
        return [
            SlopeComparison(parent, level, first, first + level, self.shares) for level in levels
        ]

    def feature(self, comparison: SlopeComparison) -> Floats:
        """By row, what the comparison's slope multiplies."""
        parent, level = comparison.parent, comparison.level
        return self.numbers(parent) if level is None else 1.0 * (self.values[parent] == level)

    def mean(
        self, fit: Fitted, values: Cells, weights: Floats, points: Floats | None = None
    ) -> Floats:
        """A weighted sum of the child's means. Levels count as their numbers, or as `points`."""
        if isinstance(fit, Measurement):
            return fit.average(values, weights)
        levels = np.arange(len(self.columns[self.child].levels))
        points = self.numbers(self.child, levels) if points is None else points
        return fit.average(values, weights, points)

    def slope(self, of: Sum, comparison: SlopeComparison) -> Floats:
        """The change in a function `of` the rows, for each unit of the comparison."""
        parent, _, low, high, weights = comparison
        return of(self.values | {parent: high}, weights) - of(self.values | {parent: low}, weights)
