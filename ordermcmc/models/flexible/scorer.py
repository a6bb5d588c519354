"""The `mixed` score: a Gaussian score of the linearised table, and the fits that go with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents, pack_parents, subset_sums
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.fitting import Families
from ordermcmc.models.flexible.imputation import Imputation
from ordermcmc.models.flexible.linearised import Linearised
from ordermcmc.models.flexible.notes import notes_on
from ordermcmc.models.flexible.pilot import Pilot, find_pilot, is_hurried
from ordermcmc.models.flexible.regressions import Regressions
from ordermcmc.models.flexible.shapes import shape_penalties
from ordermcmc.models.flexible.wild import wild_cells
from ordermcmc.models.gaussian.determinants import DeterminantScorer, Terms
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.rows import RowSummaries
from ordermcmc.options.model import ModelOptions

CLEAR_PENALTY = 2.0
ROUND_EFFORT = 0.25
ROUNDS_AT_SHARES = (0.0, 0.01, 0.05, 0.2)
"""The gaps are drawn under a new pilot once for each of these that some column's share exceeds."""


class Study(NamedTuple):
    regressions: Regressions
    pilot: Pilot
    tables: list[Dataset]


class FlexibleScorer(DeterminantScorer):
    """A score is a gain over the family without parents. Wild cells count as missing."""

    def __init__(self, design: Design, options: ModelOptions) -> None:
        super().__init__(design, options)
        self.by_shape = options.directions == "shape"
        self.has_joint &= not self.by_shape

    def summarise(self) -> RowSummaries[Terms]:
        regressions, pilot, _ = self._study
        self.is_cut_short = is_hurried()
        return RowSummaries(regressions.design.dataset, Linearised(regressions, pilot).terms)

    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        score = self.score(np.array([child]), pack_parents([parents]))[0]
        return replace(self._families.fit(child, parents), log_evidence=float(score))  # type: ignore[type-var]

    def score(self, children: Ints, parents: Parents) -> Floats:
        scores = super().score(children, parents)
        if self.by_shape:
            scores -= self._penalties[parents, children[:, None]].sum(1, where=parents != NO_PARENT)
        return scores

    def extend(self, child: int, bases: Parents, extras: Ints) -> Floats:
        scores = super().extend(child, bases, extras)
        if self.by_shape:
            penalties = np.append(self._penalties[:, child], 0)
            scores -= penalties[bases].sum(axis=1)[:, None] + penalties[extras]
        return scores

    def of_subsets(self, child: int, candidates: Ints, others: Ints) -> Floats:
        scores = super().of_subsets(child, candidates, others)
        if self.by_shape:
            penalties = self._penalties[:, child]
            scores -= subset_sums(penalties[candidates])[:, None] + np.append(0, penalties[others])
        return scores

    def with_data(self, dataset: Dataset) -> "FlexibleScorer":
        """It keeps the terms and the pilot, which spares each completion a search of its own."""
        scorer = FlexibleScorer(self.design.with_data(dataset), self.options)
        if "_study" in vars(self) and not dataset.has_gaps:
            regressions = Regressions(scorer.design, like=self.regressions)
            vars(scorer)["_study"] = Study(regressions, self._study.pilot, [dataset])
        return scorer

    def opposed(self) -> Bools:
        return self._penalties > CLEAR_PENALTY if self.by_shape else super().opposed()

    def tables(self) -> list[Dataset]:
        return self._study.tables

    def warnings(self) -> tuple[str, ...]:
        return notes_on(self.design.dataset, self._is_wild)

    @property
    def regressions(self) -> Regressions:
        return self._study.regressions

    @cached_property
    def _is_gap(self) -> Bools:
        return np.array([column.gaps for column in self.design.columns])

    @cached_property
    def _is_wild(self) -> Bools:
        columns = self.design.columns
        filled = [
            replace(own, values=np.where(gaps, _middle(own.values[~gaps]), own.values))
            for own, gaps in zip(columns, self._is_gap, strict=True)
        ]
        return wild_cells(columns, filled, self.design.dataset.row_weights())

    @cached_property
    def _study(self) -> Study:
        """With gaps this is structural EM (Friedman 1997), by multiple imputation."""
        is_unknown = self._is_gap | self._is_wild
        if not is_unknown.any():
            regressions = Regressions(self.design)
            return Study(regressions, find_pilot(regressions), [self.design.dataset])
        imputation = Imputation(self.design, is_unknown)
        regressions = Regressions(imputation.pooled(), imputation.undiluted())
        order = None
        rounds = sum(is_unknown.mean(axis=1).max() > np.array(ROUNDS_AT_SHARES))
        for turn in range(1, rounds + 1):
            pilot = find_pilot(regressions, order, ROUND_EFFORT)
            imputation.redraw(regressions, pilot, is_last=turn == rounds)
            regressions = Regressions(imputation.pooled(), imputation.seen(pilot))
            order = pilot.order
            if is_hurried():
                break
        return Study(regressions, find_pilot(regressions, order), imputation.completions())

    @cached_property
    def _families(self) -> Families:
        return Families(self._study.regressions)

    @cached_property
    def _penalties(self) -> Floats:
        return shape_penalties(self._families, self._study.pilot)


def _middle(values: np.ndarray) -> np.ndarray:
    return np.sort(values)[len(values) // 2] if len(values) else values.dtype.type(0)
