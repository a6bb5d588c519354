"""A complete table, expanded into terms, on which any column can be regressed on any others."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.expansion import Expansion
from ordermcmc.models.flexible.intercepts import kept_of_means
from ordermcmc.models.flexible.margins import Margin, margins_of, representative_rows
from ordermcmc.models.flexible.relevance import Relevance
from ordermcmc.models.flexible.score import Score
from ordermcmc.models.gaussian.scatter import covariance
from ordermcmc.models.gaussian.terms import level_values
from ordermcmc.models.rows import RowSummaries


class Moments(NamedTuple):
    gram: Floats
    rows: float


class Level:
    """Rows that count as independent: the table's own, or those within or between its clusters.

    `terms` are standardised. A child's rows are those that `thin` makes of the table's weights.
    """

    def __init__(
        self,
        of: "Regressions",
        relevance: Relevance,
        terms: Floats,
        thin: Callable[[Floats], Floats] = np.asarray,
        worth: float = 1.0,
    ) -> None:
        self.of, self.relevance, self.terms, self.thin, self.worth = (
            of,
            relevance,
            terms,
            thin,
            worth,
        )
        self.moments = RowSummaries(of.design.dataset, self._moments)
        self.scores = RowSummaries(of.design.dataset, self._score)

    def score(self, children: Ints, parents: Parents, is_symmetric: bool) -> Floats:
        scores, groups = np.empty(len(children)), self.scores.group[children]
        for group in np.flatnonzero(np.bincount(groups)):
            chosen = groups == group if groups.any() else slice(None)
            scores[chosen] = self.scores.of(group).of_families(
                children[chosen], parents[chosen], is_symmetric
            )
        return scores

    def _moments(self, weights: Floats) -> Moments:
        weights = self.thin(weights)
        return Moments(covariance(self.terms, weights), float(weights.sum() * self.worth))

    def _score(self, weights: Floats) -> Score:
        return Score(self.of.expansion, self.relevance, *self._moments(weights), self.of.seen)


class Regressions:
    """`terms` are standardised, by `centres` and `spreads`.

    Those of the level `within` are standardised again, by `spreads_within`. Without clusters, the
    levels `within` and `between` are both the `plain` one, and no column `is_constant`.
    `seen[a, b]` is the share of the evidence on a pair that does not come from imputed cells.
    """

    def __init__(
        self, design: Design, seen: Floats | float = 1.0, like: "Regressions | None" = None
    ) -> None:
        """The terms are chosen afresh, unless they are `like` those of others."""
        self.design, self.weights, self.seen = design, design.dataset.row_weights(), seen
        self.is_constant, self.is_foregone = (
            np.zeros(len(design.columns), bool),
            _fixed_by_their_past(design),
        )
        margins = (
            like.expansion.margins if like else margins_of(design.columns, self.weights)
        )
        if clusters := design.clusters():
            self.is_constant[:] = [clusters.is_constant(column) for column in design.columns]
            kept = self._kept_of_means(clusters, margins)
        if like:
            self.expansion, inside, among = (
                like.expansion,
                like.within.relevance,
                like.between.relevance,
            )
        else:
            inside, among = self._relevances(margins, kept if clusters else None)
            self.expansion = _expansion(design, margins, {inside, among})
        self.terms = self.expansion.terms(design.columns)
        self.centres, self.spreads = _standardise(self.terms, self.weights)
        self.spreads_within = np.ones(len(self.terms))
        self.plain = self.within = self.between = Level(self, inside, self.terms)
        if clusters:
            within, between = (
                clusters.within(self.terms, 1 - np.sqrt(kept)),
                clusters.means(self.terms),
            )
            _, self.spreads_within = _standardise(within, self.weights)
            _standardise(between, np.ones(len(kept)))
            self.within = Level(self, inside, within, worth=_worth(kept, self.weights))
            self.between = Level(self, among, between, partial(_has_rows, clusters.codes))

    def score(self, children: Ints, parents: Parents, is_symmetric: bool = True) -> Floats:
        """Links among columns that vary are judged within clusters, and the others between them."""
        if not self.is_constant.any():
            return self.within.score(children, parents, is_symmetric)
        is_constant = np.append(self.is_constant, False)
        varying = np.where(is_constant[parents] | is_constant[children, None], NO_PARENT, parents)
        scores = self.within.score(children, varying, is_symmetric)
        rows = np.flatnonzero((varying != parents).any(axis=1))
        for sign, sets in (1, parents), (-1, varying):
            scores[rows] += sign * self.between.score(
                children[rows], self._means(children[rows], sets[rows]), is_symmetric
            )
        return scores

    def partial_correlations(
        self, child: int, parents: Sequence[int], others: Sequence[int]
    ) -> Floats:
        """Those that would give a pair of single terms the same evidence, or the same chi-square."""
        found = []
        for other in others:
            level = self.between if self.is_constant[[child, other]].any() else self.within
            found.append(
                level.scores.of(child).partial_correlation(
                    child, other, sorted({*parents} - {other})
                )
            )
        return np.array(found)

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
        plain = Expansion((*(own.truncated(own.main) for own in margins[:nodes]), *margins[nodes:]))
        _standardise(terms := plain.terms(self.design.columns), self.weights)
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
        kept, clusters = (
            kept[np.unique(clusters.codes[rows])],
            Clusters(clusters.codes[rows], weights),
        )
        centre = partial(clusters.within, shares=1 - np.sqrt(kept))
        inside = Relevance(design, margins, terms, weights, centre, _worth(kept, weights))
        return inside, Relevance(
            design, margins, clusters.means(terms), np.ones(len(kept)), np.asarray
        )


def _expansion(design: Design, margins: Sequence[Margin], relevances: set[Relevance]) -> Expansion:
    lengths = np.max([own.lengths() for own in relevances], axis=0)
    crossed = {pair for own in relevances for pairs in own.products for pair in pairs}
    expansion = Expansion(tuple(map(Margin.truncated, margins, lengths)), tuple(sorted(crossed)))
    names, time = [column.name for column in design.columns], design.dataset.time
    return expansion.as_plain(names.index(time[0])) if time and time[0] in names else expansion


def _worth(kept: Floats, weights: Floats) -> float:
    """The share of the rows that is left when the clusters keep so much of their means."""
    return max(1 - (1 - kept).sum() / weights.sum(), 0.0)


def _standardise(terms: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """In place. Return the centres and the spreads."""
    shares = weights / weights.sum()
    terms -= (centres := terms @ shares)[:, None]
    terms /= (spreads := np.sqrt(np.einsum("tr,tr,r->t", terms, terms, shares) + 1e-12))[:, None]
    return centres, spreads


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
