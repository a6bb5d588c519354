"""BGe, and the Gaussian log-likelihood with its AIC and BIC.

For each of them g(S) = base[|S|] + slope[|S|] × log det R[S] + Σ offset[v] over v in S, where R
is the scatter of the columns once the intercept and the covariates are regressed out.
"""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints, Parents
from ordermcmc.core.compiled import kernel
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.gaussian.cholesky import Factor, new_factor, put_member
from ordermcmc.models.gaussian.coding import Coding
from ordermcmc.models.gaussian.design import grouping_of
from ordermcmc.models.gaussian.regression import Regression
from ordermcmc.models.rows import RowSummaries
from ordermcmc.models.scorer import Scorer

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

    def __init__(self, dataset: Dataset, coding: Coding, score: str) -> None:
        self.variables, self.coding, self.name = len(dataset.columns), coding, score
        numeric = [column for column in dataset.covariates if column.name in coding.axes]
        self.adjusters = len(numeric)
        self.numbers = coding.numbers([*numeric, *dataset.columns])
        self.groupings = [grouping_of(c) for c in dataset.covariates if c.name not in coding.axes]
        self.log_scales = np.log([coding.axes[name].scale for name in dataset.names])
        summarise = self._marginal_terms if score == "bge" else self._likelihood_terms
        self.terms = RowSummaries(dataset, summarise)
        self.has_joint = not self.terms.group.any()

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
        counts = bases[:, 0].astype(int) if bases.shape[1] else np.full(len(bases), self.variables)
        sets = np.empty((counts.sum(), bases.shape[1] + 1), np.int16)
        sets[:, :-1] = np.repeat(bases[:, ::-1], counts, axis=0)
        sets[:, -1] = np.arange(len(sets)) - np.repeat(np.cumsum(counts) - counts, counts)
        return _set_values(self.terms.of(0), sets)

    def parameters(self, children: Ints, parents: Parents) -> Floats:
        """A slope for each parent, an intercept and a variance."""
        return (parents != NO_PARENT).sum(axis=1) + 2.0

    def _marginal_terms(self, weights: Floats) -> Terms:
        """A covariate's levels have a flat prior: each but the first takes up one row."""
        coding, rows = self.coding, float(weights.sum())
        fit = Regression(
            self.numbers, self.groupings, weights, 0 if self.groupings else coding.am, 0
        )
        rows = max(rows - max(fit.rank - 1, 0), 0.0)
        scatter, log_det = _partial_out(fit.scatter, self.adjusters, coding.t)
        sizes = np.arange(self.adjusters + self.variables + 2)
        freedom = coding.freedom + sizes
        gammas = [math.lgamma((f + rows) / 2) - math.lgamma(f / 2) for f in freedom[1:].tolist()]
        each = (
            freedom * math.log(coding.t) - rows * math.log(math.pi) - math.log1p(rows / coding.am)
        )
        slope = -(freedom + rows) / 2
        base = np.cumsum([0.0, *gammas]) + sizes * each / 2 + slope * log_det
        kept = slice(self.adjusters, None)
        return Terms(scatter, coding.t, base[kept], slope[kept], -rows * self.log_scales)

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
