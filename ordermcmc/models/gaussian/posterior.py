"""A measurement as a linear function of its parents plus normal noise, with BGe's prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, poch

from ordermcmc.core.arrays import Floats
from ordermcmc.models.gaussian.scatter import whitening
from ordermcmc.models.gaussian.terms import Indicators, Number, Term, features_of
from ordermcmc.models.interface import LocalPosterior, Values

# With this many degrees of freedom, Student's t is the normal to within rounding.
_CERTAIN = 1e15


class NormalWishart(NamedTuple):
    """Mean 0 with weight `am`, scale matrix `t` × I, and `freedom` + m degrees for m numbers.

    With `flat_levels`, the effects of a category's levels have a flat prior, and each but the
    first takes up one row.
    """

    am: float = 1.0
    t: float = 0.5
    freedom: float = 2.0
    flat_levels: bool = False

    def expecting(self, noise_share: float) -> "NormalWishart":
        """The prior with this share of the noise variance, and coefficients as large as ever."""
        return self._replace(am=self.am * noise_share, t=self.t * noise_share)

    def updated(self, moments: Floats, means: int = 1) -> Floats:
        """The Cholesky factor of prior plus moments, which holds the whole conjugate update.

        The moments are of so many means, then any slopes, and last the response.
        """
        precision = np.full(moments.shape[-1], self.t)
        precision[:means] = 0.0 if self.flat_levels else self.am
        return np.asarray(np.linalg.cholesky(moments + np.diag(precision)), float)

    def degrees(self, slopes: Any, rows: Any) -> Any:
        """Of freedom, in the posterior of a regression."""
        return self.freedom + slopes + 1 + rows

    def log_constant(self, slopes: Any, rows: float) -> Any:
        """A regression's log evidence, but for the determinants of the updated factor."""
        before, after = self.degrees(slopes, 0), self.degrees(slopes, rows)
        rest = (before + slopes) * np.log(self.t) - np.log1p(rows / self.am) - rows * np.log(np.pi)
        return gammaln(after / 2) - gammaln(before / 2) + rest / 2


