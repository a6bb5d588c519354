"""Where a table's missing cells are, and the table with values put in them."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.families.sets import MEMBER_KEYS

MOST_COPIES = 200_000
THIN_ROWS, THIN_SHARE = 100, 0.25


class Background(NamedTuple):
    """The distribution of a cell that the network does not explain.

    That is a covariate's, or one that an intervention set. It has `shares` if it has levels.
    """

    centre: float
    sd: float
    shares: Floats

    def log_density(self, values: Floats) -> Floats:
        if len(self.shares):
            return np.log(self.shares)[values.astype(int)]
        return -(((values - self.centre) / self.sd) ** 2) / 2


class Gaps:
    """The *imputed* values of the missing cells come column after column, with levels as floats.

    Column c, covariates last, has the values `start[c]:start[c + 1]`, which stand in `rows`.
    A row of weight 3 stands for three cases whose missing values may differ, so in `dataset`
    its copies follow the rows that were read. `is_outside` marks the cells that the network does
    not explain.
    """

    def __init__(self, original: Dataset) -> None:
        self.original = original
        self.dataset = dataset = _with_copies(original)
        self.variables = len(dataset.columns)
        self.columns = dataset.all_columns
        rows = [np.flatnonzero(column.gaps) for column in self.columns]
        self.start = np.cumsum([0, *map(len, rows)])
        self.rows = np.concatenate(rows)
        self.column = np.repeat(np.arange(len(rows)), np.diff(self.start))
        self.has_gaps: Bools = np.diff(self.start) > 0
        self.arity = np.array([len(column.levels) for column in self.columns], np.int64)
        self.weights = dataset.row_weights()
        # A score counts a row of weight w as its probability to the power w. That is a model of
        # the row's missing cells only if w is 1.
        self.is_fractional = bool((self.weights[self.rows] != 1).any())
        self.is_outside = np.zeros((len(self.columns), dataset.rows), bool)
        self.is_outside[self.variables :] = True
        if dataset.intervened is not None:
            self.is_outside[: self.variables] = dataset.intervened
        self.backgrounds = [
            _background(column, self.weights, outside)
            for column, outside in zip(self.columns, self.is_outside, strict=True)
        ]

    @cached_property
    def sequence(self) -> tuple[Ints, Ints]:
        """The rows with gaps and all columns, as their values alone arrange them.

        Draws follow it, so that reordering the table changes none.
        """
        rows = np.unique(self.rows)
        keys = [MEMBER_KEYS.take(_ranks(column)[rows], mode="wrap") for column in self.columns]
        of_row = np.sum(keys, axis=0)
        of_column = np.array([(own * (of_row >> np.uint64(7))).sum() for own in keys])
        of_row = (of_column | np.uint64(1)) @ np.array(keys)
        return rows[np.lexsort([of_row, self.weights[rows]])], np.argsort(of_column, kind="stable")

    @property
    def is_thin(self) -> Bools:
        """The variables that are seen so seldom that as parents they act as hidden ones."""
        seen = self.dataset.rows - np.diff(self.start)[: self.variables]
        return seen < min(THIN_ROWS, THIN_SHARE * self.dataset.rows)

    @property
    def warnings(self) -> tuple[str, ...]:
        if self.weights[self.rows].max() <= 1:
            return ()
        return (
            "Rows with missing cells weigh so much that many cases share each imputed value, "
            "which can invent edges. If the weights are not counts, scale them to a mean of 1.",
        )

    def of(self, column: int) -> slice:
        return slice(self.start[column], self.start[column + 1])

    def first_imputed(self, rng: np.random.Generator) -> Floats:
        """Each gap gets a value that is seen in its column."""
        imputed, (rows, columns) = np.zeros(len(self.rows)), self.sequence
        for place in columns[self.has_gaps[columns]].tolist():
            column, own = self.columns[place], self.of(place)
            turn = self.rows[own].searchsorted(rows[column.gaps[rows]])
            if len(seen := np.sort(column.values[~column.gaps])):
                imputed[own][turn] = rng.choice(seen, len(turn))
        return imputed

    def completed(self, imputed: Floats) -> Dataset:
        columns = list(self.columns)
        for place in np.flatnonzero(self.has_gaps).tolist():
            values, own = columns[place].values.copy(), self.of(place)
            values[self.rows[own]] = imputed[own]
            columns[place] = replace(columns[place], values=values)
        return self.dataset.with_columns(columns)


def _ranks(column: Column) -> Ints:
    return column.values if column.levels else np.unique(column.values, return_inverse=True)[1]


def _with_copies(dataset: Dataset) -> Dataset:
    if dataset.weights is None:
        return dataset
    cases = dataset.weights * np.any([column.gaps for column in dataset.all_columns], axis=0)
    cases *= min(1, (MOST_COPIES + dataset.rows) / max(cases.sum(), 1))
    copies = np.ceil(cases).clip(1).astype(int)
    every = np.arange(dataset.rows)
    rows: Ints = np.append(every, np.repeat(every, copies - 1))
    return replace(dataset.take(rows), weights=(dataset.weights / copies)[rows])


def _background(column: Column, weights: Floats, is_outside: Bools) -> Background:
    """The column's frequencies, or its mean and spread, in the rows where it is not explained."""
    seen = ~column.gaps & (weights > 0)
    like = seen & is_outside
    if column.levels:
        counts = np.bincount(column.values[like], weights[like], len(column.levels)) + 0.5
        return Background(0.0, 1.0, counts / counts.sum())
    rows = like if like.any() else seen
    if not rows.any():
        return Background(0.0, 1.0, np.zeros(0))
    centre = float(np.average(column.values[rows], weights=weights[rows]))
    sd = float(column.values[rows].std()) or float(column.values[seen].std()) or 1.0
    return Background(centre, sd, np.zeros(0))
