"""A level whose log odds are linear in its parents, at the mode of a normal prior's posterior."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.models.gaussian.terms import Term, design
from ordermcmc.models.interface import Local, Values, draw_levels

PRIOR_PRECISION = 1 / 2.5**2
_MOST_FOR_NEWTON = 300


@dataclass(frozen=True, eq=False)
class Logistic(Local):
    """`coefficients` is by [feature of the `design`, level]."""

    child: int
    terms: tuple[Term, ...]
    coefficients: Floats
    log_evidence: float

    @classmethod
    def fitted(
        cls,
        child: int,
        terms: tuple[Term, ...],
        features: Floats,
        counts: Floats,
        scores: Floats | None,
    ) -> "Logistic":
        """From `counts` by [row of features, level]. The evidence is Laplace's approximation.

        With `scores`, one for each level, a feature has one slope, which the scores multiply: the
        adjacent-categories model of an ordered child.
        """
        problem = _Problem(features, counts, scores)
        solve = _newton if problem.size <= _MOST_FOR_NEWTON else _quasi_newton
        free, log_determinant = solve(problem)
        occam = (problem.size * np.log(PRIOR_PRECISION) - log_determinant) / 2
        return cls(child, terms, problem.coefficients(free), float(occam - problem.loss(free)[0]))

    @cached_property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(term.variable for term in self.terms)

    def log_density(self, values: Values) -> Floats:
        logs = _log_softmax(design(self.terms, values) @ self.coefficients)
        first_cell = np.arange(0, logs.size, logs.shape[-1]).reshape(logs.shape[:-1])
        return logs.take(first_cell + values[self.child])

    def draw(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        logs = _log_softmax(design(self.terms, values) @ self.coefficients)
        return draw_levels(np.exp(logs), rows, rng)


class _Problem:
    """The free parameters are each level's intercept, then the slopes by [feature, contrast]."""

    def __init__(self, features: Floats, counts: Floats, scores: Floats | None) -> None:
        self.features, self.counts = features, counts
        self.totals = counts.sum(axis=1, keepdims=True)
        self.levels = counts.shape[1]
        self.contrasts = np.eye(self.levels) if scores is None else scores[None]
        self.size = self.levels + (features.shape[1] - 1) * len(self.contrasts)

    def coefficients(self, free: Floats) -> Floats:
        slopes = free[self.levels :].reshape(-1, len(self.contrasts))
        return np.vstack([free[: self.levels], slopes @ self.contrasts])

    def loss(self, free: Floats) -> tuple[float, Floats, Floats]:
        """Minus the log posterior, its gradient, and the levels' probabilities."""
        logs = _log_softmax(self.features @ self.coefficients(free))
        probabilities = np.exp(logs)
        excess = self.features.T @ (self.totals * probabilities - self.counts)
        gradient = np.append(excess[0], excess[1:] @ self.contrasts.T) + PRIOR_PRECISION * free
        loss = PRIOR_PRECISION * free @ free / 2 - np.vdot(self.counts, logs)
        return float(loss), gradient, probabilities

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


def _newton(problem: _Problem) -> tuple[Floats, float]:
    free = np.zeros(problem.size)
    loss, gradient, probabilities = problem.loss(free)
    while True:
        curvature = problem.curvature(probabilities)
        step = np.linalg.solve(curvature, gradient)
        if not step @ gradient > 1e-8 * (1 + loss):
            return free - step, np.linalg.slogdet(curvature)[1]
        while (trial := problem.loss(free - step))[0] > loss:
            step /= 2
        free = free - step
        loss, gradient, probabilities = trial


def _quasi_newton(problem: _Problem) -> tuple[Floats, float]:
    """For many levels. Only the Hessian's diagonal is used, which understates the evidence."""
    from scipy.optimize import minimize

    start = np.zeros(problem.size)
    free = minimize(lambda free: problem.loss(free)[:2], start, jac=True, method="L-BFGS-B").x
    probabilities = problem.loss(free)[2]
    spread = (problem.features**2).T @ (problem.totals * probabilities * (1 - probabilities))
    diagonal = np.append(spread[0], spread[1:] @ (problem.contrasts**2).T)
    return free, np.log(diagonal + PRIOR_PRECISION).sum()


def _log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
