"""A measurement given its parents: a normal regression behind a link, with a spread that may vary.

Whole numbers, floors, ceilings and censored cells are intervals of the normal variable, so this is
also a Tobit model and an accelerated failure time model.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from ordermcmc.core.arrays import Floats
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column
from ordermcmc.models.flexible.link import Link, log_normal_mass, typical
from ordermcmc.models.gaussian.posterior import log_student
from ordermcmc.models.gaussian.terms import Regressor, features_of
from ordermcmc.models.interface import LocalPosterior, Values

MOST_STEPS, SETTLED = 40, 0.02
LARGEST_SPREAD = 4.0
"""The log variance moves no further than this from its level."""

LEAST_VARIANCE = 1e-10
_CERTAIN = 1e9


@dataclass(frozen=True, eq=False)
class Measurement(LocalPosterior):
    """The coefficients of the `terms` have a standard normal prior, and this posterior:

    `mean`, and the covariance `root` `root`ᵀ. The noise has the `variance`, known to within
    `freedom` degrees, times the exponential of the `spread` of the `spread_terms`.
    """

    child: int
    link: Link
    terms: tuple[Regressor, ...]
    mean: Floats
    root: Floats
    spread_terms: tuple[Regressor, ...]
    spread: Floats
    variance: float
    freedom: float
    log_evidence: float

    @classmethod
    def fitted(
        cls,
        child: int,
        column: Column,
        link: Link,
        terms: tuple[Regressor, ...],
        spread_terms: tuple[Regressor, ...],
        values: Values,
        weights: Floats,
        clusters: Clusters | None = None,
    ) -> "Measurement":
        """By Fisher scoring and EM in turn. The evidence is Laplace's approximation."""
        rows = len(weights)
        x, z = (
            np.broadcast_to(features := features_of(own, values), (rows, features.shape[-1]))
            for own in (terms, spread_terms)
        )
        z, prior = z[:, 1:], np.diag(np.append(0.01, np.ones(x.shape[1] - 1)))
        low, high = link.interval(column.values, column.censored)
        is_interval, total = low < high, weights.sum()
        mean, spread, variance = np.zeros(x.shape[1]), np.zeros(z.shape[1]), 1.0
        spread_precision = (z.T * weights) @ z / 2 + np.eye(len(spread))
        residual, unknown = typical(low, high), np.zeros(rows)
        for _ in range(MOST_STEPS):
            relative = _relative_variance(z, spread)
            by_row = weights / (variance * relative)
            precision = (x.T * (by_row * (1 - unknown))) @ x + prior
            covariance = np.linalg.inv(precision)
            step = covariance @ (x.T @ (by_row * residual) - prior @ mean)
            mean = mean + step
            sd, centre = np.sqrt(variance * relative), x @ mean
            residual, unknown, log_mass = _within((low - centre) / sd, (high - centre) / sd)
            squares, residual = residual**2 + unknown, residual * sd
            # One row of unit noise is the prior of a family with few rows.
            freedom = max(total - len(mean) + np.vdot(covariance, prior), 0) + 1
            change = (weights @ squares + 1 / max(total, 1) ** 2 / variance) / freedom
            variance = max(float(variance * change), LEAST_VARIANCE)
            turn = np.linalg.solve(
                spread_precision, z.T @ (weights * (squares / change - 1)) / 2 - spread
            )
            spread = spread + turn.clip(-0.5, 0.5)
            moved = step @ precision @ step + turn @ spread_precision @ turn
            if moved + total * np.log(change) ** 2 < SETTLED:
                break
        points = link.log_slope(column.values) - np.log(sd) - (squares + np.log(2 * np.pi)) / 2
        occam = sum(np.linalg.slogdet(own)[1] for own in (precision, spread_precision))
        occam += mean @ prior @ mean + spread @ spread + (len(link.values) - 2) * np.log(total + 1)
        evidence = float(weights @ np.where(is_interval, log_mass, points) - occam / 2)
        if clusters is not None:
            precision = clusters.widened(precision, x.T * residual / sd**2)
        root = np.linalg.inv(np.linalg.cholesky(precision)).T
        return cls(
            child, link, terms, mean, root, spread_terms, spread, variance, freedom + 2, evidence
        )

    @property
    def scale(self) -> Link:
        return self.link

    @cached_property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(term.variable for term in self.terms)

    def log_density(self, values: Values) -> Floats:
        centre, sd = self.predict(values)
        low, high = ((end - centre) / sd for end in self.link.interval(values[self.child]))
        is_interval = low < high
        logs = log_student(np.where(is_interval, 0, low), self.freedom) - np.log(sd)
        logs += self.link.log_slope(values[self.child])
        low, high = low[is_interval], high[is_interval]
        low, high = np.where(low > 0, -high, low), np.where(low > 0, -low, high)
        mass = stdtr(self.freedom, high) - stdtr(self.freedom, low)
        logs[is_interval] = np.where(
            mass > 1e-300, np.log(np.maximum(mass, 1e-300)), log_normal_mass(low, high)
        )
        return logs

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        centre, sd = self.predict(values)
        return self.link.value(centre + sd * rng.standard_t(self.freedom, rows))

    def draw(self, rng: np.random.Generator) -> "Measurement":
        ratio = self.freedom / rng.chisquare(self.freedom)
        mean = self.mean + np.sqrt(ratio) * self.root @ rng.standard_normal(self.root.shape[1])
        root, variance = self.root[:, :0], ratio * self.variance
        return replace(self, mean=mean, root=root, variance=variance, freedom=_CERTAIN)

    def predict(self, values: Values) -> tuple[Floats, Floats]:
        """The centre and the scale of the child's score."""
        x, z = features_of(self.terms, values), features_of(self.spread_terms, values)[..., 1:]
        noise = self.variance * _relative_variance(z, self.spread)
        return x @ self.mean, np.sqrt(noise + np.square(x @ self.root).sum(axis=-1))


def _relative_variance(features: Floats, spread: Floats) -> Floats:
    return np.exp((features @ spread).clip(-LARGEST_SPREAD, LARGEST_SPREAD))


def _within(low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, the variance and the log mass of a standard normal within each interval."""
    mean, variance, log_mass = low.copy(), np.zeros(len(low)), np.zeros(len(low))
    if (is_interval := low < high).any():
        ends = np.array([low[is_interval], high[is_interval]])
        log_mass[is_interval] = own = log_normal_mass(*ends)
        # Far out, and in a narrow interval, the ratios below are all rounding error.
        is_sound = (own > -200) & (ends[1] - ends[0] > 1e-3)
        density = np.exp(np.where(is_sound, -(ends**2 + np.log(2 * np.pi)) / 2 - own, 0))
        centre, slopes = density[0] - density[1], np.where(np.isinf(ends), 0, ends) * density
        mean[is_interval] = np.where(is_sound, centre, np.clip(0, *ends))
        variance[is_interval] = is_sound * (1 + slopes[0] - slopes[1] - centre**2).clip(0, 0.999)
    return mean, variance, log_mass
