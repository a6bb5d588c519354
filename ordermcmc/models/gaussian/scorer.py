"""BGe, and the Gaussian log-likelihood with its AIC and BIC.

Each takes determinants of the columns' scatter, once the intercept and the covariates are
regressed out.
"""

import math
from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.gaussian.coding import Coding, gaussian_coding
from ordermcmc.models.gaussian.collinear import collinearity_warnings
from ordermcmc.models.gaussian.determinants import DeterminantScorer, DeterminantTerms
from ordermcmc.models.gaussian.posterior import Regression
from ordermcmc.models.gaussian.scatter import scatter_given
from ordermcmc.models.gaussian.terms import term_of
from ordermcmc.models.gaussian.tilted import TiltedLevels
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.rows import RowSummaries
from ordermcmc.models.scorer import no_prior
from ordermcmc.options.model import ModelOptions

LIKELIHOOD_RIDGE = 1e-12
"""What is added to each coded column's variance, so that a perfect fit has a finite likelihood."""


class GaussianScorer(DeterminantScorer):
    def __init__(
        self,
        design: Design,
        options: ModelOptions,
        score: str = "bge",
        coding: Coding | None = None,
    ) -> None:
        super().__init__(design, options)
        self.name, self.coding = score, coding or gaussian_coding(design.dataset, options)
        self.numbers, self.categories = self.coding.numbers, self.coding.categories(design.dataset)
        self.adjusters = len(self.numbers) - self.variables
        self.log_scales = np.log([self.numbers[node].scale for node in range(self.variables)])

    def with_data(self, dataset: Dataset) -> "GaussianScorer":
        return GaussianScorer(self.design.with_data(dataset), self.options, self.name, self.coding)

    def warnings(self) -> tuple[str, ...]:
        columns = [self.design.columns[variable] for variable in self.numbers]
        return collinearity_warnings(columns, self.coding.lines(self.design.dataset))

    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        if self.name != "bge":
            raise no_prior(self.name)
        design, prior, response = self.design, self.coding.prior, self.numbers[child]
        values, weights = design.values, design.dataset.row_weights(child)
        given = design.regressors(child, parents)
        terms = tuple(term_of(variable, self.numbers, design.columns) for variable in given)
        adjusted = prior._replace(flat_levels=bool(self.categories))
        fit = Regression.fitted(response, terms, values, weights, [adjusted])
        if not (levels := len(design.columns[child].levels)):
            return fit
        alone = Regression.fitted(response, (), values, weights, [prior])
        counts = np.bincount(values[child], weights, levels).astype(float)
        return TiltedLevels.of(fit, alone, counts)

    def summarise(self) -> RowSummaries[DeterminantTerms]:
        summary = self._marginal_terms if self.name == "bge" else self._likelihood_terms
        return RowSummaries(self.design.dataset, summary)

    def _scatter(self, weights: Floats, am: float) -> tuple[Floats, int]:
        return scatter_given(self.coding.lines(self.design.dataset), self.categories, weights, am)

    def _marginal_terms(self, weights: Floats) -> DeterminantTerms:
        """A covariate's levels have a flat prior: each but the first takes up one row."""
        prior = self.coding.prior
        scatter, rank = self._scatter(weights, 0 if self.categories else prior.am)
        rows = max(float(weights.sum()) - max(rank - 1, 0), 0.0)
        scatter, log_det = _partial_out(scatter, self.adjusters, prior.t)
        slopes = np.arange(len(self.numbers) + 2) - 1  # Of a set's last member on the others.
        slope = -prior.degrees(slopes, rows) / 2
        base = np.cumsum([0.0, *prior.log_constant(slopes[1:], rows)]) + slope * log_det
        kept = slice(self.adjusters, None)
        return DeterminantTerms(scatter, prior.t, base[kept], slope[kept], -rows * self.log_scales)

    def _likelihood_terms(self, weights: Floats) -> DeterminantTerms:
        rows, (scatter, rank) = float(weights.sum()), self._scatter(weights, am=0.0)
        variances, _ = _partial_out(scatter / (rows or 1.0), self.adjusters, LIKELIHOOD_RIDGE)
        sizes = np.arange(self.variables + 2)
        parameters = (1 + rank + self.adjusters) * sizes + sizes * (sizes - 1) / 2
        penalty = {"loglik": 0.0, "aic": 1.0, "bic": math.log(max(rows, 1.0)) / 2}[self.name]
        base = -sizes * rows / 2 * math.log(2 * math.pi * math.e) - penalty * parameters
        slope = np.full(len(sizes), -rows / 2)
        return DeterminantTerms(variances, LIKELIHOOD_RIDGE, base, slope, -rows * self.log_scales)


def _partial_out(scatter: Floats, leading: int, ridge: float) -> tuple[Floats, float]:
    """The scatter of the other columns given the leading ones, and the latter's log determinant."""
    log_det = 0.0
    for _ in range(leading):
        pivot = max(scatter[0, 0], 0.0) + ridge
        log_det += math.log(pivot)
        scatter = scatter[1:, 1:] - np.outer(scatter[0, 1:], scatter[0, 1:] / pivot)
    return np.ascontiguousarray(scatter), log_det
