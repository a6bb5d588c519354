"""A run's drawn DAGs, each with a completed table and the posteriors of its families."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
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

    def spread(self, among: Bools, count: int, rng: np.random.Generator) -> Ints:
        """A systematic sample of those draws by their weights, in the chains' order."""
        return systematic(self.weights * among, count, 1 - rng.random())


class Networks:
    """Draw d goes with the table of `scorers[table_of[d]]`. Fits are kept for later questions."""

    def __init__(self, post: Result) -> None:
        self.scorers = scorers_by_table(post)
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


networks_of = kept(Networks)
