"""Missing numbers under BGe: draw each regression, then each cell given its Markov blanket."""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Bools, Floats, Ints, Parents
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.families.model import Model
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.inference.mcmc.missing.imputer import Imputer, generator
from ordermcmc.models.gaussian.coding import Coding


class Numbers(NamedTuple):
    """Coded numbers by [column, row], and what `Gaps` says of them.

    A column with levels takes one of its `points`. `background` is the log share of each, or for a
    measurement its centre and precision.
    """

    numbers: Floats
    arity: Ints
    points: Floats
    weights: Floats
    is_outside: Bools
    start: Ints
    rows: Ints
    background: Floats


class Equations(NamedTuple):
    """`intercept` + `slopes` · members is standard normal. The child is the last member."""

    members: Ints
    slopes: Floats
    intercept: Floats


class GaussianImputer(Imputer):
    """Every column, covariates included, must be read as a number."""

    def __init__(self, model: Model, gaps: Gaps, coding: Coding) -> None:
        super().__init__(model, gaps)
        self.prior = coding.prior
        axes = [coding.numbers[place] for place in range(len(gaps.columns))]
        points, background = np.zeros((2, len(axes), max(2, gaps.arity.max())))
        for place, (axis, each) in enumerate(zip(axes, gaps.backgrounds, strict=True)):
            if levels := gaps.arity[place]:
                points[place, :levels] = axis.numbers({place: np.arange(levels)})
                background[place, :levels] = np.log(each.shares)
            else:
                centre = (each.centre - axis.centre) / axis.scale
                background[place, :2] = centre, (axis.scale / each.sd) ** 2
        numbers, weights = coding.lines(gaps.dataset)[np.argsort([*coding.numbers])], gaps.weights
        self.table = Numbers(
            numbers, gaps.arity, points, weights, gaps.is_outside, gaps.start, gaps.rows, background
        )
        self.centre, self.scale = np.array([(a.centre, a.scale) for a in axes])[self.gaps.column].T
        self.has_levels = gaps.arity[self.gaps.column] > 0
        self.counted = ~gaps.is_outside @ weights
        touched = min(gaps.variables, 3 * gaps.has_gaps.sum())
        self.cost = 200 + 0.008 * touched * gaps.dataset.rows + 0.05 * len(gaps.rows)

    def settle(self, imputed: Floats, dag: Parents, stream: Bits, sweeps: int) -> None:
        for _ in range(sweeps):
            self._sweep(imputed, dag, generator(stream))

    def _sweep(self, imputed: Floats, dag: Parents, rng: np.random.Generator) -> None:
        coded = self.has_levels
        table = self.table._replace(numbers=self.table.numbers.copy())
        numbers = (imputed - self.centre) / self.scale
        numbers[coded] = table.points[self.gaps.column[coded], imputed[coded].astype(int)]
        table.numbers[self.gaps.column, table.rows] = numbers
        members = self.members(np.arange(len(dag)), dag)
        is_touched = np.append(self.gaps.has_gaps, False)[members].any(axis=1)
        regressions = self._draw_regressions(table, members[is_touched], rng)
        noise = np.where(coded, rng.random(len(imputed)), rng.standard_normal(len(imputed)))
        scratch = np.empty((2, table.numbers.shape[1])), np.empty(table.points.shape[1])
        _redraw(table, regressions, noise, *scratch, numbers)
        imputed[:] = np.where(coded, numbers, self.centre + self.scale * numbers)

    def _draw_regressions(
        self, table: Numbers, members: Ints, rng: np.random.Generator
    ) -> Equations:
        """From their normal-inverse-gamma posteriors. The padding is a column of zeros."""
        size = members.shape[1] + 1
        gram = np.zeros((len(members), size, size))
        _sum_products(table, members, np.empty(table.numbers.shape[1]), gram)
        lower, slopes = self.prior.updated(gram), (members != NO_PARENT).sum(axis=1) - 1
        freedom = self.prior.degrees(slopes, self.counted[members[:, -1]])
        # By Bartlett's decomposition, this is one row of a factor of a Wishart precision matrix.
        white = rng.standard_normal((len(members), size, 1))
        white[:, -1, 0] = np.sqrt(rng.chisquare(freedom))
        drawn = np.linalg.solve(lower.transpose(0, 2, 1), white)[:, :, 0].astype(np.float64)
        return Equations(members, drawn[:, 1:].copy(), drawn[:, 0].copy())


