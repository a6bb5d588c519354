"""A level whose log odds are linear in its parents, at the mode of a normal prior's posterior."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.data.clusters import Clusters
from ordermcmc.models.gaussian.terms import Regressor, features_of
from ordermcmc.models.interface import LocalPosterior, Values, at_levels, sample_levels

PRIOR_PRECISION = 1 / 2.5**2
_MOST_FOR_NEWTON = 300


@dataclass(frozen=True, eq=False)
class Logistic(LocalPosterior):
    """The posterior is Laplace's approximation, and the predictive is that at its mode.

    `free` is the mode, laid out as in `_Problem`, and `curvature` the precision around it, or
    that matrix's diagonal.
    """

    child: int
    terms: tuple[Regressor, ...]
    contrasts: Floats
    free: Floats
    curvature: Floats
    log_evidence: float

    @classmethod
    def fitted(
        cls,
        child: int,
        terms: tuple[Regressor, ...],
        features: Floats,
        counts: Floats,
        scores: Floats | None,
        clusters: Clusters | None = None,
    ) -> "Logistic":
        """From `counts` by [row of features, level].

        With `scores`, one for each level, a feature has one slope, which the scores multiply: the
        adjacent-categories model of an ordered child.
        """
        problem = _Problem(features, counts, scores)
        solve = _newton if problem.size <= _MOST_FOR_NEWTON else _quasi_newton
        free, curvature = solve(problem)
        is_diagonal = curvature.ndim == 1
        log_det = np.log(curvature).sum() if is_diagonal else np.linalg.slogdet(curvature)[1]
        occam = (problem.size * np.log(PRIOR_PRECISION) - log_det) / 2
        evidence = float(occam - problem.loss(free)[0])
        if clusters is not None and not is_diagonal:
            curvature = clusters.widened(curvature, problem.by_row(free))
        return cls(child, terms, problem.contrasts, free, curvature, evidence)

    @cached_property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(term.variable for term in self.terms)

    @cached_property
    def coefficients(self) -> Floats:
        """By [feature, level]."""
        return _coefficients(self.free, self.contrasts)

    def log_density(self, values: Values) -> Floats:
        return at_levels(self._log_probabilities(values), values[self.child])

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        return sample_levels(np.exp(self._log_probabilities(values)), rows, rng)

    def draw(self, rng: np.random.Generator) -> "Logistic":
        noise = rng.standard_normal(len(self.free))
        if self.curvature.ndim == 1:
            return replace(self, free=self.free + noise / np.sqrt(self.curvature))
        step = np.linalg.solve(np.linalg.cholesky(self.curvature).T, noise)
        return replace(self, free=self.free + step)

    def _log_probabilities(self, values: Values) -> Floats:
        return _log_softmax(features_of(self.terms, values) @ self.coefficients)


class _Problem:
    """The free parameters are each level's intercept, then the slopes by [feature, contrast]."""

    def __init__(self, features: Floats, counts: Floats, scores: Floats | None) -> None:
        self.features, self.counts = features, counts
        self.totals = counts.sum(axis=1, keepdims=True)
        self.levels = counts.shape[1]
        self.contrasts = np.eye(self.levels) if scores is None else scores[None]
        self.size = self.levels + (features.shape[1] - 1) * len(self.contrasts)

    def loss(self, free: Floats) -> tuple[float, Floats, Floats]:
        """Minus the log posterior, its gradient, and the levels' probabilities."""
        logs = _log_softmax(self.features @ _coefficients(free, self.contrasts))
        probabilities = np.exp(logs)
        excess = self.features.T @ (self.totals * probabilities - self.counts)
        gradient = np.append(excess[0], excess[1:] @ self.contrasts.T) + PRIOR_PRECISION * free
        loss = PRIOR_PRECISION * free @ free / 2 - np.vdot(self.counts, logs)
        return float(loss), gradient, probabilities

    def by_row(self, free: Floats) -> Floats:
        """By [parameter, row], the gradient of the log likelihood of a row of weight 1."""
        excess = self.counts / np.maximum(self.totals, 1e-12) - self.loss(free)[2]
        slopes = self.features[:, 1:, None] * (excess @ self.contrasts.T)[:, None]
        return np.hstack([excess, slopes.reshape(len(excess), -1)]).T

    def curvature(self, probabilities: Floats) -> Floats:
        """The Hessian: over the rows, the covariance of each parameter's statistic."""
        inputs, expected = self.features[:, 1:], self.totals * probabilities
        means = inputs[:, :, None] * (probabilities @ self.contrasts.T)[:, None]
        means = np.hstack([probabilities, means.reshape(len(inputs), -1)])
        products = np.array([(inputs.T * level) @ inputs for level in expected.T])
        slopes = np.einsum("lfg,cl,dl->fcgd", products, self.contrasts, self.contrasts)
        across = np.einsum("lf,cl->lfc", expected.T @ inputs, self.contrasts)
        across = across.reshape(self.levels, -1)
        slopes = slopes.reshape(across.shape[1], across.shape[1])
        second = np.block([[np.diag(expected.sum(axis=0)), across], [across.T, slopes]])
        return second - means.T @ (self.totals * means) + PRIOR_PRECISION * np.eye(self.size)


def _coefficients(free: Floats, contrasts: Floats) -> Floats:
    levels = contrasts.shape[1]
    return np.vstack([free[:levels], free[levels:].reshape(-1, len(contrasts)) @ contrasts])


def _newton(problem: _Problem) -> tuple[Floats, Floats]:
    free = np.zeros(problem.size)
    loss, gradient, probabilities = problem.loss(free)
    while True:
        curvature = problem.curvature(probabilities)
        step = np.linalg.solve(curvature, gradient)
        if not step @ gradient > 1e-8 * (1 + loss):
            return free - step, curvature
        while (trial := problem.loss(free - step))[0] > loss:
            step /= 2
        free = free - step
        loss, gradient, probabilities = trial


def _quasi_newton(problem: _Problem) -> tuple[Floats, Floats]:
    """For many levels. Only the Hessian's diagonal is used, which understates the evidence."""
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    start = np.zeros(problem.size)
    with threadpool_limits(1):  # SciPy's threads and NumPy's would spin against each other.
        free = minimize(lambda own: problem.loss(own)[:2], start, jac=True, method="L-BFGS-B").x
    probabilities = problem.loss(free)[2]
    spread = (problem.features**2).T @ (problem.totals * probabilities * (1 - probabilities))
    diagonal = np.append(spread[0], spread[1:] @ (problem.contrasts**2).T)
    return free, diagonal + PRIOR_PRECISION


def _log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
