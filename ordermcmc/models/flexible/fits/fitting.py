"""A family's posterior, on the terms by which its dependences were weighed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.fits.link import Link, links_of
from ordermcmc.models.flexible.fits.measurement import Measurement
from ordermcmc.models.flexible.regressions import Regressions
from ordermcmc.models.flexible.scoring.level import Level, Moments
from ordermcmc.models.flexible.terms.evidence import log_bayes_factors
from ordermcmc.models.flexible.terms.expansion import products
from ordermcmc.models.flexible.terms.margins import MOST_CODES, Margin
from ordermcmc.models.gaussian.scatter import covariance
from ordermcmc.models.gaussian.terms import Regressor, features_of
from ordermcmc.models.interface import LocalPosterior, Values
from ordermcmc.models.logistic import Logistic
from ordermcmc.models.random_effects import parents_means

STEEP = 10.0
"""Where the parents all but decide a label, as at a cutoff, its log odds may be so much steeper."""

RELEVANCE_STEPS = 8
LEAST_RELEVANCE = 0.75
"""A curve or a product is left out if it takes up fewer degrees of freedom than this, for
each of its first two terms."""


@dataclass(frozen=True, eq=False)
class ParentBasis:
    """A parent's terms, and its products with `partners`, each times its entry of `scales`."""

    variable: int
    margin: Margin
    partners: tuple[tuple[int, Margin], ...]
    centres: Floats
    scales: Floats

    @property
    def width(self) -> int:
        return len(self.scales)

    def straightened(self) -> "ParentBasis":
        """Without the curve's terms."""
        kept = np.delete(np.arange(self.width), slice(self.margin.main, len(self.margin.terms)))
        margin = self.margin.mains
        return replace(self, margin=margin, centres=self.centres[kept], scales=self.scales[kept])

    def features(self, values: Values) -> NDArray[Any]:
        margins = {self.variable: self.margin, **dict(self.partners)}
        cells = np.broadcast_arrays(*(values[variable] for variable in margins))
        own, *others = map(Margin.at, margins.values(), cells)
        terms = np.concatenate([own, *(products(own[: self.margin.main], o) for o in others)])
        return (np.moveaxis(terms, 0, -1) - self.centres) * self.scales

    def times(self, values: Values, coefficients: Floats) -> Floats:
        margin, own = self.margin, values[self.variable]
        slopes, end = coefficients * self.scales[:, None], len(margin.terms)
        total = margin.times(own, slopes[:end]) - self.centres @ slopes
        mains = margin.mains.at(own)[..., None] if self.partners else ()
        for other, partner in self.partners:
            for main in mains:
                begin, end = end, end + partner.main
                total = total + main * partner.times(values[other], slopes[begin:end])
        return total


@dataclass(frozen=True, eq=False)
class ByGroup:
    """The products of a parent's main terms with the contrasts of a `group`."""

    variable: int
    margin: Margin
    group: int
    contrasts: Margin

    @property
    def width(self) -> int:
        return self.margin.main * self.contrasts.main

    def features(self, values: Values) -> NDArray[Any]:
        own, groups = np.broadcast_arrays(values[self.variable], values[self.group])
        return np.moveaxis(products(self.margin.at(own), self.contrasts.at(groups)), 0, -1)

    def times(self, values: Values, coefficients: Floats) -> Floats:
        return self.features(values) @ coefficients


