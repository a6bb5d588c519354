"""A column's own distribution, and the basis of terms that stand for its values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, ndtr, ndtri

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.dataset import Column
from ordermcmc.models.flexible import constants
from ordermcmc.models.gaussian.scatter import covariance
from ordermcmc.models.gaussian.terms import spelled_numbers

MOST_ROWS = 20_000
"""Terms are chosen on so many. A curve that they do not show is too faint to mislead."""

MOST_KNOTS = 1024
MOST_TERMS = 18

MOST_CODES, ROWS_PER_CODE = 32, 6
"""A column with no more distinct values, each met this often on average, may be a code."""

MOST_LEVELS = 256
"""The rarest labels beyond this many count as one."""

FEWEST_OF_A_LABEL, RAREST_LABEL, STRAY_SHARE = 2.5, 0.01, 0.1
"""A label is stray if it has fewer rows and a smaller share, and all such have under that share."""

TWO_HUMPS, SMALLEST_HUMP = 2.5, 20.0
"""A small second hump is no tail. It leaves little kurtosis beyond the square of the skewness."""

LEAST_NEW_SHARE = 2e-3
"""A term that the earlier ones all but reproduce would describe only a few extreme rows."""


@dataclass(frozen=True, eq=False)
class Margin:
    """`terms[k, i]` is the k-th term at `knots[i]`, which holds `shares[i]` of the cases.

    The terms are orthonormal, and run from smooth to rough. The first `main` of them are what a
    plain effect moves: one for an ordered column, and all for a nominal one. A parent may also act
    on the others among the first `responses`: the variance, or any contrast of a code. With
    `is_linear`, the first term is the value itself, standardised.
    """

    knots: Floats
    shares: Floats
    terms: Floats
    main: int
    responses: int
    is_linear: bool = False

    @cached_property
    def entropy(self) -> float:
        return float(entr(self.shares).sum())

    @cached_property
    def by_level(self) -> Floats:
        return self.at(np.arange(self.knots[-1] + 1))

    def at(self, values: NDArray[Any], censored: NDArray[np.int8] | None = None) -> Floats:
        """By [term, ...]. A censored cell has each term's mean over the values that it may have."""
        if values.dtype == np.int16:
            return self.by_level.take(values, axis=1, mode="clip")
        knots, terms = self.knots, self.terms
        is_a_line = self.is_linear and len(terms) == 1
        found = np.empty((1, *values.shape)) if is_a_line else self._between_knots(terms, values)
        if self.is_linear:
            found[0] = terms[0, 0] + self._slope * (values - knots[0])
        for side in () if censored is None else (-1, 1):
            inwards = slice(None, None, -side)
            sums = np.cumsum((terms * self.shares)[:, inwards], axis=1)
            means = (sums / np.cumsum(self.shares[inwards]))[:, inwards]
            beyond = np.searchsorted(knots, values[censored == side], "right") - (side < 0)
            found[:, censored == side] = means[:, beyond.clip(0, len(knots) - 1)]
        return found

    def times(self, values: NDArray[Any], weights: Floats) -> Floats:
        """`at` times `weights`, by [..., sum]. The sums are made at the knots, which are few."""
        if values.dtype == np.int16:
            return (self.by_level.T @ weights).take(values, axis=0, mode="clip")
        found = self._between_knots(weights.T @ self.terms, values)
        if self.is_linear:
            beyond = values - values.clip(self.knots[0], self.knots[-1])
            found += np.multiply.outer(self._slope * weights[0], beyond)
        return np.moveaxis(found, 0, -1)

    @property
    def _slope(self) -> float:
        return (self.terms[0, -1] - self.terms[0, 0]) / (self.knots[-1] - self.knots[0])

    def _between_knots(self, curves: Floats, values: NDArray[Any]) -> Floats:
        if len(curves) == 1:
            return np.interp(values, self.knots, curves[0])[None]
        place = np.interp(values, self.knots, np.arange(len(self.knots)))
        below, rises = place.astype(int), np.diff(curves, append=0)
        return curves.take(below, axis=1) + (place - below) * rises.take(below, axis=1)

    @cached_property
    def mains(self) -> "Margin":
        return self.truncated(self.main)

    def truncated(self, terms: int) -> "Margin":
        return replace(self, terms=self.terms[:terms], responses=min(self.responses, terms))


