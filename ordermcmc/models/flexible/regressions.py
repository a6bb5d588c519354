"""A complete table, expanded into terms, on which any column can be regressed on any others."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.intercepts import kept_of_means
from ordermcmc.models.flexible.scoring.level import Level, in_blocks
from ordermcmc.models.flexible.terms.expansion import Expansion
from ordermcmc.models.flexible.terms.margins import Margin, margins_of, representative_rows
from ordermcmc.models.flexible.terms.relevance import Relevance
from ordermcmc.models.gaussian.terms import level_values


class Regressions:
    """Without clusters, the levels `within` and `between` are both the `plain` one.

    A column `is_constant` within clusters, and `is_foregone` if its own past fixes it.
    """

    def __init__(
        self,
        design: Design,
        like: "Regressions | None" = None,
        is_rough: bool = False,
    ) -> None:
        """The terms are chosen afresh, unless they are `like` those of others.

        If it `is_rough`, they include only the products that show in a residual.
        """
        self.design, self.weights = design, design.dataset.row_weights()
        self.is_constant = np.zeros(len(design.columns), bool)
        self.is_foregone = _fixed_by_their_past(design)
        margins = like.expansion.margins if like else margins_of(design.columns, self.weights)
        if clusters := design.clusters():
            self.is_constant[:] = [clusters.is_constant(column) for column in design.columns]
            kept = self._kept_of_means(clusters, margins)
        if like:
            self.expansion: Expansion = like.expansion
            inside, among = like.within.relevance, like.between.relevance
        else:
            inside, among = self._relevances(margins, kept if clusters else None)
            for own in () if is_rough else {inside, among}:
                own.add_unseen_products()
            self.expansion = _expansion(design, margins, {inside, among})
        level = partial(Level, design.dataset, self.expansion)
        self.plain = level(inside, self._terms_at)
        self.within: Level = self.plain
        self.between: Level = self.plain
        if clusters:
            means = self._means_of_terms(clusters)
            absorbed = (means - self.plain.centres[:, None]) * (1 - np.sqrt(kept))
            within = partial(self._terms_within, absorbed, clusters.codes)
            self.within = level(inside, within, worth=_worth(kept, self.weights))
            means[self.expansion.all_terms(np.flatnonzero(self.is_foregone).tolist())] = 0
            has_rows = partial(_has_rows, clusters.codes)
            self.between = level(among, partial(np.take, means, axis=1), has_rows)

    def score(self, children: Ints, parents: Parents, trust: float = np.inf) -> Floats:
        """Links among columns that vary are judged within clusters, and the others between them."""
        if not self.is_constant.any():
            return self.within.score(children, parents, trust)
        is_constant = np.append(self.is_constant, False)
        varying = np.where(is_constant[parents] | is_constant[children, None], NO_PARENT, parents)
        scores = self.within.score(children, varying, trust)
        rows = np.flatnonzero((varying != parents).any(axis=1))
        for sign, sets in (1, parents), (-1, varying):
            scores[rows] += sign * self.between.score(
                children[rows], self._means(children[rows], sets[rows]), trust
            )
        return scores

    def penalties(self) -> Floats:
        """By pair, about what a link scores below 0 if its ends have nothing in common."""
        within, between = (level.scores.of(None) for level in (self.within, self.between))
        both = (own.model.penalty + own.curve_error for own in (between, within))
        return np.where(self.is_constant | self.is_constant[:, None], *both)

    def partial_correlations(
        self, child: int, parents: Sequence[int], others: Sequence[int]
    ) -> Floats:
        """Those that would give two single terms the same evidence, or the same chi-square."""
        found = []
        for other in others:
            level = self.between if self.is_constant[[child, other]].any() else self.within
            found.append(
                level.scores.of(child).partial_correlation(
                    child, other, sorted({*parents} - {other})
                )
            )
        return np.array(found)

    def _terms_at(self, rows: Ints) -> Floats:
        return self.expansion.terms([column.take(rows) for column in self.design.columns])

    def _terms_within(self, absorbed: Floats, codes: Ints, rows: Ints) -> Floats:
        return self._terms_at(rows) - absorbed[:, codes[rows]]

    def _means_of_terms(self, clusters: Clusters) -> Floats:
        sums = np.zeros((self.expansion.first[-1], len(clusters.sizes)))
        for rows in in_blocks(len(self.weights), len(sums)):
            some = Clusters(clusters.codes[rows], self.weights[rows])
            sums[:, np.unique(clusters.codes[rows])] += some.sums(self._terms_at(rows))
        return sums / np.maximum(clusters.sizes, 1e-12)

    def _means(self, children: Ints, parents: Parents) -> Parents:
        """Over a cluster, the mean of a variable's past is all but its own."""
        means = np.sort(self._present[parents], axis=1)
        means[:, 1:][means[:, 1:] == means[:, :-1]] = NO_PARENT
        means[means == children[:, None]] = NO_PARENT
        return means

    @cached_property
    def _present(self) -> Parents:
        names = [own.name for own in self.design.columns]
        return np.array(
            [*(names.index(own.past[0] or own.name) for own in self.design.columns), NO_PARENT],
            np.int16,
        )

    def _kept_of_means(self, clusters: Clusters, margins: Sequence[Margin]) -> Floats:
        nodes = self.design.nodes
        plain = Expansion((*(own.mains for own in margins[:nodes]), *margins[nodes:]))
        terms = plain.terms(self.design.columns)
        terms -= np.average(terms, axis=1, weights=self.weights)[:, None]
        varying = np.flatnonzero(~(self.is_constant | self.is_foregone)[:nodes]).tolist()
        return kept_of_means(
            clusters, terms[plain.main_terms(varying)], terms[plain.first[nodes] :]
        )

    def _relevances(
        self, margins: Sequence[Margin], kept: Floats | None
    ) -> tuple[Relevance, Relevance]:
        design, clusters = self.design, self.design.clusters()
        rows = representative_rows(design.columns, margins, self.weights)
        terms = Expansion(tuple(margins)).terms([column.take(rows) for column in design.columns])
        weights = self.weights[rows]
        if clusters is None or kept is None:
            return (Relevance(design, margins, terms, weights, np.asarray),) * 2
        kept = kept[np.unique(clusters.codes[rows])]
        clusters = Clusters(clusters.codes[rows], weights)
        centre = partial(clusters.within, shares=1 - np.sqrt(kept))
        inside = Relevance(design, margins, terms, weights, centre, _worth(kept, weights))
        means = clusters.means(terms)
        return inside, Relevance(design, margins, means, np.ones(len(kept)), np.asarray)


