"""A complete table as one number for each column, with all that is not linear taken out.

A measured hub that acts through a curve, or through several labels, would otherwise look like a
hidden cause of its children.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri

from ordermcmc.core.arrays import Bits, Bools, Floats
from ordermcmc.data.canonical import uniforms
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column, Dataset

COSINES, MOST_LABELS = 5, 30
CHANCE, FEWEST_BENT = 1e-4, 2
"""A column's further terms are taken out if they explain so many others at this p-value."""

NOT_NORMAL, SHORT_TAILS = 14.0, 2.2
"""A chi-square with two degrees of freedom, and a kurtosis. The uniform law has 1.8."""

MUCH_NEARER = 0.95
RAREST_SHARE, FEWEST_EXPECTED = 0.05, 5


class Scores(NamedTuple):
    """`values` is by [column, row], and `within` is the same less each cluster's mean.

    The second has unit variances, but for a column that never `varies`. `removed` holds the
    orthonormal terms that were taken out, and `freedom` is the rows that are left. A column
    `is_regular` if a linear model with normal noise is a fair account of it. The `units` are the
    clusters, or else the rows.
    """

    values: Floats
    within: Floats
    varies: Bools
    is_regular: Bools
    removed: Floats
    freedom: float
    units: Clusters

    def correlation(self, weights: Floats) -> Floats:
        cov = self.within * weights @ self.within.T / weights.sum()
        cov = cov.round(8)  # The last digits would choose among equal optima.
        return cov + np.diag(1e-4 + ~self.varies)  # A column may be the sum of others.

    def resampled(self, keys: Bits) -> Floats:
        """The correlations under a Bayesian bootstrap. A row of weight 3 varies as three units."""
        units, of_unit = self.units, np.zeros(len(self.units.sizes), np.uint64)
        np.maximum.at(of_unit, units.codes, keys)
        cases = (units.sizes / np.bincount(units.codes)).clip(1)
        factors = 1 - (1 + np.log(uniforms(of_unit, 1)[0])) / np.sqrt(cases)
        return self.correlation(units.weights * factors[units.codes])


def linear_scores(table: Dataset) -> Scores:
    weights, count = table.row_weights(), len(table.columns)
    clusters = Clusters(np.zeros(table.rows) if table.subjects is None else table.subjects, weights)
    rows, shares = weights.sum() - np.count_nonzero(clusters.sizes), weights / weights.sum()

    def basis(terms: Floats) -> Floats:
        return orthonormal(clusters.within(terms), shares)

    leads = np.array([_terms(column, shares, 0)[0] for column in table.columns])
    is_ordered = np.array([not _is_nominal(column) for column in table.columns])
    further = [np.empty((0, table.rows))]
    for number in np.flatnonzero(~is_ordered).tolist():
        terms = basis(_terms(table.columns[number], shares, 0))
        ties = terms * shares @ leads[np.arange(count) != number].T
        if len(terms):  # The contrast of its labels that goes best with the other columns.
            leads[number] = np.linalg.eigh(ties @ ties.T)[1][:, -1] @ terms
    within = clusters.within(leads)
    variances = (within**2 @ shares).clip(1e-12)
    for number, column in enumerate(table.columns):
        terms, lead = basis(_terms(column, shares, COSINES)), within[number]
        terms = basis(terms - np.outer(terms * shares @ lead / variances[number], lead))
        explained = ((terms * shares @ within.T) ** 2).sum(axis=0) / variances
        least = chdtri(max(len(terms), 1), CHANCE / count) / max(rows, 1)
        further += [terms] * bool(np.count_nonzero(explained > least) >= FEWEST_BENT)
    given = [_terms(column, shares, 2, most_labels=table.rows) for column in table.covariates]
    adjusted, removed = (basis(np.vstack([*own, *given])) for own in (further[:1], further))
    plain, bent = (within * shares @ own.T @ own for own in (adjusted, removed))
    variances = (within - bent) ** 2 @ shares
    by_chance = variances * (len(removed) - len(adjusted)) / max(rows - len(removed), 1)
    # Where curves outweigh a column's noise, what is left of them would too.
    is_linear = (bent - plain) ** 2 @ shares - by_chance < _noises(within - bent, shares)
    varies = variances > 1e-6
    values = (leads - (leads @ shares)[:, None] - bent) * (varies / variances.clip(1e-6) ** 0.5)[
        :, None
    ]
    is_regular = varies & is_linear & ~_is_lopsided(table, shares)
    units = Clusters(np.arange(table.rows), weights) if table.subjects is None else clusters
    freedom = rows - len(removed)
    return Scores(values, clusters.within(values), varies, is_regular, removed, freedom, units)


