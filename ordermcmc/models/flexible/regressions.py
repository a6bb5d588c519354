"""A complete table, expanded into terms, on which any column can be regressed on any others."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.blocks import Moments, new_work
from ordermcmc.models.flexible.dependence import NO_EVIDENCE, weigh
from ordermcmc.models.flexible.expansion import Expansion, Factors
from ordermcmc.models.flexible.intercepts import kept_of_means, spreads_move
from ordermcmc.models.flexible.margins import standardised
from ordermcmc.models.flexible.screen import Screen, spread_rows
from ordermcmc.models.gaussian.scatter import covariance
from ordermcmc.models.gaussian.terms import level_values
from ordermcmc.models.rows import RowSummaries

CHECKED_ROWS = 4096


class Level:
    """Rows that count as independent: the table's own, or those within or between its clusters.

    `terms` are standardised. A child's rows are those that `thin` makes of the table's weights.
    """

    def __init__(
        self, of: "Regressions", terms: Floats, thin: Callable[[Floats], Floats], worth: float = 1.0
    ) -> None:
        self.of, self.terms, self.thin, self.worth = of, terms, thin, worth
        self.moments = RowSummaries(of.design.dataset, self._moments)

    def slopes(self, child: int, response: Floats, predictors: Ints) -> Floats:
        """Least squares in the child's rows, for a response that is a combination of terms."""
        gram = self.moments.of(child).gram
        inverse = np.linalg.pinv(gram[np.ix_(predictors, predictors)], 1e-10, hermitian=True)
        return inverse @ (gram[predictors] @ response)

    def _moments(self, weights: Floats) -> Moments:
        expansion, weights = self.of.expansion, self.thin(weights)
        responses = np.array([margin.responses for margin in expansion.margins])
        mains, total = self.terms[expansion.main_terms(range(len(responses)))], float(weights.sum())
        rows = spread_rows(mains, weights, CHECKED_ROWS)
        sample = self.terms[:, rows] - (self.terms @ weights / (total or 1.0))[:, None]
        shares = weights[rows] / weights[rows].sum()
        leverage = np.array(
            [
                (sample[first : first + count] ** 2).sum(axis=0) / max(count, 1)
                for first, count in zip(expansion.first, responses, strict=False)
            ]
        )
        return Moments(
            covariance(self.terms, weights),
            total * self.worth,
            expansion.first,
            expansion.main,
            responses,
            np.array([column.past[1] for column in self.of.design.columns]),
            expansion.partners,
            self.of.moves_spread,
            self.of.seen,
            leverage * shares @ leverage.T,
            np.ascontiguousarray(sample),
            shares,
        )


