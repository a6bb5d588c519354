"""Changes to encoded columns: fewer rows, a level for gaps, normal scores and bins."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import MISSING_CODE, Column
from ordermcmc.data.limits import check_levels

GAP_LEVEL = "(missing)"


def keep_rows(column: Column, rows: Bools, keep_levels: bool) -> Column:
    """The column as if the other rows had never been there."""
    if column.is_continuous or keep_levels:
        return column.take(rows)
    values = column.values[rows]
    used = np.bincount(values[values != MISSING_CODE], minlength=len(column.levels)) > 0
    places = np.append(np.cumsum(used) - 1, MISSING_CODE).astype(np.int16)
    levels = tuple(level for level, keep in zip(column.levels, used, strict=True) if keep)
    return replace(column, values=places[values], levels=levels)


def with_gap_level(column: Column) -> Column:
    """A gap has no place in an order, so a column with one becomes categorical."""
    gaps = column.gaps
    if not gaps.any():
        return column
    if column.is_continuous:
        raise InputError(
            f"The column {column.name!r} is continuous, so its missing cells cannot be a "
            "category. Use `missing='impute'` or `missing='drop'`, or cut it into `bins`."
        )
    label = GAP_LEVEL
    while label in column.levels:
        label = f"({label})"
    values = np.where(gaps, np.int16(len(column.levels)), column.values)
    levels = (*column.levels, label)
    return replace(column, kind="categorical", values=values, levels=levels, gap_level=True)


def restarted(column: Column, weights: Floats) -> Column:
    """A survival time under delayed entry, as if every row had been followed from the start."""
    values, seen = column.values.copy(), ~column.gaps
    values[seen] = column.follow_up(weights).take(seen).restarted()
    return replace(column, values=values)


def rank_normal(column: Column, weights: Floats | None) -> Column:
    """Each value becomes the normal quantile at the middle of its share of the rows."""
    from scipy.special import ndtri

    values, shares = _distribution(column, weights)
    middles = np.clip(np.cumsum(shares) - shares / 2, 1e-15, 1 - 1e-15)
    knots = np.array([values, ndtri(middles)])
    return replace(column, values=normal_scores(column.values, knots), knots=knots)


def normal_scores(values: Floats, knots: Floats) -> Floats:
    return np.where(np.isnan(values), np.nan, np.interp(values, *knots))


def binned(column: Column, bins: int, weights: Floats | None) -> Column:
    """Cut as near to equal counts as ties allow. Equal values share a bin, and no bin is empty."""
    if column.is_survival:
        raise InputError(
            f"The survival time {column.name!r} cannot be cut into bins, since a censored time "
            "belongs to none. Leave out `bins` or `survival`."
        )
    values, shares = _distribution(column, weights)
    if len(values) < 2:
        return column
    below = np.cumsum(shares)[:-1]
    if bins >= len(values):
        cuts = values[:-1]
    else:
        halfway = (below[1:] + below[:-1]) / 2
        cuts = values[np.unique(np.searchsorted(halfway, np.arange(1, bins) / bins - 1e-12))]
    check_levels(column.name, len(cuts) + 1)
    ends = next(
        texts
        for digits in (6, 10, 17)
        if len(set(texts := [f"{cut:.{digits}g}" for cut in cuts])) == len(cuts)
    )
    levels = (f"≤{ends[0]}", *(f"({low}, {high}]" for low, high in pairwise(ends)), f">{ends[-1]}")
    coded = column.with_values(bin_codes(column, cuts))
    return replace(coded, kind="ordinal", levels=levels, cuts=cuts)


def bin_codes(column: Column, cuts: Floats) -> Ints:
    values = np.nextafter(column.values, np.where(column.sides > 0, np.inf, column.values))
    return np.where(column.gaps, MISSING_CODE, np.searchsorted(cuts, values)).astype(np.int16)


def _distribution(column: Column, weights: Floats | None) -> tuple[Floats, Floats]:
    seen = ~column.gaps
    values, places = np.unique(column.values[seen], return_inverse=True)
    counts = np.bincount(places, None if weights is None else weights[seen])
    return values, counts / counts.sum()
