"""Which curves and products each column's regressions need, and how large they may be.

This is automatic relevance determination (MacKay 1994) by boosting. In each round, a block of terms
gains prior variance as far as it predicts what a ridge regression on the relevant ones leaves. The
first round sees the columns themselves. Every step is continuous in the data.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from scipy.special import logsumexp, softmax

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.design import Design
from ordermcmc.models.flexible import constants
from ordermcmc.models.flexible.evidence import log_bayes_factors
from ordermcmc.models.flexible.expansion import MOST_PRODUCT_TERMS, Factors, products
from ordermcmc.models.flexible.margins import Margin
from ordermcmc.models.gaussian.scatter import covariance, whitening

HEIRS = 7
ROUNDS = 3
RAMP = 0.0, 3.0
"""Between these log Bayes factors, a block goes from no prior variance to all of it."""

DECAY, LEAST_VARIANCE = 6, 0.3
"""Past a curve's last clear term the variances fall by this power, to that many times 1 / rows."""

MOST_BLOCKS, MOST_PRODUCTS = 24, 6
"""Of a column's ridge regression, and of its new products in a round."""

PRODUCT_WORK = 4e9
"""Products are sought among all pairs while that takes no more multiplications than this."""


class Relevance:
    """Variances are in units of a child's noise. Tables are by [child, ...].

    `series` has one for each of the `terms`, and `products` one for each pair of columns.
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
        self.is_main = self.place < np.array([own.main for own in margins])[self.owner]
        self.raw, self.terms = terms, self._standard(terms)
        self.children = [j for j in range(design.nodes) if not design.columns[j].past[1]]
        self.series = np.zeros((len(margins), len(terms)))
        self.products: list[dict[Factors, float]] = [{} for _ in margins]
        self.news = self.residuals = [self._news(j, self.mains(j)) for j in range(len(margins))]
        self.nonlinearity, self.effects = np.zeros(len(margins)), [np.zeros(0)] * len(margins)
        self.marginal = self.evidence(self.news)[0], self.evidence(self._spreads(self.news))[0]
        for _ in range(ROUNDS):
            self.series += self.evidence(self.residuals)[1]
            self._add_products()
            self.residuals = [self._residuals(j) for j in range(len(margins))]
        self._add_heirs()

    @property
    def bent(self) -> Floats:
        """From 0 to 1: how far a column, or one that is close to it, is not linear in the others."""
        own = self.nonlinearity / (self.nonlinearity + constants.CHOSEN.nonlinearity)
        return np.maximum(own, (self._nearness * own).max(axis=1))

    @property
    def _nearness(self) -> Floats:
        return self.closeness / (self.closeness + constants.CHOSEN.closeness)

    def _add_heirs(self) -> None:
        """A child's own children may hide a product of its parents, so its closest have them all."""
        C = constants.CHOSEN
        widths = np.array([own.main for own in self.margins])
        is_label = np.array([not own.is_continuous for own in self.design.columns])
        bent, nearness = self.bent, self._nearness
        for child in self.children:
            near = nearness[child]
            near = near - np.sort(near)[:-HEIRS].max(initial=0)
            for size in 2, 3:
                for own in map(list, combinations(np.flatnonzero(near > 0).tolist(), size)):
                    variance = (
                        C.heredity * bent[child] * near[own].prod() ** (1 / size)
                        - LEAST_VARIANCE / self.rows
                    )
                    if (
                        variance > 0
                        and 0 < widths[own].prod() <= MOST_PRODUCT_TERMS
                        and is_label[own].sum() >= 2 * (size - 2)
                    ):
                        self.products[child][tuple(own)] = (
                            self.products[child].get(tuple(own), 0) + variance
                        )

    @property
    def closeness(self) -> Floats:
        """By pair, how much either says of the other."""
        found = self.series @ np.eye(len(self.margins))[self.owner] + 1e-9 * self.marginal[0]
        for child, own in enumerate(self.products):
            for pair, variance in own.items():
                found[child, list(pair)] += variance
        return found + found.T

    def lengths(self) -> Ints:
        """How many terms of each column some regression needs, for a mean or for a spread."""
        in_spread = self.evidence(self._spreads(self.residuals))[1] * (self.place < 2)
        lengths = np.array([own.main for own in self.margins])
        np.maximum.at(lengths, self.owner, (self.place + 1) * (self.series + in_spread).any(axis=0))
        return lengths

    def _spreads(self, residuals: Sequence[Floats]) -> list[Floats]:
        """The size of an ordered column's residual, or the other contrasts of a code."""
        found = []
        for column, (own, margin) in enumerate(zip(residuals, self.margins, strict=True)):
            higher = (self.owner == column) & ~self.is_main & (self.place < margin.responses)
            terms = self._standard(np.abs(own)) if higher.sum() == 1 else self.terms[higher]
            found.append(self._news(column, terms))
        return found

    def mains(self, column: int) -> Ints:
        return np.flatnonzero(self.is_main & (self.owner == column))

    def evidence(self, responses: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The log Bayes factor of each column's series, and the variance that each term earns."""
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
            variances[main] = _ramp(line) * explained[main].mean(axis=0) / sizes
            factors[column] = line
            if curve.any():
                curved, variances[curve] = self._curve(gains[curve], explained[curve], sizes)
                factors[column] = np.maximum(line, 0) + np.maximum(curved, 0)
            variances[is_own, column] = factors[column, column] = 0
        variances = constants.CHOSEN.amplitude * variances.T - LEAST_VARIANCE / self.rows
        return factors.T, np.maximum(variances, 0)

    def _curve(self, gains: Floats, explained: Floats, sizes: Ints) -> tuple[Floats, Floats]:
        """An average over the length of the series."""
        lengths = np.arange(1.0, len(gains) + 1)[:, None]
        factors = log_bayes_factors(gains.cumsum(axis=0), lengths * sizes, self.rows)
        factors -= np.log(lengths * (lengths + 1))
        a_term = softmax(factors, axis=0) * explained.cumsum(axis=0) / lengths / sizes
        factor = logsumexp(factors, axis=0)
        return factor, _ramp(factor) * (np.minimum(lengths.T / lengths, 1) ** DECAY @ a_term)

    def _add_products(self) -> None:
        count, shares = len(self.margins), self.shares
        widths = np.bincount(self.owner[self.is_main], minlength=count)
        usable = np.flatnonzero(self.is_main & (widths[self.owner] <= MOST_PRODUCT_TERMS))
        mains, owner = self.raw[usable], self.owner[usable]
        if not len(mains):
            return
        correlation = covariance(mains, shares).clip(-0.999, 0.999)
        skew = mains**2 * shares @ mains.T
        most = max(int(np.sqrt(PRODUCT_WORK / mains.size / ROUNDS)), 12)
        for child in (own for own in self.children if widths[own] <= MOST_PRODUCT_TERMS):
            gains, explained = np.zeros((2, count, count))
            for response in self.residuals[child]:
                response = response / np.sqrt(response**2 @ shares + 1e-9)
                alone = mains @ (response * shares)
                near = np.argsort(-(alone**2) - self.series[child, usable])[:most]
                near = near[owner[near] != child]
                pairs, factors, alone = np.ix_(near, near), mains[near], alone[near]
                # What the two factors say by themselves is not their interaction.
                slopes = alone[:, None] - correlation[pairs] * alone
                additive = slopes / (1 - correlation[pairs] ** 2) * skew[pairs]
                shared = (factors * (response * shares) @ factors.T - additive - additive.T) ** 2
                squares = (factors * response) ** 2 * shares @ factors.T**2
                cells = owner[near, None], owner[near]
                np.add.at(gains, cells, self.rows / 2 * shared / np.maximum(squares - shared, 0.1))
                np.add.at(explained, cells, shared)
            terms = np.maximum(np.outer(widths, widths) * widths[child], 1)
            a, b = np.nonzero(
                np.triu(gains > terms, 1) & (terms <= MOST_PRODUCT_TERMS * widths[child])
            )
            factor = log_bayes_factors(gains[a, b], terms[a, b], self.rows)
            least = np.sort(factor)[:-MOST_PRODUCTS].max(initial=np.log(count / 4))
            variances = _ramp(factor - least) * np.minimum(explained[a, b] / terms[a, b], 1)
            for *pair, variance in zip(a.tolist(), b.tolist(), variances.tolist(), strict=True):
                if variance:
                    found = self.products[child].get(tuple(pair), 0.0)
                    self.products[child][tuple(pair)] = (
                        found + constants.CHOSEN.amplitude * variance
                    )

    def _residuals(self, child: int) -> Floats:
        """Of the ridge regression on the most relevant blocks. It also notes the nonlinearity."""
        news, variances = self.news[child], self.series[child]
        if child not in self.children or not len(news):
            return news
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
        terms = self._news(child, np.vstack(blocks)) * np.sqrt(np.concatenate(priors))[:, None]
        gram, shared = (terms * self.shares @ own.T for own in (terms, news))
        noises = []
        for own in np.flatnonzero(self.is_main[used]), np.arange(len(terms)):
            inverse = np.linalg.inv(gram[np.ix_(own, own)] + np.eye(len(own)) / self.rows)
            left = news - (inverse @ shared[own]).T @ terms[own]
            freedom = max(1 - (len(own) - inverse.trace() / self.rows) / self.rows, 0.1)
            noises.append(left**2 @ self.shares / freedom + constants.CHOSEN.noise_floor)
        slopes = inverse @ shared
        sizes = (slopes**2 / noises[1]).mean(axis=1) / inverse.diagonal()
        self.effects[child] = sizes[: len(used)][self.is_main[used]]
        self.nonlinearity[child] = max(np.log(noises[0] / noises[1]).mean() / 2, 0)
        return left

    def _news(self, column: int, terms: Floats | Ints) -> Floats:
        """What the covariates and the column's own past leave of these terms."""
        columns, terms = self.design.columns, self.terms[terms] if terms.ndim == 1 else terms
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


def _ramp(log_factors: Floats) -> Floats:
    return np.interp(log_factors, RAMP, (0, 1))
