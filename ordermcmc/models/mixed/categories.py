"""What parents that are numbers add to the score of a category.

In each cell of the other parents the levels keep their frequencies, tilted by a logistic function
of the numbers. Its slopes are those of linear discriminant analysis, which need no iteration.
The gain is the rise in log-likelihood, less the Occam factor of those slopes.
"""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints, Parents
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.models.gaussian.cholesky import Factor, put_member
from ordermcmc.models.mixed.workspace import (
    ABSENT,
    Prior,
    Sample,
    Split,
    find_cells,
    new_additive_factor,
    new_split,
    put_design,
    put_levels,
    sort_parents,
)

WEAK_GAIN = 1.5
"""Up to this many nats a slope, a normal approximation stands in for the pass over the rows."""


class Tilt(NamedTuple):
    """A level's log odds are `base[cell, level]` + `slopes[level]` · numbers.

    `effects[i]` is the regression of the numbers on line i of the design.
    """

    effects: Floats
    slopes: Floats
    base: Floats
    counts: Floats
    example: Ints
    odds: Floats


def category_gains(
    sample: Sample, prior: Prior, is_category: Bools, child: int, sets: Parents
) -> Floats:
    """The gain of each set over the categories that it holds."""
    width, rows, levels = sets.shape[1], len(sample.weights), sample.arity[child]
    if sample.first_level[child] == ABSENT:
        # Too many levels to fit slopes to: they cost what BIC charges, and gain nothing.
        numbers = (~is_category[sets] & (sets >= 0)).sum(axis=1)
        return -numbers * (levels - 1) * math.log(1 + sample.gram[0, 0]) / 2
    factors = new_additive_factor(sample, width + 1), new_additive_factor(sample, width + 1)
    tilt = Tilt(
        effects=np.empty((len(factors[0].lower), width)),
        slopes=np.empty((levels, width)),
        base=np.empty((rows, levels)),
        counts=np.empty((rows, levels)),
        example=np.empty(rows, np.int64),
        odds=np.empty(levels),
    )
    gains = np.empty(len(sets))
    _gains(sample, prior, (new_split(width, rows), *factors, tilt), is_category, child, sets, gains)
    return gains


@kernel
def _gains(
    sample: Sample,
    prior: Prior,
    room: tuple[Split, Factor, Factor, Tilt],
    is_category: Bools,
    child: int,
    sets: Parents,
    gains: Floats,
) -> None:
    split, without, full, tilt = room
    levels = sample.arity[child]
    for family in range(len(sets)):
        depth, size = sort_parents(sample, split, is_category, sets[family])
        if size == 0:
            gains[family] = 0.0
            continue
        start = put_design(sample, split, without, prior, depth)
        put_design(sample, split, full, prior, depth)
        end = put_levels(sample, full, prior, start, child)
        for slot in range(size):
            put_member(without, sample.gram, start + slot, split.lines[slot], prior.t)
            put_member(full, sample.gram, end + slot, split.lines[slot], prior.t)
        before = without.log_det[start + size] - without.log_det[start]
        gain = sample.gram[0, 0] / 2 * (before - full.log_det[end + size] + full.log_det[end])
        if gain > WEAK_GAIN * size * (levels - 1):
            find_cells(sample, split, depth)
            _fit_slopes(sample, full, tilt, start, end, size)
            gain = _set_bases(sample, split, tilt, depth, size, child)
            gain += _log_likelihood(sample, split, tilt, depth, size, child)
        log_volume = (
            full.log_det[end] - full.log_det[start] - levels * math.log(prior.effect_weight)
        )
        gains[family] = gain - size * log_volume / 2


