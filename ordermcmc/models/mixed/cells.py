"""The regressions of a number in which each cell of the categories has parameters of its own."""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.compiled import inner
from ordermcmc.models.gaussian.cholesky import Factor, new_factor, put_member
from ordermcmc.models.mixed.workspace import ABSENT, Prior, Sample, Split, evidence

VARIANCE_FREEDOM = 4.0
"""The degrees of freedom of the prior of a cell's variance, around the pooled one."""

LEAST_SQUARES = 1e-6
"""A residual sum of squares below this is rounding error, and has no kurtosis."""


class Moments(NamedTuple):
    """Sums in each cell of the products of `lines`: the intercept, the child, then the parents.

    Those of places i ≥ j are row i (i + 1) / 2 + j of `sums`. Each cell's own regression leaves
    its `coefficients` and its sum of `squares`. The rest is room to work in.
    """

    lines: Ints
    sums: Floats
    coefficients: Floats
    squares: Floats
    matrix: Floats
    factor: Factor


def new_moments(width: int, cells: int) -> Moments:
    size = width + 2
    return Moments(
        lines=np.full(size + 1, ABSENT, np.int64),
        sums=np.empty((size * (size + 1) // 2, cells)),
        coefficients=np.empty((cells, width + 1)),
        squares=np.empty(cells),
        matrix=np.empty((size, size)),
        factor=new_factor(size),
    )


@inner
def sum_moments(
    sample: Sample, split: Split, moments: Moments, depth: int, size: int, child: int
) -> None:
    cell, weights = split.cell[depth], sample.weights
    for first in range(size + 2):
        line = split.lines[first - 2] if first > 1 else first * child
        if moments.lines[first] == line:
            continue
        moments.lines[first], moments.lines[first + 1] = line, ABSENT
        for second in range(first + 1):
            sums = moments.sums[first * (first + 1) // 2 + second]
            left, right = sample.numbers[line], sample.numbers[moments.lines[second]]
            for slot in range(split.cells[depth]):
                sums[slot] = 0.0
            for row in range(len(cell)):
                sums[cell[row]] += weights[row] * left[row] * right[row]


@inner
def cell_means(sample: Sample, prior: Prior, moments: Moments, cells: int, size: int) -> float:
    """Each cell's effect is absorbed through its sums, which leaves a small matrix to factor."""
    sums, lines, factor = moments.sums, moments.lines, moments.factor
    log_volume = -math.log(prior.am) - size * math.log(prior.t)
    for cell in range(cells):
        log_volume += math.log(1 + sums[0, cell] / prior.effect_weight)
    for first in range(size + 2):
        for second in range(first + 1):
            left, right = sums[first * (first + 1) // 2], sums[second * (second + 1) // 2]
            entry = sample.gram[lines[first], lines[second]]
            for cell in range(cells):
                entry -= left[cell] * right[cell] / (sums[0, cell] + prior.effect_weight)
            moments.matrix[first, second] = moments.matrix[second, first] = entry
    _factor_child_last(moments, size, prior.am, prior.t)
    log_det = factor.log_det
    log_residual = log_det[size + 2] - log_det[size + 1]
    return evidence(sample, prior, size, log_volume + log_det[size + 1], log_residual)


@inner
def cell_regressions(
    sample: Sample,
    prior: Prior,
    split: Split,
    moments: Moments,
    depth: int,
    size: int,
    rival: float,
) -> float:
    """The evidence of the best simpler `rival`, plus what own slopes and own variances gain."""
    cells, lower = split.cells[depth], moments.factor.lower
    log_prior = math.log(prior.effect_weight) + size * math.log(prior.t)
    log_volume, pooled, spare = 0.0, prior.t, 0.0
    for cell in range(cells):
        if moments.sums[0, cell] == 0:
            continue
        for first in range(size + 2):
            for second in range(first + 1):
                entry = moments.sums[first * (first + 1) // 2 + second, cell]
                moments.matrix[first, second] = moments.matrix[second, first] = entry
        _factor_child_last(moments, size, prior.effect_weight, prior.t)
        for place in range(size, -1, -1):
            value = lower[size + 1, place]
            for later in range(place + 1, size + 1):
                value -= lower[later, place] * moments.coefficients[cell, later]
            moments.coefficients[cell, place] = value * lower[place, place]
        pivot = 1 / lower[size + 1, size + 1]
        moments.squares[cell] = max(pivot * pivot - prior.t, 0.0)
        log_volume += moments.factor.log_det[size + 1] - log_prior
        pooled += moments.squares[cell]
        spare += max(moments.sums[0, cell] - size - 1, 0.0)
    slopes = evidence(sample, prior, size, log_volume, math.log(pooled)) - rival
    weight = 1.0 if prior.variances_may_differ else 0.0
    variances = _own_variances(moments, cells, size, spare / pooled, weight)
    if slopes > 0 or variances > 0:
        trust = trust_in_normal(_kurtosis(sample, moments, split.cell[depth], size))
        slopes = min(slopes, trust * slopes)
        variances = _own_variances(moments, cells, size, spare / pooled, weight * trust)
    return rival + slopes + variances


@inner
def trust_in_normal(kurtosis: float) -> float:
    """How much a row counts as evidence that slopes or variances differ between cells.

    A sample variance varies (kurtosis - 1) / 2 times as much as under normal noise, and a few
    outliers would pass for a category's effect. The square allows also for skewed noise, whose
    variance follows the mean and so follows any proxy of it.
    """
    return (2 / max(kurtosis - 1, 2.0)) ** 2


@inner
def _own_variances(
    moments: Moments, cells: int, size: int, precision: float, weight: float
) -> float:
    """The log Bayes factor for a variance in each cell, against the pooled 1 / `precision`."""
    if weight == 0:
        return 0.0
    before, total = VARIANCE_FREEDOM / 2, 0.0
    constant = before * math.log(before) - math.lgamma(before)
    for cell in range(cells):
        spare = moments.sums[0, cell] - size - 1
        if spare > 0:
            after, squares = (
                before + weight * spare / 2,
                weight * moments.squares[cell] * precision / 2,
            )
            total += constant + math.lgamma(after) - after * math.log(before + squares) + squares
    return total


@inner
def _kurtosis(sample: Sample, moments: Moments, cell: Ints, size: int) -> float:
    """Of the residuals, each in standard deviations of its own cell."""
    numbers, lines, total = sample.numbers, moments.lines, 0.0
    for row in range(len(cell)):
        if sample.weights[row] > 0:
            own = cell[row]
            residual = numbers[lines[1], row] - moments.coefficients[own, 0]
            for slot in range(size):
                residual -= moments.coefficients[own, 1 + slot] * numbers[lines[2 + slot], row]
            ratio = (
                residual
                * residual
                * moments.sums[0, own]
                / max(moments.squares[own], LEAST_SQUARES)
            )
            total += sample.weights[row] * ratio * ratio
    return total / sample.gram[0, 0]


@inner
def _factor_child_last(moments: Moments, size: int, intercept_weight: float, t: float) -> None:
    moments.factor.members[0] = ABSENT
    for place in range(size + 2):
        member = 0 if place == 0 else place + 1 if place <= size else 1
        put_member(moments.factor, moments.matrix, place, member, t if place else intercept_weight)
