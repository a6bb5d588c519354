"""A level whose log odds are linear in its parents, at the mode of a normal prior's posterior."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.clusters import Clusters
from ordermcmc.models.gaussian.terms import Regressor, features_of, linear_in
from ordermcmc.models.interface import Levels, Values

PRIOR_PRECISION = 1 / 2.5**2
_MOST_FOR_NEWTON, _PARAMETERS_A_STEP = 300, 4
_OFFSET_STEPS = 16
_PROBES, _HALVINGS = 4, 8
SKEWED = 2.0
"""A normal draw is pulled in if the posterior falls this many times further than it should."""


@dataclass(frozen=True, eq=False)
class Logistic(Levels):
    """The posterior is Laplace's approximation, and the predictive is that at its mode.

    `free` is the mode, laid out as in `_Problem`, and `curvature` the precision around it, or
    that matrix's diagonal. Its slopes are along the features' principal `axes`, between which
    the precision has little off its diagonal.

    Known subjects have `offsets` by [subject, level]. The slopes are fitted first, as those of an
    average over subjects, and then stretched by one factor that is fitted with the offsets.

    Where parents all but decide the level, the posterior is far from normal. It then keeps the
    `skewed` problem, by which its draws are mended.
    """

    child: int
    terms: tuple[Regressor, ...]
    contrasts: Floats
    axes: Floats
    free: Floats
    curvature: Floats
    log_evidence: float
    offsets: Floats | None = None
    stretch: float = 1.0
    skewed: "_Skewed | None" = None

    @classmethod
    def fitted(
        cls,
        child: int,
        terms: tuple[Regressor, ...],
        features: Floats,
        counts: Floats,
        scores: Floats | None,
        clusters: Clusters | None = None,
        is_within: bool = False,
        is_rough: bool = False,
        steepness: float = 1.0,
    ) -> "Logistic":
        """From `counts` by [row of features, level].

        With `scores`, one for each level, a feature has one slope, which the scores multiply: the
        adjacent-categories model of an ordered child. If it `is_within` the clusters, the last
        term is `parents_means`. If it `is_rough`, its draws are never mended. The prior's
        standard deviations grow with `steepness`.
        """
        axes, inputs = np.eye(features.shape[1]), features[:, 1:]
        axes[1:, 1:] = np.linalg.eigh(inputs.T * counts.sum(axis=1) @ inputs)[1]
        problem = _Problem(features @ axes, counts, scores, PRIOR_PRECISION / steepness**2)
        solve = _newton if problem.size <= _MOST_FOR_NEWTON else _quasi_newton
        free, curvature = solve(problem)
        is_diagonal = curvature.ndim == 1
        log_det = np.log(curvature).sum() if is_diagonal else np.linalg.slogdet(curvature)[1]
        occam = (problem.size * np.log(problem.precision) - log_det) / 2
        evidence = float(occam - problem.loss(free)[0])
        skewed = None if is_rough or is_diagonal else _Skewed.found(problem, free, curvature)
        if clusters is not None and not is_diagonal:
            curvature = clusters.widened(curvature, problem.by_row(free))
        fit = cls(child, terms, problem.contrasts, axes, free, curvature, evidence, skewed=skewed)
        if not (clusters and is_within):
            return fit
        offsets, stretch = problem.offsets(free, clusters)
        return replace(fit, offsets=offsets, stretch=stretch)

    @cached_property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(term.variable for term in self.terms)

    @cached_property
    def coefficients(self) -> Floats:
        """By [feature, level]."""
        return self.stretch * self.axes @ _coefficients(self.free, self.contrasts)

    def draw(self, rng: np.random.Generator) -> "Logistic":
        noise = rng.standard_normal(len(self.free))
        step = noise * self._root if self._root.ndim == 1 else noise @ self._root
        step = self.skewed.mended(step) if self.skewed else step
        return replace(self, free=self.free + step)

    def average(self, values: Values, shares: Floats, points: Floats) -> Floats:
        """A weighted sum of the rows' expected `points`, then its loadings on a draw's noise."""
        chances = np.ones((len(shares), 1)) * np.exp(self.log_probabilities(values))
        means = chances @ points
        x = shares[:, None] * features_of(self.terms, values)
        return np.append(shares @ means, self.loadings(x.T @ (chances * (points - means[:, None]))))

    def loadings(self, weights: Floats) -> Floats:
        """Those on a draw's noise of a sum of the `coefficients`, with these weights."""
        turned = self.stretch * self.axes.T @ weights
        gradient = np.append(turned[0], turned[1:] @ self.contrasts.T)
        return self._root * gradient if self._root.ndim == 1 else self._root @ gradient

    @cached_property
    def _root(self) -> Floats:
        own = self.curvature
        return own**-0.5 if own.ndim == 1 else np.linalg.inv(np.linalg.cholesky(own))

    def log_probabilities(self, values: Values) -> Floats:
        logits = linear_in(self.terms, values, self.coefficients)
        if self.offsets is not None:
            logits += self.offsets[values[self.terms[-1].variable]]
        return _log_softmax(logits)