@dataclass(frozen=True, eq=False)
class Regression(LocalPosterior):
    """The conjugate regression. The coefficients of the features follow a multivariate t.

    It has `freedom` degrees, centre `mean`, and scale matrix `variance` × `root` `root`ᵀ. The
    predictive at features x is then a t with squared scale `variance` × (1 + |x `root`|²).
    `moments` are the rows' sums of products of the features and, last, the response.
    """

    response: Number
    terms: tuple[Term, ...]
    mean: Floats
    root: Floats
    variance: float
    freedom: float
    moments: Floats | None = None
    log_evidence: float = np.nan

    @classmethod
    def known(
        cls, child: int, intercept: float, slopes: dict[int, float], sd: float
    ) -> "Regression":
        mean = np.array([intercept, *slopes.values()], float)
        return cls._certain(Number(child), tuple(map(Number, slopes)), mean, sd**2)

    @classmethod
    def fitted(
        cls,
        response: Number,
        terms: tuple[Term, ...],
        values: Values,
        weights: Floats,
        priors: Sequence[NormalWishart],
    ) -> "Regression":
        """The posterior under whichever of the priors has the most evidence, or a flat one."""
        features = features_of((*terms, response), values)
        moments = (features.T * weights) @ features
        if not priors:
            return cls._least_squares(response, terms, moments)
        fits = (cls._updated(response, terms, moments, prior) for prior in priors)
        return max(fits, key=lambda fit: fit.log_evidence)

    @classmethod
    def _least_squares(
        cls, response: Number, terms: tuple[Term, ...], moments: Floats
    ) -> "Regression":
        """Its intervals are the classical ones. It has no evidence, so BIC stands in."""
        gram, rows = moments[:-1, :-1], max(moments[0, 0], 1.0)
        root = whitening(gram, 1e-11 * np.linalg.norm(gram, 2))
        mean, freedom = root @ root.T @ moments[:-1, -1], max(rows - root.shape[1], 2.0)
        squares = max(moments[-1, -1] - mean @ moments[:-1, -1], 1e-20)
        bic = -(rows * np.log(squares / rows) + root.shape[1] * np.log(rows)) / 2
        return cls(response, terms, mean, root, squares / freedom, freedom, moments, bic)

    @classmethod
    def _updated(
        cls, response: Number, terms: tuple[Term, ...], moments: Floats, prior: NormalWishart
    ) -> "Regression":
        basis, means = _basis(terms, moments, prior.flat_levels)
        slopes, rows = basis.shape[1] - means - 1, max(moments[0, 0] - max(means - 1, 0), 0.0)
        lower = prior.updated(basis.T @ moments @ basis, means)
        root = basis[:-1, :-1] @ np.linalg.inv(lower[:-1, :-1]).T
        freedom, squares = prior.degrees(slopes, rows), lower[-1, -1] ** 2
        log_evidence = prior.log_constant(slopes, rows) - rows * np.log(response.scale)
        log_evidence -= np.log(lower.diagonal()[means:-1]).sum() + freedom * np.log(squares) / 2
        mean = root @ lower[-1, :-1]
        return cls(response, terms, mean, root, squares / freedom, freedom, moments, log_evidence)

    @classmethod
    def _certain(
        cls, response: Number, terms: tuple[Term, ...], mean: Floats, variance: float
    ) -> "Regression":
        return cls(response, terms, mean, np.zeros((len(mean), 1)), variance, _CERTAIN)

    @property
    def child(self) -> int:  # type: ignore[override]
        return self.response.variable

    @cached_property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(term.variable for term in self.terms)

    def log_density(self, values: Values) -> Floats:
        centre, variance = self._predictive(values)
        distance = (self.response.numbers(values) - centre) / np.sqrt(variance)
        log_scale = np.log(variance) / 2 + np.log(self.response.scale)
        return log_student(distance, self.freedom) - log_scale

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        centre, variance = self._predictive(values)
        numbers = centre + np.sqrt(variance) * rng.standard_t(self.freedom, rows)
        return self.response.centre + self.response.scale * numbers

    def draw(self, rng: np.random.Generator) -> "Regression":
        variance = self.variance * self.freedom / rng.chisquare(self.freedom)
        mean = self.mean + np.sqrt(variance) * self.root @ rng.standard_normal(self.root.shape[1])
        return self._certain(self.response, self.terms, mean, variance)

    def _predictive(self, values: Values) -> tuple[Floats, Floats]:
        features = features_of(self.terms, values)
        flat, shape = features.reshape(-1, features.shape[-1]), features.shape[:-1]
        loadings = flat @ self.root
        variance = self.variance * (1 + np.einsum("rf,rf->r", loadings, loadings))
        return (flat @ self.mean).reshape(shape), variance.reshape(shape)


def log_student(values: Floats, freedom: float) -> Floats:
    """The log density of Student's t."""
    log_peak = np.log(poch(freedom / 2, 0.5) / np.sqrt(np.pi * freedom))
    return log_peak - (freedom + 1) / 2 * np.log1p(values**2 / freedom)


def _basis(terms: Sequence[Term], moments: Floats, flat_levels: bool) -> tuple[Floats, int]:
    """Combinations of the features, by column, and how many of them lead as means, not slopes.

    Indicators are collinear, so under a flat prior only the combinations that vary are kept.
    """
    unit = np.eye(len(moments))
    if not flat_levels:
        return unit, 1
    kinds = [isinstance(term, Indicators) for term in terms for _ in range(term.width)]
    is_mean = np.array([True, *kinds, False])
    sizes, directions = np.linalg.eigh(moments[np.ix_(is_mean, is_mean)])
    varied = unit[:, is_mean] @ directions[:, sizes > 1e-11 * moments[0, 0]]
    return np.hstack([varied, unit[:, ~is_mean]]), varied.shape[1]
