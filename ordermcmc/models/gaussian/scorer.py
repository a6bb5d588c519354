"""BGe, and the Gaussian log-likelihood with its AIC and BIC.

For each of them g(S) = base[|S|] + slope[|S|] × log det R[S] + Σ offset[v] over v in S, where R
is the scatter of the columns once the intercept and the covariates are regressed out.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints, Parents
from ordermcmc.core.compiled import kernel
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.gaussian import posterior
from ordermcmc.models.gaussian.cholesky import Factor, new_factor, put_member
from ordermcmc.models.gaussian.coding import Coding, gaussian_coding
from ordermcmc.models.gaussian.collinear import collinearity_warnings
from ordermcmc.models.gaussian.design import grouping_of
from ordermcmc.models.gaussian.regression import Regression
from ordermcmc.models.gaussian.terms import Indicators, Number, Term
from ordermcmc.models.gaussian.tilted import TiltedLevels
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.rows import RowSummaries
from ordermcmc.models.scorer import Scorer, no_prior
from ordermcmc.options.model import ModelOptions

LIKELIHOOD_RIDGE = 1e-12
"""What is added to each coded column's variance, so that a perfect fit has a finite likelihood."""


class Terms(NamedTuple):
    """R is `scatter` + `ridge` × I."""

    scatter: Floats
    ridge: float
    base: Floats
    slope: Floats
    offset: Floats


class GaussianScorer(Scorer):
    cost = 0.6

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
        summarise = self._marginal_terms if score == "bge" else self._likelihood_terms
        self.terms = RowSummaries(dataset, summarise)
        self.has_joint = not self.terms.group.any()

    def with_data(self, dataset: Dataset) -> "GaussianScorer":
        return GaussianScorer(self.design.with_data(dataset), self.options, self.name, self.coding)

    def warnings(self) -> tuple[str, ...]:
        return collinearity_warnings(self.design.dataset, self.coding)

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

    def score(self, children: Ints, parents: Parents) -> Floats:
        scores, groups = np.empty(len(children)), self.terms.group[children]
        for group in np.unique(groups):
            terms, chosen = self.terms.of(group), groups == group
            families = np.column_stack([parents[chosen], children[chosen]])
            scores[chosen] = _set_values(terms, families) - _set_values(terms, parents[chosen])
        return scores

    def extend(self, child: int, bases: Parents, extras: Ints) -> Floats:
        # Neighbouring bases share their last members, and a factor is kept from its first.
        bases, extras = np.array(bases[:, ::-1], np.int16, order="C"), np.array(extras, np.int64)
        scores, factor = np.empty((len(bases), len(extras))), new_factor(bases.shape[1] + 2)
        _extend(self.terms.of(child), factor, int(child), bases, extras, scores)
        return scores

    def joint(self, bases: Parents) -> Floats:
        return _set_values(self.terms.of(0), self.joined(bases))

    def parameters(self, children: Ints, parents: Parents) -> Floats:
        """A slope for each parent, an intercept and a variance."""
        return (parents != NO_PARENT).sum(axis=1) + 2.0

    def _term(self, variable: int) -> Term:
        column = self.design.columns[variable]
        if (axis := self.coding.axes.get(column.name)) is None:
            return Indicators(variable, len(column.levels))
        return Number(variable, axis.centre, axis.scale, axis.points)

    def _marginal_terms(self, weights: Floats) -> Terms:
        """A covariate's levels have a flat prior: each but the first takes up one row."""
        prior, rows = self.coding.prior, float(weights.sum())
        fit = Regression(
            self.numbers, self.groupings, weights, 0 if self.groupings else prior.am, 0
        )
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
        fit = Regression(self.numbers, self.groupings, weights, am=0.0, effect_weight=0.0)
        variances, _ = _partial_out(fit.scatter / (rows or 1.0), self.adjusters, LIKELIHOOD_RIDGE)
        sizes = np.arange(self.variables + 2)
        parameters = (1 + fit.rank + self.adjusters) * sizes + sizes * (sizes - 1) / 2
        penalty = {"loglik": 0.0, "aic": 1.0, "bic": math.log(max(rows, 1.0)) / 2}[self.name]
        base = -sizes * rows / 2 * math.log(2 * math.pi * math.e) - penalty * parameters
        slope = np.full(len(sizes), -rows / 2)
        return Terms(variances, LIKELIHOOD_RIDGE, base, slope, -rows * self.log_scales)


def _set_values(terms: Terms, sets: Ints) -> Floats:
    """g of each row, which may be in any order and padded anywhere."""
    values = np.empty(len(sets))
    _values(terms, new_factor(sets.shape[1]), np.array(sets, np.int16, order="C"), values)
    return values


def _partial_out(scatter: Floats, leading: int, ridge: float) -> tuple[Floats, float]:
    """The scatter of the other columns given the leading ones, and the latter's log determinant."""
    log_det = 0.0
    for _ in range(leading):
        pivot = max(scatter[0, 0], 0.0) + ridge
        log_det += math.log(pivot)
        scatter = scatter[1:, 1:] - np.outer(scatter[0, 1:], scatter[0, 1:] / pivot)
    return np.ascontiguousarray(scatter), log_det


@kernel
def _values(terms: Terms, factor: Factor, sets: Parents, values: Floats) -> None:
    for row in range(len(sets)):
        size, offset = 0, 0.0
        for slot in range(sets.shape[1]):
            member = np.int64(sets[row, slot])
            if member != NO_PARENT:
                put_member(factor, terms.scatter, size, member, terms.ridge)
                size += 1
                offset += terms.offset[member]
        values[row] = terms.base[size] + terms.slope[size] * factor.log_det[size] + offset


@kernel
def _extend(
    terms: Terms, factor: Factor, child: int, bases: Parents, extras: Ints, scores: Floats
) -> None:
    """Regress the child on each base once. An extra parent then adds one row to the factor."""
    scatter, ridge, base, slope, offset = terms
    members, lower, log_det = factor
    other = lower[-1]  # The factor's spare row holds each extra parent's in turn.
    for row in range(len(bases)):
        size = 0
        for slot in range(bases.shape[1]):
            if bases[row, slot] != NO_PARENT:
                put_member(factor, scatter, size, np.int64(bases[row, slot]), ridge)
                size += 1
        put_member(factor, scatter, size, child, ridge)
        own, unexplained = lower[size], scatter[child, child]
        for place in range(size):
            unexplained -= own[place] * own[place]
        constant = base[size + 2] - base[size + 1] + offset[child]
        for column in range(len(extras)):
            extra = extras[column]
            is_new = extra != child
            variance, shared = scatter[extra, extra], scatter[child, extra]
            for place in range(size):
                is_new &= members[place] != extra
                entry = scatter[members[place], extra]
                for earlier in range(place):
                    entry -= other[earlier] * lower[place, earlier]
                other[place] = entry = entry * lower[place, place]
                variance -= entry * entry
                shared -= entry * own[place]
            variance = max(variance, 0.0) + ridge
            residual = max(unexplained - shared * shared / variance, 0.0) + ridge
            score = constant + slope[size + 2] * math.log(residual)
            score += (slope[size + 2] - slope[size + 1]) * (log_det[size] + math.log(variance))
            scores[row, column] = score if is_new else -np.inf
