"""Variables as the numbers that linear models take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Column
from ordermcmc.models.interface import Values


class Regressor(Protocol):
    """What one parent adds to a linear model: `width` features, along a new last axis."""

    @property
    def variable(self) -> int: ...

    @property
    def width(self) -> int: ...

    def features(self, values: Values) -> NDArray[Any]: ...

    def times(self, values: Values, coefficients: Floats) -> Floats:
        """The features times the coefficients, which are by [feature, _]."""


@dataclass(frozen=True, eq=False)
class Number:
    """One number, (value - centre) / scale. A level's value is its entry of `points`."""

    variable: int
    centre: float = 0.0
    scale: float = 1.0
    points: Floats | None = None

    width = 1

    @classmethod
    def standardised(cls, variable: int, column: Column, weights: Floats) -> "Number":
        """With mean 0 and variance 1 in the cells that were seen."""
        points, seen = level_values(column), ~column.gaps & (weights > 0)
        if not seen.any():
            return cls(variable, points=points)
        values = column.values[seen] if points is None else points[column.values[seen]]
        centre = float(np.average(values, weights=weights[seen]))
        if values.min() == values.max():
            return cls(variable, centre, 1.0, points)
        reach = float(np.abs(values - centre).max())  # Keeps the squares of 1e200 finite.
        sd = np.sqrt(np.average(((values - centre) / reach) ** 2, weights=weights[seen]))
        return cls(variable, centre, float(reach * sd), points)

    def numbers(self, values: Values) -> Floats:
        own = values[self.variable]
        return ((own if self.points is None else self.points[own]) - self.centre) / self.scale

    def features(self, values: Values) -> NDArray[Any]:
        return self.numbers(values)[..., None]

    def times(self, values: Values, coefficients: Floats) -> Floats:
        return self.features(values) * coefficients[0]


@dataclass(frozen=True, eq=False)
class Indicators:
    """A 0 or 1 for each level."""

    variable: int
    width: int

    def features(self, values: Values) -> NDArray[Any]:
        return values[self.variable][..., None] == np.arange(self.width)

    def times(self, values: Values, coefficients: Floats) -> Floats:
        return self.features(values) @ coefficients


Term = Number | Indicators


def term_of(variable: int, numbers: Mapping[int, Number], columns: Sequence[Column]) -> Term:
    """What is not among the numbers counts as a category."""
    return numbers.get(variable) or Indicators(variable, len(columns[variable].levels))


def features_of(terms: Sequence[Regressor], values: Values) -> Floats:
    """Along a new last axis: 1, and then each term's features."""
    parts = [term.features(values) for term in terms]
    shape = np.broadcast_shapes((1,), *(part.shape[:-1] for part in parts))
    features = np.ones((*shape, 1 + sum(term.width for term in terms)))
    for place, part in zip(places(terms), parts, strict=True):
        features[..., place] = part
    return features


def linear_in(terms: Sequence[Regressor], values: Values, coefficients: Floats) -> Floats:
    """The features times the coefficients. Each term is multiplied before it is broadcast."""
    own = zip(terms, places(terms), strict=True)
    parts = (term.times(values, coefficients[place]) for term, place in own)
    return sum(sorted(parts, key=np.size), coefficients[:1].copy())


def places(terms: Sequence[Regressor]) -> list[slice]:
    """Where each term stands among the features."""
    ends = np.cumsum([1, *(term.width for term in terms)]).tolist()
    return [slice(start, end) for start, end in pairwise(ends)]


def spelled_numbers(column: Column) -> Floats | None:
    """The numbers that the levels spell, if all do."""
    try:
        values = np.array(column.levels, float)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def level_values(column: Column) -> Floats | None:
    """Levels count as the numbers that they spell, unless those break a declared order.

    Otherwise they count as their ranks. A continuous column has none.
    """
    if column.is_continuous:
        return None
    values = spelled_numbers(column)
    if values is None or (column.kind == "ordinal" and (np.diff(values) <= 0).any()):
        return np.arange(len(column.levels), dtype=float)
    return values
