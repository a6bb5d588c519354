"""The models that the mixed score averages on one family, each fitted so that it can predict.

They repeat in NumPy what the kernels compute, and keep what the kernels throw away.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, log_softmax

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.dataset import Column
from ordermcmc.models.gaussian.coding import Coding
from ordermcmc.models.gaussian.design import MOST_INDICATORS, Grouping
from ordermcmc.models.gaussian.regression import Regression
from ordermcmc.models.mixed.categories import WEAK_GAIN
from ordermcmc.models.mixed.cells import LEAST_SQUARES, VARIANCE_FREEDOM, trust_in_normal
from ordermcmc.models.mixed.numbers import log_constant
from ordermcmc.models.mixed.workspace import Prior


class Family(NamedTuple):
    """The child is the last column. The parents at these places are categories or numbers.

    Rows, old and new, come as `lines`: one for each column, with level codes as floats.
    """

    columns: Sequence[Column]
    categories: Sequence[int]
    numbers: Sequence[int]
    lines: Floats
    weights: Floats
    coding: Coding
    prior: Prior

    def coded(self, lines: Floats, places: Sequence[int]) -> Floats:
        coded = [self.coding.axes[self.columns[p].name].numbers(lines[p]) for p in places]
        return np.array(coded).reshape(len(places), lines.shape[1])

    def arity(self, place: int) -> int:
        return len(self.columns[place].levels)

    def groupings(self, lines: Floats, places: Sequence[int]) -> list[Grouping]:
        return [Grouping(lines[place].astype(int), self.arity(place)) for place in places]


class Student(NamedTuple):
    """Student's t for each row."""

    centre: Floats
    scale: Floats
    freedom: float

    def log_density(self, values: Floats) -> Floats:
        freedom, distance = self.freedom, (values - self.centre) / self.scale
        constant = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
        log_width = np.log(self.scale * math.sqrt(math.pi * freedom))
        return constant - log_width - (freedom + 1) / 2 * np.log1p(distance**2 / freedom)


class Cells:
    """The cells of a family's categories that occur, and a last one for all that do not."""

    def __init__(self, family: Family) -> None:
        self._family, self._keys = family, []
        self.possible = math.prod(map(family.arity, family.categories))
        self.seen = np.zeros(len(family.weights), np.int64)
        for codes, arity in family.groupings(family.lines, family.categories):
            keys, self.seen = np.unique(self.seen * arity + codes, return_inverse=True)
            self._keys.append(keys)
        self.count = int(self.seen.max(initial=0)) + 2

    def find(self, lines: Floats) -> Ints:
        cell = np.zeros(lines.shape[1], np.int64)
        groupings = self._family.groupings(lines, self._family.categories)
        for (codes, arity), keys in zip(groupings, self._keys, strict=True):
            key = cell * arity + codes
            cell = np.searchsorted(keys, key)
            cell[keys.take(cell, mode="clip") != key] = len(keys)
        return cell


class SharedSlopes:
    """A regression on the numbers, and on either the cells or the categories' added effects."""

    def __init__(self, family: Family, cells: Cells | None = None) -> None:
        self._family, self._cells = family, cells
        prior, size = family.prior, len(family.numbers)
        numbers = family.coded(family.lines, [*family.numbers, -1])
        groupings = self._groupings(family.lines)
        self._fit = Regression(numbers, groupings, family.weights, prior.am, prior.effect_weight)
        self._lower = np.linalg.cholesky(self._fit.scatter + prior.t * np.eye(size + 1))
        pivots = self._lower.diagonal() ** 2
        log_volume = self._fit.log_volume + np.log(pivots[:-1] / prior.t).sum()
        self.log_marginal, self._freedom = _evidence(family, log_volume, pivots[-1])

    def predict(self, lines: Floats) -> Student:
        numbers = self._family.coded(lines, self._family.numbers)
        at_zero = np.vstack([numbers, np.zeros(lines.shape[1])])
        residuals, spread = self._fit.residuals(at_zero, self._groupings(lines))
        white, pivot = np.linalg.solve(self._lower, residuals), self._lower[-1, -1]
        scale = pivot * np.sqrt((spread + (white[:-1] ** 2).sum(axis=0)) / self._freedom)
        return Student(-pivot * white[-1], scale, self._freedom)

    def _groupings(self, lines: Floats) -> list[Grouping]:
        if self._cells is None:
            return self._family.groupings(lines, self._family.categories)
        return [Grouping(self._cells.find(lines), self._cells.count)]


