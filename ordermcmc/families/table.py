"""The weighted parent sets of every variable: all that an engine knows of the data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Parents, pack_parents
from ordermcmc.families.lattice_space import PlusOne
from ordermcmc.families.sets import Sets


class WithPast(NamedTuple):
    """Each of the sets of `parents` has this share of the weight of `same_time[group]`."""

    parents: Parents
    shares: Floats
    group: Ints
    same_time: Parents


@dataclass(frozen=True, eq=False)
class FamilyTable:
    """The allowed parent sets that survived pruning, heaviest first within each child.

    Child j owns rows `start[j]:start[j + 1]`. A weight is the structure prior times the marginal
    likelihood, and is finite. The prior is not normalised. A set's `log_ratio` compares it with
    its heaviest allowed proper subset (+inf if there is none); that subset is in the table.

    Pruning moved at most `pruned_mass` of the posterior, in total variation. `account` tells
    users how the table was made, and holds only what JSON can. A dynamic network's table sums
    each child's sets `with_past` over their lagged parents. A table with a `plus_one` only scouted
    for that, which holds the sets to sample. With a `coarse` table, the orders follow that one, and
    this one gives only the parents within each order.
    """

    start: Ints
    parents: Parents
    log_weight: Floats
    log_ratio: Floats
    max_parents: int
    pruned_mass: float = 0.0
    account: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    with_past: "tuple[WithPast, ...]" = ()
    plus_one: PlusOne | None = None
    coarse: "FamilyTable | None" = None

    @property
    def variables(self) -> int:
        return len(self.start) - 1

    @cached_property
    def children(self) -> Ints:
        """Of each row."""
        return np.repeat(np.arange(self.variables), np.diff(self.start))

    @property
    def sets(self) -> Sets:
        return Sets(self.parents, self.log_weight, self.log_ratio)

    def sets_of(self, child: int) -> Sets:
        rows = self.rows_of(child)
        return Sets(self.parents[rows], self.log_weight[rows], self.log_ratio[rows])

    @property
    def is_cut_short(self) -> bool:
        """By the time limit, so that it lacks sets that may matter."""
        return self.account.get("bound_decided_by") == "time"

    def rows_of(self, child: int) -> slice:
        return slice(self.start[child], self.start[child + 1])

    @classmethod
    def from_sets(cls, log_weights: Sequence[Mapping[tuple[int, ...], float]]) -> "FamilyTable":
        """A table written out: for each child, from sorted parents to log weight."""
        ranked = [sorted(sets, key=sets.__getitem__, reverse=True) for sets in log_weights]
        pairs = list(zip(log_weights, ranked, strict=True))
        log_weight = np.array([sets[parents] for sets, order in pairs for parents in order], float)
        below = np.concatenate([_heaviest_subsets(sets, order) for sets, order in pairs])
        every = [parents for order in ranked for parents in order]
        return cls(
            start=np.cumsum([0, *map(len, ranked)]),
            parents=pack_parents(every),
            log_weight=log_weight,
            log_ratio=log_weight - below,
            max_parents=max(map(len, every)),
        )


def _heaviest_subsets(
    sets: Mapping[tuple[int, ...], float], ranked: Sequence[tuple[int, ...]]
) -> Floats:
    """For each set, the log weight of its heaviest proper subset among them."""

    @cache
    def below(parents: tuple[int, ...]) -> float:
        if 2 ** len(parents) > len(ranked):  # Then the list is the shorter search.
            members = set(parents)
            return next((sets[other] for other in ranked if members > set(other)), -math.inf)
        smaller = [parents[:place] + parents[place + 1 :] for place in range(len(parents))]
        return max((max(sets.get(s, -math.inf), below(s)) for s in smaller), default=-math.inf)

    return np.array([below(parents) for parents in ranked])
