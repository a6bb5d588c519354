"""The textbook form of any family: a table, a linear regression or a logistic one.

They are what `fit` reports under a textbook score, and they predict for the scores that have no
prior of their own.
"""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.dirichlet.configurations import Configurations, count_levels
from ordermcmc.models.dirichlet.prior import DirichletPrior
from ordermcmc.models.dirichlet.table import DirichletTable
from ordermcmc.models.gaussian.posterior import NormalWishart, Regression
from ordermcmc.models.gaussian.terms import Number, Term, features_of, term_of
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.logistic import Logistic
from ordermcmc.models.scorer import Scorer
from ordermcmc.options.model import ModelOptions

# A prior that insists on noise as large as the column's spread would swamp a tight fit.
_NOISE_SHARES = (1, 1e-1, 1e-2, 1e-3, 1e-4)


class PlainScorer(Scorer):
    """It also fits a covariate, which has no parents.

    `numbers` has an entry for each ordered column; it is part of the prior, and stays as it is
    when rows are added. `gaussian` is a BGe run's own prior. Without it the evidence says how much
    noise to expect.
    """

    def __init__(
        self,
        design: Design,
        options: ModelOptions,
        dirichlet: DirichletPrior | None = None,
        gaussian: NormalWishart | None = None,
    ) -> None:
        super().__init__(design, options)
        self.dirichlet = dirichlet or DirichletPrior(design.dataset, "bdeu", options.ess)
        self.gaussian = gaussian
        self.numbers = {
            variable: Number.standardised(variable, column, design.dataset.row_weights())
            for variable, column in enumerate(design.columns)
            if column.kind != "categorical"
        }

    def with_data(self, dataset: Dataset) -> Self:
        other = copy(self)
        other.design = self.design.with_data(dataset)
        return other

    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        """A table if the family is discrete, or else one regression, linear or logistic."""
        given = self.design.regressors(child, parents)
        if self.is_table(child, parents):
            return DirichletTable.fitted(
                discounted(self.design, child, given), child, given, self.dirichlet
            )
        return self._best_linear(child, given)

    def is_table(self, child: int, parents: Sequence[int]) -> bool:
        family = child, *self.design.regressors(child, parents)
        return not any(self.design.columns[member].is_continuous for member in family)

    def linear(self, child: int, parents: Sequence[int]) -> Regression:
        """An ordered column's regression, in which ordered parents count as numbers."""
        return self._regression(child, self._terms(self.design.regressors(child, parents)))

    def _best_linear(self, child: int, parents: tuple[int, ...]) -> LocalPosterior:
        """Each ordered, discrete member counts as a scale unless it fits better as a code."""
        codes: set[int] = set()
        best = self._linear_with(child, parents, codes)
        for member in (child, *parents):
            if member in self.numbers and not self.design.columns[member].is_continuous:
                rival = self._linear_with(child, parents, codes | {member})
                if rival.log_evidence > best.log_evidence:
                    best, codes = rival, codes | {member}
        return best

    def _linear_with(self, child: int, parents: tuple[int, ...], codes: set[int]) -> LocalPosterior:
        columns, values = self.design.columns, self.design.values
        terms = self._terms(parents, codes)
        if columns[child].is_continuous:
            return self._regression(child, terms)
        weights, levels = self.design.dataset.row_weights(child), len(columns[child].levels)
        first = group = np.arange(len(weights))
        if not any(columns[parent].is_continuous for parent in parents):
            keys = Configurations.among(columns, parents).of(values)
            _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        counts = count_levels(group, len(first), values[child], levels, weights)
        features = features_of(terms, {parent: values[parent][first] for parent in parents})
        ordered = child in self.numbers and child not in codes
        scores = self.numbers[child].numbers({child: np.arange(levels)}) if ordered else None
        return Logistic.fitted(child, terms, features, counts, scores)

    def _regression(self, child: int, terms: tuple[Term, ...]) -> Regression:
        weights = self.design.dataset.row_weights(child)
        if clusters := self.design.clusters(child):  # Only a covariate comes here with clusters.
            weights *= clusters.worth(self.numbers[child].numbers(self.design.values)[None])
        prior = self.gaussian or NormalWishart()
        # BGe's prior is for numbers alone. Levels may lie many of its units apart.
        only_numbers = all(isinstance(term, Number) for term in terms)
        shares = (1,) if self.gaussian and only_numbers else _NOISE_SHARES
        priors = [prior.expecting(share) for share in shares if self.dirichlet.rule != "none"]
        return Regression.fitted(self.numbers[child], terms, self.design.values, weights, priors)

    def _terms(self, parents: Sequence[int], codes: Collection[int] = ()) -> tuple[Term, ...]:
        numbers = {v: self.numbers[v] for v in parents if v in self.numbers and v not in codes}
        return tuple(term_of(parent, numbers, self.design.columns) for parent in parents)


def discounted(design: Design, child: int, given: tuple[int, ...]) -> Design:
    """A subject's rows in one row of a table count for less, as far as they are alike."""
    weights = design.dataset.row_weights(child)
    if design.dataset.subjects is None:
        return design
    cells = Configurations.among(design.columns, given).of(design.values)
    rows = Clusters(np.broadcast_to(cells, len(weights)), weights)
    residuals = rows.within(np.eye(len(design.columns[child].levels))[:, design.values[child]])
    worth = Clusters(design.values[-1] * len(weights) + rows.codes, weights).worth(residuals)
    return design.with_data(replace(design.dataset, weights=weights * worth))
