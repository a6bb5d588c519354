"""Which curves and products each column's regressions need, and how large they may be.

This is automatic relevance determination (MacKay 1994) by boosting. In each round, a block of terms
gains prior variance as far as it predicts what a ridge regression on the relevant ones leaves. The
first round sees the columns themselves. Every step is continuous in the data.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.design import Design
from ordermcmc.models.flexible import constants
from ordermcmc.models.flexible.terms.evidence import clearness, log_bayes_factors
from ordermcmc.models.flexible.terms.expansion import MOST_PRODUCT_TERMS, Factors, products
from ordermcmc.models.flexible.terms.interactions import (
    ProductSearch,
    least_affordable,
    unseen_products,
)
from ordermcmc.models.flexible.terms.margins import Margin
from ordermcmc.models.gaussian.scatter import whitening

MOST_BLOCKS = 24
"""Of a column's ridge regression."""

LEAST_NEW = 0.01

LEAST_VARIANCE = 0.3
"""Times 1 / rows. A term with less would be shrunk to nothing."""


class Relevance:
    """Variances are in units of a child's noise. Tables are by [child, ...].

    `term_variances` has one for each of the `terms`, and `products` one for each pair of columns.
    `terms` are by [term, row]; `centre` takes from them what the rows of a cluster share.
    """

    def __init__(
        self,
        design: Design,
        margins: Sequence[Margin],
        terms: Floats,
        weights: Floats,
        centre: Callable[[Floats], Floats],
        worth: float = 1.0,
    ) -> None:
        self.design, self.margins, self.centre = design, margins, centre
        self.shares = weights / weights.sum()
        self.rows = float(np.clip(weights.sum() * worth, 1, constants.CHOSEN.term_rows))
        self.owner = np.repeat(range(len(margins)), [len(own.terms) for own in margins])
        self.place = np.arange(len(terms)) - self.owner.searchsorted(self.owner)
        self.widths = np.array([own.main for own in margins])
        self.is_main = self.place < self.widths[self.owner]
        self.raw, self.terms = terms, self._standard(terms)
        self.children = [j for j in range(design.nodes) if not design.columns[j].past[1]]
        self.term_variances = np.zeros((len(margins), len(terms)))
        self.products: list[dict[Factors, float]] = [defaultdict(float) for _ in margins]
        self.innovations = [
            self._innovations(j, self.terms[self.mains(j)]) for j in range(len(margins))
        ]
        self.new_shares = np.array(
            [(own**2 @ self.shares).min(initial=1) for own in self.innovations]
        )
        self.floors = constants.CHOSEN.noise_floor * self.new_shares.clip(LEAST_NEW)
        self.residuals = self.innovations
        self.gain_of_curves, self.effects = np.zeros(len(margins)), [np.zeros(0)] * len(margins)
        self.in_mean = self.evidence(self.innovations)[0]
        is_factor = self.is_main & (self.widths[self.owner] <= MOST_PRODUCT_TERMS)
        factors = terms[is_factor], self.owner[is_factor]
        search = ProductSearch(*factors, self.widths, self.shares, self.rows)
        for _ in range(constants.CHOSEN.rounds):
            self.term_variances += self.evidence(self.residuals)[1]
            for j in (own for own in self.children if self.widths[own] <= MOST_PRODUCT_TERMS):
                for own, size in search.in_residuals(
                    j, self.residuals[j], self.term_variances[j, is_factor]
                ):
                    self.products[j][own] += size
            self.residuals = [self._residuals(j) for j in range(len(margins))]

    def add_unseen_products(self) -> None:
        is_label = np.array([not own.is_continuous for own in self.design.columns])
        nearness, nonlinearity = self._nearness, self.nonlinearity
        offers = [
            dict(unseen_products(nearness[j], nonlinearity[j], self.widths, is_label))
            for j in self.children
        ]
        least = least_affordable(offers, self.widths)
        for j, offered in zip(self.children, offers, strict=True):
            for own, size in offered.items():
                if size > least:
                    self.products[j][own] += size - least

    @cached_property
    def closeness(self) -> Floats:
        """By pair, how much either says of the other."""
        mains, of_column = self.terms[self.is_main], np.eye(len(self.margins))[self.owner]
        squares = of_column[self.is_main].T @ (mains * self.shares @ self.terms.T) ** 2
        found = (
            self.term_variances + 1e-6 * squares * self.is_main
        ) @ of_column  # Squares settle ties.
        for child, own in enumerate(self.products):
            for pair, variance in own.items():
                found[child, list(pair)] += variance
        return found + found.T

    @cached_property
    def nonlinearity(self) -> Floats:
        """From 0 to 1: how far a column, or one close to it, is not linear in the others."""
        own = self.gain_of_curves / (self.gain_of_curves + constants.CHOSEN.nonlinearity)
        return np.maximum(own, (self._nearness * own).max(axis=1))

    @cached_property
    def in_variance(self) -> Floats:
        """Like `in_mean`, the log Bayes factor of each column alone."""
        return self.evidence(self._variance_responses(self.innovations))[0]

    @property
    def _nearness(self) -> Floats:
        return self.closeness / (self.closeness + constants.CHOSEN.closeness)

    def lengths(self) -> Ints:
        """How many terms of each column some regression needs, for a mean or for a variance."""
        in_variance = self.evidence(self._variance_responses(self.residuals))[1] * (self.place < 2)
        lengths = self.widths.copy()
        np.maximum.at(
            lengths, self.owner, (self.place + 1) * (self.term_variances + in_variance).any(axis=0)
        )
        return lengths

    def _variance_responses(self, residuals: Sequence[Floats]) -> list[Floats]:
        """The size of an ordered column's residual, or the other contrasts of a code."""
        found = []
        for column, (own, margin) in enumerate(zip(residuals, self.margins, strict=True)):
            higher = (self.owner == column) & ~self.is_main & (self.place < margin.responses)
            terms = self._standard(np.abs(own)) if higher.sum() == 1 else self.terms[higher]
            found.append(self._innovations(column, terms))
        return found

    def mains(self, column: int) -> Ints:
        return np.flatnonzero(self.is_main & (self.owner == column))

    def evidence(self, responses: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The log Bayes factor of each column's basis, and the variance that each term earns."""
        count = len(self.margins)
        sizes = np.array([len(own) * (j in self.children) for j, own in enumerate(responses)])
        stacked = np.vstack([own[:size] for own, size in zip(responses, sizes, strict=True)])
        of_child = np.eye(count)[np.repeat(range(count), sizes)]
        stacked = stacked / np.sqrt(stacked**2 @ self.shares + 1e-9)[:, None]
        shared = (self.terms @ (stacked * self.shares).T) ** 2
        # White's variance, so that a few noisy rows cannot make a term relevant.
        noise = np.maximum(self.terms**2 @ (stacked**2 * self.shares).T - shared, 0.5)
        gains, explained = self.rows / 2 * (shared / noise) @ of_child, shared @ of_child
        sizes = np.maximum(sizes, 1)
        factors, variances = np.zeros((count, count)), np.zeros_like(gains)
        for column in np.unique(self.owner):
            is_own = self.owner == column
            main, curve = is_own & self.is_main, is_own & ~self.is_main
            line = log_bayes_factors(gains[main].sum(axis=0), main.sum() * sizes, self.rows)
            variances[main] = clearness(line) * explained[main].mean(axis=0) / sizes
            factors[column] = line
            if curve.any():
                curved, variances[curve] = self._curve(gains[curve], explained[curve], sizes)
                factors[column] = np.maximum(line, 0) + np.maximum(curved, 0)
            variances[is_own, column] = factors[column, column] = 0
        variances = constants.CHOSEN.amplitude * variances.T - LEAST_VARIANCE / self.rows
        return factors.T, np.maximum(variances, 0)

    def _curve(self, gains: Floats, explained: Floats, sizes: Ints) -> tuple[Floats, Floats]:
        """An average over the length of the basis."""
        lengths = np.arange(1.0, len(gains) + 1)[:, None]
        factors = log_bayes_factors(gains.cumsum(axis=0), lengths * sizes, self.rows)
        factors -= np.log(lengths * (lengths + 1))
        a_term = softmax(factors, axis=0) * explained.cumsum(axis=0) / lengths / sizes
        factor = logsumexp(factors, axis=0)
        return factor, clearness(factor) * (
            np.minimum(lengths.T / lengths, 1) ** constants.CHOSEN.decay @ a_term
        )

    def _residuals(self, child: int) -> Floats:
        """Of the ridge regression on the most relevant blocks. It notes what curves gain, too."""
        innovations, variances = self.innovations[child], self.term_variances[child]
        if child not in self.children or not len(innovations):
            return innovations
        strengths = np.bincount(self.owner, variances, len(self.margins))
        least = np.sort(strengths)[:-MOST_BLOCKS].max(initial=0) + 1e-12
        variances = variances * np.clip(strengths / least - 1, 0, 1)[self.owner]
        used = np.flatnonzero(variances)
        blocks, priors = [self.terms[used]], [variances[used]]
        for (a, b), variance in self.products[child].items():
            blocks.append(
                self._standard(products(self.raw[self.mains(a)], self.raw[self.mains(b)]))
            )
            priors.append(np.full(len(blocks[-1]), variance))
        terms = (
            self._innovations(child, np.vstack(blocks)) * np.sqrt(np.concatenate(priors))[:, None]
        )
        gram, shared = (terms * self.shares @ own.T for own in (terms, innovations))
        noises = []
        for own in np.flatnonzero(self.is_main[used]), np.arange(len(terms)):
            inverse = np.linalg.inv(gram[np.ix_(own, own)] + np.eye(len(own)) / self.rows)
            left = innovations - (inverse @ shared[own]).T @ terms[own]
            freedom = max(1 - (len(own) - inverse.trace() / self.rows) / self.rows, 0.1)
            noises.append(left**2 @ self.shares / freedom + self.floors[child])
        slopes = inverse @ shared
        sizes = (slopes**2 / noises[1]).mean(axis=1) / inverse.diagonal()
        self.effects[child] = sizes[: len(used)][self.is_main[used]]
        self.gain_of_curves[child] = max(np.log(noises[0] / noises[1]).mean() / 2, 0)
        return left

    def _innovations(self, column: int, terms: Floats) -> Floats:
        """What the covariates and the column's own past leave of these terms."""
        columns = self.design.columns
        is_given = np.arange(len(columns)) >= self.design.nodes
        is_given |= [own.past[1] > 0 and own.past[0] == columns[column].name for own in columns]
        given = self.terms[self.is_main & is_given[self.owner]]
        axes = whitening(given * self.shares @ given.T, 1e-9).T @ given
        return terms - terms * self.shares @ axes.T @ axes

    def _standard(self, terms: Floats) -> Floats:
        terms = self.centre(terms)
        terms = terms - (terms @ self.shares)[:, None]
        variances = terms**2 @ self.shares
        return terms / np.sqrt(np.where(variances > 1e-12, variances, np.inf))[:, None]
