"""Directions from shapes: which way round an edge is a curve plus noise of one form.

The noise may have any distribution, and a variance that follows the cause. So this covers linear
non-Gaussian, additive-noise and location-scale models (Immer et al. 2023).
"""

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.models.flexible.fits.fitting import Families
from ordermcmc.models.flexible.fits.measurement import Measurement
from ordermcmc.models.flexible.greedy import Greedy

MOST_PENALTY, DISPUTED_PENALTY = 10.0, 1.0
"""The latter holds if the values favour one direction and their ranks clearly favour the other."""

DOUBTFUL_Z = 3.0
BINS_PER_BANDWIDTH, BANDWIDTHS = 4, 100


def shape_penalties(families: Families, dag: Greedy) -> Floats:
    """The log odds against each edge between two measurements, by [source, target]."""
    columns = families.design.columns
    penalties = np.zeros((len(dag.order), len(dag.order)))
    for child, parents in enumerate(dag.parents):
        for parent in parents:
            ends = columns[child], columns[parent]
            if all(own.is_continuous for own in ends) and not any(own.past[1] for own in ends):
                given = sorted({*parents, *dag.parents[parent]} - {parent})
                z, by_ranks = (_vuong(families, parent, child, given, link) for link in (0, -1))
                most = DISPUTED_PENALTY if by_ranks * np.sign(z) < -DOUBTFUL_Z else MOST_PENALTY
                against = (child, parent) if z > 0 else (parent, child)
                penalties[against] = min(z**4 / (z**2 + DOUBTFUL_Z**2) / 2, most)
    return penalties


def _vuong(families: Families, cause: int, effect: int, given: list[int], link: int) -> float:
    """Vuong's statistic for this direction against the other, in rows where neither was set."""
    dataset = families.design.dataset
    lead = np.zeros(dataset.rows)
    weights = np.minimum(dataset.row_weights(cause), dataset.row_weights(effect))
    if weights.sum() <= 1:
        return 0.0
    for sign, first, second in (1, cause, effect), (-1, effect, cause):
        for child, parents in (first, given), (second, [*given, first]):
            fit = families.measurement(child, parents, families.links(child)[link])
            lead = lead + sign * _log_densities(families, fit, weights)
    mean = weights @ lead / weights.sum()
    return float(mean * weights.sum() / np.sqrt(weights @ (lead - mean) ** 2 + 1))


def _log_densities(families: Families, fit: Measurement, weights: Floats) -> Floats:
    """Of each row, with the noise's own distribution, less its share of a nat a parameter."""
    values = families.design.values
    centre, sd = fit.predict(values)
    noise = (fit.link.score(values[fit.child]) - centre) / sd
    penalty = (len(fit.mean) + len(fit.variance_slopes)) / weights.sum()
    return (
        _log_kernel_density(noise, weights)
        + fit.link.log_slope(values[fit.child])
        - np.log(sd)
        - penalty
    )


def _log_kernel_density(noise: Floats, weights: Floats) -> Floats:
    """At each row, from the other rows, by Silverman's bandwidth. A Cauchy tail holds it up."""
    total = weights.sum()
    low, middle, high = np.quantile(
        noise, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf"
    )
    width = 0.9 * np.clip((high - low) / 1.34, 0.1, 1) * total**-0.2
    reach = BINS_PER_BANDWIDTH * BANDWIDTHS
    bins = np.rint((noise - middle) / width * BINS_PER_BANDWIDTH).clip(-reach, reach).astype(int)
    counts = np.bincount(bins + reach, weights, 2 * reach + 1)
    from scipy.ndimage import gaussian_filter1d  # Slow, and few runs need it.

    near = gaussian_filter1d(counts, BINS_PER_BANDWIDTH, mode="constant")[bins + reach]
    others = near * BINS_PER_BANDWIDTH - np.minimum(weights, 1) / np.sqrt(2 * np.pi)
    tail = 1 / np.pi / (1 + (noise - middle) ** 2)
    return np.log(0.99 * np.maximum(others, 0) / width / total + 0.01 * tail)
