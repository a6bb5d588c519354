"""Regressions of an outcome on a source and its covariates, with sandwich errors.

Each has its canonical link, so a randomised source's standardised effect is right even where the
regression is wrong (Rosenblum and van der Laan 2010).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ordermcmc.core.arrays import Floats

MOST_STEPS, SETTLED = 30, 1e-4
LARGEST_SLOPE = 2.5
"""The widest prior standard deviation of a log odds or a log hazard, for a standardised term."""


class Fit(NamedTuple):
    """The posterior's `mode`, the inverse of its curvature, and the `prior` precisions.

    `scores` are by [parameter, row]: the gradient of the log likelihood of a row of weight 1.
    """

    mode: Floats
    inverse: Floats
    prior: Floats
    scores: Floats


Derivatives = Callable[[Floats], tuple[float, Floats, Floats]]
"""From parameters to the log likelihood, its gradient and minus its Hessian."""


def linear(features: Floats, response: Floats, weights: Floats, variances: Floats) -> Fit:
    """The first parameter is an intercept. Residuals are scaled up by their leverage (HC2)."""
    x, rows = with_intercept(features), weights.sum()
    centre = response @ weights / rows
    total = (response - centre) ** 2 @ weights / rows or 1.0
    gram, shared = (x * weights) @ x.T, x @ (weights * (response - centre))
    prior, noise = np.append(1e-9, 1 / variances) / total, total
    for _ in range(3):
        inverse = np.linalg.inv(gram / noise + np.diag(prior))
        mode, used = inverse @ shared / noise, len(x) - inverse.diagonal() @ prior
        residuals, fitted_at = response - centre - mode @ x, noise
        noise = max(residuals**2 @ weights / max(rows - used, 1.0), 1e-10 * total)
    leverage = (inverse @ x * x).sum(axis=0) / fitted_at
    mode[0] += centre
    return Fit(mode, inverse, prior, x * (residuals / fitted_at / _unexplained(leverage)))


def logistic(features: Floats, events: Floats, weights: Floats, variances: Floats) -> Fit:
    x, share = with_intercept(features), (events @ weights + 0.5) / (weights.sum() + 1)
    prior = np.append(0.01, prior_of_logs(variances, share * (1 - share)))

    def derivatives(slopes: Floats) -> tuple[float, Floats, Floats]:
        chances = expit(logits := slopes @ x)
        scaled = x * np.sqrt(weights * chances * (1 - chances))
        fit = weights @ (events * logits - np.logaddexp(0, logits))
        return float(fit), x @ (weights * (events - chances)), scaled @ scaled.T

    start = np.append(np.log(share / (1 - share)), np.zeros(len(features)))
    mode, inverse = newton(derivatives, start, prior)
    chances = expit(mode @ x)
    leverage = (inverse @ x * x).sum(axis=0) * chances * (1 - chances)
    return Fit(mode, inverse, prior, x * ((events - chances) / _unexplained(leverage)))


def prior_of_logs(variances: Floats, of_response: float) -> Floats:
    """A log odds moves about as much as its response does, over that response's variance."""
    return np.maximum(of_response / variances, LARGEST_SLOPE**-2)


def newton(derivatives: Derivatives, mode: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """The mode under a normal prior about 0, and the inverse of the curvature there."""
    fit, gradient, curvature = derivatives(mode)
    for _ in range(MOST_STEPS):
        inverse = np.asarray(np.linalg.inv(curvature + np.diag(prior)), float)
        step = inverse @ (gradient - prior * mode)
        if step @ (gradient - prior * mode) < SETTLED:
            return mode + step, inverse
        for _ in range(MOST_STEPS):
            trial = derivatives(mode + step)
            if trial[0] - prior @ (mode + step) ** 2 / 2 >= fit - prior @ mode**2 / 2:
                break
            step = step / 2
        mode, (fit, gradient, curvature) = mode + step, trial
    return mode, inverse


def with_intercept(features: Floats) -> Floats:
    return np.vstack([np.ones(features.shape[1]), features])


def _unexplained(leverage: Floats) -> Floats:
    return np.sqrt((1 - leverage).clip(0.05))
