"""One value of a column, between the user's spelling and the stored one."""

from numbers import Real
from typing import Any

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import Column, Dataset, tidy
from ordermcmc.data.reading.columns.kinds import place_among
from ordermcmc.data.transforms import normal_scores


def encoded(column: Column, value: Any) -> float:
    """A level's code or, for a measurement, the number that the models see."""
    if column.levels and (column.cuts is None or not isinstance(value, Real)):
        if (place := place_among(column.levels)(tidy(str(value)))) >= 0:
            return place
        if column.cuts is None:
            raise InputError(
                f"{column.name!r} has no level {value!r}. Use one of {listed(column.levels)}."
            )
    number = as_number(column, value)
    if column.cuts is not None:
        return int(np.searchsorted(column.cuts, number))
    return number if column.knots is None else float(normal_scores(np.array(number), column.knots))


def encoded_cells(dataset: Dataset, cells: Any) -> dict[int, float]:
    """From a dictionary of names and values, or None. Covariates count too."""
    if not hasattr(cells := {} if cells is None else cells, "items"):
        raise InputError(f"Give values as a dictionary, as in {{'dose': 4}}, and not {cells!r}.")
    numbered = {column_number(dataset, name): value for name, value in cells.items()}
    return {n: encoded(dataset.all_columns[n], value) for n, value in numbered.items()}


def column_number(dataset: Dataset, name: Any) -> int:
    """Of a variable or a covariate."""
    names = [column.name for column in dataset.all_columns]
    return names.index(str(name)) if str(name) in names else dataset.index(name)


def decoded(column: Column, value: float) -> Any:
    if column.is_continuous:
        return float(column.in_original_units(np.array(value)))
    return column.levels[int(value)]


def as_number(column: Column, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = np.nan
    if not np.isfinite(number):
        raise InputError(f"{column.name!r} is a measurement, and {value!r} is not a finite number.")
    return number