class Regressions:
    """`seen` is as in `Moments`. `terms` are standardised, by `centres` and `spreads`.

    Those of the level `within` are standardised again, by `spreads_within`.

    Without clusters, the levels `within` and `between` are both the `plain` one, and no column
    `is_constant`. One that its own past fixes `is_foregone`, and so are its lagged copies.
    `work` follows the time spent in `weigh`, at about 1e10 a second.
    """

    def __init__(
        self,
        design: Design,
        seen: Floats | None = None,
        like: "Regressions | None" = None,
        added: tuple[Factors, ...] = (),
    ) -> None:
        """The terms are chosen afresh, unless they are `like` others, but for `added` products."""
        self.design, self.weights = design, design.dataset.row_weights()
        screen = like or Screen(
            design.columns, self.weights, design.dataset.subjects, design.dataset.time
        )
        self.expansion: Expansion = (
            screen.expansion() if isinstance(screen, Screen) else screen.expansion
        )
        self.expansion = replace(self.expansion, crossed=self.expansion.crossed + added)
        names = [column.name for column in design.columns]
        if design.dataset.time and design.dataset.time[0] in names:  # One time has no trend.
            self.expansion = self.expansion.as_plain(names.index(design.dataset.time[0]))
        self.affinity: Floats = screen.affinity
        self.moves_spread: Bools = screen.moves_spread
        self.by_product: Bools = screen.by_product
        self.seen = np.ones_like(self.affinity) if seen is None else seen
        self.terms = self.expansion.terms(design.columns)
        self.centres, self.spreads = _standardise(self.terms, self.weights)
        self.work, self.is_constant = 0, np.zeros(len(design.columns), bool)
        self.spreads_within = np.ones(len(self.terms))
        self.is_foregone = _fixed_by_their_past(design)
        self.plain = self.within = self.between = Level(self, self.terms, np.asarray)
        if clusters := design.clusters():
            self._split(clusters)

    def _split(self, clusters: Clusters) -> None:
        self.is_constant[:] = [clusters.is_constant(column) for column in self.design.columns]
        varying = np.flatnonzero(~self.is_constant[: self.design.nodes]).tolist()
        covariates = self.expansion.all_terms(range(self.design.nodes, len(self.is_constant)))
        mains = self.expansion.main_terms([own for own in varying if not self.is_foregone[own]])
        kept = kept_of_means(clusters, self.terms[mains], self.terms[covariates])
        measured = [own for own in varying if self.design.columns[own].is_continuous]
        if len(covariates) and measured:
            mains, self.moves_spread = self.expansion.first[measured], self.moves_spread.copy()
            self.moves_spread[np.ix_(measured, measured)] &= spreads_move(
                clusters, self.terms[mains], self.terms[covariates]
            )
        within, between = clusters.within(self.terms, 1 - np.sqrt(kept)), clusters.means(self.terms)
        _, self.spreads_within = _standardise(within, self.weights)
        _standardise(between, np.ones(len(kept)))
        worth = max(1 - (1 - kept).sum() / self.weights.sum(), 0.0)
        self.within = Level(self, within, np.asarray, worth)
        self.between = Level(self, between, partial(_has_rows, clusters.codes))

    def with_products(self, added: tuple[Factors, ...]) -> "Regressions":
        return Regressions(self.design, self.seen, self, added) if added else self

    def level_of(self, child: int) -> Level:
        return self.between if self.is_constant[child] else self.within

    def controls(self, level: Level, child: int, parents: Sequence[int]) -> list[int]:
        """Over a cluster, the mean of a variable's past is all but its own."""
        design, given = self.design, self.design.regressors(child, parents)
        if level is self.within:
            return list(given)
        pasts = (design.columns[own].past[0] for own in given)
        now = (design.dataset.index(p) if p else own for own, p in zip(given, pasts, strict=True))
        return [own for own in dict.fromkeys(now) if own != child]

    @cached_property
    def canonical_order(self) -> Ints:
        """The columns in an order that depends on their values alone, not on their places."""
        expansion, gram = self.expansion, covariance(self.terms, self.weights)
        owner = np.repeat(np.arange(len(expansion.main)), expansion.main)
        mains = expansion.main_terms(range(len(expansion.main)))
        linked = np.bincount(owner, (gram[np.ix_(mains, mains)] ** 2).sum(1), len(expansion.main))
        kurtosis = [standardised(m.knots, m.shares) ** 4 @ m.shares for m in expansion.margins]
        return np.lexsort(np.round([kurtosis, linked], 4))

    def weigh(
        self,
        child: int,
        parents: Sequence[int],
        others: Sequence[int] | Ints,
        is_checked: bool = True,
    ) -> tuple[Floats, float]:
        """The log Bayes factor of each other column as a parent, given the parents but itself.

        Also what the parents add to the log likelihood of one of the child's rows.
        """
        tried, own = np.array(others, np.int64), self.level_of(child)
        if own is self.between or not (is_coarse := self.is_constant[tried]).any():
            return self._weigh(own, child, parents, tried, is_checked)
        found = np.empty(len(tried))
        found[is_coarse], _ = self._weigh(
            self.between, child, parents, tried[is_coarse], is_checked
        )
        found[~is_coarse], gain = self._weigh(own, child, parents, tried[~is_coarse], is_checked)
        return found, gain

    def _weigh(
        self, level: Level, child: int, parents: Sequence[int], others: Ints, is_checked: bool
    ) -> tuple[Floats, float]:
        moments = level.moments.of(child)
        given = np.array(self.controls(level, child, parents), np.int64)
        widest = self._most_terms[min(len(given) + 1, len(self._most_terms) - 1)]
        work = new_work(min(widest, len(moments.gram)), len(moments.shares))
        found, rest = np.empty(len(others)), np.empty(len(given), np.int64)
        gain, controls = weigh(moments, work, int(child), given, others, is_checked, rest, found)
        # A subject's mean of such a column is its first value, which that past holds already.
        if level is not self.within:
            found[self.is_foregone[others] | self.is_foregone[child]] = NO_EVIDENCE
        self.work += (len(others) + 4) * (controls + 32) ** 3
        return found, gain

    @cached_property
    def _most_terms(self) -> list[int]:
        """A bound on the terms of 1, 2, ... columns, with all the products that they are in."""
        expansion = self.expansion
        sizes, blocks = np.diff(expansion.first), expansion.partners[..., 0]
        widths = sizes[: len(blocks)] + (sizes[blocks] * (blocks > 0)).sum(axis=1)
        return np.sort(widths)[::-1].cumsum().tolist()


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