def _expansion(design: Design, margins: Sequence[Margin], relevances: set[Relevance]) -> Expansion:
    lengths = np.max([own.lengths() for own in relevances], axis=0)
    crossed = {pair for own in relevances for pairs in own.products for pair in pairs}
    expansion = Expansion(tuple(map(Margin.truncated, margins, lengths)), tuple(sorted(crossed)))
    names, time = [column.name for column in design.columns], design.dataset.time
    return expansion.as_plain(names.index(time[0])) if time and time[0] in names else expansion


def _worth(kept: Floats, weights: Floats) -> float:
    """The share of the rows that is left when the clusters keep so much of their means."""
    return max(1 - (1 - kept).sum() / weights.sum(), 0.0)


def _fixed_by_their_past(design: Design) -> Bools:
    """The columns that move by one amount at every step, as years of age do, with their lags."""
    by_name, fixed = {column.name: column for column in design.columns}, set()
    for earlier in design.columns:
        if earlier.past[1] == 1 and earlier.kind != "categorical":
            now, before = (
                own.values if (points := level_values(own)) is None else points[own.values]
                for own in (by_name[earlier.past[0]], earlier)
            )
            if np.ptp(now - before) <= 1e-9 * np.ptp(now) and now[0] != before[0]:
                fixed.add(earlier.past[0])
    return np.array([(own.past[0] or own.name) in fixed for own in design.columns])


def _has_rows(codes: Ints, weights: Floats) -> Floats:
    return (np.bincount(codes, weights) > 0).astype(float)
