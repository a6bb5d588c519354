"""The rising map between a measurement and the normal variable that stands behind it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtri

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Column
from ordermcmc.models.flexible.terms.margins import distribution

ATOM_SHARE, ATOM_ROWS = 0.03, 3
"""The least or greatest value is a floor or a ceiling if this many of the cases have it."""


@dataclass(frozen=True, eq=False)
class Link:
    """It is linear between the `values`, which have these `scores`, and goes straight on outside.

    One value may stand for an interval of scores: a whole number if `is_whole`, and the `floor`
    and the `ceiling`, which gather all that lies beyond them.
    """

    values: Floats
    scores: Floats
    is_whole: bool = False
    floor: float = -np.inf
    ceiling: float = np.inf

    def interval(
        self, values: NDArray[Any], censored: NDArray[np.int8] | None = None
    ) -> tuple[Floats, Floats]:
        """The least and the greatest score of each value."""
        values, half = values.clip(self.floor, self.ceiling), self.is_whole / 2
        values = np.rint(values) if self.is_whole else values
        low, high = (_line(values + side, self.values, self.scores) for side in (-half, half))
        beyond = 0 if censored is None else censored
        low = np.where((values <= self.floor) | (beyond < 0), -np.inf, low)
        return low, np.where((values >= self.ceiling) | (beyond > 0), np.inf, high)

    def log_slope(self, values: NDArray[Any]) -> Floats:
        piece = self.values[1:-1].searchsorted(values)
        return (np.log(np.diff(self.scores)) - np.log(np.diff(self.values)))[piece]

    def score(self, values: NDArray[Any]) -> Floats:
        return typical(*self.interval(values))

    def value(self, scores: Floats) -> Floats:
        values = _line(scores, self.scores, self.values)
        return (np.rint(values) if self.is_whole else values).clip(self.floor, self.ceiling)

    def log_jacobian(self, scores: Floats) -> Floats:
        values = self.value(scores)
        low, high = self.interval(values)
        within = -(scores**2 + np.log(2 * np.pi)) / 2 - log_normal_mass(low, high)
        return np.where(low < high, within, -self.log_slope(values))


def links_of(column: Column, weights: Floats) -> list[Link]:
    """A straight link and, if the rows allow, one that gives the column a normal distribution."""
    knots, shares = distribution(column, weights)
    rows, is_whole = weights.sum(), bool((column.values == np.rint(column.values)).all())
    is_whole &= np.abs(knots).max() < 2**51
    is_atom = (shares >= ATOM_SHARE) & (shares * rows >= ATOM_ROWS) & (len(knots) > 1)
    if column.censored is not None:  # It is the true value that is predicted.
        is_atom[:] = False
    floor = knots[0] if is_atom[0] else 0.0 if is_whole and knots[0] >= 0 else -np.inf
    ends = is_whole, floor, knots[-1] if is_atom[-1] else np.inf
    centre = knots @ shares
    reach = np.abs(knots - centre) @ shares or abs(centre) or 1.0
    links = [Link(centre + reach * np.array([-1, 1]), np.array([-0.8, 0.8]), *ends)]

    below = shares.cumsum() - shares / 2
    if is_whole:
        knots, below = knots[:-1] + 0.5, shares.cumsum()[:-1]
    elif len(knots) > 1:
        has_mass = is_atom | (column.censored is not None)
        below[[0, -1]] += shares[[0, -1]] * has_mass[[0, -1]] * [0.5, -0.5]
    knots, scores = knots[below < 1 - 1e-12], ndtri(below[below < 1 - 1e-12])
    if len(knots) > 2:
        marks = np.linspace(scores[0], scores[-1], int(np.clip(1.5 * rows ** (1 / 3), 3, 24)))
        kept = np.unique(np.rint(np.interp(marks, scores, np.arange(len(knots)))).astype(int))
        kept = kept[np.append(True, np.diff(knots[kept]) > 1e-12 * reach)]
        values, scores = knots[kept], scores[kept]
        if floor < 0 < values[0] < values[-1] / 3:  # A skewed, positive column stays positive.
            values, scores = np.append(0, values), np.append(min(scores[0], 0) - 3, scores)
        links += [Link(values, scores, *ends)] * (len(values) > 2)
    return links


def typical(low: Floats, high: Floats) -> Floats:
    """A finite score within each interval."""
    # A time censored at 0 may be anything.
    high = np.where(np.isinf(low) & np.isinf(high), 0.7, high)
    low, high = np.where(np.isinf(low), high - 1.4, low), np.where(np.isinf(high), low + 1.4, high)
    return (low + high) / 2


def log_normal_mass(low: Floats, high: Floats) -> Floats:
    """It stays accurate far out in either tail, and finite where the interval is a point."""
    is_upper = low > 0
    near, far = log_ndtr(np.where(is_upper, -low, high)), log_ndtr(np.where(is_upper, -high, low))
    return near + np.log(-np.expm1(np.minimum(far - near, -1e-300)))


def _line(x: NDArray[Any], xs: Floats, ys: Floats) -> Floats:
    piece = xs[1:-1].searchsorted(x)
    return ys[piece] + (x - xs[piece]) / np.diff(xs)[piece] * np.diff(ys)[piece]
