"""Which model fits each family of a network."""

from collections.abc import Sequence

from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.scorer import FlexibleScorer
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.plain import PlainScorer
from ordermcmc.models.scorer import Scorer


def fit_family(
    scorer: Scorer, is_within: bool, child: int, parents: Sequence[int]
) -> LocalPosterior:
    """No score has a model of a covariate, so it gets a plain one. A lagged one follows time."""
    if child < scorer.variables or isinstance(scorer, PlainScorer):
        return (scorer.fit_within if is_within else scorer.fit)(child, parents)
    return PlainScorer(Design.of(scorer.tables()[0].unrolled()), scorer.options).fit(child, ())


def textbook(plain: PlainScorer) -> Scorer:
    """Tables and lines, unless the rows have subjects or censored cells, which a line ignores."""
    dataset = plain.design.dataset
    if dataset.subjects is None and all(own.censored is None for own in dataset.all_columns):
        return plain
    return TablesAndCurves(plain, FlexibleScorer(plain.design, plain.options))


class TablesAndCurves(Scorer):
    """Discrete families are tables under a given prior. The others have the default model."""

    def __init__(self, plain: PlainScorer, flexible: Scorer) -> None:
        super().__init__(plain.design, plain.options)
        self.plain, self.flexible = plain, flexible

    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        own = self.plain if self.plain.is_table(child, parents) else self.flexible
        return own.fit(child, parents)

    def fit_within(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        if self.design.dataset.subjects is None:
            return self.fit(child, parents)
        return self.flexible.fit_within(child, parents)

    def with_data(self, dataset: Dataset) -> "TablesAndCurves":
        return TablesAndCurves(self.plain.with_data(dataset), self.flexible.with_data(dataset))

    def with_more_rows(self, dataset: Dataset) -> "TablesAndCurves":
        return TablesAndCurves(self.plain.with_data(dataset), self.flexible.with_more_rows(dataset))
