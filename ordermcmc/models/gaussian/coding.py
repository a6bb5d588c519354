"""Columns as numbers, for the scores that fit linear models, and those models' prior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.models.gaussian.design import grouping_of
from ordermcmc.models.gaussian.posterior import NormalWishart
from ordermcmc.models.gaussian.terms import Number, level_values, spelled_numbers
from ordermcmc.models.gaussian.units import squared_units
from ordermcmc.options.model import ModelOptions


@dataclass(frozen=True, eq=False)
class Axis:
    """A column's number is (value - centre) / scale. A level's value is its entry of `points`."""

    centre: float
    scale: float
    points: Floats | None = None

    def numbers(self, values: NDArray[Any]) -> Floats:
        """The numbers of a column's values, with NaN for a gap."""
        if self.points is not None:
            values = np.append(self.points, np.nan)[values.astype(int)]
        return (values - self.centre) / self.scale


@dataclass(frozen=True, eq=False)
class Coding:
    """What a linear score takes from the data once, and then keeps fixed.

    By name, covariates included, `axes` holds the columns that are read as numbers and
    `categories` those that are read as categories.

    `prior` is that of the numbers; its `freedom` is BGe's aw - n.
    """

    axes: dict[str, Axis]
    categories: frozenset[str]
    prior: NormalWishart

    def numbers(self, columns: Sequence[Column]) -> Floats:
        """One line of numbers for each of these columns."""
        lines = [self.axes[column.name].numbers(column.values) for column in columns]
        return np.array(lines, float)


def gaussian_coding(dataset: Dataset, options: ModelOptions) -> Coding:
    """Every variable counts by its values; if its levels are words, by their ranks."""
    numeric = [*dataset.columns, *filter(_is_ordered, dataset.covariates)]
    weights = dataset.row_weights()
    axes = {
        column.name: _axis(column, level_values(column), weights, options.bge_convention)
        for column in numeric
    }
    categories = {column.name for column in dataset.covariates} - set(axes)
    return _with_prior(axes, categories, dataset, options)


def has_numbers(column: Column) -> bool:
    """Whether a Gaussian score can read the column: its values are numbers, or in order."""
    return _is_ordered(column) or (not column.gap_level and spelled_numbers(column) is not None)


def _is_ordered(column: Column) -> bool:
    return column.is_continuous or (column.kind == "ordinal" and not column.gap_level)


def _with_prior(
    axes: dict[str, Axis], categories: set[str], dataset: Dataset, options: ModelOptions
) -> Coding:
    columns = len(dataset.columns)
    freedom = 2.0 if options.bge_aw is None else options.bge_aw - columns
    if freedom <= 1:
        raise InputError(
            f"`bge_aw` is {options.bge_aw:g}. With {columns} columns it must exceed {columns + 1}."
        )
    if options.bge_convention == "standard":
        axes = _with_units(axes, categories, dataset)
    am = options.bge_am
    return Coding(
        axes, frozenset(categories), NormalWishart(am, am * (freedom - 1) / (am + 1), freedom)
    )


def _with_units(axes: dict[str, Axis], categories: set[str], dataset: Dataset) -> dict[str, Axis]:
    columns = dataset.all_columns
    numeric = [column for column in columns if column.name in axes]
    if not any(column.is_continuous for column in numeric):
        return axes
    squares = squared_units(
        np.array([axes[column.name].numbers(column.values) for column in numeric]),
        [grouping_of(column) for column in columns if column.name in categories],
        dataset.row_weights(),
    )
    return axes | {
        column.name: replace(axes[column.name], scale=axes[column.name].scale * unit)
        for column, unit in zip(numeric, np.sqrt(squares).tolist(), strict=True)
        if column.is_continuous
    }


def _axis(
    column: Column, points: Floats | None, weights: Floats, convention: str = "standard"
) -> Axis:
    if convention == "bidag":
        return Axis(0.0, 1.0, points)
    own = Number.standardised(0, column, weights, points)
    return Axis(own.centre, 1.0 if convention == "bnlearn" else own.scale, points)