class CellSlopes:
    """A regression on the numbers in each cell. Its variance leans on the pooled one."""

    def __init__(self, family: Family, cells: Cells, rival: float) -> None:
        self._family, self._cells, prior = family, cells, family.prior
        lines = np.vstack([self._design(family.lines), family.coded(family.lines, [-1])])
        products = lines[:, None] * lines * family.weights
        moments = np.apply_along_axis(
            lambda row: np.bincount(cells.seen, row, cells.count), 2, products
        ).T
        ridge = np.array([prior.effect_weight, *[prior.t] * len(family.numbers)])
        precision, shared = moments[:, :-1, :-1] + np.diag(ridge), moments[:, -1, :-1]
        self._covariance = np.linalg.inv(precision)
        self._slopes = np.einsum("cij,cj->ci", self._covariance, shared)
        residuals = moments[:, -1, -1] - (self._slopes * shared).sum(axis=1)
        pooled = prior.t + residuals.sum()
        log_volume = (np.linalg.slogdet(precision)[1] - np.log(ridge).sum()).sum()
        evidence, self._freedom = _evidence(family, log_volume, pooled)
        counts = moments[:, 0, 0]
        spare = np.maximum(counts - len(ridge), 0)
        squares = (spare > 0) * residuals * spare.sum() / pooled
        slopes, weight = evidence - rival, float(prior.variances_may_differ)
        variances, ratios = _own_variances(spare, squares, weight)
        if slopes > 0 or variances > 0:
            errors = lines[-1] - (lines[:-1].T * self._slopes[cells.seen]).sum(axis=1)
            standard = errors**2 * (counts / np.maximum(residuals, LEAST_SQUARES))[cells.seen]
            trust = trust_in_normal(np.average(standard**2, weights=family.weights))
            slopes = min(slopes, trust * slopes)
            variances, ratios = _own_variances(spare, squares, weight * trust)
        self.log_marginal = rival + slopes + variances
        self._variance = pooled / self._freedom * ratios

    def predict(self, lines: Floats) -> Student:
        design, cell = self._design(lines).T, self._cells.find(lines)
        spread = 1 + np.einsum("ri,rij,rj->r", design, self._covariance[cell], design)
        centre = (design * self._slopes[cell]).sum(axis=1)
        return Student(centre, np.sqrt(self._variance[cell] * spread), self._freedom)

    def _design(self, lines: Floats) -> Floats:
        return np.vstack([np.ones(lines.shape[1]), self._family.coded(lines, self._family.numbers)])


def _own_variances(spare: Floats, squares: Floats, weight: float) -> tuple[float, Floats]:
    """The log Bayes factor for a variance in each cell, and each one's ratio to the pooled one."""
    before = VARIANCE_FREEDOM / 2
    after, halves = before + weight * spare / 2, weight * squares / 2
    gains = gammaln(after) - gammaln(before) + halves
    gains += before * math.log(before) - after * np.log(before + halves)
    return gains.sum(), (before + halves) / after


def _evidence(family: Family, log_volume: float, residual: float) -> tuple[float, float]:
    """A regression's log marginal likelihood, and its predictions' degrees of freedom."""
    rows, size = family.weights.sum(), len(family.numbers)
    freedom = family.prior.freedom + size + 1 + rows
    constant = log_constant(family.prior, rows, size)
    return constant - (log_volume + freedom * math.log(residual)) / 2, freedom


class TiltedTable:
    """BDeu's posterior in each cell, tilted by a logistic function of the numbers."""

    def __init__(self, family: Family, ess: float) -> None:
        self._family, self._cells = family, Cells(family)
        cells, levels, codes = self._cells, family.arity(-1), family.lines[-1].astype(int)
        counts = np.bincount(cells.seen * levels + codes, family.weights, cells.count * levels)
        counts, alpha = counts.reshape(-1, levels), ess / cells.possible / levels
        self._log_counts = np.log(counts + alpha)
        self.log_marginal = (gammaln(alpha + counts) - gammaln(alpha)).sum()
        self.log_marginal -= (
            gammaln(alpha * levels + counts.sum(1)) - gammaln(alpha * levels)
        ).sum()
        self._added = [p for p in family.categories if family.arity(p) <= MOST_INDICATORS]
        self._fit: Regression | None = None
        if family.numbers and levels <= MOST_INDICATORS:
            self.log_marginal += self._fit_tilt(counts.astype(float))
        else:
            slopes = len(family.numbers) * (levels - 1)
            self.log_marginal -= slopes * math.log(1 + family.weights.sum()) / 2

    def log_probabilities(self, lines: Floats) -> Floats:
        """(rows, levels)."""
        return log_softmax(self._log_counts[self._cells.find(lines)] + self._tilt(lines), axis=1)

    def _fit_tilt(self, counts: Floats) -> float:
        family, prior, rows = self._family, self._family.prior, self._family.weights.sum()
        numbers, size = family.coded(family.lines, family.numbers), len(family.numbers)
        without, self._fit = (
            Regression(numbers, groupings, family.weights, prior.am, prior.effect_weight)
            for groupings in (
                family.groupings(family.lines, [*self._added, *p]) for p in ([], [-1])
            )
        )
        scatters = [fit.scatter + prior.t * np.eye(size) for fit in (without, self._fit)]
        self._precision = rows * np.linalg.inv(scatters[1])
        gain = -rows / 2 * np.diff(np.linalg.slogdet(scatters)[1])[0]
        if gain > WEAK_GAIN * size * (family.arity(-1) - 1):
            kept = np.flatnonzero(family.weights)
            with np.errstate(divide="ignore"):
                flat = np.log(counts[self._cells.seen[kept]])
            rise = log_softmax(flat + self._tilt(family.lines[:, kept]), 1)
            own = np.arange(len(kept)), family.lines[-1, kept].astype(int)
            gain = family.weights[kept] @ (rise[own] - log_softmax(flat, 1)[own])
        return gain - size * (self._fit.log_volume - without.log_volume) / 2

    def _tilt(self, lines: Floats) -> Floats:
        """The normal log density of each row's numbers under each level, up to a constant."""
        family, tilt = self._family, np.zeros((lines.shape[1], self._family.arity(-1)))
        if self._fit is not None:
            numbers, added = (
                family.coded(lines, family.numbers),
                family.groupings(lines, self._added),
            )
            for level in range(family.arity(-1)):
                own = Grouping(np.full(lines.shape[1], level), family.arity(-1))
                residuals, _ = self._fit.residuals(numbers, [*added, own])
                tilt[:, level] = -(residuals * (self._precision @ residuals)).sum(axis=0) / 2
        return tilt