@dataclass(frozen=True, eq=False)
class _Skewed:
    """A posterior that falls much faster on some side of its `mode` than a normal one does."""

    problem: "_Problem"
    mode: Floats
    curvature: Floats
    least_loss: float

    @classmethod
    def found(cls, problem: "_Problem", mode: Floats, curvature: Floats) -> "_Skewed | None":
        """By a few fixed steps of a draw's size, each taken both ways."""
        own = cls(problem, mode, curvature, problem.loss(mode)[0])
        noise = np.random.default_rng(0).standard_normal((_PROBES, len(mode)))
        steps = np.linalg.solve(np.linalg.cholesky(curvature).T, noise.T).T
        is_skewed = any(own.fall(step) > SKEWED * own.due(step) + 1 for step in (*steps, *-steps))
        return own if is_skewed else None

    def fall(self, step: Floats) -> float:
        return self.problem.loss(self.mode + step)[0] - self.least_loss

    def due(self, step: Floats) -> float:
        return float(step @ self.curvature @ step / 2)

    def mended(self, step: Floats) -> Floats:
        """The step, cut where the log posterior has fallen as far as the normal one does in all."""
        due, low, high = self.due(step), 0.0, 1.0
        if self.fall(step) <= due:
            return step
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if self.fall(middle * step) < due else (low, middle)
        return low * step


class _Problem:
    """The free parameters are each level's intercept, then the slopes by [feature, contrast]."""

    def __init__(
        self, features: Floats, counts: Floats, scores: Floats | None, precision: float
    ) -> None:
        self.features, self.counts, self.precision = features, counts, precision
        self.totals = counts.sum(axis=1, keepdims=True)
        self.levels = counts.shape[1]
        self.contrasts = np.eye(self.levels) if scores is None else scores[None]
        self.size = self.levels + (features.shape[1] - 1) * len(self.contrasts)

    def start(self) -> Floats:
        """The levels' shares, and no slopes."""
        logs = np.log(self.counts.sum(axis=0) + 0.5)
        return np.append(logs - logs.mean(), np.zeros(self.size - self.levels))

    def loss(self, free: Floats) -> tuple[float, Floats, Floats]:
        """Minus the log posterior, its gradient, and the levels' probabilities."""
        logs = _log_softmax(self.features @ _coefficients(free, self.contrasts))
        probabilities = np.exp(logs)
        excess = self.features.T @ (self.totals * probabilities - self.counts)
        gradient = np.append(excess[0], excess[1:] @ self.contrasts.T) + self.precision * free
        loss = self.precision * free @ free / 2 - np.vdot(self.counts, logs)
        return float(loss), gradient, probabilities

    def by_row(self, free: Floats) -> Floats:
        """By [parameter, row], the gradient of the log likelihood of a row of weight 1."""
        excess = self.counts / np.maximum(self.totals, 1e-12) - self.loss(free)[2]
        slopes = self.features[:, 1:, None] * (excess @ self.contrasts.T)[:, None]
        return np.hstack([excess, slopes.reshape(len(excess), -1)]).T

    def centred(self, free: Floats) -> Floats:
        """As the mode is. A shift of all levels is held by the prior alone, and slows a search."""
        centred = free.copy()
        rows = centred if len(self.contrasts) > 1 else centred[: self.levels]
        rows = rows.reshape(-1, self.levels)
        rows -= rows.mean(axis=1, keepdims=True)
        return centred

    def diagonal(self, probabilities: Floats) -> Floats:
        """The Hessian's, with any covariance of the levels left out."""
        variances = (self.features**2).T @ (self.totals * probabilities * (1 - probabilities))
        return np.append(variances[0], variances[1:] @ (self.contrasts**2).T) + self.precision

    def offsets(self, free: Floats, clusters: Clusters) -> tuple[Floats, float]:
        """Random intercepts along the contrasts, at their mode, with MacKay's variance.

        Also the factor by which log odds within a subject exceed those of an average over them.
        """
        logits, contrasts = self.features @ _coefficients(free, self.contrasts), self.contrasts
        seen = self.counts / np.maximum(self.totals, 1e-12)
        own, variance = np.zeros((len(contrasts), len(clusters.sizes))), 1.0
        stretch = 1.0
        rank = min((self.levels - 1) / len(contrasts), 1) or 1  # One level's odds are the rest's.
        for _ in range(_OFFSET_STEPS):
            shifts = (own.T @ contrasts)[clusters.codes]
            stretch += self._stretching(logits, stretch, shifts)
            chances = np.exp(_log_softmax(stretch * logits + shifts)).T
            variances = contrasts**2 @ chances - (contrasts @ chances) ** 2
            information = clusters.sums(variances) / rank
            gradient = clusters.sums(contrasts @ (seen.T - chances)) - own / variance
            own += (gradient / (information + 1 / variance)).clip(-1, 1)
            used = rank * (information / (information + 1 / variance)).sum()
            variance = max((own**2).sum() / (used + 1e-9), 1e-6)
        return own.T @ contrasts, stretch

    def _stretching(self, logits: Floats, stretch: float, shifts: Floats) -> float:
        """Newton's step for that factor. Its prior is normal about 1, and it is never less."""
        chances = np.exp(_log_softmax(stretch * logits + shifts))
        centred = logits - (chances * logits).sum(axis=1, keepdims=True)
        gradient = np.vdot(self.counts, centred) - (stretch - 1)
        step = gradient / (np.vdot(self.totals * chances, centred**2) + 1)
        return max(float(np.clip(step, -0.25, 0.25)), 1 - stretch)

    def curvature(self, probabilities: Floats) -> Floats:
        """The Hessian: over the rows, the covariance of each parameter's statistic."""
        inputs, expected = self.features[:, 1:], self.totals * probabilities
        # With rows last and the weights' roots on both sides, each product is a symmetric one.
        by_row, chances = np.ascontiguousarray(inputs.T), (np.sqrt(self.totals) * probabilities).T
        means = by_row[:, None] * (self.contrasts @ chances)
        means = np.vstack([chances, means.reshape(-1, len(inputs))])
        scaled = (by_row * own for own in np.sqrt(self.contrasts**2 @ expected.T))
        products = np.array([own @ own.T for own in scaled])
        slopes = np.einsum("cfg,cd->fcgd", products, np.eye(len(products)))
        across = np.einsum("lf,cl->lfc", expected.T @ inputs, self.contrasts)
        across = across.reshape(self.levels, -1)
        slopes = slopes.reshape(across.shape[1], across.shape[1])
        second = np.block([[np.diag(expected.sum(axis=0)), across], [across.T, slopes]])
        return second - means @ means.T + self.precision * np.eye(self.size)


