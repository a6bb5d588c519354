"""Columns as numbers, for the scores that fit linear models, and those models' prior."""

from dataclasses import dataclass, replace

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.models.gaussian.posterior import NormalWishart
from ordermcmc.models.gaussian.terms import Number, level_values, spelled_numbers
from ordermcmc.models.gaussian.units import squared_units
from ordermcmc.options.model import ModelOptions


@dataclass(frozen=True, eq=False)
class Coding:
    """What a linear score takes from the data once, and then keeps fixed.

    `numbers` has the ordered covariates and then the variables. The other inputs are categories.
    `prior` is that of the numbers; its `freedom` is BGe's aw - n.
    """

    numbers: dict[int, Number]
    prior: NormalWishart

    def lines(self, dataset: Dataset) -> Floats:
        """By [number, row], with NaN for a gap."""
        columns, values = dataset.all_columns, [column.values for column in dataset.all_columns]
        lines = np.array([number.numbers(values) for number in self.numbers.values()], float)
        if dataset.has_gaps:
            lines[np.array([columns[variable].gaps for variable in self.numbers])] = np.nan
        return lines

    def categories(self, dataset: Dataset) -> list[Column]:
        return [own for place, own in enumerate(dataset.all_columns) if place not in self.numbers]


def gaussian_coding(dataset: Dataset, options: ModelOptions) -> Coding:
    """Every variable counts by its values; if its levels are words, by their ranks."""
    columns, weights, n = dataset.all_columns, dataset.row_weights(), len(dataset.columns)
    am, freedom = options.bge_am, 2.0 if options.bge_aw is None else options.bge_aw - n
    if freedom <= 1:
        raise InputError(
            f"`bge_aw` is {options.bge_aw:g}. With {n} columns it must exceed {n + 1}."
        )
    adjusters = [variable for variable in range(n, len(columns)) if _is_ordered(columns[variable])]
    convention = options.bge_convention
    numbers = {v: _number(v, columns[v], weights, convention) for v in (*adjusters, *range(n))}
    coding = Coding(numbers, NormalWishart(am, am * (freedom - 1) / (am + 1), freedom))
    if convention == "standard" and any(column.is_continuous for column in columns):
        squares = squared_units(coding.lines(dataset), coding.categories(dataset), weights)
        for (variable, number), unit in zip(numbers.items(), np.sqrt(squares), strict=True):
            if columns[variable].is_continuous:
                numbers[variable] = replace(number, scale=number.scale * float(unit))
    return coding


def has_numbers(column: Column) -> bool:
    """Whether a Gaussian score can read the column: its values are numbers, or in order."""
    return _is_ordered(column) or (not column.gap_level and spelled_numbers(column) is not None)


def _is_ordered(column: Column) -> bool:
    return column.is_continuous or (column.kind == "ordinal" and not column.gap_level)


def _number(variable: int, column: Column, weights: Floats, convention: str) -> Number:
    if convention == "bidag":
        return Number(variable, points=level_values(column))
    number = Number.standardised(variable, column, weights)
    return replace(number, scale=1.0) if convention == "bnlearn" else number