@inner
def _fit_slopes(
    sample: Sample, factor: Factor, tilt: Tilt, start: int, end: int, size: int
) -> None:
    """A level's slopes are its effect on the numbers, divided by their residual covariance.

    The factor holds the child's levels from `start` to `end`, and the numbers after them.
    """
    lower, effects = factor.lower, tilt.effects
    for number in range(size):
        for line in range(end - 1, -1, -1):
            value = lower[end + number, line]
            for later in range(line + 1, end):
                value -= lower[later, line] * effects[later, number]
            effects[line, number] = value * lower[line, line]
    for level in range(end - start):
        slopes = tilt.slopes[level]
        for number in range(size):
            value = sample.gram[0, 0] * effects[start + level, number]
            for earlier in range(number):
                value -= lower[end + number, end + earlier] * slopes[earlier]
            slopes[number] = value * lower[end + number, end + number]
        for number in range(size - 1, -1, -1):
            value = slopes[number]
            for later in range(number + 1, size):
                value -= lower[end + later, end + number] * slopes[later]
            slopes[number] = value * lower[end + number, end + number]


@inner
def _set_bases(
    sample: Sample, split: Split, tilt: Tilt, depth: int, size: int, child: int
) -> float:
    """Fill in `base`, and return minus the log-likelihood of the cells' frequencies."""
    cell, codes, counts = split.cell[depth], sample.codes[child], tilt.counts
    levels, loss = len(tilt.slopes), 0.0
    for slot in range(split.cells[depth]):
        for level in range(levels):
            counts[slot, level] = 0.0
    for row in range(len(cell)):
        counts[cell[row], codes[row]] += sample.weights[row]
        tilt.example[cell[row]] = row
    for slot in range(split.cells[depth]):
        total = 0.0
        for level in range(levels):
            total += counts[slot, level]
        for level in range(levels):
            tilt.base[slot, level] = -np.inf
            if counts[slot, level] > 0:
                log_share = math.log(counts[slot, level] / total)
                loss -= counts[slot, level] * log_share
                shift = _at_midpoint(sample, split, tilt, depth, size, tilt.example[slot], level)
                tilt.base[slot, level] = log_share - shift
    return loss


@inner
def _at_midpoint(
    sample: Sample, split: Split, tilt: Tilt, depth: int, size: int, row: int, level: int
) -> float:
    """A level's slopes times the numbers half way from the mean of this row's cell to its own."""
    total = 0.0
    for number in range(size):
        mean, place = tilt.effects[0, number], 1
        for slot in range(depth):
            column = split.categories[slot]
            if sample.first_level[column] != ABSENT:
                mean += tilt.effects[place + sample.codes[column, row], number]
                place += sample.arity[column]
        total += tilt.slopes[level, number] * (mean + tilt.effects[place + level, number] / 2)
    return total


@inner
def _log_likelihood(
    sample: Sample, split: Split, tilt: Tilt, depth: int, size: int, child: int
) -> float:
    cell, codes, odds = split.cell[depth], sample.codes[child], tilt.odds
    total, product = 0.0, 1.0
    for row in range(len(cell)):
        weight = sample.weights[row]
        if weight == 0:
            continue
        top = -np.inf
        for level in range(len(odds)):
            value = tilt.base[cell[row], level]
            for number in range(size):
                value += tilt.slopes[level, number] * sample.numbers[split.lines[number], row]
            odds[level], top = value, max(top, value)
        normaliser = 0.0
        for level in range(len(odds)):
            normaliser += _exp_of_negative(odds[level] - top)
        total += weight * (odds[codes[row]] - top)
        if weight != 1:
            total -= weight * math.log(normaliser)
            continue
        product *= normaliser  # One logarithm then serves hundreds of rows.
        if product > 1e300:
            total, product = total - math.log(product), 1.0
    return total - math.log(product)


@inner
def _exp_of_negative(value: float) -> float:
    """Right to 1e-12, without a call: a Taylor series at value / 256, squared eight times."""
    small = max(value, -40.0) / 256
    result = 1 / 120 + small * (1 / 720 + small / 5040)
    result = 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small * (1 / 24 + small * result))))
    for _ in range(8):
        result *= result
    return result
