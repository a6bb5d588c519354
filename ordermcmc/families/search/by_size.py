"""The search for parent sets: every set of each size, while it pays and the budget lasts."""

from functools import cached_property
from itertools import groupby
from operator import itemgetter

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.deadline import with_grace
from ordermcmc.core.errors import TooLargeError
from ordermcmc.core.machine import memory_limit
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers
from ordermcmc.families.model import Model
from ordermcmc.families.plausible import PlausibleOrders, fitting_orders, set_shares, strong_sets
from ordermcmc.families.search.budget import COUNTED, WEIGHTY, Budget
from ordermcmc.families.search.candidates import Widened
from ordermcmc.families.search.choices import choices_of
from ordermcmc.families.search.full import FullScoring
from ordermcmc.families.search.pruning import early_floor
from ordermcmc.families.sets import Sets, join
from ordermcmc.families.table import FamilyTable

LEAST_AUTO_BOUND = 3
BYTES_PER_SET = 100


class ParentSetSearch:
    """The sets found so far, and how.

    All sets of up to `full_size` parents are scored and kept. If `screened_size` is one more,
    all sets of that size were scored too, but only those that beat their subsets were kept.
    Given a `coarse` table, it seeks the sets that matter in that table's orders, not in its own.
    """

    def __init__(
        self,
        model: Model,
        prune: float,
        budget: Budget,
        workers: Workers,
        progress: Progress,
        coarse: FamilyTable | None = None,
    ) -> None:
        self.model, self.prune, self.budget = model, prune, budget
        self.guide = strong_sets(coarse) if coarse else None
        self.workers, self.progress = workers, progress
        self.choices = choices_of(model)
        self.is_auto = model.options.max_parents == "auto"
        self.most_required = max(len(own.required) for own in self.choices)
        self.largest = max(len(own.required) + len(own.pool) for own in self.choices)
        self.learnable = max(model.scorer.most_parents, self.least_bound)
        most = min(self.most_required + budget.most_parents, self.learnable)
        asked = most if self.is_auto else None
        self.bound = min(self.largest, asked or int(model.options.max_parents))
        self.full_size = self.screened_size = self.scored = self.counted = self.rounds = 0
        self.dropped, self.is_cut_short = 0.0, False
        self.parts: list[list[Sets]] = []
        self.widened: dict[int, Widened] = {}
        self.positions: Ints | None = None
        self.mass_by_size: Floats | None = None
        self.mass_outside: list[float] = []

    def sets_of(self, child: int, log_ratio: float | None = None) -> Sets:
        """The child's sets within the bound; with `log_ratio`, only those above it."""
        parts = self.parts[child][:]
        if child in self.widened:
            parts.append(self.widened[child].sets)
        sets = join(parts if log_ratio is None else [part.above(log_ratio) for part in parts])
        if sets.parents.shape[1] > max(self.bound, 1):
            sets = sets.pick(sets.sizes <= self.bound)
            sets = sets._replace(parents=sets.parents[:, : max(self.bound, 1)])
        return sets

    def release(self, child: int) -> Sets:
        """The child's sets, which the search then forgets, to save memory."""
        sets = self.sets_of(child)
        self.parts[child] = []
        self.widened.pop(child, None)
        return sets

    @property
    def least_bound(self) -> int:
        return max(LEAST_AUTO_BOUND, self.most_required + 1)

    def score_in_full(self) -> bool:
        """Score size after size. Say whether that settled the matter within the budget."""
        full = FullScoring(self.model, self.choices, self.workers, self.progress)
        self.parts = [[sets] for sets in full.smallest]
        self.scored, cost = len(self.parts), self.model.scorer.cost
        must_finish = not self.is_auto and self.model.options.candidates == 0
        if must_finish:
            _check_memory(sum(map(full.count, range(self.bound))) * 16, self.bound)
        for size in range(1, self.bound + 1):
            if not must_finish and not self._affords(full, size):
                return False
            is_last = size == self.bound or not (must_finish or self._affords(full, size + 1))
            room = np.inf if must_finish or size == 1 else self.budget.to_keep(self.is_auto)
            with with_grace(size == 1):
                if not self._score_size(full, size, is_last, room):
                    return False
            if self.is_auto and size >= min(self.least_bound, self.bound):
                self.look()
                weighty = self._weighty_size()
                looks_further = (
                    size == weighty + 1 and full.count(size + 1) * cost <= self.budget.cheap
                )
                if size > weighty and not (looks_further and not is_last):
                    self.bound = self.full_size = min(size, max(weighty + 1, self.least_bound))
                    break
        return True

    def settle_bound(self) -> None:
        """Under `auto`, end one size past the last that carries weight."""
        if self.is_auto:
            self.bound = min(self.bound, max(self._weighty_size() + 1, self.least_bound))

    def cut_short(self) -> None:
        """Out of time, end at the largest set that has been found."""
        sizes = [int(own.sets.sizes.max(initial=0)) for own in self.widened.values()]
        self.bound, self.is_cut_short = max(self.screened_size, self.most_required, *sizes), True

    def _affords(self, full: FullScoring, size: int) -> bool:
        return full.count(size) <= self.budget.to_score(size, self.is_auto, self.model.scorer.cost)

    def _score_size(self, full: FullScoring, size: int, is_last: bool, room: float) -> bool:
        """Score all sets of one size. If too many matter, say False and keep the undominated."""
        count = full.count(size)
        floor = early_floor(self.prune, size, count)
        found: list[tuple[int, Sets]] = []
        counted, kept, dropped = self.counted, 0, 0.0
        for child, sets, ratios in full.sets_of_size(size, floor, is_last):
            if counted <= room:
                counted += int(np.count_nonzero(sets.log_ratio > COUNTED))
                if counted > room:
                    found = [(other, part.above(0)) for other, part in found]
                    full.floor = 0.0
            found.append((child, sets if counted <= room else sets.above(0)))
            dropped += ratios
            kept += len(found[-1][1].parents)
            if kept > self.budget.kept_if_asked_for and counted <= room:
                _check_memory(kept * BYTES_PER_SET, self.bound)
        self.scored += count
        self.screened_size = size
        if counted <= room:
            self.full_size, self.counted = size, counted
            self.dropped += dropped
        for child, pairs in groupby(found, key=itemgetter(0)):
            self.parts[child].append(join([sets for _, sets in pairs]))
        return counted <= room

    @cached_property
    def orders_seen(self) -> PlausibleOrders:
        return PlausibleOrders(
            self.workers, (self.sets_of(j, COUNTED) for j in range(len(self.parts)))
        )

    def look(self) -> None:
        self.progress.stage("Finding the parent sets that matter")
        strong = self.guide or [self.sets_of(own.child, 0) for own in self.choices]
        self.positions = self.orders_seen.positions(strong)

    def fits(self, child: int) -> Ints:
        assert self.positions is not None
        return fitting_orders(self.positions, child)

    def _weighty_size(self) -> int:
        """The largest size that carries weight in the orders last looked at."""
        tasks = ((self.sets_of(own.child, COUNTED), self.fits(own.child)) for own in self.choices)
        masses = self.workers.map(_mass_by_size, self.bound, tasks)
        self.mass_by_size = np.array(list(masses))
        return int(np.flatnonzero(self.mass_by_size.max(axis=0) >= WEIGHTY).max(initial=0))


def _mass_by_size(bound: int, task: tuple[Sets, Ints]) -> Floats:
    return np.bincount(task[0].sizes, set_shares(*task)[0], bound + 1).astype(float)


def _check_memory(needed: float, bound: int) -> None:
    if needed > memory_limit():
        raise TooLargeError(
            f"The sets of up to {bound} parents need over {needed / 1e9:,.0f} GB of memory. "
            "Lower `max_parents`, raise `prune`, or leave `candidates` at auto."
        )