class Families:
    """Fits any family of a complete table, or roughly, to draw gaps, of the rows in `design`.

    With a `group`, each parent's main terms have a slope for each level of that covariate.
    """

    def __init__(
        self, regressions: Regressions, design: Design | None = None, group: int | None = None
    ) -> None:
        self.regressions, self.design = regressions, design or regressions.design
        self.is_rough, self.group = design is not None, group
        self._links: dict[int, list[Link]] = {}

    def fit(self, child: int, parents: Sequence[int], is_within: bool = False) -> LocalPosterior:
        """Of the forms that the child's kind allows, the one with the most evidence."""
        fits: Sequence[LocalPosterior]
        is_within &= not self.regressions.is_constant[child]
        if self.design.columns[child].is_continuous:
            fits = [self.measurement(child, parents, own, is_within) for own in self.links(child)]
        else:
            fits = self._logistic(child, parents, is_within)
        return max(fits, key=lambda fit: fit.log_evidence)

    def links(self, child: int) -> list[Link]:
        if child not in self._links:
            column = self.regressions.design.columns[child]
            self._links[child] = links_of(column, self.regressions.weights)
        return self._links[child]

    def measurement(
        self, child: int, parents: Sequence[int], link: Link, is_within: bool = False
    ) -> Measurement:
        design, given = self.design, self.design.regressors(child, parents)
        weights = design.dataset.row_weights(child)
        bases, _ = self._relevant(child, given, is_within)
        terms, clusters = self._in_clusters(child, bases, is_within)
        fitted = partial(Measurement.fitted, child, design.columns[child], link, terms)
        fits = [fitted((), design.values, weights, clusters, is_within)]
        if of_variance := self._variance_terms(fits[0], given, weights):
            fits.append(fitted(of_variance, design.values, weights, clusters, is_within))
        return max(fits, key=lambda fit: fit.log_evidence)

    def _logistic(self, child: int, parents: Sequence[int], is_within: bool) -> list[Logistic]:
        """Levels in an order may move along it, or each in its own way."""
        design, margin = self.design, self.regressions.expansion.margins[child]
        column, weights = design.columns[child], design.dataset.row_weights(child)
        bases, noise = self._relevant(child, design.regressors(child, parents))
        # Log odds move about as much as a share does, over its unexplained variance.
        bases = tuple(replace(own, scales=own.scales / 2 / max(noise, 0.1)) for own in bases)
        levels = np.arange(len(column.levels))
        counts = weights[:, None] * (column.values[:, None] == levels)
        is_ordered = column.kind != "categorical" and not column.gap_level and margin.main
        forms: list[Floats | None] = [margin.at(levels)[0]] if is_ordered else []
        forms += [None] * (not is_ordered or len(levels) <= MOST_CODES)

        def fits_of(shape: tuple[ParentBasis, ...], steepness: float = 1.0) -> list[Logistic]:
            terms, clusters = self._in_clusters(child, shape, is_within)
            features = np.ones((len(weights), 1)) * features_of(terms, design.values)
            fitted = partial(Logistic.fitted, child, terms, features, counts)
            return [fitted(own, clusters, is_within, self.is_rough, steepness) for own in forms]

        # A share levels off at 0 and 1, so it is curved even where the log odds are straight.
        fits, lines = fits_of(bases), tuple(own.straightened() for own in bases)
        if self.is_rough or sum(own.width for own in lines) == sum(own.width for own in bases):
            return fits
        if any(fit.skewed for fit in fits):
            fits += fits_of(lines, STEEP)
        return fits + fits_of(lines)

    def _in_clusters(
        self, child: int, terms: tuple[Regressor, ...], is_within: bool
    ) -> tuple[tuple[Regressor, ...], Clusters | None]:
        """Any fit is as uncertain as the differences between clusters make it."""
        clusters = self.design.clusters(child)
        means = (parents_means(terms, self.design, clusters),) if clusters and is_within else ()
        if self.group is not None:
            terms += tuple(
                self._by_group(own.variable, self.group)
                for own in terms
                if own.variable < self.design.nodes
            )
            # The sandwich then allows for groups that differ in their noise alone.
            weights = self.design.dataset.row_weights(child)
            clusters = clusters or Clusters(np.arange(len(weights)), np.sqrt(weights))
        return (*terms, *means), clusters

    def _by_group(self, parent: int, group: int) -> ByGroup:
        margins = (self.regressions.expansion.margins[own] for own in (parent, group))
        own, other = (margin.mains for margin in margins)
        return ByGroup(parent, own, group, other)

    def _relevant(
        self, child: int, given: Sequence[int], is_within: bool = False
    ) -> tuple[tuple[ParentBasis, ...], float]:
        """Each parent's terms, in units of their prior; and the child's share of noise."""
        regressions, expansion = self.regressions, self.regressions.expansion
        plain = [expansion.main_terms([parent]) for parent in given]
        curved = [expansion.of_block(parent)[expansion.main[parent] :] for parent in given]
        pairs = [
            pair
            for pair in combinations(given, 2)
            if tuple(sorted(pair)) in expansion.block_of and self.group not in pair
        ]
        crossed = [expansion.of_pair(*pair) for pair in pairs]

        def relevance(level: Level) -> tuple[Floats, float]:
            found, mains = np.zeros(expansion.first[-1]), expansion.main_terms([child])
            blocks = plain, curved, crossed
            return found, _relevance(
                level.moments.of(child), mains, *blocks, found
            ) if given else 1.0

        variances, noise = relevance(regressions.within if is_within else regressions.plain)
        if is_within:
            sds = regressions.within.sds / regressions.plain.sds
            variances *= (sds[expansion.first[child]] / sds) ** 2
            # Within subjects, nothing is left of a subject's own columns.
            if constant := [parent for parent in given if regressions.is_constant[parent]]:
                terms = expansion.all_terms(constant)
                variances[terms] = relevance(regressions.plain)[0][terms]
        bases = []
        for parent, own, curve in zip(given, plain, curved, strict=True):
            kept = [own, curve[variances[curve] > 0]]
            margin, partners = expansion.margins[parent].truncated(sum(map(len, kept))), []
            if self.design.columns[parent].censored is not None and not self.is_rough:
                # The terms at a limit are already the means of all that lies beyond it.
                margin = replace(margin, is_linear=False)
            # By the parents' own order, so that a draw does not depend on that of the columns.
            for (first, other), block in zip(pairs, crossed, strict=True):
                if first == parent and variances[block].any():
                    partner = expansion.margins[other]
                    partners.append((other, partner.mains))
                    kept.append(block)
            terms = np.concatenate(kept)
            scales = np.sqrt(variances[terms]) / regressions.plain.sds[terms]
            bases.append(
                ParentBasis(
                    parent, margin, tuple(partners), regressions.plain.centres[terms], scales
                )
            )
        return tuple(bases), noise

    def _variance_terms(
        self, fit: Measurement, given: Sequence[int], weights: Floats
    ) -> tuple[ParentBasis, ...]:
        """The parents whose first terms show in the size of the residuals."""
        regressions, values = self.regressions, self.design.values
        centre, sd = fit.predict(values)
        size = np.abs(fit.scale.score(values[fit.child]) - centre) / sd
        bases = []
        for parent in given:
            margin = regressions.expansion.margins[parent]
            margin = margin.truncated(max(margin.main, 2))
            terms = regressions.expansion.of_block(parent)[: len(margin.terms)]
            own = margin.at(values[parent]) / regressions.plain.sds[terms, None]
            shared = covariance(np.vstack([size, own]), weights)[0]
            ratio = weights.sum() / 2 * (shared[1:] ** 2).sum() / (shared[0] + 1e-12)
            if len(terms) and log_bayes_factors(np.array([ratio]), len(terms), weights.sum()) > 0:
                scales = 1 / regressions.plain.sds[terms]
                bases.append(
                    ParentBasis(parent, margin, (), regressions.plain.centres[terms], scales)
                )
        return tuple(bases)


