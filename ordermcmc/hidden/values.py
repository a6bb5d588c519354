"""The hidden causes' values in each row, by [cause, row].

An expected value holds some of each child's noise, so children that are adjusted for it look
linked. Each table here adds the causes' own spread, given the row.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ordermcmc.core.arrays import Floats
from ordermcmc.data.clusters import Clusters
from ordermcmc.hidden.linear import Linear
from ordermcmc.hidden.scores import Scores, orthonormal

MOST_IMPUTATIONS, FEWEST_IMPUTATIONS, MOST_CELLS = 16, 3, 5e6
SWEEPS = 8
LENIENCY = 3.0
"""An imputation's model admits parents as if from so many times the rows. A faint link that it
left out would pass to the causes, and its effect would be too small and too sure."""


def completed_values(model: Linear, scores: Scores, weights: Floats, rng: Generator) -> Floats:
    """A draw whose covariances with the columns are exactly those expected, given the table."""
    shares = weights / weights.sum()
    noise = rng.normal(size=(model.causes, len(shares)))
    spanned = np.vstack([np.ones(len(shares)), scores.within, scores.values, scores.removed])
    basis = orthonormal(spanned, shares)[-(np.count_nonzero(shares) * 2 // 3) :]
    noise = orthonormal(noise - noise * shares @ basis.T @ basis, shares)
    return model.weights @ scores.values + np.linalg.cholesky(model.spread) @ noise


def imputed_values(
    model: Linear, scores: Scores, units: Clusters, rng: Generator
) -> Iterator[Floats]:
    """Proper imputations, each under a refit to a Bayesian bootstrap of the rows or clusters."""
    evidence, rows = model.evidence, len(units.codes)
    wanted = min(MOST_CELLS / rows / model.causes, MOST_CELLS / evidence.columns**2)
    for _ in range(int(np.clip(wanted, FEWEST_IMPUTATIONS, MOST_IMPUTATIONS))):
        copies = units.sizes / np.bincount(units.codes)  # A row of weight 3 is three units.
        weights = units.weights * (rng.gamma(copies) / copies.clip(1e-12))[units.codes]
        resampled = scores.correlation(weights)
        own = replace(model, evidence=replace(evidence, correlation=resampled))
        own = replace(own, evidence=replace(own.evidence, rows=LENIENCY * evidence.rows))
        for _ in range(SWEEPS):
            own = own.refitted()
        noise = rng.normal(size=(model.causes, rows))
        yield own.weights @ scores.values + np.linalg.cholesky(own.spread) @ noise
