"""Gibbs sweeps over the gaps, under one fitted network."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.models.flexible.fits.measurement import Measurement
from ordermcmc.models.flexible.gaps.copies import Copies, Lagged
from ordermcmc.models.flexible.terms.margins import MOST_CODES
from ordermcmc.models.interface import Conditional, Levels

PROPOSALS = 8


class FittedDag(NamedTuple):
    """The `fits` by child, in an `order` of the columns; and with clusters, their fits `alone`."""

    order: Sequence[int]
    fits: Mapping[int, Conditional]
    alone: Mapping[int, Conditional]


def sweep(copies: Copies, network: FittedDag, copy: int | None = None) -> None:
    """Draw each gap again, in all the copies or in one."""
    # Cells that are further apart than the last lag meet in no family.
    turns = copies.steps % (1 + max(column.past[1] for column in copies.design.columns))
    is_chosen = copy is None or copies.copy == copy
    for column in network.order:
        rows = np.flatnonzero(copies.is_drawn[column] & is_chosen)
        for turn in np.unique(turns[rows]):
            own = rows[turns[rows] == turn]
            options, log_odds = _weighed_options(copies, network, column, own)
            copies.values[column][own] = _quantiles(options, log_odds, copies.strata(column, own))
            copies.pass_on(column)


def _weighed_options(
    copies: Copies, network: FittedDag, column: int, rows: Ints
) -> tuple[Floats, Floats]:
    """By [option, cell]. The children's densities weigh them, so curves hold in the gaps too."""
    own, here, values = network.fits[column], Lagged(column, rows, rows), copies.values
    children = [(fit, here) for fit in network.fits.values() if column in fit.parents]
    for lagged, later, sources in copies.lagged[column]:
        is_here = np.isin(sources, rows)
        children += [
            (fit, Lagged(lagged, later[is_here], sources[is_here]))
            for child, fit in network.fits.items()
            if lagged in fit.parents and not copies.design.columns[child].past[1] and is_here.any()
        ]
    options, log_odds = _proposals(copies, own, rows, may_stay=bool(children))

    def log_density(fit: Conditional, at: Lagged) -> Floats:
        cells = {other: values[other][at.rows] for other in (fit.child, *fit.parents)}
        fit = fit.at_mode() if isinstance(fit, Measurement) else fit
        return fit.log_density(cells | {at.column: options[:, rows.searchsorted(at.sources)]})

    if copies.subjects is not None and column < copies.design.nodes:
        # The cluster suggests the values, and the parents choose among them too.
        donors = copies.donors(column, rows, PROPOSALS)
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


def _proposals(
    copies: Copies, fit: Conditional, rows: Ints, may_stay: bool
) -> tuple[Floats, Floats]:
    """With their log odds: each of a few levels, or else draws and, last, the present value."""
    column, is_set = fit.child, copies.is_set[fit.child]
    given = {parent: copies.values[parent][rows] for parent in fit.parents}
    if isinstance(fit, Levels):
        logs = fit.log_probabilities(given) + np.zeros((len(rows), 1))
        if logs.shape[1] <= PROPOSALS and copies.subjects is None and not is_set.any():
            return np.indices(logs.T.shape, np.int16)[0], logs.T
        levels = copies.uniforms(column, rows, PROPOSALS)
        drawn = (levels[..., None] >= np.exp(logs).cumsum(axis=1)[:, :-1]).sum(-1, dtype=np.int16)
    else:
        assert isinstance(fit, Measurement)
        centre, sd = fit.predict(given)
        drawn = fit.link.value(centre + sd * ndtri(copies.uniforms(column, rows, PROPOSALS)))
        if 0 < len(codes := copies.seen_values(column)) <= MOST_CODES:
            drawn = codes[((codes[:-1] + codes[1:]) / 2).searchsorted(drawn)]
    if is_set[rows].any():  # No parent moves a cell that was set.
        drawn = np.where(is_set[rows], copies.seen_cells(column, rows, PROPOSALS, is_set), drawn)
    log_odds = np.zeros((PROPOSALS + 1, len(rows)))
    log_odds[-1] = 0 if may_stay else -np.inf
    return np.vstack([drawn, copies.values[column][rows]]), log_odds


def _quantiles(options: Floats, log_odds: Floats, levels: Floats) -> Floats:
    rising, cells = options.argsort(axis=0, kind="stable"), np.arange(len(levels))
    below = softmax(np.take_along_axis(log_odds, rising, 0), axis=0).cumsum(axis=0)
    return options[rising[(below[:-1] < levels).sum(axis=0), cells], cells]
