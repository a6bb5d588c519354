"""What to adjust for in an analysis of one's own, by Shpitser's adjustment criterion."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import NO_PARENT, Bools, heaviest_rows
from ordermcmc.core.graphs.separation import d_separated
from ordermcmc.effects.networks import DrawnDags, drawn_dags
from ordermcmc.effects.questions import sources_and_target
from ordermcmc.options.fields import whole
from ordermcmc.result import Result

SETS_OF_A_KIND = 10
SHARES = (0.5, 0.2, 0.05)
LEAST_GAIN = 0.01
"""A variable stays in a set only if it makes the set that much likelier to be valid."""


class Criterion:
    """Tables are by [draw, variable]. `back_door` lacks the first edge of each causal path.

    The last so many variables are `hidden`, and no one can adjust for them.
    """

    def __init__(
        self, drawn: DrawnDags, sources: tuple[int, ...], target: int, hidden: int = 0
    ) -> None:
        self.sources, self.target, self.weights = sources, target, drawn.weights
        variables = np.arange(drawn.dags.shape[1])
        is_source = np.isin(variables, sources)
        is_cut = np.isin(drawn.dags, sources)
        cut = DrawnDags(np.where(is_source[:, None], NO_PARENT, drawn.dags), drawn.weights)
        leads_on = _members(cut.ancestors[:, target], len(variables)) | (variables == target)
        self.on_path = cut.has_path(sources) & leads_on
        below = cut.ancestors & _bitsets(self.on_path, cut.ancestors.shape[2])[:, None]
        self.forbidden = self.on_path | below.any(axis=2) | is_source | (variables == target)
        self.forbidden |= variables >= len(variables) - hidden
        self.back_door = np.where(is_cut & self.on_path[..., None], NO_PARENT, drawn.dags)
        self._dags = drawn.dags
        self._known: dict[tuple[int, ...], Bools] = {}

    def holds(self, members: Iterable[int]) -> Bools:
        if (own := tuple(sorted(members))) not in self._known:
            closed = d_separated(self.back_door, self.sources, [self.target], own)
            self._known[own] = closed & ~self.forbidden[:, own].any(axis=1)
        return self._known[own]

    def probability(self, members: Iterable[int]) -> float:
        return float(self.weights @ self.holds(members))

    def parents_of(self, children: Bools) -> Bools:
        """Those that are not forbidden."""
        found = np.zeros((len(self._dags), self._dags.shape[1] + 1), bool)
        draw, child = np.nonzero(np.broadcast_to(children, self.forbidden.shape))
        found[draw[:, None], self._dags[draw, child]] = True
        return found[:, :-1] & ~self.forbidden

    def ranked_sets(self) -> list[tuple[int, ...]]:
        """The sources' parents, the most efficient set (Henckel et al. 2022), and their kin."""
        variables = np.arange(self._dags.shape[1])
        first = self.parents_of(np.isin(variables, self.sources))
        second = self.parents_of(self.on_path | (variables == self.target))
        sets: list[tuple[int, ...]] = [()]
        for members in first, second, first | second:
            rows = [*members[heaviest_rows(members, self.weights)[0][:SETS_OF_A_KIND]]]
            rows += [self.weights @ members > share for share in SHARES]
            sets += [tuple(np.flatnonzero(row).tolist()) for row in rows]
        sets.sort(key=self._rank)
        return sorted({*sets, *map(self._pruned, sets[:3])}, key=self._rank)

    def _rank(self, members: tuple[int, ...]) -> tuple[float, int, tuple[int, ...]]:
        return -round(self.probability(members), 12), len(members), members

    def _pruned(self, members: tuple[int, ...]) -> tuple[int, ...]:
        least = self.probability(members) - LEAST_GAIN
        for member in members:
            rest = tuple(other for other in members if other != member)
            members = rest if self.probability(rest) >= least else members
        return members


def _criterion(post: Result, source: Any, target: Hashable) -> Criterion:
    ends = sources_and_target(post.dataset, source, target)
    return Criterion(drawn_dags(post.whole), *ends, len(post.hidden_names))


def adjustment_sets(post: Result, source: Any, target: Hashable, top: int = 10) -> pd.DataFrame:
    """Sets of variables to `adjust` for, with the `probability` that each is valid, and its `mcse`.

    Covariates and the cluster are in every set.
    """
    criterion = _criterion(post, source, target)
    always = [column.label for column in post.dataset.covariates]
    always += filter(None, [post.dataset.cluster])
    rows = [
        ((*(post.labels[m] for m in members), *always), *post.mean_of(criterion.holds(members)))
        for members in criterion.ranked_sets()[: whole("top", top, least=1)]
    ]
    return pd.DataFrame(rows, columns=["adjust", "probability", "mcse"])


def bad_controls(
    post: Result, source: Any, target: Hashable, min_probability: float = 0.1
) -> pd.DataFrame:
    """Each `variable` that must not be adjusted for, with that `probability` and its main `role`.

    It is a mediator, a descendant of one or of the target, or a collider that spoils the best set.
    """
    criterion = _criterion(post, source, target)
    best, rows = criterion.ranked_sets()[0], []
    for variable in sorted(set(range(len(post.labels))) - {*criterion.sources, criterion.target}):
        is_forbidden, on_path = criterion.forbidden[:, variable], criterion.on_path[:, variable]
        opens = criterion.holds(best) & ~criterion.holds({*best, variable}) & ~is_forbidden
        roles = {"mediator": on_path, "descendant": is_forbidden & ~on_path, "collider": opens}
        shares = {role: float(criterion.weights @ holds) for role, holds in roles.items()}
        if (total := min(sum(shares.values()), 1)) >= min_probability:
            rows.append((post.labels[variable], total, max(shares, key=shares.__getitem__)))
    table = pd.DataFrame(rows, columns=["variable", "probability", "role"])
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def _members(bitsets: np.ndarray, count: int) -> Bools:
    octets = np.ascontiguousarray(bitsets, "<u8").view(np.uint8)
    return np.unpackbits(octets, axis=1, count=count, bitorder="little").view(bool)


def _bitsets(members: Bools, words: int) -> np.ndarray:
    padded = np.pad(members, ((0, 0), (0, 64 * words - members.shape[1])))
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")
