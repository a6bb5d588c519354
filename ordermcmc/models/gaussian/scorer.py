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
from ordermcmc.models.gaussian import posterior
from ordermcmc.models.gaussian.coding import Coding, gaussian_coding
from ordermcmc.models.gaussian.collinear import collinearity_warnings
from ordermcmc.models.gaussian.design import grouping_of
from ordermcmc.models.gaussian.determinants import DeterminantScorer, Terms
from ordermcmc.models.gaussian.regression import Regression
from ordermcmc.models.gaussian.terms import Indicators, Number, Term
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
        dataset, self.name = design.dataset, score
        self.coding = coding = coding or gaussian_coding(dataset, options)
        numeric = [column for column in dataset.covariates if column.name in coding.axes]
        self.adjusters = len(numeric)
        self.numbers = coding.numbers([*numeric, *dataset.columns])
        self.groupings = [grouping_of(c) for c in dataset.covariates if c.name not in coding.axes]
        self.log_scales = np.log([coding.axes[name].scale for name in dataset.names])

    def with_data(self, dataset: Dataset) -> "GaussianScorer":
        return GaussianScorer(self.design.with_data(dataset), self.options, self.name, self.coding)

    def warnings(self) -> tuple[str, ...]:
        dataset = self.design.dataset
        columns = [c for c in (*dataset.covariates, *dataset.columns) if c.name in self.coding.axes]
        return collinearity_warnings(columns, self.coding.numbers(columns))

    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        if self.name != "bge":
            raise no_prior(self.name)
        values, weights = self.design.values, self.design.dataset.row_weights(child)
        response, priors = self._term(child), [self.coding.prior]
        assert isinstance(response, Number)
        terms = tuple(map(self._term, self.design.regressors(child, parents)))
        adjusted = [self.coding.prior._replace(flat_levels=bool(self.groupings))]
        fit = posterior.Regression.fitted(response, terms, values, weights, adjusted)
        if not (levels := len(self.design.columns[child].levels)):
            return fit
        alone = posterior.Regression.fitted(response, (), values, weights, priors)
        return TiltedLevels.of(
            fit, alone, np.bincount(values[child], weights, levels).astype(float)
        )

    def summarise(self) -> RowSummaries[Terms]:
        summary = self._marginal_terms if self.name == "bge" else self._likelihood_terms
        return RowSummaries(self.design.dataset, summary)

    def _term(self, variable: int) -> Term:
        column = self.design.columns[variable]
        if (axis := self.coding.axes.get(column.name)) is None:
            return Indicators(variable, len(column.levels))
        return Number(variable, axis.centre, axis.scale, axis.points)

    def _marginal_terms(self, weights: Floats) -> Terms:
        """A covariate's levels have a flat prior: each but the first takes up one row."""
        prior, rows = self.coding.prior, float(weights.sum())
        fit = Regression(self.numbers, self.groupings, weights, 0 if self.groupings else prior.am)
        rows = max(rows - max(fit.rank - 1, 0), 0.0)
        scatter, log_det = _partial_out(fit.scatter, self.adjusters, prior.t)
        sizes = np.arange(self.adjusters + self.variables + 2)
        freedom = prior.freedom + sizes
        gammas = [math.lgamma((f + rows) / 2) - math.lgamma(f / 2) for f in freedom[1:].tolist()]
        each = freedom * math.log(prior.t) - rows * math.log(math.pi) - math.log1p(rows / prior.am)
        slope = -(freedom + rows) / 2
        base = np.cumsum([0.0, *gammas]) + sizes * each / 2 + slope * log_det
        kept = slice(self.adjusters, None)
        return Terms(scatter, prior.t, base[kept], slope[kept], -rows * self.log_scales)

    def _likelihood_terms(self, weights: Floats) -> Terms:
        rows = float(weights.sum())
        fit = Regression(self.numbers, self.groupings, weights, am=0.0)
        variances, _ = _partial_out(fit.scatter / (rows or 1.0), self.adjusters, LIKELIHOOD_RIDGE)
        sizes = np.arange(self.variables + 2)
        parameters = (1 + fit.rank + self.adjusters) * sizes + sizes * (sizes - 1) / 2
        penalty = {"loglik": 0.0, "aic": 1.0, "bic": math.log(max(rows, 1.0)) / 2}[self.name]
        base = -sizes * rows / 2 * math.log(2 * math.pi * math.e) - penalty * parameters
        slope = np.full(len(sizes), -rows / 2)
        return Terms(variances, LIKELIHOOD_RIDGE, base, slope, -rows * self.log_scales)


def _partial_out(scatter: Floats, leading: int, ridge: float) -> tuple[Floats, float]:
    """The scatter of the other columns given the leading ones, and the latter's log determinant."""
    log_det = 0.0
    for _ in range(leading):
        pivot = max(scatter[0, 0], 0.0) + ridge
        log_det += math.log(pivot)
        scatter = scatter[1:, 1:] - np.outer(scatter[0, 1:], scatter[0, 1:] / pivot)
    return np.ascontiguousarray(scatter), log_det
