"""A measurement given its parents: a heteroscedastic normal regression behind a link.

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
from ordermcmc.models.flexible.fits.link import Link, log_normal_mass, typical
from ordermcmc.models.flexible.terms.margins import normal_scores
from ordermcmc.models.gaussian.posterior import log_student
from ordermcmc.models.gaussian.terms import Regressor, features_of, linear_in
from ordermcmc.models.interface import LocalPosterior, Values
from ordermcmc.models.random_effects import Deviations, Henderson

MOST_STEPS, SETTLED = 40, 0.02
STEP_OF_SLOPES = 2
"""By this step the subjects' intercepts are near enough to test their slopes."""

LARGEST_LOG_RATIO = 4.0
"""The log variance moves no further than this from its level."""

LEAST_VARIANCE = 1e-10
_CERTAIN = 1e9
_NODES = normal_scores(np.full(32, 1 / 32))
_NODES /= _NODES.std()


@dataclass(frozen=True, eq=False)
class Measurement(LocalPosterior):
    """The coefficients of the `terms` have a standard normal prior, and this posterior:

    `mean`, and the covariance `root` `root`ᵀ. The noise has the `variance`, known to within
    `freedom` degrees, times the exponential of the `variance_slopes` of the `variance_terms`. Known
    subjects have their `own` deviations from the coefficients.
    """

    child: int
    link: Link
    terms: tuple[Regressor, ...]
    mean: Floats
    root: Floats
    variance_terms: tuple[Regressor, ...]
    variance_slopes: Floats
    variance: float
    freedom: float
    log_evidence: float
    own: Deviations | None = None

    @classmethod
    def fitted(
        cls,
        child: int,
        column: Column,
        link: Link,
        terms: tuple[Regressor, ...],
        variance_terms: tuple[Regressor, ...],
        values: Values,
        weights: Floats,
        clusters: Clusters | None = None,
        is_within: bool = False,
    ) -> "Measurement":
        """By Fisher scoring and EM in turn. The evidence is Laplace's approximation.

        If it `is_within` the clusters it is a mixed model, whose last term is `parents_means`.
        """
        rows, shift, used, settling = len(weights), np.zeros(1), 0.0, 0.0
        subjects = Henderson(terms, values, clusters) if clusters and is_within else None
        x, z = (
            np.broadcast_to(features := features_of(own, values), (rows, features.shape[-1]))
            for own in (terms, variance_terms)
        )
        z, prior = z[:, 1:], np.diag(np.append(0.01, np.ones(x.shape[1] - 1)))
        low, high = link.interval(column.values, column.censored)
        is_interval, total = low < high, weights.sum()
        mean, variance_slopes, variance = np.zeros(x.shape[1]), np.zeros(z.shape[1]), 1.0
        variance_precision = (z.T * weights) @ z / 2 + np.eye(len(variance_slopes))
        residual, unknown = typical(low, high), np.zeros(rows)
        for count in range(MOST_STEPS):
            relative = _relative_variance(z @ variance_slopes)
            information, scores = np.array([1 - unknown, residual]) / (variance * relative)
            scaled = x * np.sqrt(weights * information)[:, None]
            precision = scaled.T @ scaled + prior
            gradient = x.T @ (weights * scores) - prior @ mean
            if subjects:
                if count == STEP_OF_SLOPES:
                    subjects.add_slopes(information, scores)
                taken, pulled = subjects.absorb(information, scores)
                precision, gradient = precision - taken, gradient - pulled
            covariance = np.linalg.inv(precision)
            mean = mean + (step := covariance @ gradient)
            if subjects:
                shift, used, settling = subjects.follow(step, covariance)
                settling += count < STEP_OF_SLOPES
            sd, centre = np.sqrt(variance * relative), x @ mean + shift
            residual, unknown, log_mass = _within((low - centre) / sd, (high - centre) / sd)
            squares, residual = residual**2 + unknown, residual * sd
            # One row of unit noise is the prior of a family with few rows.
            freedom = max(total - used - len(mean) + np.vdot(covariance, prior), 0) + 1
            change = (weights @ squares + 1 / max(total, 1) ** 2 / variance) / freedom
            variance = max(float(variance * change), LEAST_VARIANCE)
            turn = np.linalg.solve(
                variance_precision, z.T @ (weights * (squares / change - 1)) / 2 - variance_slopes
            )
            variance_slopes = variance_slopes + turn.clip(-0.5, 0.5)
            moved = settling + step @ precision @ step + turn @ variance_precision @ turn
            if moved + total * np.log(change) ** 2 < SETTLED:
                break
        points = link.log_slope(column.values) - np.log(sd) - (squares + np.log(2 * np.pi)) / 2
        occam = sum(np.linalg.slogdet(own)[1] for own in (precision, variance_precision))
        occam += (
            mean @ prior @ mean
            + variance_slopes @ variance_slopes
            + (len(link.values) - 2) * np.log(total + 1)
        )
        occam += subjects.occam if subjects else 0.0
        evidence = float(weights @ np.where(is_interval, log_mass, points) - occam / 2)
        if clusters is not None:
            precision = clusters.widened(precision, x.T * residual / sd**2)
        root = np.linalg.inv(np.linalg.cholesky(precision)).T
        noise = variance_terms, variance_slopes, variance, freedom + 2
        own = subjects.deviations(root) if subjects else None
        return cls(child, link, terms, mean, root, *noise, evidence, own)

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
        is_far, log_mass = mass < 1e-300, np.log(np.maximum(mass, 1e-300))
        log_mass[is_far] = log_normal_mass(low[is_far], high[is_far])
        logs[is_interval] = log_mass
        return logs

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        centre, sd = self.predict(values)
        return self.link.value(centre + sd * rng.standard_t(self.freedom, rows))

    def draw(self, rng: np.random.Generator) -> "Measurement":
        ratio = self.freedom / rng.chisquare(self.freedom)
        common = np.sqrt(ratio) * rng.standard_normal(self.root.shape[1])
        mean, own = self.mean + self.root @ common, self.own and self.own.drawn(common, rng)
        root, variance = self.root[:, :0], ratio * self.variance
        return replace(self, mean=mean, root=root, variance=variance, freedom=_CERTAIN, own=own)

    def at_mode(self) -> "Measurement":
        """With the coefficients taken as known, which spares a product for each pair of them."""
        return replace(self, root=self.root[:, :0])

    def average(self, values: Values, shares: Floats) -> Floats:
        """A weighted sum of the rows' means, then its loadings on the coefficients' noise."""
        x = np.ones((len(shares), 1)) * features_of(self.terms, values)
        centre, sd = x @ self.mean, np.sqrt(self.noise(values))
        if self.own:
            centre += self.own.shift(x, values)
        outcomes = self.outcomes(centre, sd)
        # By Stein's lemma this is the derivative of the mean along the centre.
        rises = (outcomes - outcomes[:, :1]) @ _NODES / len(_NODES) / sd
        return np.append(shares @ outcomes.mean(axis=1), (shares * rises) @ x @ self.root)

    def outcomes(self, centre: Floats, sd: Floats) -> Floats:
        """By [row, _], equally likely values of the child, before any rounding."""
        return replace(self.link, is_whole=False).value(centre[:, None] + sd[:, None] * _NODES)

    def noise(self, values: Values) -> Floats:
        """The variance of the child's score."""
        slopes = np.append(0, self.variance_slopes)[:, None]
        log_ratios = linear_in(self.variance_terms, values, slopes)[..., 0]
        return self.variance * _relative_variance(log_ratios)

    def predict(self, values: Values) -> tuple[Floats, Floats]:
        """The centre and the scale of the child's score."""
        noise = self.noise(values)
        if not (self.root.size or self.own):
            return linear_in(self.terms, values, self.mean[:, None])[..., 0], np.sqrt(noise)
        x = features_of(self.terms, values)
        centre, loadings = x @ self.mean, x @ self.root
        if self.own:
            centre += self.own.shift(x, values)
            loadings = self.own.loadings(x, values, loadings)
        return centre, np.sqrt(noise + np.square(loadings).sum(axis=-1))


def _relative_variance(logs: Floats) -> Floats:
    return np.exp(logs.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))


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
