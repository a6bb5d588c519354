"""A run's drawn DAGs, each with a completed table and the posteriors of its families."""

from collections.abc import Iterable
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Bools, Floats, Ints, Parents
from ordermcmc.core.deadline import check
from ordermcmc.core.graphs.ancestry import kernel_ready, mark_ancestors
from ordermcmc.core.subsampling import systematic
from ordermcmc.effects.weak_parents import WeakParents
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.queries.parameters import paired_draws, scorers_by_table
from ordermcmc.result import Result
from ordermcmc.result.drawn import dags_of
from ordermcmc.result.record import kept

FITS_KEPT, EDGES_KEPT = 4096, 1024
ROWS_FOR_EFFECTS, ROWS_FOR_CHECKS, ROWS_PER_EVENT = 20_000, 4000, 20
"""So many rows size an effect to about 0.03 standard deviations, or show a curve and an overlap."""


class Family(NamedTuple):
    table: int
    child: int
    parents: tuple[int, ...]


class DrawnDags:
    """The DAGs of all chains, in a row."""

    def __init__(self, dags: Parents, weights: Floats) -> None:
        self.dags, self.weights = dags, weights
        self.has_edge = lru_cache(EDGES_KEPT)(self._has_edge)

    @cached_property
    def ancestors(self) -> Bits:
        """Bitsets by [draw, variable]."""
        bitsets = np.zeros((*self.dags.shape[:2], -(-self.dags.shape[1] // 64)), np.uint64)
        mark_ancestors(kernel_ready(self.dags), bitsets)
        return bitsets

    def _has_edge(self, source: int, target: int) -> Bools:
        return np.asarray((self.dags[:, target] == source).any(axis=1))

    def has_path(self, sources: Iterable[int], target: int | slice = slice(None)) -> Bools:
        """By draw, or by [draw, target]: whether a path leads there from any of the sources."""
        own = self.ancestors[:, target]
        bits = [own[..., source >> 6] >> np.uint64(source & 63) for source in sources]
        return np.asarray(np.bitwise_or.reduce(bits) & np.uint64(1), bool)

    def systematic_sample(self, among: Bools, count: int, rng: np.random.Generator) -> Ints:
        """A systematic sample of those draws by their weights, in the chains' order."""
        return systematic(self.weights * among, count, 1 - rng.random())


class Networks:
    """Draw d goes with the table of `scorers[table_of[d]]`. Fits are kept for later questions.

    The scorers and the `dataset` have all the table's rows, or only these `rows`.
    """

    def __init__(self, post: Result, rows: Ints | None = None) -> None:
        self.dataset, self.scorers = post.dataset, scorers_by_table(post)
        if rows is not None:
            self.dataset = post.dataset.take(rows)
            self.scorers = [own.with_data(own.design.dataset.take(rows)) for own in self.scorers]
        self.table_of = paired_draws(post, len(self.scorers))[1]
        self.fit = lru_cache(FITS_KEPT)(self._fit)

    @cached_property
    def weak_parents(self) -> WeakParents:
        return WeakParents(self.scorers[0].design)

    def _fit(self, family: Family) -> LocalPosterior:
        check()
        return self.scorers[family.table].fit_within(family.child, family.parents)


@kept
def drawn_dags(post: Result) -> DrawnDags:
    return DrawnDags(dags_of(post.estimates.draws), post.dag_weights)


def _of_some_rows(post: Result, enough: int) -> Networks:
    """From a random share of a long table, large enough for the events of every column."""
    dataset = post.dataset
    events = [int((own.sides <= 0).sum()) for own in dataset.columns if own.is_survival]
    for column in (own for own in dataset.columns if not own.is_continuous):
        counts = np.bincount(column.values[~column.gaps])
        events.append(counts.sum() - counts.max())
    share = enough / min([dataset.rows, *(max(ROWS_PER_EVENT * own, 1) for own in events)])
    is_plain = dataset.subjects is None and dataset.weights is None and dataset.intervened is None
    if share > 0.8 or dataset.lags or not is_plain:
        return networks_of(post)
    return Networks(post, np.flatnonzero(np.random.default_rng(0).random(dataset.rows) < share))


networks_of = kept(Networks)
quick_networks_of = kept(partial(_of_some_rows, enough=ROWS_FOR_EFFECTS))
rough_networks_of = kept(partial(_of_some_rows, enough=ROWS_FOR_CHECKS))
