"""One score for a table with gaps, from the scores of several completions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints, Parents, pack_parents
from ordermcmc.core.compiled import kernel
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.scorer import Scorer

Corrections = dict[frozenset[int], float]


class Listed(NamedTuple):
    """Ascending `sets` of columns, of which `start[v]:start[v + 1]` begin with v."""

    start: Ints
    sets: Parents
    correction: Floats


class PooledScorer(Scorer):
    """The mean score of the parts, plus the correction of each set that the child completes.

    A family earns those of the sets within it, less those within its parents alone. So equivalent
    DAGs still tie. The parts were completed under the `pilot` DAG.
    """

    def __init__(self, parts: Sequence[Scorer], corrections: Corrections, pilot: Parents) -> None:
        super().__init__(parts[0].design, parts[0].options)
        self.parts, self.pilot, self.has_joint = parts, pilot, parts[0].has_joint
        self.cost, self.most_parents = len(parts) * parts[0].cost, parts[0].most_parents
        self.by_set, listed = corrections, sorted(corrections, key=sorted)
        sets = pack_parents(listed)
        start = sets[:, 0].searchsorted(np.arange(self.variables + 1))
        self.corrections = Listed(
            start, sets, np.array([corrections[own] for own in listed], float)
        )

    @classmethod
    def mean_of(cls, scorers: Sequence["PooledScorer"]) -> "PooledScorer":
        """They have equally many parts. The pilot is the first one's."""
        corrections: Corrections = defaultdict(float)
        for scorer in scorers:
            for members, correction in scorer.by_set.items():
                corrections[members] += correction / len(scorers)
        return cls([part for own in scorers for part in own.parts], corrections, scorers[0].pilot)

    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        score = self.score(np.array([child]), pack_parents([parents]))[0]
        return replace(self.parts[0].fit(child, parents), log_evidence=float(score))  # type: ignore[type-var]

    def score(self, children: Ints, parents: Parents) -> Floats:
        mean = sum(part.score(children, parents) for part in self.parts) / len(self.parts)
        return mean + self._earned(children, parents)

    def extend(self, child: int, bases: Parents, extras: Ints) -> Floats:
        mean = sum(part.extend(child, bases, extras) for part in self.parts) / len(self.parts)
        mean += self._earned(np.full(len(bases), child), bases)[:, None]
        for row in np.flatnonzero((self.corrections.sets == child).any(axis=1)):
            others = np.setdiff1d(self.corrections.sets[row], [child, NO_PARENT])
            lacks = (bases[:, :, None] != others).all(axis=1)
            near = np.flatnonzero(lacks.sum(axis=1) == 1)
            mean[near] += self.corrections.correction[row] * (
                others[lacks[near].argmax(1), None] == extras
            )
        return mean

    def joint(self, bases: Parents) -> Floats:
        mean = sum(part.joint(bases) for part in self.parts) / len(self.parts)
        return mean + self._within(self.joined(bases))

    def parameters(self, children: Ints, parents: Parents) -> Floats:
        return self.parts[0].parameters(children, parents)

    def partial_correlations(
        self, child: int, parents: Sequence[int], others: Sequence[int]
    ) -> Floats:
        """Of one completion, since their mean would vary less than independent rows do."""
        return self.parts[0].partial_correlations(child, parents, others)

    def tables(self) -> list[Dataset]:
        return [part.design.dataset for part in self.parts]

    def _earned(self, children: Ints, parents: Parents) -> Floats:
        return self._within(np.column_stack([parents, children])) - self._within(parents)

    def _within(self, sets: Ints) -> Floats:
        totals, sets = np.zeros(len(sets)), np.array(sets, np.int16, order="C")
        _add_corrections(self.corrections, sets, np.full(self.variables + 1, -1), totals)
        return totals


@kernel
def _add_corrections(corrections: Listed, sets: Parents, last_in: Ints, totals: Floats) -> None:
    for row in range(len(sets)):
        last_in[NO_PARENT] = row
        for slot in range(sets.shape[1]):
            last_in[sets[row, slot]] = row
        for slot in range(sets.shape[1]):
            first = sets[row, slot]
            for own in range(corrections.start[first], corrections.start[first + 1]):
                is_within = True
                for place in range(1, corrections.sets.shape[1]):
                    is_within &= last_in[corrections.sets[own, place]] == row
                totals[row] += is_within * corrections.correction[own]
