"""Scoring every allowed parent set, one size after another, in shards."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Parents, pack_parents
from ordermcmc.core.progress import Progress
from ordermcmc.core.workers import Workers
from ordermcmc.families.model import Model
from ordermcmc.families.search.choices import Choices
from ordermcmc.families.search.colex import Batch, all_sets, binomials, joint_differences, sift
from ordermcmc.families.sets import Sets, with_members
from ordermcmc.models.scorer import Scorer, extras_below

SHARD = 1 << 18
MOST_JOINT_VALUES = 170_000_000  # 1.4 GB: the triples of 1,000 variables.
RECTANGLES = 5


class Shard(NamedTuple):
    """The sets of one child that extend the bases of ranks `first` to before `stop`."""

    choices: Choices
    first: int
    stop: int
    sets: int
    best_below: Floats


@dataclass(frozen=True, eq=False)
class SetsOfSize:
    """What the shards of one size share. `bases` is by the number of members not required."""

    model: Model
    size: int
    bases: dict[int, Parents]
    joint: tuple[Floats, Floats] | None
    is_last: bool


class FullScoring:
    """Remembers what the next size needs: the best subset of every set of the present one."""

    def __init__(
        self, model: Model, choices: list[Choices], workers: Workers, progress: Progress
    ) -> None:
        self.model, self.choices, self.workers, self.progress = model, choices, workers, progress
        smallest = pack_parents([own.required.tolist() for own in choices])
        weights = model.log_weight(np.arange(len(choices)), smallest)
        self.best = list(weights[:, None])
        ratios = np.where(weights > -np.inf, np.inf, -np.inf)
        self.smallest = [
            Sets(*parts).above(-np.inf)
            for parts in zip(smallest[:, None], weights[:, None], ratios[:, None], strict=True)
        ]
        self.joint: dict[int, Floats] = {}
        self.floor = -np.inf

    def count(self, size: int) -> int:
        """The number of families that `sets_of_size` would score."""
        return sum(comb(len(own.pool), size - len(own.required)) for own in self._active(size))

    def sets_of_size(
        self, size: int, floor: float, is_last: bool
    ) -> Iterator[tuple[int, Sets, float]]:
        """Yield a child, some of its sets above the floor, and the sum of the ratios left out.

        The caller may raise `self.floor` on the way.
        """
        self.floor = floor
        self.progress.stage(f"Scoring sets of {size} parent{'s' * (size > 1)}")
        active = self._active(size)
        free = {size - len(own.required) for own in active}
        items = max((len(own.pool) for own in active), default=0)
        bases = {members: all_sets(items, members - 1) for members in free}
        level = SetsOfSize(self.model, size, bases, self._joint_values(size), is_last)
        cost = 1.0 if level.joint and free == {size} else self.model.scorer.cost
        cuts = {members: _cuts(bases[members], items, SHARD / cost) for members in free}
        shards = [
            shard for own in active for shard in self._shards(own, size - len(own.required), cuts)
        ]
        best: list[Floats] = []
        results = self.workers.map(_score_shard, level, ((shard, self.floor) for shard in shards))
        for number, (shard, (sets, dropped, part)) in enumerate(zip(shards, results, strict=True)):
            best.append(part)
            if number + 1 == len(shards) or shards[number + 1].first == 0:
                self.best[shard.choices.child] = best[0] if len(best) == 1 else np.concatenate(best)
                best = []
            self.progress.advance((number + 1) / len(shards))
            yield shard.choices.child, sets, dropped

    def _active(self, size: int) -> list[Choices]:
        return [own for own in self.choices if 0 < size - len(own.required) <= len(own.pool)]

    def _shards(
        self, own: Choices, members: int, cuts: dict[int, list[tuple[int, int]]]
    ) -> Iterator[Shard]:
        end = comb(len(own.pool), members - 1), comb(len(own.pool), members)
        marks = [*(cut for cut in cuts[members] if cut[0] < end[0]), end]
        for (first, before), (stop, after) in pairwise(marks):
            yield Shard(own, first, stop, after - before, self.best[own.child])

    def _joint_values(self, size: int) -> tuple[Floats, Floats] | None:
        """g of all sets of this size and the next, if the score has a g and it saves work."""
        scorer = self.model.scorer
        values = comb(scorer.variables, size + 1)
        if not scorer.has_joint or self.model.parameter_prior:
            return None
        if values > min(MOST_JOINT_VALUES, 2 * self.count(size)):
            return None
        self.joint = {
            k: self.joint[k] if k in self.joint else self._joint_of_size(k)
            for k in (size, size + 1)
        }
        return self.joint[size], self.joint[size + 1]

    def _joint_of_size(self, size: int) -> Floats:
        scorer = self.model.scorer
        bases = all_sets(scorer.variables, size - 1)
        cuts = _cuts(bases, scorer.variables, SHARD / 8 / scorer.cost)
        parts = np.split(bases, [first for first, _ in cuts[1:]])
        values, done = np.empty(comb(scorer.variables, size)), 0
        for part in self.workers.map(_joint_shard, scorer, parts):
            values[done : done + len(part)] = part
            done += len(part)
            self.progress.advance(done / len(values))
        return values


def _cuts(bases: Parents, items: int, sets_per_shard: float) -> list[tuple[int, int]]:
    """Where shards begin: the rank of the first base, and the number of sets before it."""
    extras = extras_below(bases, items)
    before = extras.cumsum() - extras
    marks = np.arange(0, before[-1] + 1, max(int(sets_per_shard), 1))
    return [(first, int(before[first])) for first in sorted({*before.searchsorted(marks).tolist()})]


def _joint_shard(scorer: Scorer, bases: Parents) -> Floats:
    return scorer.joint(bases)


def _score_shard(level: SetsOfSize, task: tuple[Shard, float]) -> tuple[Sets, float, Floats]:
    shard, floor = task
    own, model = shard.choices, level.model
    members = level.size - len(own.required)
    bases = level.bases[members][shard.first : shard.stop]
    choose = binomials(len(model.required), level.size + 2)
    starts: Ints
    if level.joint and not len(own.required):
        starts, scores = np.empty(len(bases), np.int64), np.empty(shard.sets)
        joint_differences(bases, own.pool, own.child, *level.joint, choose, starts, scores)
    else:
        starts, scores = _scores_by_rectangles(model, own, bases)
    prior = float(model.size_prior[level.size]) + own.required_odds
    batch = Batch(bases, shard.first, own.pool, own.odds, prior, starts, scores, shard.best_below)
    best = np.empty(shard.sets)
    room = Sets(np.empty((shard.sets, members), np.int16), np.empty_like(best), np.empty_like(best))
    kept, dropped = sift(batch, choose, floor, best, room, np.empty(members - 1, np.int64))
    parents = with_members(room.parents[:kept].copy(), own.required)
    sets = Sets(parents, room.log_weight[:kept].copy(), room.log_ratio[:kept].copy())
    return sets, dropped, np.empty(0) if level.is_last else best


def _scores_by_rectangles(model: Model, own: Choices, bases: Parents) -> tuple[Ints, Floats]:
    """`extend` gives all bases the same extras, so bases that need about as many go together."""
    extras = extras_below(bases, len(own.pool))
    groups = (extras * RECTANGLES - 1) // max(extras.max(), 1)
    starts, parts, done = np.zeros(len(bases), np.int64), [np.empty(0)], 0
    for group in range(RECTANGLES):
        rows = np.flatnonzero(groups == group)
        if len(rows):
            width = extras[rows].max()
            parts.append(own.scores(model, own.pool[bases[rows]], own.pool[:width]).ravel())
            starts[rows] = done + width * np.arange(len(rows))
            done += len(parts[-1])
    return starts, np.concatenate(parts)