def margins_of(columns: Sequence[Column], weights: Floats) -> list[Margin]:
    """A measurement leans to its normal scores as far as the others predict those better."""
    margins = [margin_of(own, _but_for_stray_labels(own, weights)) for own in columns]
    rows = representative_rows(columns, margins, weights)
    numbers = [j for j, own in enumerate(columns) if own.is_continuous and margins[j].main]
    both = np.zeros((2 * len(numbers), len(rows)))
    for place, j in enumerate(numbers):
        knots, shares, values = margins[j].knots, margins[j].shares, columns[j].values[rows]
        both[2 * place] = np.interp(values, knots, standardised(knots, shares))
        both[2 * place + 1] = np.interp(values, knots, standardised(normal_scores(shares), shares))
    ridge = np.eye(len(both)) * len(both) / 10 / weights[rows].sum()
    precision, lean = np.linalg.inv(covariance(both, weights[rows]) + ridge), constants.CHOSEN.lean
    for place, j in enumerate(numbers):
        own = slice(2 * place, 2 * place + 2)
        loss = np.log(np.linalg.inv(precision[own, own]).diagonal()) @ [0.5, -0.5]
        if loss > lean:
            margins[j] = margin_of(columns[j], weights, max(1.5 - loss / lean / 2, 0))
    return margins


def _but_for_stray_labels(column: Column, weights: Floats) -> Floats:
    """A stray label gets no term. Its huge values would swamp the other labels' evidence."""
    if not is_nominal(column):
        return weights
    counts = np.bincount(column.values, weights)
    is_stray = counts < min(FEWEST_OF_A_LABEL, RAREST_LABEL * counts.sum())
    is_exception = (
        counts @ is_stray < STRAY_SHARE * counts.sum() and np.count_nonzero(~is_stray) > 1
    )
    return weights * ~is_stray[column.values] if is_exception else weights


def representative_rows(
    columns: Sequence[Column], margins: Sequence[Margin], weights: Floats
) -> Ints:
    """Rows from the most ordinary to the most extreme, whatever their order."""
    rows = np.flatnonzero(weights)
    if len(rows) <= MOST_ROWS:
        return rows
    sizes = sum(
        (own.mains.at(column.values) ** 2).sum(axis=0)
        for own, column in zip(margins, columns, strict=True)
    )
    ranked = rows[np.argsort(np.asarray(sizes)[rows], kind="stable")]
    return ranked[((np.arange(MOST_ROWS) + 0.5) * len(rows) / MOST_ROWS).astype(int)]


def margin_of(column: Column, weights: Floats, linearity: float = 1.0) -> Margin:
    """The column has no gaps."""
    if is_nominal(column):
        return _nominal(np.bincount(column.values, weights, len(column.levels)).astype(float))
    knots, shares = distribution(column, weights)
    if len(knots) == 1:
        return Margin(knots, shares, np.zeros((0, 1)), 0, 0)
    rows = weights.sum()
    is_code = len(knots) <= MOST_CODES and (len(knots) * ROWS_PER_CODE <= rows or column.levels)
    length = int(
        np.clip(min(constants.CHOSEN.basis_length * rows ** (1 / 3), rows / 10), 2, MOST_TERMS)
    )
    ranks = shares.cumsum() - shares / 2
    if is_code:  # Cosines of a code's places reach every contrast.
        places = _pooled(shares * rows)
        length, ranks = max(places[-1], min(len(knots) - 1, 2)), (places + 0.5) / (places[-1] + 1)

    scores = normal_scores(shares)
    leading = [scores, np.hypot(scores, 1)]
    numbers = spelled_numbers(column) if column.kind == "scale-or-code" else None
    if column.is_continuous or numbers is not None:
        values = standardised(knots if numbers is None else numbers[knots.astype(int)], shares)
        skewness, kurtosis = values**2 * shares @ values, (values**2) ** 2 @ shares
        light = np.clip(skewness**2 + TWO_HUMPS, constants.CHOSEN.light_tails, SMALLEST_HUMP)
        linearity *= float(np.interp(kurtosis / light, (1, 1.5), (1, 0)))
        blend = scores + linearity * (values - scores)
        leading = [blend, leading[1], blend**2, scores, values]
    kept, shares = _thinned(shares)
    cosines = np.cos(np.pi * np.arange(1, length + 1)[:, None] * ranks[kept])
    terms = np.vstack([*(own[kept] for own in leading), cosines])
    terms = _orthonormal(terms, shares, LEAST_NEW_SHARE)
    terms = terms[: length + 2 * bool(is_code)]
    responses = len(terms) if is_code and column.levels else min(2, len(terms))
    return Margin(knots[kept], shares, terms, 1, responses, linearity == 1 and column.is_continuous)


