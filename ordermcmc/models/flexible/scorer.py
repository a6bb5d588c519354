"""The `mixed` score: a Gaussian score of the linearised table, and the fits that go with it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents, subset_sums
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.fitting import Families
from ordermcmc.models.flexible.linearised import Linearised
from ordermcmc.models.flexible.notes import notes_on
from ordermcmc.models.flexible.pilot import Pilot, is_hurried
from ordermcmc.models.flexible.regressions import Regressions
from ordermcmc.models.flexible.study import Study
from ordermcmc.models.gaussian.determinants import DeterminantScorer, Terms
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.rows import RowSummaries
from ordermcmc.options.model import ModelOptions

CLEAR_PENALTY = 2.0


class FlexibleScorer(DeterminantScorer):
    """A score is a gain over the family without parents. It is not the evidence of the `fit`."""

    def __init__(self, design: Design, options: ModelOptions, study: Study | None = None) -> None:
        super().__init__(design, options)
        self.study = study or Study(design.dataset)
        self.by_shape = options.directions == "shape"
        self.has_joint &= not self.by_shape

    def summarise(self) -> RowSummaries[Terms]:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):  # Thousands of small products stall if a thread lacks a core.
            (order, parents, products), nodes = self.study.pilot, self.variables
        self.is_cut_short = is_hurried()
        pilot = Pilot(
            [node for node in order if node < nodes],
            [tuple(parent for parent in own if parent < nodes) for own in parents[:nodes]],
        )
        regressions = self.regressions.with_products(products)
        return RowSummaries(regressions.design.dataset, Linearised(regressions, pilot).terms)

    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        return self._families.fit(child, parents)

    def fit_within(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        is_within = self.design.dataset.subjects is not None
        return self._families.fit(child, parents, is_within)

    def fit_work(self, child: int, parents: Sequence[int]) -> float:
        """About the milliseconds that a fit takes. Curves and contrasts count, not parents."""
        expansion, rows = self.regressions.expansion, self.design.dataset.rows
        terms = len(expansion.all_terms(self.design.regressors(child, parents)))
        return 5 + rows * (terms + 8) * max(len(self.design.columns[child].levels), 5) / 30_000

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
        like = self.study if self.study.is_made and not dataset.has_gaps else None
        return FlexibleScorer(self.design.with_data(dataset), self.options, Study(dataset, like))

    def with_more_rows(self, dataset: Dataset) -> "FlexibleScorer":
        return FlexibleScorer(self.design.with_data(dataset), self.options)

    def with_design(self, design: Design) -> "FlexibleScorer":
        return FlexibleScorer(design, self.options, self.study)

    def opposed(self) -> Bools:
        return self._penalties > CLEAR_PENALTY if self.by_shape else super().opposed()

    def tables(self) -> list[Dataset]:
        return [own.with_variables(self.variables) for own in self.study.tables]

    def warnings(self) -> tuple[str, ...]:
        return notes_on(self.design.dataset, self.study.is_wild)

    @cached_property
    def regressions(self) -> Regressions:
        found = self.study.regressions
        if found.design.nodes == self.variables:
            return found
        table = found.design.dataset.with_variables(self.variables)
        return Regressions(self.design.with_data(table), found.seen, like=found)

    @cached_property
    def _families(self) -> Families:
        return Families(self.regressions)

    @property
    def _penalties(self) -> Floats:
        return self.study.penalties[: self.variables, : self.variables]
