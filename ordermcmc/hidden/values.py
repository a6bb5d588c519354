"""The hidden causes' values in each row, by [cause, row].

An expected value holds some of each child's noise, so children that are adjusted for it look
linked. Each table here adds the causes' own spread, given the row.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.data.canonical import salted, uniforms
from ordermcmc.hidden.linear import Linear
from ordermcmc.hidden.scores import Scores, orthonormal

SWEEPS = 8
LENIENCY = 3.0
"""An imputation's model admits parents as if from so many times the rows. A faint link that it
left out would pass to the causes, and its effect would be too small and too sure."""


def completed_values(model: Linear, scores: Scores, keys: Bits) -> Floats:
    """A draw whose covariances with the columns are exactly those expected, given the table."""
    shares = scores.units.weights / scores.units.weights.sum()
    noise = ndtri(uniforms(keys, model.causes))
    spanned = np.vstack([np.ones(len(shares)), scores.within, scores.values, scores.removed])
    basis = orthonormal(spanned, shares)[-(np.count_nonzero(shares) * 2 // 3) :]
    noise -= noise * shares @ basis.T @ basis
    noise = np.linalg.solve(np.linalg.cholesky(noise * shares @ noise.T), noise)
    return model.weights @ scores.values + np.linalg.cholesky(model.row_covariance) @ noise


def imputed_values(model: Linear, scores: Scores, keys: Bits) -> Floats:
    """A proper imputation: a plain draw, under a refit to a Bayesian bootstrap."""
    rows = LENIENCY * model.evidence.rows
    evidence = replace(model.evidence, correlation=scores.resampled(salted(keys, 0)), rows=rows)
    model = replace(model, evidence=evidence)
    for _ in range(SWEEPS):
        model = model.refitted()
    noise = ndtri(uniforms(keys, model.causes))
    return model.weights @ scores.values + np.linalg.cholesky(model.row_covariance) @ noise
