"""A link's shape: the target's mean along the source, as seen, as adjusted and as fitted."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.subsampling import systematic
from ordermcmc.effects.g_formula import outcome_of_values
from ordermcmc.effects.networks import Family, rough_networks_of
from ordermcmc.effects.questions import has_mean
from ordermcmc.effects.tables import is_small, outcomes_of
from ordermcmc.queries.sizes.links import SizedLink, sized_links
from ordermcmc.queries.sizes.terms import MOST_LEVELS, PlainTerms, residuals
from ordermcmc.result import Result

BINS = 10
FEWEST_ROWS = 5
"""Smaller groups are left out, so that no point gives a row away."""

KNOTS, ROWS_AVERAGED, DRAWS = 20, 500, 4
MOST_CELLS_FITTED = 1_000_000


class Curve(NamedTuple):
    """`places` are the source's means or codes. With a `level`, the means are its shares.

    The model's means are `fitted` at the `knots`.
    """

    places: np.ndarray
    seen: Floats
    errors: Floats
    adjusted: Floats
    level: int | None
    knots: np.ndarray = np.empty(0, int)
    fitted: Floats = np.empty(0)


def curve_of(terms: PlainTerms, link: SizedLink) -> Curve | None:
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
    if not has_mean(target):
        common = np.argsort(-np.bincount(values), kind="stable")[:MOST_LEVELS]
        moves = np.ptp(shares @ (values[:, None] == common), axis=0)
        level = 1 if len(target.levels) == 2 else int(common[moves.argmax()])
    values = outcome_of_values(target, level, values)
    seen = shares @ values
    errors = np.sqrt(shares**2 @ (values - members @ seen) ** 2)
    # The other parents' slopes are those within bins, as in an analysis of covariance.
    others = terms.given(link.given + link.hidden)[rows, 1:]
    root = np.sqrt(weights)[:, None]
    within = residuals(np.column_stack([values, others]) * root, members * root)
    slopes = np.linalg.lstsq(within[:, 1:], within[:, 0], rcond=1e-6)[0]
    adjusted = seen - (shares @ others - np.average(others, 0, weights)) @ slopes
    places = shares @ source.values[rows] if source.is_continuous else kept
    return Curve(places, seen, errors, adjusted, level)


def fitted_curve(post: Result, terms: PlainTerms, link: SizedLink) -> Curve | None:
    """With the target's means under the run's model of its family.

    The other parents keep their values in the table, as in a plot of partial dependence.
    """
    if post.with_hidden:
        whole = sized_links(post.with_hidden)
        own = next((own for own in whole.links if own[:2] == link[:2]), link)
        return fitted_curve(post.with_hidden, whole.terms, own)
    networks, rng = rough_networks_of(post), np.random.default_rng(0)
    design, target = networks.scorers[0].design, terms.columns[link.target]
    parents = tuple(sorted(v for v in (link.source, *link.given) if v < design.nodes))
    local = networks.fit(Family(0, link.target, parents))
    given = tuple(v for v in local.parents if v != link.source and v < len(terms.columns))
    if (curve := curve_of(terms, link._replace(given=given))) is None:
        return None
    knots = curve.places
    if terms.columns[link.source].is_continuous:
        knots = np.linspace(knots[0], knots[-1], KNOTS)
    # Spread along the target, so that few rows give the table's mean.
    order = np.argsort(design.values[link.target], kind="stable")
    rows = order[systematic(design.dataset.row_weights()[order], ROWS_AVERAGED)]
    values = {v: design.values[v][rows] for v in local.parents} | {link.source: knots[:, None]}
    if target.is_continuous:
        drawn = np.hstack([local.sample(values, len(rows), rng) for _ in range(DRAWS)])
        means = outcome_of_values(target, None, drawn).mean(axis=1)
    else:
        codes = np.arange(len(target.levels)) if curve.level is None else np.array([curve.level])
        chances = np.exp(local.log_density(values | {link.target: codes[:, None, None]}))
        means = outcome_of_values(target, curve.level, codes) @ chances.mean(axis=2)
    return curve._replace(knots=knots, fitted=means)


def is_cheap_to_fit(post: Result) -> bool:
    """Gaps and lags make the model learn the table again, as effects would have it do."""
    dataset, account = post.dataset, post.account
    is_cheap = 0 < dataset.rows * len(post.labels) <= MOST_CELLS_FITTED
    if dataset.has_gaps or dataset.lags:
        is_cheap &= bool(outcomes_of(post)) or is_small(post)
    return is_cheap and account.rebuildable and not account.score_has_changed
