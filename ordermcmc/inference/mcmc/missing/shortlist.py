"""The parent sets that may matter under some completion, and the few that one iteration scores.

Each set has a fixed chance of being picked, and a picked set's weight is divided by that chance:
Horvitz and Thompson's rule under Poisson sampling, in which one set's pick is free of another's.
Given a DAG, picking again while keeping its own sets is a Gibbs step, so the chances decide how
well a chain mixes and not what it converges to.

A *full* pick has every set that beats its subsets, so a chain can reach any order. A *restricted*
one has the sets that warm-up saw in use, and a small share of the others.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Bools, Floats, Ints, Parents
from ordermcmc.core.workers import Workers
from ordermcmc.families import FamilyTable
from ordermcmc.families.model import Model
from ordermcmc.families.plausible import table_shares
from ordermcmc.families.sets import MEMBER_KEYS, Index
from ordermcmc.inference.mcmc.missing.chances import log_chances
from ordermcmc.models.scorer import Scorer

ROWS_AT_ONCE = 1 << 18
USUAL_SHARE = 0.002
LEAST_SHARE, SHARE_PER_UNSEEN = 0.04, 2.0


class PickedSets(NamedTuple):
    """The rows that a restricted pick always has, and each child's share of a full pick."""

    favourites: Ints
    shares: Floats


class Shortlist:
    """The sets of a pooled `table`, of which the `usual` ones are probable by its weights.

    Sets whose family has no gap are scored once.
    """

    def __init__(
        self, table: FamilyTable, completed: Model, has_gaps: Bools, workers: Workers
    ) -> None:
        self.table, self.child = table, table.children
        self.index, count = Index(table.parents, _child_keys(self.child)), len(self.child)
        in_sets = np.append(has_gaps[: table.variables], False)
        self.is_touched = in_sets[self.child] | in_sets[table.parents].any(axis=1)
        self.is_touched |= has_gaps[table.variables :].any()
        parts = np.array_split(np.arange(count), 1 + count // ROWS_AT_ONCE)
        self.log_prior = np.concatenate(
            [completed.log_prior(self.child[rows], table.parents[rows]) for rows in parts]
        )
        # Scorers share work between neighbours whose last parents are the same.
        self.rank = np.argsort(np.lexsort(np.sort(table.parents, axis=1).T))
        self.set_chances(log_chances(table, workers))
        self.usual = np.flatnonzero(self.is_touched & (table_shares(table, workers) > USUAL_SHARE))
        self.fixed = np.zeros(count)
        fixed = np.flatnonzero(~self.is_touched)
        self.fixed[fixed] = self._scored(fixed, completed.scorer)

    def set_chances(self, log_chance: Floats) -> None:
        self.log_chance = log_chance
        is_sure = log_chance >= 0
        self.sure, self.others = np.flatnonzero(is_sure), np.flatnonzero(~is_sure)
        # A set is picked if a Poisson process of rate 1 has a point in its interval.
        self.reach = np.append(0, np.cumsum(-np.log(-np.expm1(log_chance[self.others]))))
        touched = np.exp(log_chance) * self.is_touched
        self.rescored_by_child = np.bincount(self.child, touched)
        self.full = PickedSets(
            np.flatnonzero(np.isposinf(self.table.log_ratio)), np.ones(len(self.rescored_by_child))
        )

    def active_set_of(self, dags: Parents) -> PickedSets:
        """A share follows the probability of unseen sets, which those seen once estimate."""
        rows, times = np.unique(self.rows_of(dags), return_counts=True)
        unseen = np.bincount(self.child[rows], times == 1) / len(dags)
        shares = np.clip(SHARE_PER_UNSEEN * unseen, LEAST_SHARE, 1)
        return PickedSets(np.union1d(rows, self.full.favourites), shares)

    def rescored(self, active: PickedSets) -> float:
        """About how many sets of a pick must be scored."""
        return float(
            self.is_touched[active.favourites].sum() + active.shares @ self.rescored_by_child
        )

    def pick(self, kept: Ints, active: PickedSets, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Ascending rows, with the kept ones among them, and the log chance that each had."""
        points = np.sort(rng.random(rng.poisson(self.reach[-1]))) * self.reach[-1]
        full = np.append(
            self.sure, _distinct(self.others[self.reach.searchsorted(points, "right") - 1])
        )
        lucky = full[rng.random(len(full)) < active.shares[self.child[full]]]
        rows = _distinct(np.sort(np.concatenate([lucky, active.favourites, kept]), kind="stable"))
        log_chance = self.log_chance[rows] + np.log(active.shares)[self.child[rows]]
        log_chance[rows.searchsorted(active.favourites)] = 0
        return rows, log_chance

    def log_weights(self, rows: Ints, scorer: Scorer) -> Floats:
        log_weight, is_touched = self.fixed[rows], self.is_touched[rows]
        log_weight[is_touched] = self._scored(rows[is_touched], scorer)
        return log_weight

    def _scored(self, rows: Ints, scorer: Scorer) -> Floats:
        log_weight, places = self.log_prior[rows], np.argsort(self.rank[rows])
        alike = rows[places]
        log_weight[places] += scorer.score(self.child[alike], self.table.parents.take(alike, 0))
        return log_weight

    def rows_of(self, dags: Parents) -> Ints:
        """The row of each family of (..., variables, width), all of which must be listed."""
        keys = MEMBER_KEYS[dags].sum(axis=-1) + _child_keys(np.arange(dags.shape[-2]))
        return self.index.find(keys)


def _distinct(ascending: Ints) -> Ints:
    is_new = np.ones(len(ascending), bool)
    is_new[1:] = ascending[1:] != ascending[:-1]
    return ascending[is_new]


def _child_keys(children: Ints) -> Bits:
    return MEMBER_KEYS[children] * MEMBER_KEYS[-2]
