"""The mixed score: each family is scored by a model that suits its child.

A category has BDeu's score given the categories among its parents, plus what the numbers among
them add. A number has that of a normal regression. Columns that may be scales or codes are read
all as scales, and all as codes, and the family's score is the average of the two.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.dirichlet.scorer import CategoricalScorer
from ordermcmc.models.gaussian.coding import Coding, mixed_coding
from ordermcmc.models.gaussian.collinear import collinearity_warnings
from ordermcmc.models.gaussian.design import MOST_INDICATORS, grouping_of, weighted_gram
from ordermcmc.models.gaussian.regression import Regression
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.mixed.categories import category_gains
from ordermcmc.models.mixed.likeliest import Likeliest
from ordermcmc.models.mixed.numbers import number_scores
from ordermcmc.models.mixed.workspace import ABSENT, Prior, Sample
from ordermcmc.models.rows import RowSummaries
from ordermcmc.models.scorer import Scorer
from ordermcmc.options.model import ModelOptions

FEW_LEVELS = 8


class MixedScorer(Scorer):
    """A reading says of each column, covariates included, whether it is a category."""

    def __init__(
        self,
        design: Design,
        options: ModelOptions,
        coding: Coding | None = None,
        forms: Likeliest | None = None,
    ) -> None:
        options = replace(options, ess=1.0) if options.ess == "auto" else options
        super().__init__(design, options)
        self.dataset = dataset = design.dataset
        self.coding = coding = coding or mixed_coding(dataset, options)
        self.forms = forms or Likeliest(design, options)
        self.columns = columns = dataset.all_columns
        self.as_scales = np.array([column.name not in coding.axes for column in columns])
        self.as_codes = np.array([column.name in coding.categories for column in columns])
        self.arity = np.array([len(column.levels) for column in columns], np.int64)
        self.codes = np.zeros((len(columns), dataset.rows), np.int16)
        for place in np.flatnonzero(self.arity):
            self.codes[place] = columns[place].values
        numbers = coding.numbers(self._chosen(~self.as_scales))
        self.numbers = np.array([np.ones(dataset.rows), *numbers])
        self.samples = RowSummaries(dataset, self._sample)
        # Only families that hold both categories and numbers need a pass over the rows.
        shares = self.as_scales.mean(), self.as_codes.mean()
        mixing = max(1 - share**4 - (1 - share) ** 4 for share in shares)
        self.cost = float(8 + dataset.rows * (mixing / 7 + shares[1] / 25))

    def with_data(self, dataset: Dataset) -> "MixedScorer":
        design = self.design.with_data(dataset)
        return MixedScorer(design, self.options, self.coding, self.forms.with_data(dataset))

    def warnings(self) -> tuple[str, ...]:
        return collinearity_warnings(self.dataset, self.coding)

    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        return self.forms.fit(child, parents)

    def score(self, children: Ints, parents: Parents) -> Floats:
        scores = np.empty(len(children))
        for child in np.unique(children).tolist():
            chosen = children == child
            scores[chosen] = self._averaged(child, parents[chosen])
        return scores

    def extend(self, child: int, bases: Parents, extras: Ints) -> Floats:
        # With the numbers together, one family after another reuses the cells of its base.
        order = np.argsort(self.as_codes[extras].astype(int) + self.as_scales[extras])
        is_new = (extras != child) & (bases[:, :, None] != extras).all(axis=1)
        base, place = np.nonzero(is_new[:, order])
        extra = order[place]
        bdeu = (
            self._extended_bdeu(child, bases, extras)[base, extra] if self.as_codes[child] else None
        )
        sets = np.column_stack([bases[base, ::-1], extras[extra].astype(np.int16)])
        scores = np.full(is_new.shape, -np.inf)
        scores[base, extra] = self._averaged(child, sets, bdeu)
        return scores

    def parameters(self, children: Ints, parents: Parents) -> Floats:
        """Counted with additive effects, and with whatever may be a scale as a scale."""
        levels = np.append(np.where(self.as_scales, self.arity, 1.0), 1.0)[parents]
        slopes = (~self.as_scales[parents] & (parents != NO_PARENT)).sum(axis=1)
        return np.where(
            self.as_scales[children],
            (self.arity[children] - 1) * (levels.prod(axis=1) + slopes),
            2 + slopes + (levels - 1).sum(axis=1),
        )

    def _averaged(self, child: int, sets: Parents, bdeu_as_codes: Floats | None = None) -> Floats:
        is_undecided = np.append(self.as_codes != self.as_scales, False)
        scores = self._read(self.as_codes, child, sets, bdeu_as_codes)
        both = is_undecided[child] | is_undecided[sets].any(axis=1)
        if both.any():
            as_scales = self._read(self.as_scales, child, sets[both])
            scores[both] = np.logaddexp(scores[both], as_scales) - math.log(2)
        return scores

    def _read(
        self, reading: Bools, child: int, sets: Parents, bdeu: Floats | None = None
    ) -> Floats:
        sample, column = self.samples.of(child), self.columns[child]
        covariates = np.tile(np.arange(self.variables, len(self.columns)), (len(sets), 1))
        adjusted = np.array(np.column_stack([covariates, sets]), np.int16, order="C")
        prior = prior_of(self.coding, column, is_category=reading[child])
        if reading[child]:
            if bdeu is None:
                children = np.full(len(sets), self._category_number[child])
                bdeu = self._bdeu.score(children, self._categories_in(sets, reading))
            if reading.all():
                return bdeu
            return bdeu + category_gains(sample, prior, reading, int(child), adjusted)
        scores = number_scores(sample, prior, reading, child, adjusted)
        if column.is_continuous:
            return scores - sample.gram[0, 0] * math.log(self.coding.axes[column.name].scale)
        # A scale's density is rescaled so that, with no parents, it has BDeu's probability. Only
        # its links to other columns then decide between the two readings.
        alone = number_scores(sample, prior, reading, child, np.full((1, 1), NO_PARENT, np.int16))
        return scores - alone + bdeu_alone(column, sample.weights, float(self.options.ess))

    def _extended_bdeu(self, child: int, bases: Parents, extras: Ints) -> Floats:
        """BDeu given only the categories, with every undecided column as one."""
        number, categories = self._category_number[child], self._categories_in(bases, self.as_codes)
        scores = np.empty((len(bases), len(extras)))
        is_category = self.as_codes[extras]
        scores[:, is_category] = self._bdeu.extend(
            number, categories, self._category_number[extras[is_category]]
        )
        if not is_category.all():
            unchanged = self._bdeu.score(np.full(len(bases), number), categories)
            scores[:, ~is_category] = unchanged[:, None]
        return scores

    def _categories_in(self, sets: Parents, reading: Bools) -> Parents:
        """The sets as `_bdeu` numbers them, without their numbers."""
        numbers = np.append(np.where(reading, self._category_number, NO_PARENT), NO_PARENT)
        # Without its sign, the padding sorts last.
        return np.sort(numbers.astype(np.uint16)[sets], axis=1).view(np.int16)

    @cached_property
    def _category_number(self) -> Ints:
        return np.cumsum(self.as_codes) - 1

    @cached_property
    def _bdeu(self) -> CategoricalScorer:
        dataset, chosen = self.dataset, self.as_codes[: self.variables]
        categories = replace(
            dataset,
            columns=tuple(self._chosen(chosen)),
            covariates=tuple(c for c in dataset.covariates if c.name in self.coding.categories),
            intervened=None if dataset.intervened is None else dataset.intervened[chosen],
        )
        return CategoricalScorer(Design.of(categories), self.options, "bdeu")

    def _sample(self, weights: Floats) -> Sample:
        has_indicators = self.as_codes & (self.arity <= MOST_INDICATORS)
        ends = len(self.numbers) + np.cumsum(self.arity * has_indicators)
        groupings = [grouping_of(column) for column in self._chosen(has_indicators)]
        numbers = self._within_covariates(weights)
        return Sample(
            codes=self.codes,
            arity=self.arity,
            line=np.where(self.as_scales, ABSENT, np.cumsum(~self.as_scales)),
            first_level=np.where(has_indicators, ends - self.arity, ABSENT),
            numbers=numbers,
            weights=weights,
            gram=weighted_gram(numbers, groupings, weights),
        )

    def _within_covariates(self, weights: Floats) -> Floats:
        """The numbers, with measurements centred within the levels of covariates that have many.

        The prior shrinks each level's effect. With few rows a level, what it left over would
        pass for a link between any two measurements that the covariate moves alike.
        """
        groupings = [
            grouping_of(column)
            for column in self.dataset.covariates
            if column.name in self.coding.categories and len(column.levels) > FEW_LEVELS
        ]
        if not groupings:
            return self.numbers
        lines = 1 + np.flatnonzero(self.arity[~self.as_scales] == 0)
        numbers = self.numbers.copy()
        fit = Regression(numbers[lines], groupings, weights, am=0.0, effect_weight=0.0)
        numbers[lines] = fit.residuals(numbers[lines], groupings)[0]
        return numbers

    def _chosen(self, mask: Bools) -> list[Column]:
        return [self.columns[place] for place in np.flatnonzero(mask)]


def prior_of(coding: Coding, child: Column, *, is_category: bool) -> Prior:
    """An effect on a number is expected to be about as large as that number's whole spread."""
    effect_weight = 1.0 if is_category else coding.axes[child.name].unit ** 2
    return Prior(*coding.prior[:3], effect_weight, child.is_continuous)


def bdeu_alone(column: Column, weights: Floats, ess: float) -> float:
    alpha = ess / len(column.levels)
    counts = np.bincount(column.values, weights).tolist()
    gains = sum(math.lgamma(alpha + count) - math.lgamma(alpha) for count in counts)
    return gains + math.lgamma(ess) - math.lgamma(ess + sum(counts))
