"""Random intercepts, absorbed by partial centring, as in generalised least squares."""

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.clusters import Clusters


def kept_of_means(clusters: Clusters, terms: Floats) -> Floats:
    """The share of a row that each cluster's mean is worth. The terms are centred.

    The intercepts' variance is that of the most clustered term, which is safe for the others.
    """
    count, total = len(clusters.sizes), clusters.sizes.sum()
    inside = clusters.within(terms) ** 2 @ clusters.weights / max(total - count, 1)
    among = clusters.means(terms) ** 2 @ clusters.sizes / max(count - 1, 1)
    ratio = ((among / (inside + 1e-12)).max(initial=1.0) - 1) * count / total
    return np.asarray(1 / (1 + clusters.sizes * ratio))
