"""Gibbs sweeps over the gaps, under one fitted network."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.models.flexible.fits.measurement import Measurement
from ordermcmc.models.flexible.gaps.copies import Copies, Lagged
from ordermcmc.models.flexible.terms.margins import MOST_CODES
from ordermcmc.models.interface import Conditional

PROPOSALS = 8


class FittedDag(NamedTuple):
    """The `fits` by child, in an `order` of the columns; and with clusters, their fits `alone`."""

    order: Sequence[int]
    fits: Mapping[int, Conditional]
    alone: Mapping[int, Conditional]


def sweep(copies: Copies, network: FittedDag, among: Ints | None = None) -> None:
    """Draw each gap again, in all the copies or `among` some."""
    # Cells that are further apart than the last lag meet in no family.
    turns = copies.steps % (1 + max(column.past[1] for column in copies.design.columns))
    is_chosen = True if among is None else np.isin(copies.copy, among)
    for column in network.order:
        rows = np.flatnonzero(copies.is_drawn[column] & is_chosen)
        for turn in np.unique(turns[rows]):
            own = rows[turns[rows] == turn]
            options, log_odds = _weighed_options(copies, network, column, own)
            copies.values[column][own] = _quantiles(options, log_odds, copies.strata()[own])
            copies.pass_on(column)


def _weighed_options(
    copies: Copies, network: FittedDag, column: int, rows: Ints
) -> tuple[Floats, Floats]:
    """By [option, cell]. A cell keeps its value, or takes one that its parents suggest.

    Its children's densities weigh those, so curves and products hold in the gaps too.
    """
    own, here, values = network.fits[column], Lagged(column, rows, rows), copies.values
    children = [(fit, here) for fit in network.fits.values() if column in fit.parents]
    for lagged, later, sources in copies.lagged[column]:
        is_here = np.isin(sources, rows)
        children += [
            (fit, Lagged(lagged, later[is_here], sources[is_here]))
            for child, fit in network.fits.items()
            if lagged in fit.parents and not copies.design.columns[child].past[1] and is_here.any()
        ]
    given = {parent: np.tile(values[parent][rows], PROPOSALS) for parent in own.parents}
    drawn = own.sample(given, PROPOSALS * len(rows), copies.rng).reshape(PROPOSALS, -1)
    options = np.vstack([_like_seen(copies, column, drawn, rows), values[column][rows]])

    def log_density(fit: Conditional, at: Lagged) -> Floats:
        cells = {other: values[other][at.rows] for other in (fit.child, *fit.parents)}
        fit = fit.at_mode() if isinstance(fit, Measurement) else fit
        return fit.log_density(cells | {at.column: options[:, rows.searchsorted(at.sources)]})

    log_odds = np.zeros(options.shape)
    log_odds[-1] -= 0 if children else np.inf
    if copies.subjects is not None and column < copies.design.nodes:
        # The cluster suggests the values, and the parents choose among them too.
        donors = copies.donors(column, np.tile(rows, PROPOSALS)).reshape(PROPOSALS, -1)
        has_donors = donors[0] >= 0
        options[:-1, has_donors] = values[column][donors[:, has_donors]]
        log_odds += has_donors * (log_density(own, here) - log_density(network.alone[column], here))
    for fit, at in children:
        is_silent, censored = (
            copies.is_set[fit.child, at.rows],
            copies.design.columns[fit.child].censored,
        )
        if censored is not None:
            is_silent |= censored[copies.rows[at.rows]] != 0
        log_odds[:, rows.searchsorted(at.sources)] += np.where(is_silent, 0, log_density(fit, at))
    return options, log_odds


def _like_seen(copies: Copies, column: int, drawn: Floats, rows: Ints) -> Floats:
    """Codes take a value that was seen. So does a cell that was set, which no parent moves."""
    is_seen, is_set = ~copies.is_gap[column], copies.is_set[column]
    if not len(seen := copies.values[column][is_seen]):
        return drawn
    if copies.design.columns[column].is_continuous and len(codes := np.unique(seen)) <= MOST_CODES:
        drawn = codes[((codes[:-1] + codes[1:]) / 2).searchsorted(drawn)]
    if is_set[rows].any():
        also_set = copies.values[column][is_seen & is_set]
        seen_cells = copies.rng.choice(also_set if len(also_set) else seen, drawn.shape)
        drawn = np.where(is_set[rows], seen_cells, drawn)
    return drawn


def _quantiles(options: Floats, log_odds: Floats, levels: Floats) -> Floats:
    rising, cells = options.argsort(axis=0, kind="stable"), np.arange(len(levels))
    below = softmax(np.take_along_axis(log_odds, rising, 0), axis=0).cumsum(axis=0)
    return options[rising[(below[:-1] < levels).sum(axis=0), cells], cells]