def _relevance(
    moments: Moments,
    responses: Ints,
    plain: list[Ints],
    curved: list[Ints],
    crossed: list[Ints],
    variances: Floats,
) -> float:
    """Set each block's prior variance to the likeliest, by MacKay's rule. Return the noise's.

    A curve's k-th term has 1 / k of its variance. A single plain term keeps a variance of 1.
    """
    blocks = [*plain, *curved, *crossed]
    terms, block = np.concatenate(blocks), np.repeat(range(len(blocks)), list(map(len, blocks)))
    is_plain, count = np.arange(len(blocks)) < len(plain), max(len(responses), 1)
    is_fixed = is_plain & (np.bincount(block, minlength=len(blocks)) == 1)
    shape = np.ones(len(variances))
    for own in curved:
        shape[own] = 1 / np.arange(1, len(own) + 1)
    gram, shared = moments.gram[np.ix_(terms, terms)], moments.gram[np.ix_(terms, responses)]
    total, rows = moments.gram[responses, responses].sum() / count, moments.rows
    levels, noise = np.where(is_plain, 1.0, 0.1), 0.5
    for _ in range(RELEVANCE_STEPS):
        prior = levels[block] * shape[terms]
        posterior = np.linalg.inv(gram * rows / noise + np.diag(1 / prior))
        slopes = posterior @ shared * rows / noise
        taken = np.bincount(block, 1 - posterior.diagonal() / prior, len(blocks))
        squares = np.bincount(block, (slopes**2).sum(axis=1) / count / shape[terms], len(blocks))
        levels = np.where(is_fixed, 1.0, (squares / np.maximum(taken, 1e-9)).clip(1e-9, 100))
        left = total - np.vdot(slopes, 2 * shared - gram @ slopes) / count
        noise = max(left * rows / max(rows - taken.sum(), 1.0), 1e-8)
    least = LEAST_RELEVANCE * np.bincount(block, minlength=len(blocks)).clip(max=2)
    variances[terms] = (levels * (is_plain | (taken > least)))[block] * shape[terms]
    return min(noise, 1.0)
