"""A measurement as a linear function of its parents plus normal noise, with BGe's prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, poch

from ordermcmc.core.arrays import Floats
from ordermcmc.models.dirichlet.table import Cells
from ordermcmc.models.gaussian.terms import Number, Term, design
from ordermcmc.models.interface import Local, Values

ONE_CELL = Cells((), ())

# With this many degrees of freedom, Student's t is the normal to within rounding.
_CERTAIN = 1e15


class NormalWishart(NamedTuple):
    """Mean 0 with weight `am`, scale matrix `t` × I, and `freedom` + m degrees for m numbers."""

    am: float = 1.0
    t: float = 0.5
    freedom: float = 2.0

    def expecting(self, noise_share: float) -> "NormalWishart":
        """The prior with this share of the noise variance, and coefficients as large as ever."""
        return NormalWishart(self.am * noise_share, self.t * noise_share, self.freedom)


@dataclass(frozen=True, eq=False)
class Regression(Local):
    """In each cell, the coefficients of the `design` follow a multivariate t.

    It has `freedom` degrees, centre `mean`, and scale matrix `variance` × `root` `root`ᵀ. The
    predictive at features x is then a t with squared scale `variance` × (1 + |x `root`|²).
    `moments` are the rows' sums of products of the features and, last, the response.
    """

    response: Number
    terms: tuple[Term, ...]
    cells: Cells
    mean: Floats
    root: Floats
    variance: Floats
    freedom: Floats
    moments: Floats | None = None
    log_evidence: float = np.nan

    @classmethod
    def known(
        cls, child: int, intercept: float, slopes: dict[int, float], sd: float
    ) -> "Regression":
        mean = np.array([[intercept, *slopes.values()]], float)
        root = np.zeros((1, mean.size, mean.size))
        terms = tuple(map(Number, slopes))
        return cls(
            Number(child), terms, ONE_CELL, mean, root, np.full(1, sd**2), np.full(1, _CERTAIN)
        )

    @classmethod
    def fitted(
        cls,
        response: Number,
        terms: tuple[Term, ...],
        cells: Cells,
        values: Values,
        weights: Floats,
        priors: Sequence[NormalWishart],
    ) -> "Regression":
        """The posterior under whichever of the priors has the most evidence."""
        moments = _moments(design((*terms, response), values), cells, values, weights)
        fits = (cls._updated(response, terms, cells, moments, prior) for prior in priors)
        return max(fits, key=lambda fit: fit.log_evidence)

    @classmethod
    def _updated(
        cls,
        response: Number,
        terms: tuple[Term, ...],
        cells: Cells,
        moments: Floats,
        prior: NormalWishart,
    ) -> "Regression":
        """The Cholesky factor of prior plus moments holds the whole conjugate update."""
        slopes = moments.shape[1] - 2
        precision = np.array([prior.am, *[prior.t] * (slopes + 1)])
        lower = np.linalg.cholesky(moments + np.diag(precision))
        root = np.linalg.inv(lower[:, :-1, :-1]).transpose(0, 2, 1)
        mean = np.einsum("cfg,cg->cf", root, lower[:, -1, :-1])
        rows, prior_freedom = moments[:, 0, 0], prior.freedom + slopes + 1
        freedom, squares = prior_freedom + rows, lower[:, -1, -1] ** 2
        log_evidence = (
            gammaln(freedom / 2)
            - gammaln(prior_freedom / 2)
            + (prior_freedom * np.log(prior.t) - freedom * np.log(squares)) / 2
            + np.log(np.sqrt(precision[:-1]) * np.einsum("cff->cf", root)).sum(axis=1)
            - rows * (np.log(np.pi) / 2 + np.log(response.scale))
        ).sum()
        variance = squares / freedom
        return cls(response, terms, cells, mean, root, variance, freedom, moments, log_evidence)

    @property
    def child(self) -> int:  # type: ignore[override]
        return self.response.variable

    @cached_property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return (*self.cells.variables, *(term.variable for term in self.terms))

    @cached_property
    def _log_peak(self) -> Floats:
        ratio = poch(self.freedom / 2, 0.5) / np.sqrt(np.pi * self.freedom)
        return np.log(ratio) - np.log(self.response.scale)

    def log_density(self, values: Values) -> Floats:
        cell, centre, variance = self._predictive(values)
        freedom = self.freedom[cell]
        distance = (self.response.numbers(values) - centre) ** 2 / (variance * freedom)
        return self._log_peak[cell] - (np.log(variance) + (freedom + 1) * np.log1p(distance)) / 2

    def draw(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        cell, centre, variance = self._predictive(values)
        numbers = centre + np.sqrt(variance) * rng.standard_t(self.freedom[cell], rows)
        return self.response.centre + self.response.scale * numbers

    def _predictive(self, values: Values) -> tuple[NDArray[Any], Floats, Floats]:
        features, cell = design(self.terms, values), self.cells.of(values)
        if len(self.cells) == 1:
            flat = features.reshape(-1, features.shape[-1])
            centre = (flat @ self.mean[0]).reshape(features.shape[:-1])
            spread = (flat @ self.root[0]).reshape(features.shape)
        else:
            centre = np.einsum("...f,...f->...", features, self.mean[cell])
            spread = np.einsum("...f,...fg->...g", features, self.root[cell])
        return cell, centre, self.variance[cell] * (1 + np.einsum("...f,...f->...", spread, spread))


def _moments(features: Floats, cells: Cells, values: Values, weights: Floats) -> Floats:
    weighted = features * weights[:, None]
    if len(cells) == 1:
        return (weighted.T @ features)[None]
    cell = cells.of(values)
    sums = [[np.bincount(cell, a * b, len(cells)) for a in weighted.T] for b in features.T]
    return np.transpose(sums)
