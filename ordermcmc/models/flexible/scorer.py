"""The `mixed` score, and the fits that go with it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents, subset_sums
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.flexible import constants
from ordermcmc.models.flexible.fits.fitting import Families
from ordermcmc.models.flexible.notes import notes_on
from ordermcmc.models.flexible.prepared import PreparedTable
from ordermcmc.models.flexible.regressions import Regressions
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.scorer import Scorer
from ordermcmc.options.model import ModelOptions

CLEAR_PENALTY = 2.0


class FlexibleScorer(Scorer):
    """A score is a gain over the family without parents. It is not the evidence of the `fit`."""

    cost = 20.0

    def __init__(
        self,
        design: Design,
        options: ModelOptions,
        prepared: PreparedTable | None = None,
        trust: float = np.inf,
    ) -> None:
        super().__init__(design, options)
        self.prepared, self.trust = prepared or PreparedTable(design.dataset), trust
        self.by_shape = options.directions == "shape"
        clusters = design.clusters()
        self.has_subsets = not (clusters and any(map(clusters.is_constant, design.columns)))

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
        regressions = self.prepared.regressions
        self.is_cut_short = self.prepared.is_cut_short
        lagged = np.arange(self.variables, regressions.design.nodes)
        if len(lagged):
            given = np.where(self.design.always[lagged].T[children], lagged, NO_PARENT)
            scores = regressions.score(children, np.hstack([parents, given]), self.trust)
            scores -= regressions.score(children, given, self.trust)
        else:
            scores = regressions.score(children, parents, self.trust)
        if self._penalties is not None:
            scores -= self._penalties[parents, children[:, None]].sum(1, where=parents != NO_PARENT)
        return scores

    def extend(self, child: int, bases: Parents, extras: Ints) -> Floats:
        is_new = self.is_new(child, bases, extras)
        base, extra = np.nonzero(is_new)
        scores = np.full(is_new.shape, -np.inf)
        sets = np.column_stack([bases[base], extras[extra].astype(np.int16)])
        scores[is_new] = self.score(np.full(len(sets), child), sets)
        return scores

    def of_subsets(self, child: int, candidates: Ints, others: Ints, promise: Floats) -> Floats:
        scores = self.prepared.regressions.within.scores.of(child).of_subsets(
            child, candidates, others, promise, self.trust
        )
        if self._penalties is not None:
            penalties = self._penalties[:, child]
            scores -= subset_sums(penalties[candidates])[:, None] + np.append(0, penalties[others])
        return scores

    def parameters(self, children: Ints, parents: Parents) -> Floats:
        """A slope for each parent, an intercept and a variance."""
        return (parents != NO_PARENT).sum(axis=1) + 2.0

    def partial_correlations(
        self, child: int, parents: Sequence[int], others: Sequence[int]
    ) -> Floats:
        return self.prepared.regressions.partial_correlations(child, parents, others)

    def approximation_variance(self, dag: Parents) -> float:
        nonlinearity = self.prepared.regressions.within.relevance.nonlinearity
        children, slots = np.nonzero(dag != NO_PARENT)
        squares = (nonlinearity[children] * nonlinearity[dag[children, slots]]) ** 2
        return constants.CHOSEN.order_error * float(squares.sum()) / max(len(squares), 1)

    def given_orders(self) -> "FlexibleScorer":
        """Rival parents are best compared on one scale, which is that of the child's regression."""
        return FlexibleScorer(self.design, self.options, self.prepared, constants.CHOSEN.trust)

    def with_data(self, dataset: Dataset) -> "FlexibleScorer":
        """It keeps the terms, which spares each completion a choice of its own."""
        like = self.prepared if self.prepared.is_made and not dataset.has_gaps else None
        return FlexibleScorer(
            self.design.with_data(dataset), self.options, PreparedTable(dataset, like)
        )

    def with_more_rows(self, dataset: Dataset) -> "FlexibleScorer":
        return FlexibleScorer(self.design.with_data(dataset), self.options)

    def with_design(self, design: Design) -> "FlexibleScorer":
        return FlexibleScorer(design, self.options, self.prepared)

    def opposed(self) -> Bools:
        if not self.by_shape:
            return super().opposed()
        return self.prepared.by_shape[: self.variables, : self.variables] > CLEAR_PENALTY

    def tables(self) -> list[Dataset]:
        return [own.with_variables(self.variables) for own in self.prepared.tables]

    def warnings(self) -> tuple[str, ...]:
        return notes_on(self.design.dataset, self.prepared.is_outlier)

    @cached_property
    def regressions(self) -> Regressions:
        found = self.prepared.regressions
        if found.design.nodes == self.variables:
            return found
        table = found.design.dataset.with_variables(self.variables)
        return Regressions(self.design.with_data(table), like=found)

    @cached_property
    def _families(self) -> Families:
        return Families(self.regressions)

    @cached_property
    def _penalties(self) -> Floats | None:
        """By [source, target], what an edge pays for its shape and for filled cells."""
        found = np.add(self.prepared.repeated, self.prepared.by_shape if self.by_shape else 0.0)
        return found if found.any() else None
