"""Cells that are far from the rest of their column, and that nothing in their row accounts for."""

from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.data.dataset import Column
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.terms.expansion import Expansion
from ordermcmc.models.flexible.terms.margins import margin_of, representative_rows
from ordermcmc.models.flexible.terms.relevance import Relevance

FEWEST_ROWS = 16
SPARE_HALVINGS = 4
"""A cell is far if an exponential tail would reach it in one table out of 2 to this power."""

LEAST_EXPLAINED = 0.05


def outlying_cells(columns: Sequence[Column], filled: Design) -> Bools:
    """By [column, row]. `filled` has some value in every gap.

    A true extreme leaves a mark on the columns that go with it, and a mistyped one does not. A row
    that is far in most of its measurements is an outlier in them all.
    """
    weights = filled.dataset.row_weights()
    sides = np.array([_far_sides(column, weights) for column in columns])
    is_outlier = sides != 0
    if not is_outlier.any():
        return is_outlier
    measurements = sum(column.is_continuous for column in columns)
    is_outlying_row = is_outlier.sum(axis=0) > max(measurements / 2, 2)
    margins = tuple(margin_of(own, weights) for own in filled.columns)
    rows = np.union1d(
        representative_rows(filled.columns, margins, weights),
        np.flatnonzero(is_outlier.any(axis=0)),
    )
    terms = Expansion(margins).terms([own.take(rows) for own in filled.columns])
    fits = Relevance(filled, margins, terms, weights[rows], np.asarray)
    for column in np.flatnonzero(is_outlier.any(axis=1)).tolist():
        value = fits.terms[fits.mains(column)[0]]
        predicted = value - fits.residuals[column][0]
        explained = predicted**2 @ fits.shares
        is_predicted = sides[column, rows] * predicted > explained * np.abs(value) / 2
        is_outlier[column, rows] &= (
            is_outlying_row[rows] | ~is_predicted | (explained < LEAST_EXPLAINED)
        )
    return is_outlier


def _far_sides(column: Column, weights: Floats) -> Floats:
    """1 for a cell far above the others, and -1 for one far below."""
    is_seen = ~column.gaps & (weights > 0)
    sides = np.zeros(len(weights))
    if not column.is_continuous or is_seen.sum() < FEWEST_ROWS or column.is_survival:
        return sides
    values, counts = column.values[is_seen], weights[is_seen]
    is_high = _is_far_above(values, counts)
    if values.min() >= 0 and is_high.any():  # A log-normal tail is no error.
        is_high &= _is_far_above(np.log(values + values[values > 0].min() * (values == 0)), counts)
    sides[is_seen] = 1.0 * is_high - _is_far_above(-values, counts)
    return sides if column.censored is None else sides * (column.censored == 0)


def _is_far_above(values: Floats, weights: Floats) -> Bools:
    """An exponential tail takes equal steps each time that the share above it halves."""
    shares = [1 / 2, 3 / 4, 15 / 16]
    half, quarter, sixteenth = np.quantile(values, shares, weights=weights, method="inverted_cdf")
    step = max((sixteenth - quarter) / 2, (sixteenth - half) / 4)
    limit = sixteenth + step * (np.log2(weights.sum() / 16 + 1) + SPARE_HALVINGS)
    is_far = (values > limit) & (step > 0)
    # A second hump, such as a small group of another kind, is no error either.
    return is_far & (weights[is_far].sum() <= max(0.03 * weights.sum(), 1))
