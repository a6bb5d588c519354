"""Which terms a table needs.

A term is kept only if it says something of another column, either alone or once the rest of the
table is accounted for. So a table of straight lines keeps one term a column.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column
from ordermcmc.models.flexible.evidence import log_bayes_factors
from ordermcmc.models.flexible.expansion import MOST_PRODUCT_TERMS, Expansion
from ordermcmc.models.flexible.margins import Margin, margin_of
from ordermcmc.models.gaussian.scatter import covariance
from ordermcmc.models.gaussian.selection import Rule, Selected, select

MOST_ROWS = 20_000
"""A curve that so many rows do not show is too faint to mislead."""

SPARE_TERMS = 2
"""Terms past the last that shows. Together they could leave a trace for a false parent to find."""

ROWS_A_TERM = 60
"""The trend and a variable's own past are in each of its families, so with fewer rows than this
for each term they blunt every test. A curve must then be clearer."""

MOST_STEPS, LEAST_LEFT = 24, 1e-4
"""Of forward selection. A term with less variance of its own adds only rounding error."""

PRODUCT_Z, PRODUCTS_A_COLUMN = 3.5, 3
PRODUCT_WORK = 4e9
"""Products are sought among all pairs while that takes no more multiplications than this."""


class Screen:
    """`mains` holds the main terms by [term, row], and `owner` the column of each.

    `residuals` is what forward selection leaves of them, and `affinity[a, b]` what it found each
    of two columns to say of the other. `moves_spread[a, b]` says that a shows in b's spread, or in
    the contrasts of its codes, more than in its mean. `by_product[a, b]` says that a shows in b
    as a factor of a product: its clearest, or one of which neither factor shows alone. With
    `subjects`, only what varies within them counts.

    Persistent series go together by chance, in any shape. So where columns have a past, only what
    is new at each step counts as a response.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        weights: Floats,
        subjects: Ints | None = None,
        time: Sequence[str] = (),
    ) -> None:
        self.margins = [margin_of(column, weights) for column in columns]
        self.lengths = np.array([margin.main for margin in self.margins])
        self.owner = np.repeat(np.arange(len(columns)), self.lengths)
        mains = self._expansion().terms(columns)
        self.sample = spread_rows(mains, weights, MOST_ROWS)
        self.columns = [column.take(self.sample) for column in columns]
        self.weights = weights[self.sample]
        self.clusters = None if subjects is None else Clusters(subjects[self.sample], self.weights)
        means = 0 if self.clusters is None else len(self.clusters.sizes)
        self.total = float(self.weights.sum())
        self.rows = max(self.total - means, 1.0)
        self.mains = self._standard(mains[:, self.sample])
        sources = [own.past[0] if own.past[1] else None for own in columns]
        self.pasts = [np.flatnonzero([own.name == name for name in sources]) for own in columns]
        self.is_dynamic = any(own.past[1] for own in columns)
        is_given = np.array([own.past[1] > 0 or own.name in time for own in columns])
        self.is_trend = [own.name in time[:1] for own in columns]
        self.is_response = ~(is_given & self.is_dynamic)
        self.moves_spread = self._look_at_pairs()
        self._fits: list[Selected] = []
        self.residuals, self.affinity = self._regress()
        self.by_product = np.zeros_like(self.moves_spread)

    def expansion(self) -> Expansion:
        residuals = self._standard(self.residuals) * self.is_response[self.owner, None]
        weighted = residuals * self.weights / self.total
        for column, margin in enumerate(self.margins):
            if len(margin.terms) > margin.main:
                self._lengthen(column, self._gains(column, weighted))
        for column, pasts in enumerate(self.pasts):
            for last in pasts[:1]:  # Beside the same terms of its past, a column's add only news.
                length = min(self.lengths[column], len(self.margins[last].terms))
                self.lengths[last] = max(self.lengths[last], length)
        return replace(self._expansion(), crossed=self._interacting(residuals))

    def predicted(self, columns: Sequence[Column]) -> tuple[Floats, Floats]:
        """The main terms in all the rows, and what forward selection predicts of them."""
        expansion = self._expansion()
        terms = expansion.terms(columns)
        predicted = [fit.slopes @ terms[fit.terms] for fit in self._fits]
        return terms[expansion.main_terms(range(len(columns)))], np.array(predicted)

    def _expansion(self) -> Expansion:
        return Expansion(tuple(map(Margin.truncated, self.margins, self.lengths)))

    def _standard(self, terms: Floats) -> Floats:
        if self.clusters is not None:
            terms = self.clusters.within(terms)
        terms = terms - (terms @ self.weights / self.total)[:, None]
        variances = terms**2 @ self.weights / self.total
        return terms / np.sqrt(np.where(variances > 1e-12, variances, np.inf))[:, None]

    def _series(self, column: int) -> Floats:
        own = self.columns[column]
        return self._standard(self.margins[column].at(own.values, own.censored))

    def _news(self, column: int, terms: Floats, is_main: bool) -> Floats:
        """What the same terms of the column's past leave of these."""
        if not (len(pasts := self.pasts[column]) and len(terms)):
            return terms * self.is_response[column]
        end = self.margins[column].main if is_main else self.margins[column].responses
        past = np.vstack([self._series(own)[:end] for own in pasts.tolist()])
        weighted = past * self.weights
        news = terms - np.linalg.lstsq(weighted @ past.T, weighted @ terms.T, 1e-10)[0].T @ past
        return self._standard(news) if is_main else news  # A persistent level is no spread.

    def _gains(self, column: int, weighted: Floats) -> Floats:
        """What the column's first 1, 2, ... terms add to the log likelihood of each response."""
        return self._gains_of(self._series(column) @ weighted.T)

    def _trend_gains(self, trend: int, weighted: Floats) -> Floats:
        """Given each response's own past, which may stand in for most of a steep trend."""
        series, parts = self._series(trend), []
        for column in range(len(self.columns)):
            terms = self._news(column, series, is_main=True)
            root = np.linalg.cholesky(covariance(terms, self.weights) + 1e-9 * np.eye(len(terms)))
            parts.append(np.linalg.solve(root, terms @ weighted[self.owner == column].T))
        return self._gains_of(np.hstack(parts))

    def _gains_of(self, correlations: Floats) -> Floats:
        explained = np.cumsum(correlations**2, axis=0)
        return -self.rows / 2 * np.log1p(-np.minimum(explained, 1 - 1e-9))

    def _needed(self, gains: Floats) -> Ints:
        """For each response, the number of terms that has the most evidence, if that is clear."""
        counts = np.arange(1.0, len(gains) + 1)[:, None]
        evidence = log_bayes_factors(gains, counts, self.rows)
        if self.is_dynamic:
            evidence -= (ROWS_A_TERM * (counts + SPARE_TERMS) / self.rows) ** 2
        return np.vstack([np.ones(gains.shape[1]), evidence]).argmax(axis=0)

    def _lengthen(self, column: int, gains: Floats) -> None:
        """`gains` are those of the main terms, or of their residuals."""
        margin = self.margins[column]
        curved = (gains[margin.main :] - gains[margin.main - 1])[:, self.owner != column]
        if needed := self._needed(curved).max(initial=0):
            length = min(margin.main + needed + SPARE_TERMS, len(margin.terms))
            self.lengths[column] = max(self.lengths[column], length)

    def _look_at_pairs(self) -> Bools:
        higher = [self._series(c)[own.main : own.responses] for c, own in enumerate(self.margins)]
        count, columns = len(self.mains), len(higher)
        of_higher = np.repeat(np.arange(columns), list(map(len, higher)))
        mains = [self._news(c, self.mains[self.owner == c], True) for c in range(columns)]
        higher = [self._news(c, own, False) for c, own in enumerate(higher)]
        weighted = np.vstack([*mains, *higher]) * self.weights / self.total
        levels = self.mains * self.is_response[self.owner, None] * self.weights / self.total
        moves_spread = np.zeros((columns, columns), bool)
        for column in np.unique(self.owner):
            in_mean, in_spread = np.split(self._gains(column, weighted), [count], axis=1)
            in_level = self._gains(column, levels) if self.is_dynamic else in_mean
            self._lengthen(column, in_mean)
            if self.is_dynamic and self.is_trend[column]:
                self._lengthen(column, self._trend_gains(column, weighted[:count]))
            is_more = in_spread[-1] > np.bincount(self.owner, in_level[-1], columns)[of_higher]
            needed = self._needed(in_spread) * (is_more & (of_higher != column))
            moves_spread[column, of_higher[needed > 0]] = True
            self.lengths[column] = needed.max(initial=self.lengths[column])
        responses = np.where(moves_spread.any(axis=0), [own.responses for own in self.margins], 0)
        self.lengths = np.maximum(self.lengths, responses)
        return moves_spread

    def _regress(self) -> tuple[Floats, Floats]:
        expansion, columns = self._expansion(), len(self.columns)
        terms = self._standard(expansion.terms(self.columns))
        gram, owner = covariance(terms, self.weights), np.repeat(range(columns), self.lengths)
        residuals, affinity = self.mains.copy(), np.zeros((columns, columns))
        # A term must add more than the best of so many would by chance.
        rule = Rule(int(min(MOST_STEPS, self.rows / 4)), np.log(len(gram)) + 1, LEAST_LEFT)
        for residual, response in zip(residuals, expansion.main_terms(range(columns)), strict=True):
            fit = select(gram, response, owner == owner[response], self.rows, rule)
            self._fits.append(fit)
            residual -= fit.slopes @ terms[fit.terms]
            np.add.at(affinity[owner[response]], owner[fit.terms], fit.gains)
        return residuals, affinity + affinity.T

    def _interacting(self, residuals: Floats) -> tuple[tuple[int, int], ...]:
        """Pairs whose product says something of a third column, by a self-normalised sum."""
        sizes = np.bincount(self.owner, minlength=len(self.columns))
        usable = np.flatnonzero(sizes[self.owner] <= MOST_PRODUCT_TERMS)
        mains, owner, weights = self.mains[usable], self.owner[usable], self.weights
        correlation = covariance(mains, weights).clip(-0.999, 0.999)
        skew = mains**2 * weights @ mains.T
        partners = max(int(np.sqrt(PRODUCT_WORK / max(mains.size, 1))), 12)
        least = np.sqrt(PRODUCT_Z**2 + 2 * np.log(max(len(mains) / 8, 1)))
        clearest = np.zeros(self.by_product.shape)
        for term, column in enumerate(owner):
            closeness = np.abs(correlation[term]) + self.affinity[column, owner]
            near = np.argsort(-closeness)[: partners + sizes[column]]
            near = near[owner[near] != column]
            pairs, factors, own = np.ix_(near, near), mains[near], correlation[term, near]
            # What the two factors say by themselves is not their interaction.
            slopes = (own[:, None] - correlation[pairs] * own) / (1 - correlation[pairs] ** 2)
            additive = slopes * skew[pairs]
            own_term, residual = mains[term], residuals[usable[term]]
            tried = [(own_term, additive)] * (not self.is_dynamic) + [(residual, 0 * additive)]
            for response, known in tried * bool(self.is_response[column]):
                sums = factors * (response * weights) @ factors.T - known - known.T
                squares = factors**2 * (response**2 * weights) @ factors.T**2
                z = np.abs(sums) / np.sqrt(squares + 1e-9)
                z = z.round(6) * (z > least) * (owner[near] != owner[near, None])
                a, b = owner[near[np.argwhere(z).T]]
                np.maximum.at(clearest, (a, b), z[z > 0])
                if response is not own_term:
                    # Where noise is small, nearly every product shows. Most need no head start.
                    is_silent = own**2 * self.rows < least**2
                    is_first = (z == z.max(initial=0)) | (is_silent & is_silent[:, None])
                    self.by_product[a[is_first[z > 0]], column] = True
        clearest = np.triu(clearest, 1) * (np.outer(sizes, sizes) <= MOST_PRODUCT_TERMS)
        is_kept = clearest > np.sort(clearest, axis=None)[: -PRODUCTS_A_COLUMN * len(sizes)].max(
            initial=0
        )
        return tuple((a, b) for a, b in np.argwhere(is_kept).tolist())


def spread_rows(mains: Floats, weights: Floats, most: int) -> Ints:
    """At most so many rows, from the most ordinary to the most extreme, whatever their order."""
    rows = np.flatnonzero(weights)
    if len(rows) <= most:
        return rows
    ranked = rows[np.argsort(np.einsum("tr,tr->r", mains, mains)[rows], kind="stable")]
    return ranked[((np.arange(most) + 0.5) * len(rows) / most).astype(int)]
