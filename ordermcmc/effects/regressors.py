"""The terms on which an outcome is regressed, and how much of each the rows support."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.data.dataset import Column
from ordermcmc.data.design import Design
from ordermcmc.data.follow_up import FollowUp
from ordermcmc.models.flexible.terms.expansion import products
from ordermcmc.models.flexible.terms.margins import Margin, margin_of

MAIN_VARIANCE = 4.0
"""A main term's prior, in squared standard deviations of the outcome. It is all but flat."""

LEAST_CURVE = 2.0
"""The source's curve keeps this prior variance, in squared standard errors of one term, so that
a bend too slight to be seen still widens the interval."""

MOST_PRODUCTS, WIDEST_PRODUCT = 64, 24
PAIRED, MODIFYING_PAIRS, MODIFYING_FAINT, CURVES_OF_FAINT = 8, 6, 8, 12
"""How many covariates, or pairs of them, are tried in each of these roles."""

BEND = 2
RELEVANCE_STEPS, LEAST_LOG_FACTOR = 6, 1.5
"""A curve or a product stays if its log Bayes factor, at its likeliest variance, is this large."""


class Adjustment(NamedTuple):
    """The drawn DAG's own confounders and causes of the outcome, and the other covariates."""

    clear: tuple[int, ...]
    faint: tuple[int, ...] = ()


class TableTerms:
    """Each column's orthonormal basis in one complete table, made when it is first needed.

    The columns `as_read` hold the follow-up of survival times, which a completed table lacks.
    """

    def __init__(self, design: Design, as_read: Sequence[Column]) -> None:
        self.design, self.weights, self.as_read = design, design.dataset.row_weights(), as_read
        self.values: Sequence[NDArray[Any]] = design.values
        self.margin, self.basis = cache(self._margin), cache(self._basis)

    def at(self, values: Sequence[NDArray[Any]]) -> "TableTerms":
        """The same terms of other values, in as many rows."""
        if all(map(operator.is_, values, self.values)):
            return self
        moved = TableTerms(self.design, self.as_read)
        moved.values, moved.margin = values, self.margin
        return moved

    def follow_up(self, variable: int, weights: Floats) -> FollowUp:
        read, completed = self.as_read[variable], self.design.columns[variable]
        return replace(completed, competing=read.competing, spells=read.spells).follow_up(weights)

    def main(self, variable: int) -> Floats:
        return self.basis(variable)[: self.margin(variable).main]

    def curves(self, variable: int) -> list[Floats]:
        """Its bend and its finer wiggles, apart, so that a strong bend lets no wiggles in."""
        return np.split(self.basis(variable)[self.margin(variable).main :], [BEND])

    @cached_property
    def widths(self) -> Ints:
        return np.array([self.margin(own).main for own in range(self.design.nodes)])

    def squares(self, terms: Floats) -> Floats:
        """By variable, the chi-square of its association with these terms of unit variance."""
        shared = self._mains @ (terms * self.weights).T
        owner = np.repeat(np.arange(len(self.widths)), self.widths)
        return np.bincount(owner, (shared**2).sum(axis=1), len(self.widths)) / self.weights.sum()

    @cached_property
    def _mains(self) -> Floats:
        return np.vstack([self.main(own) for own in range(self.design.nodes)])

    def _margin(self, variable: int) -> Margin:
        return margin_of(self.design.columns[variable], self.weights)

    def _basis(self, variable: int) -> Floats:
        censored = self.design.columns[variable].censored
        return self.margin(variable).at(self.values[variable], censored)


@dataclass(frozen=True, eq=False)
class Regressors:
    """By [term, row]: the source's basis, its products with the `modifiers`, and the `others`.

    Of all those, the terms `kept` have independent normal priors with these `variances`.
    """

    source: Margin
    modifiers: Floats
    others: Floats
    kept: Ints
    variances: Floats

    def at(self, values: Floats, rows: Ints) -> Floats:
        """With the source at these values: one for each row, or one for all."""
        own, main = self.source.at(values), self.source.main
        ends = np.cumsum([len(own), len(self.modifiers) * main])
        plain, crossed, still = np.split(self.kept, self.kept.searchsorted(ends))
        modifier, term = np.divmod(crossed - ends[0], max(main, 1))
        return np.vstack(
            [
                np.broadcast_to(own[plain], (len(plain), len(rows))),
                self.modifiers[modifier].take(rows, axis=1) * own[term],
                self.others[still - ends[1]].take(rows, axis=1),
            ]
        )


