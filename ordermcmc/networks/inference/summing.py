"""The probability of rows under one network, with their discrete gaps summed out exactly."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bools, Floats, Ints, distinct
from ordermcmc.core.errors import TooLargeError
from ordermcmc.core.graphs.elimination import elimination_order
from ordermcmc.core.graphs.named import parents_first
from ordermcmc.data.dataset import Column
from ordermcmc.models.dirichlet.table import Table
from ordermcmc.models.interface import Conditional
from ordermcmc.networks.inference.elimination import Factor, log_sum_product

MOST_CELLS = 2**25
_CELLS_AT_ONCE = 2**21
# Past this, rows with different gaps are better taken apart than summed over all of them.
_CELLS_TO_SHARE = 2**11


@dataclass(frozen=True, eq=False)
class Rows:
    """`values[variable]` is (rows, 1) or, where gaps were drawn, (rows, draws).

    `gaps` and `sides` are by [variable, row]. A gap's value is 0 until it is drawn. A censored cell
    is a gap that lies on one side of its value.
    """

    levels: tuple[int, ...]
    values: list[NDArray[Any]]
    gaps: Bools
    sides: NDArray[np.int8]
    known: dict[Conditional, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Rows":
        values = [np.where(column.gaps, 0, column.values)[:, None] for column in columns]
        levels = tuple(len(column.levels) for column in columns)
        sides = np.array([column.sides for column in columns])
        return cls(levels, values, np.array([own.gaps for own in columns]) | (sides != 0), sides)

    def with_subjects(self, codes: Ints, count: int) -> "Rows":
        """With the subject as one more variable. A code below 0 is a gap."""
        values, gaps = [*self.values, codes.clip(0)[:, None]], np.vstack([self.gaps, codes < 0])
        return Rows((*self.levels, count), values, gaps, np.pad(self.sides, [(0, 1), (0, 0)]))

    def __len__(self) -> int:
        return self.gaps.shape[1]

    def __getitem__(self, rows: slice | Ints | Bools) -> "Rows":
        values = [own[rows] for own in self.values]
        return Rows(self.levels, values, self.gaps[:, rows], self.sides[:, rows])

    @cached_property
    def unseen(self) -> Bools:
        """The gaps of which nothing is known."""
        return self.gaps & (self.sides == 0)

    @cached_property
    def incomplete(self) -> set[int]:
        return set(np.flatnonzero(self.gaps.any(axis=1)).tolist())

    @cached_property
    def patterns(self) -> tuple[Ints, Ints]:
        """One row for each pattern of gaps, and the pattern of each row."""
        return distinct(np.vstack([self.gaps, self.unseen]).T)

    def with_values(self, values: list[NDArray[Any]]) -> "Rows":
        return replace(self, values=values)

    def log_density(self, local: Conditional) -> Floats:
        """Of a family without gaps. Networks that share it share the work."""
        if local not in self.known:
            self.known[local] = local.log_density(self.values)
        return self.known[local]


def relevance(families: Sequence[Conditional], gaps: Bools, keep: Sequence[int]) -> Bools:
    """By [variable, row], what is given or kept, and its ancestors. The rest sums to 1."""
    relevant = ~gaps
    relevant[list(keep)] = True
    for child in reversed(parents_first({local.child: local.parents for local in families})):
        for parent in families[child].parents:
            relevant[parent] |= relevant[child]
    return relevant


def log_joint(
    families: Sequence[Conditional], rows: Rows, keep: Sequence[int], relevant: Bools
) -> Floats:
    """log P(the row, each combination of the discrete variables `keep`), by [*keep, row, draw]."""
    needed = list(compress(families, relevant.sum(axis=1).tolist()))
    hidden = {
        variable: rows.levels[variable] for variable in rows.incomplete if rows.levels[variable]
    }
    scopes = [tuple(v for v in (local.child, *local.parents) if v in hidden) for local in needed]
    order, cells = elimination_order(scopes, hidden, keep)
    draws = max(values.shape[1] for values in rows.values)
    too_wide = cells > _CELLS_TO_SHARE and (rows.gaps != rows.gaps[:, :1]).any()
    if len(rows) > 1 and (too_wide or cells * len(rows) * draws > _CELLS_AT_ONCE):
        halves = slice(len(rows) // 2), slice(len(rows) // 2, None)
        parts = [log_joint(families, rows[half], keep, relevant[:, half]) for half in halves]
        return np.concatenate(parts, axis=-2)
    if cells * draws > MOST_CELLS:
        raise TooLargeError(
            f"Summing out {len(order)} linked variables needs a table of {cells * draws:,} cells. "
            "Give more of each row's values, or ask about fewer variables at once."
        )
    total, factors = np.zeros((len(rows), draws)), []
    for local, scope in zip(needed, scopes, strict=True):
        if rows.incomplete.isdisjoint((local.child, *local.parents)):
            total += rows.log_density(local)
        else:
            factors.append(_log_factor(local, scope, rows, relevant[local.child]))
    factors += [
        Factor((variable,), _log_possible(rows, variable, np.arange(levels)[:, None, None]))
        for variable, levels in hidden.items()
        if not rows.gaps[variable].all()
    ]
    return total + log_sum_product(factors, order, keep)


def _log_factor(local: Conditional, scope: tuple[int, ...], rows: Rows, relevant: Bools) -> Factor:
    values = {member: rows.values[member] for member in (local.child, *local.parents)}
    for axis, member in enumerate(scope):
        values[member] = np.arange(rows.levels[member]).reshape(-1, *[1] * (len(scope) - axis + 1))
    logs = local.log_density(values)
    if not rows.levels[local.child] and not relevant.all():
        logs = np.where(relevant[:, None], logs, 0)
    if not isinstance(local, Table):  # Far-off levels that a row rules out must not set its scale.
        for member in scope:
            logs = logs + _log_possible(rows, member, values[member])
    return Factor(scope, logs)


def _log_possible(rows: Rows, variable: int, levels: Ints) -> Floats:
    """0 for every level in a row with a gap, and for its own level in any other; else -inf."""
    if rows.gaps[variable].all():
        return np.zeros((*levels.shape[:-2], 1, 1))
    return np.where(rows.gaps[variable][:, None] | (levels == rows.values[variable]), 0, -np.inf)
