"""The sign and size of each link: a partial correlation, given the target's other parents."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.queries.consensus import consensus
from ordermcmc.queries.sizes.terms import PlainTerms, residuals
from ordermcmc.result import Result
from ordermcmc.result.lagged import by_lagged_column
from ordermcmc.result.record import kept

PROBABLE, CERTAIN = 0.5 - 1e-9, 0.95 - 1e-9
WEAKEST = 0.05
NEGLIGIBLE = 0.1
MOST_SIZED, MOST_PRODUCTS = 1200, 24
ROWS_IN_ALL, FEWEST_ROWS, MOST_ROWS = 600_000, 1000, 20_000
MONOTONE_SHARE = 0.6
"""A link has a sign if a straight line gives this much of its size."""


class SizedLink(NamedTuple):
    """`source` numbers an input, so with a `lag` it is a lagged column. `given` are inputs too.

    `sign` is 0 at a category of several labels, and where the link is not monotone. `size` is from
    0 to 1, or NaN if it was not measured, and `error` is about its standard error. It is also given
    the `hidden` causes, which are numbered after all inputs.
    """

    source: int
    target: int
    probability: float
    directed: bool
    lag: int = 0
    given: tuple[int, ...] = ()
    sign: int = 0
    size: float = np.nan
    error: float = np.nan
    hidden: tuple[int, ...] = ()

    @property
    def is_negligible(self) -> bool:
        return self.probability >= CERTAIN and self.size + 2 * self.error < NEGLIGIBLE


class Sized(NamedTuple):
    """Links within one time, likeliest first, and the probable ones from other variables' pasts."""

    links: list[SizedLink]
    lagged: list[SizedLink]
    terms: PlainTerms


@kept
def sized_links(post: Result) -> Sized:
    """The links of probability 0.05 or more. Every view takes its arrowheads from these."""
    dataset, n = post.dataset, len(post.labels)
    if post.with_hidden:
        return _measured(sized_links(post.with_hidden), dataset)
    number = {label: place for place, label in enumerate(post.labels)}
    found: dict[frozenset[int], SizedLink] = {}
    for graph in (consensus(post), consensus(post, WEAKEST)):
        for row in (*graph.edges.itertuples(), *graph.dropped.itertuples()):
            ends = number[row.source], number[row.target]
            found.setdefault(frozenset(ends), SizedLink(*ends, row.strength, bool(row.directed)))
    links = sorted(found.values(), key=lambda link: -link.probability)
    always, chances = Design.of(dataset).always, by_lagged_column(dataset, post.estimates.features)
    lagged = [
        SizedLink(n + place, target, chances[0, place, target], True, dataset.lagged[place].past[1])
        for place, target in np.argwhere(chances[0] >= PROBABLE).tolist()
        if not always[n + place, target]
    ]
    lagged.sort(key=lambda link: -link.probability)
    is_parent = always.copy()
    for link in (*links, *lagged):
        is_parent[link.source, link.target] |= link.probability >= PROBABLE
    rows = np.clip(ROWS_IN_ALL // (len(links) + len(lagged) + 1), FEWEST_ROWS, MOST_ROWS)
    terms = PlainTerms(dataset, int(rows))

    def sized(own: list[SizedLink]) -> list[SizedLink]:
        first = own[: MOST_SIZED if dataset.rows else 0]
        given = [np.flatnonzero(is_parent[:, link.target]).tolist() for link in first]
        return [*map(_with_size, [terms] * len(first), first, given), *own[len(first) :]]

    return Sized(sized(links), sized(lagged), terms)


def _measured(whole: Sized, dataset: Dataset) -> Sized:
    """The sizes are still given the hidden causes, which the terms have as last covariates."""
    table, n = whole.terms.dataset, len(dataset.columns)
    causes = table.columns[n:]
    table = replace(table, columns=table.columns[:n], covariates=(*table.covariates, *causes))
    links = [
        link._replace(
            given=tuple(
                v - len(causes) * (v >= n) for v in link.given if not n <= v < n + len(causes)
            ),
            hidden=tuple(
                v + len(dataset.covariates) for v in link.given if 0 <= v - n < len(causes)
            ),
        )
        for link in whole.links
        if max(link.source, link.target) < n
    ]
    return Sized(links, [], PlainTerms(table, table.rows))


def association(post: Result, source: int, target: int) -> SizedLink:
    """The two variables' plain correlation, adjusted for nothing."""
    return _with_size(sized_links(post).terms, SizedLink(source, target, np.nan, False), ())


def _with_size(terms: PlainTerms, link: SizedLink, parents: Sequence[int]) -> SizedLink:
    source, target = link.source, link.target
    if not (terms.varies(source) and terms.varies(target)):  # A past would repeat a cluster's mean.
        parents = [parent for parent in parents if not terms.columns[parent].past[1]]
    link = link._replace(given=tuple(parent for parent in parents if parent != source))
    rows, own = terms.rows_of(source, target), terms.main(source)
    others = [terms.main(other) for other in link.given if other < len(terms.dataset.columns)]
    products = [own * term[:, None] for other in others for term in other.T]
    rich = np.hstack([terms.curved(source), np.hstack([own, *products])[:, :MOST_PRODUCTS]])
    parts = [terms.given(link.given), own, rich, terms.main(target)]
    stacked, count = terms.centred(np.hstack(parts), rows, source, target)
    ends = np.cumsum([part.shape[1] for part in parts])
    if (freedom := count - ends[0]) < 3 or not (own.size and parts[-1].size):
        return link
    left = residuals(stacked[:, ends[0] :], stacked[:, : ends[0]])
    line, rich, child = np.split(left, ends[1:3] - ends[0], axis=1)
    size = _correlation(child, rich, freedom)
    if terms.columns[target].is_continuous:  # A parent may change only the spread.
        size = max(size, _correlation(np.abs(child) - np.abs(child).mean(), line, freedom))
    link = link._replace(size=size, error=freedom**-0.5)
    if terms.has_order(source) and terms.has_order(target):
        slope = (line * child).sum() / (np.linalg.norm(line) * np.linalg.norm(child) + 1e-12)
        if abs(slope) >= MONOTONE_SHARE * size:
            return link._replace(sign=int(np.sign(slope)), size=float(abs(slope)))
    return link


def _correlation(child: Floats, terms: Floats, freedom: float) -> float:
    """The root of the adjusted R² of the child's best explained term."""
    totals = (child**2).sum(axis=0)
    unexplained = (residuals(child, terms) ** 2).sum(axis=0) / totals.clip(1e-12)
    least = unexplained.min(initial=1, where=totals > 1e-6)
    return float(np.sqrt(max(1 - least * freedom / max(freedom - terms.shape[1], 1), 0)))
