"""Scores that are differences of one function of a set of columns, which is

g(S) = base[|S|] + slope[|S|] × log det R[S] + Σ offset[v] over v in S.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints, Parents, pack_parents
from ordermcmc.core.compiled import kernel
from ordermcmc.data.design import Design
from ordermcmc.models.gaussian.cholesky import CholeskyFactor, new_factor, put_member
from ordermcmc.models.rows import RowSummaries
from ordermcmc.models.scorer import Scorer
from ordermcmc.options.model import ModelOptions


class DeterminantTerms(NamedTuple):
    """R is `scatter` + `ridge` × I."""

    scatter: Floats
    ridge: float
    base: Floats
    slope: Floats
    offset: Floats


class DeterminantScorer(Scorer):
    cost = 0.6
    has_subsets = True

    def __init__(self, design: Design, options: ModelOptions) -> None:
        super().__init__(design, options)
        intervened = design.dataset.intervened
        self.has_joint = intervened is None or bool((intervened == intervened[0]).all())

    @abstractmethod
    def summarise(self) -> RowSummaries[DeterminantTerms]:
        """The terms of each child's rows."""

    @cached_property
    def terms(self) -> RowSummaries[DeterminantTerms]:
        return self.summarise()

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

    def of_subsets(self, child: int, candidates: Ints, others: Ints, promise: Floats) -> Floats:
        """Each candidate in turn doubles the subsets, and is regressed out in the new half."""
        scatter, ridge, base, slope, offset = self.terms.of(child)
        order, count = [*candidates, child, *others], len(candidates) + 1
        matrix = scatter[np.ix_(order, order)] + ridge * np.eye(len(order))
        # The subsets run along the last axis.
        left, variances = matrix[:count, :, None], matrix.diagonal()[count:, None]
        sizes, log_det = np.zeros(1, np.int8), np.zeros(1)
        for _ in candidates:
            pivot, row, left = np.maximum(left[0, 0], ridge), left[0, 1:], left[1:, 1:]
            scaled = row / pivot
            left = np.concatenate([left, left - row[: len(left), None] * scaled], axis=2)
            variances = np.hstack([variances, variances - (row * scaled)[len(left) :]])
            sizes, log_det = (
                np.append(sizes, sizes + 1),
                np.append(log_det, log_det + np.log(pivot)),
            )
        variances = np.maximum(variances, ridge)
        residuals = np.vstack([left[0, 0], left[0, 0] - left[0, 1:] ** 2 / variances])
        log_det = np.vstack([log_det, log_det + np.log(variances)])
        sizes = sizes + (np.arange(len(residuals)) > 0)[:, None]
        scores = (np.diff(base) + offset[child])[sizes] + np.diff(slope)[sizes] * log_det
        return np.asarray(scores + slope[1:][sizes] * np.log(np.maximum(residuals, ridge))).T

    def partial_correlations(
        self, child: int, parents: Sequence[int], others: Sequence[int]
    ) -> Floats:
        """They follow from the determinants of four sets."""
        scatter, ridge, *_ = self.terms.of(child)
        sizes = np.ones(len(parents) + 3)
        log_dets = DeterminantTerms(scatter, ridge, 0 * sizes, sizes, np.zeros(len(scatter)))
        given = pack_parents([{*parents} - {other} for other in others], len(parents))
        pairs = np.column_stack([np.full(len(others), child), others])
        neither, one, other, both = (
            _set_values(log_dets, np.hstack([given[:, : len(parents)], pairs[:, ends]]))
            for ends in ([], [0], [1], [0, 1])
        )
        return np.sqrt(-np.expm1(np.minimum(both + neither - one - other, 0)))

    def parameters(self, children: Ints, parents: Parents) -> Floats:
        """A slope for each parent, an intercept and a variance."""
        return (parents != NO_PARENT).sum(axis=1) + 2.0


def _set_values(terms: DeterminantTerms, sets: Ints) -> Floats:
    """g of each row, which may be in any order and padded anywhere."""
    values = np.empty(len(sets))
    _values(terms, new_factor(sets.shape[1]), np.array(sets, np.int16, order="C"), values)
    return values


@kernel
def _values(terms: DeterminantTerms, factor: CholeskyFactor, sets: Parents, values: Floats) -> None:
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
    terms: DeterminantTerms,
    factor: CholeskyFactor,
    child: int,
    bases: Parents,
    extras: Ints,
    scores: Floats,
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