def is_nominal(column: Column) -> bool:
    return column.kind == "categorical" or bool(column.gap_level)


def distribution(column: Column, weights: Floats) -> tuple[Floats, Floats]:
    """The values and their shares, by Kaplan and Meier's rule.

    A cell under a detection limit counts as lying just below it. The share of those who outlive
    the last time lies just above that.
    """
    values = column.values.astype(float)
    censored = np.zeros(len(values)) if column.censored is None else column.censored
    values = np.where(censored < 0, np.nextafter(values, -np.inf), values)
    knots, place = np.unique(values[weights > 0], return_inverse=True)
    events = np.bincount(place, (weights * (censored <= 0))[weights > 0])
    at_risk = np.bincount(place, weights[weights > 0])[::-1].cumsum()[::-1]
    surviving = np.append(1, 1 - np.minimum(events / at_risk, 1)).cumprod()
    shares = np.append(-np.diff(surviving), surviving[-1])
    knots = np.append(knots, np.nextafter(knots[-1], np.inf))
    return knots[shares > 1e-14], shares[shares > 1e-14]


def normal_scores(shares: Floats) -> Floats:
    """The mean of a standard normal within each share in turn."""
    edges = np.append(0, shares.cumsum()).clip(0, 1)
    means = -np.diff(np.exp(-(ndtri(edges) ** 2) / 2)) / np.sqrt(2 * np.pi) / shares
    return np.where(shares > 1e-6, means, ndtri((edges[:-1] + edges[1:]) / 2))


def standardised(values: Floats, shares: Floats) -> Floats:
    values = values - values @ shares
    values = values / (np.abs(values).max() or 1.0)  # This keeps the squares of 1e200 finite.
    return values / (np.sqrt(values**2 @ shares) or 1.0)


def _pooled(counts: Floats) -> Ints:
    """A place for each value. One that is too rare for a contrast shares its neighbour's."""
    places, place, held = np.zeros(len(counts), int), 0, 0.0
    for value, count in enumerate(counts):
        if held >= ROWS_PER_CODE and counts[value:].sum() >= ROWS_PER_CODE:
            place, held = place + 1, 0.0
        places[value], held = place, held + count
    return places


def _nominal(counts: Floats) -> Margin:
    """Each term sets one label against all that are rarer."""
    shares = counts / counts.sum()
    commonest = np.argsort(-counts, kind="stable")[: min(int((counts > 0).sum()), MOST_LEVELS) - 1]
    indicators = (commonest[:, None] == np.arange(len(counts))).astype(float)
    terms = _orthonormal(indicators, shares, 1e-12) * (counts > 0)
    return Margin(np.arange(len(counts), dtype=float), shares, terms, len(terms), len(terms))


def _orthonormal(terms: Floats, shares: Floats, least_share: float) -> Floats:
    kept, count = np.ones((len(terms) + 1, len(shares))), 1
    for term in terms - (terms @ shares)[:, None]:
        rest = term - (kept[:count] @ (term * shares)) @ kept[:count]
        if rest**2 @ shares > least_share * (term**2 @ shares) + 1e-20:
            kept[count], count = rest / np.sqrt(rest**2 @ shares), count + 1
    return kept[1:count]


def _thinned(shares: Floats) -> tuple[Ints, Floats]:
    """Knots evenly spaced in the normal score. Each takes the shares of those nearest to it."""
    if len(shares) <= MOST_KNOTS:
        return np.arange(len(shares)), shares
    marks = shares.cumsum()[:-1].searchsorted(ndtr(np.linspace(-5.5, 5.5, MOST_KNOTS)))
    kept = np.unique([0, *marks, len(shares) - 1])
    starts = np.append(0, (kept[:-1] + kept[1:]) // 2 + 1)
    return kept, np.add.reduceat(shares, starts)
