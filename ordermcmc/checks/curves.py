"""A link's shape: the target's mean along the source, as seen and adjusted for other parents."""

from typing import NamedTuple

import numpy as np

from ordermcmc.checks.sizes import Link
from ordermcmc.checks.terms import MOST_LEVELS, Terms, residuals
from ordermcmc.core.arrays import Floats

BINS = 10
FEWEST_ROWS = 5
"""Smaller groups are left out, so that no point gives a row away."""


class Curve(NamedTuple):
    """`places` are the source's means or labels. With a `level`, the means are its shares."""

    places: list[float] | list[str]
    seen: Floats
    errors: Floats
    adjusted: Floats
    level: str | None


def curve_of(terms: Terms, link: Link) -> Curve | None:
    """None if the table is too small, or if censoring makes a mean meaningless."""
    source, target = terms.columns[link.source], terms.columns[link.target]
    rows = np.flatnonzero(terms.rows_of(link.source, link.target))
    if source.is_survival or target.is_survival or len(rows) < 2 * FEWEST_ROWS:
        return None
    bins = source.values[rows]
    if source.is_continuous:
        bins = np.searchsorted(np.quantile(bins, np.arange(1, BINS) / BINS), bins)
    counts = np.bincount(bins)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
    kept = kept[counts[kept] >= FEWEST_ROWS]
    if len(kept) < 2:
        return None
    weights = terms.dataset.row_weights()[rows] * np.isin(bins, kept)
    members = (bins[:, None] == kept).astype(float)
    shares = members.T * weights / (weights @ members)[:, None]
    values, level = target.values[rows], None
    if target.is_continuous:
        values = target.in_original_units(values)
    else:
        common = np.argsort(-np.bincount(values), kind="stable")[:MOST_LEVELS]
        moves = np.ptp(shares @ (values[:, None] == common), axis=0)
        code = 1 if len(target.levels) == 2 else common[moves.argmax()]
        values, level = (values == code).astype(float), target.levels[code]
    seen = shares @ values
    errors = np.sqrt(shares**2 @ (values - members @ seen) ** 2)
    # The other parents' slopes are those within bins, as in an analysis of covariance.
    others = terms.given(link.given)[rows, 1:]
    root = np.sqrt(weights)[:, None]
    within = residuals(np.column_stack([values, others]) * root, members * root)
    slopes = np.linalg.lstsq(within[:, 1:], within[:, 0], rcond=1e-6)[0]
    adjusted = seen - (shares @ others - np.average(others, 0, weights)) @ slopes
    if source.is_continuous:
        places = (shares @ source.in_original_units(source.values[rows])).tolist()
    else:
        places = [source.levels[code] for code in kept]
    return Curve(places, seen, errors, adjusted, level)