@kernel
def _sum_products(table: Numbers, members: Ints, weighted: Floats, gram: Floats) -> None:
    """The lower triangle for a constant and then each family's members."""
    width = members.shape[1]
    for family in range(len(members)):
        is_outside = table.is_outside[members[family, width - 1]]
        for row in range(len(weighted)):
            gram[family, 0, 0] += 0.0 if is_outside[row] else table.weights[row]
        for slot in range(width):
            if members[family, slot] == NO_PARENT:
                continue
            numbers, total = table.numbers[members[family, slot]], 0.0
            for row in range(len(weighted)):
                weighted[row] = 0.0 if is_outside[row] else table.weights[row] * numbers[row]
                total += weighted[row]
            gram[family, slot + 1, 0] = total
            for earlier in range(slot + 1):
                if members[family, earlier] != NO_PARENT:
                    numbers, total = table.numbers[members[family, earlier]], 0.0
                    for row in range(len(weighted)):
                        total += weighted[row] * numbers[row]
                    gram[family, slot + 1, earlier + 1] = total


@kernel
def _redraw(
    table: Numbers, fits: Equations, noise: Floats, terms: Floats, odds: Floats, drawn: Floats
) -> None:
    """A cell's log density is -precision × x² / 2 + pull × x. `drawn` gets x, or its level."""
    precision, pull = terms[0], terms[1]
    for column in range(len(table.arity)):
        first, levels = table.start[column], table.arity[column]
        rows = table.rows[first : table.start[column + 1]]
        for gap in range(len(rows)):
            is_normal = table.is_outside[column, rows[gap]] and levels == 0
            precision[gap] = table.background[column, 1] if is_normal else 0.0
            pull[gap] = precision[gap] * table.background[column, 0]
        for family in range(len(fits.members)):
            for slot in range(fits.members.shape[1]):
                if fits.members[family, slot] == column:
                    _add_family(table, fits, family, slot, rows, precision, pull)
        for gap in range(len(rows)):
            if levels == 0:
                centre = pull[gap] / precision[gap]
                number = drawn[first + gap] = centre + noise[first + gap] / precision[gap] ** 0.5
            else:
                for level in range(levels):
                    point = table.points[column, level]
                    odds[level] = point * (pull[gap] - precision[gap] * point / 2)
                    odds[level] += (
                        table.is_outside[column, rows[gap]] * table.background[column, level]
                    )
                drawn[first + gap] = level = _pick(odds, levels, noise[first + gap])
                number = table.points[column, level]
            table.numbers[column, rows[gap]] = number


@inner
def _add_family(
    table: Numbers,
    fits: Equations,
    family: int,
    slot: int,
    rows: Ints,
    precision: Floats,
    pull: Floats,
) -> None:
    members, slopes = fits.members[family], fits.slopes[family]
    for gap in range(len(rows)):
        if not table.is_outside[members[len(members) - 1], rows[gap]]:
            rest = fits.intercept[family]
            for other in range(len(members)):
                if other != slot and members[other] != NO_PARENT:
                    rest += slopes[other] * table.numbers[members[other], rows[gap]]
            precision[gap] += slopes[slot] ** 2
            pull[gap] -= slopes[slot] * rest


@inner
def _pick(log_odds: Floats, levels: int, share: float) -> int:
    top, total = -np.inf, 0.0
    for level in range(levels):
        top = max(top, log_odds[level])
    for level in range(levels):
        total = log_odds[level] = total + math.exp(log_odds[level] - top)
    level = 0
    while level < levels - 1 and log_odds[level] <= share * total:
        level += 1
    return level
