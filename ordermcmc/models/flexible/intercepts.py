"""Random intercepts, absorbed by partial centring, as in generalised least squares."""

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.clusters import Clusters
from ordermcmc.models.gaussian.scatter import whitening
from ordermcmc.models.random_effects import repetition


def kept_of_means(clusters: Clusters, terms: Floats, covariates: Floats) -> Floats:
    """The share of a row that each cluster's mean is worth. All terms are centred.

    The intercepts' variance is that of the most clustered term, given the covariates, which is safe
    for the others. Two columns' intercepts may go together, so no more of them is kept than could
    move a correlation by one standard error. Where few rows repeat a subject, that would leave
    nothing, and a subject's only row counts as an independent one.
    """
    count, total, weights = len(clusters.sizes), clusters.sizes.sum(), clusters.weights
    slopes, rank = _slopes_within(clusters, terms, covariates)
    left = terms - slopes @ covariates
    inside = clusters.within(left) ** 2 @ weights / max(total - count - rank, 1)
    among = clusters.means(left) ** 2 @ clusters.sizes / max(count - 1, 1)
    ratio = ((among / (inside + 1e-12)).max(initial=1.0) - 1) * count / total
    intercepts = clusters.sizes * ratio
    kept = 1 / np.maximum(1 + intercepts, intercepts * count / np.sqrt(total))
    return np.where(clusters.sizes > 1, kept, np.maximum(kept, 1 - repetition(clusters)))


def _slopes_within(clusters: Clusters, terms: Floats, covariates: Floats) -> tuple[Floats, int]:
    """Least squares within the clusters, and its rank."""
    given = clusters.within(covariates)
    root = whitening(given * clusters.weights @ given.T, 1e-8 * clusters.sizes.sum())
    return terms * clusters.weights @ given.T @ root @ root.T, root.shape[1]
