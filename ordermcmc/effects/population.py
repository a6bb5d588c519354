"""The rows that an effect is averaged over."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column
from ordermcmc.data.design import Design
from ordermcmc.data.values import column_number, encoded

FEWEST_ROWS = 20
NEAREST_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Population:
    """Some `rows` of a complete table, their `cumulative` weights, and any `subjects`."""

    values: list[NDArray[Any]]
    rows: Ints
    cumulative: Floats
    subjects: Ints | None

    @classmethod
    def of(cls, design: Design, given: Mapping[Any, Any]) -> "Population":
        """The subgroup, without the rows of experiments if enough others are left."""
        dataset, values = design.dataset, list(design.values)
        inside = dataset.row_weights() > 0
        for name, wanted in given.items():
            column = dataset.all_columns[variable := column_number(dataset, name)]
            if column.is_continuous and np.ndim(wanted) == 0:
                values[variable] = np.full(dataset.rows, encoded(column, wanted))
                inside &= _nearest(column.values - values[variable], inside)
            else:
                inside &= _among(column, wanted)
            if not inside.any():
                raise InputError(f"No row is left with {column.name!r} at {wanted!r}.")
        if dataset.intervened is not None:
            natural = inside & ~dataset.intervened.any(axis=0)
            inside = natural if natural.sum() >= FEWEST_ROWS else inside
        subjects = None if dataset.subjects is None else dataset.subjects[inside]
        return cls(values, np.flatnonzero(inside), dataset.row_weights()[inside].cumsum(), subjects)

    @property
    def size(self) -> float:
        return float(self.cumulative[-1])

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        """Rows from one bootstrap replicate, since the table only estimates the population."""
        if self.subjects is not None:  # Rubin's Bayesian bootstrap, of whole clusters.
            weights = rng.exponential(size=self.subjects.max() + 1)[self.subjects]
            weights *= np.diff(self.cumulative, prepend=0)
            return rng.choice(self.rows, count, p=weights / weights.sum())
        slots, slot = np.unique(rng.integers(np.ceil(self.size), size=count), return_inverse=True)
        return self.rows[self.cumulative.searchsorted(self.size * rng.random(len(slots)))][slot]


def _among(column: Column, wanted: Any) -> Bools:
    """One level or several; for a measurement, a range whose ends may be None."""
    if not column.is_continuous:
        levels = [wanted] if np.ndim(wanted) == 0 else wanted
        return np.isin(column.values, [encoded(column, level) for level in levels])
    if len(wanted) != 2:
        raise InputError(f"Give {column.name!r} as one number, or as a range (from, to).")
    low, high = (
        end if value is None else encoded(column, value)
        for value, end in zip(wanted, (-np.inf, np.inf), strict=True)
    )
    return (low <= column.values) & (column.values <= high)


def _nearest(differences: Floats, inside: Bools) -> Bools:
    distances = np.sort(abs(differences[inside]))
    count = min(max(FEWEST_ROWS, int(NEAREST_SHARE * len(distances))), len(distances))
    return abs(differences) <= distances[count - 1]