def straightened(scores: Scores, table: Dataset, number: int, target: Floats) -> Scores:
    """With that column as the function of it that is nearest the target, if it is much nearer."""
    column, shares = table.columns[number], scores.units.weights / scores.units.weights.sum()
    terms = np.vstack([scores.values[number], column.values, _terms(column, shares, COSINES)])
    terms -= (terms @ shares)[:, None]
    within = terms if table.subjects is None else scores.units.within(terms)
    bent = within * shares @ scores.removed.T @ scores.removed
    terms, within, root = terms - bent, within - bent, np.sqrt(shares)
    slopes = np.linalg.lstsq((within * root).T, target * root, rcond=1e-6)[0]
    fits = np.array([within[0] * (within[0] * target @ shares), slopes @ within])
    before, after = (target - fits) ** 2 @ shares
    if after > (MUCH_NEARER - 2 * len(terms) / scores.freedom) * before:
        return scores
    new = scores._replace(values=scores.values.copy(), within=scores.within.copy())
    slopes /= np.sqrt(fits[1] ** 2 @ shares) * np.sign(fits[1] * within[0] @ shares)
    new.values[number], new.within[number] = slopes @ terms, slopes @ within
    return new


def _noises(values: Floats, shares: Floats) -> Floats:
    """Each column's variance given the others. A ridge keeps it sensible where rows are few."""
    ridge = 1e-4 + (len(values) / len(shares)) ** 2
    return 1 / np.diag(np.linalg.inv(values * shares @ values.T + ridge * np.eye(len(values))))


def _is_lopsided(table: Dataset, shares: Floats) -> Bools:
    """A column that is nearly constant, or one of two indicators that are never on together."""
    codes = [np.unique(column.values, return_inverse=True)[1] for column in table.columns]
    is_on = np.array([own != np.bincount(own, shares).argmax() for own in codes])
    rates, is_binary = is_on @ shares, np.array([own.max() == 1 for own in codes])
    on = is_on[is_binary].astype(float)
    expected = np.outer(rates[is_binary], rates[is_binary]) * table.rows
    is_lopsided = rates < RAREST_SHARE
    is_lopsided[is_binary] |= ((on @ on.T == 0) & (expected > FEWEST_EXPECTED)).any(axis=1)
    return np.asarray(is_lopsided)


def orthonormal(terms: Floats, shares: Floats) -> Floats:
    """Rows that span the same space, with unit mean squares under the rows' `shares`."""
    sizes, axes = np.linalg.eigh(terms * shares @ terms.T)
    is_kept = sizes > 1e-8
    return (axes[:, is_kept] / np.sqrt(sizes[is_kept])).T @ terms


def _is_nominal(column: Column) -> bool:
    return column.kind == "categorical" and len(column.levels) > 2


def _terms(column: Column, shares: Floats, cosines: int, most_labels: int = MOST_LABELS) -> Floats:
    """Its normal scores and cosines of its ranks, or the indicators of its commonest labels.

    A column keeps its values if they look normal, since ranks would add noise, or if they have
    short tails. Batches give it humps, which the scores would bend.
    """
    values, codes = np.unique(column.values, return_inverse=True)
    mass = np.bincount(codes, shares)
    if _is_nominal(column):
        return 1.0 * (np.argsort(-mass, kind="stable")[:most_labels, None] == codes)
    middles = (np.cumsum(mass) - mass / 2).clip(1e-9, 1 - 1e-9)
    values = values - mass @ values
    values /= np.sqrt(mass @ values**2) or 1
    skew, kurtosis = mass @ values**3, mass @ values**4
    jarque_bera = len(codes) * (skew**2 / 6 + (kurtosis - 3) ** 2 / 24)
    scores = values if jarque_bera < NOT_NORMAL or kurtosis < SHORT_TAILS else ndtri(middles)
    waves = np.cos(np.pi * np.arange(1, cosines + 1)[:, None] * middles)
    return np.vstack([scores, waves, *[scores**2] * bool(cosines)])[:, codes]