def _coefficients(free: Floats, contrasts: Floats) -> Floats:
    levels = contrasts.shape[1]
    return np.vstack([free[:levels], free[levels:].reshape(-1, len(contrasts)) @ contrasts])


def _newton(problem: _Problem) -> tuple[Floats, Floats]:
    """A Hessian costs as much as many gradients, so BFGS updates it for some steps."""
    free = problem.start()
    loss, gradient, probabilities = problem.loss(free)
    while True:
        curvature = problem.curvature(probabilities)
        inverse = np.linalg.inv(curvature)
        for count in range(1 + problem.size // _PARAMETERS_A_STEP):
            step = inverse @ gradient
            if not step @ gradient > (1e-9 if count else 1e-8) * (1 + loss):
                if count:
                    break
                return free - step, curvature
            while (trial := problem.loss(free - step))[0] > loss:
                step /= 2
            if (bend := step @ (turn := gradient - trial[1])) > 0:
                moved = inverse @ turn / bend
                half = np.outer(step, (1 + turn @ moved) / bend / 2 * step - moved)
                inverse += half + half.T
            free, (loss, gradient, probabilities) = free - step, trial


def _quasi_newton(problem: _Problem) -> tuple[Floats, Floats]:
    """For many levels. Only the Hessian's diagonal is used, which understates the evidence."""
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    def in_units(scaled: Floats) -> tuple[float, Floats]:
        loss, gradient, _ = problem.loss(problem.centred(scaled * units))
        return loss, problem.centred(gradient) * units

    start = problem.start()
    units = problem.diagonal(problem.loss(start)[2]) ** -0.5
    with threadpool_limits(1):  # SciPy's threads and NumPy's would spin against each other.
        free = units * minimize(in_units, start / units, jac=True, method="L-BFGS-B").x
    return problem.centred(free), problem.diagonal(problem.loss(free)[2])


def _log_softmax(logits: Floats) -> Floats:
    """NumPy reduces a short last axis slowly, so the levels come first meanwhile."""
    shifted = np.moveaxis(logits, -1, 0).copy()
    shifted -= shifted.max(axis=0)
    shifted -= np.log(np.exp(shifted).sum(axis=0))
    return np.moveaxis(shifted, 0, -1)