def regressors_for(
    table: TableTerms, source: int, adjustment: Adjustment, response: Floats, weights: Floats
) -> Regressors:
    """Main terms are not shrunk. Curves and products stay if they show in the response."""
    every, shapes, is_main = all_regressors(table, source, adjustment)
    rows = np.flatnonzero(weights)
    features = every.at(table.values[source][rows], rows)
    variances = _relevance(features, response[rows], weights[rows], shapes, is_main)
    return replace(every, kept=np.flatnonzero(variances), variances=variances[variances > 0])


def all_regressors(
    table: TableTerms, source: int, adjustment: Adjustment
) -> tuple[Regressors, list[Floats], Bools]:
    """Also, by block, its terms' shares of its prior variance, and whether they are main ones."""
    (clear, faint), margin = adjustment, table.margin(source)
    pairs = [
        products(table.main(one), table.main(other))
        for one, other in combinations(clear[:PAIRED], 2)
        if table.margin(one).main * table.margin(other).main <= WIDEST_PRODUCT
    ]
    pairs = _first(pairs, MOST_PRODUCTS)
    modifiers = [table.main(own) for own in (*clear, *faint[:MODIFYING_FAINT])] + pairs[
        :MODIFYING_PAIRS
    ]
    modifiers = _first(modifiers, MOST_PRODUCTS // max(margin.main, 1))
    mains = [table.main(own) for own in (*clear, *faint)]
    curves = [block for own in clear for block in table.curves(own)]
    curves += [table.curves(own)[0] for own in faint[:CURVES_OF_FAINT]]
    shapes = [np.ones(margin.main), *(_falling(own) for own in table.curves(source))]
    shapes += [np.ones(len(own) * margin.main) for own in modifiers]
    first_main = len(shapes)
    shapes += [np.ones(len(own)) for own in (*mains, *pairs)]
    shapes += map(_falling, curves)
    is_main = np.isin(np.arange(len(shapes)), [0, *range(first_main, first_main + len(mains))])

    none = np.zeros((0, len(table.weights)))
    terms = margin, np.vstack([none, *modifiers]), np.vstack([none, *mains, *pairs, *curves])
    variances = np.concatenate(shapes)
    return Regressors(*terms, np.arange(len(variances)), variances), shapes, is_main


def _falling(curve: Floats) -> Floats:
    return 1 / np.arange(1, len(curve) + 1)


def _first(blocks: Sequence[Floats], terms: int) -> list[Floats]:
    return list(compress(blocks, np.cumsum([len(own) for own in blocks]) <= terms))


def _relevance(
    features: Floats, response: Floats, weights: Floats, shapes: list[Floats], is_main: Bools
) -> Floats:
    """Each term's prior variance by MacKay's rule, for the standardised response; 0 if dropped."""
    rows, sizes = weights.sum(), np.array([len(own) for own in shapes])
    block, shape = np.repeat(np.arange(len(shapes)), sizes), np.concatenate(shapes)
    both = np.vstack([features, response])
    both -= (both @ weights / rows)[:, None]
    both *= np.sqrt(weights)
    both[-1] /= np.sqrt(both[-1] @ both[-1] / rows) or 1.0
    moments = both @ both.T
    gram, shared = moments[:-1, :-1], moments[:-1, -1]
    levels, noise = np.where(is_main, MAIN_VARIANCE, 0.05), 0.5
    for _ in range(RELEVANCE_STEPS):
        prior = levels[block] * shape
        posterior = np.linalg.inv(gram / noise + np.diag(1 / prior))
        slopes = posterior @ shared / noise
        taken = np.bincount(block, 1 - posterior.diagonal() / prior, len(sizes))
        squares = np.bincount(block, slopes**2 / shape, len(sizes))
        levels = np.where(is_main, levels, (squares / np.maximum(taken, 1e-9)).clip(1e-9, 100))
        left = rows - slopes @ (2 * shared - gram @ slopes)
        noise = max(left / max(rows - 1 - taken.sum(), 1.0), 1e-8)
    is_kept, starts = is_main.copy(), sizes.cumsum() - sizes
    for place in np.flatnonzero(~is_main & (taken > 0.5)):
        own = slice(starts[place], starts[place] + sizes[place])
        # Savage and Dickey's ratio: the prior's density at 0 over the posterior's.
        covariance = posterior[own, own]
        twice = (
            slopes[own] @ np.linalg.solve(covariance, slopes[own])
            + np.linalg.slogdet(covariance)[1]
        )
        is_kept[place] = twice - np.log(prior[own]).sum() > 2 * LEAST_LOG_FACTOR
    levels = levels * is_kept
    levels[1:3] = np.maximum(levels[1:3], LEAST_CURVE * noise / rows * np.array([1, 1 / 3]))
    return np.asarray(levels[block] * shape)
