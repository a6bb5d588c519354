"""From rows to the distribution of any family."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.models.dirichlet.table import Cells, Table, count_levels
from ordermcmc.models.gaussian.posterior import ONE_CELL, NormalWishart, Regression
from ordermcmc.models.gaussian.terms import Indicators, Number, Term, design
from ordermcmc.models.interface import Local, Values
from ordermcmc.networks.local.logistic import Logistic
from ordermcmc.options import ReadOptions

PseudoCounts = Callable[[int, tuple[int, ...]], Floats]
"""From a child and its parents to an array by [combination of the parents, level]."""

_LARGEST_FULL_TABLE = 4096
# A prior that insists on noise as large as the column's spread would swamp a tight fit.
_NOISE_SHARES = (1, 1e-1, 1e-2, 1e-3, 1e-4)


@dataclass(frozen=True, eq=False)
class Fitter:
    """Fits families to a table without gaps. Covariates are numbered after the variables.

    `dirichlet` is bdeu, bds, k2, none, or the pseudo-counts themselves. `numbers` has an entry for
    each ordered column; it is part of the prior, and stays as it is when rows are added.
    `gaussian` is a BGe run's own prior. Without it the evidence says how much noise to expect.
    `reading` names the columns that hold new rows' weights and interventions.
    """

    dataset: Dataset
    numbers: dict[int, Number]
    dirichlet: str | PseudoCounts = "bdeu"
    ess: float = 1.0
    gaussian: NormalWishart | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def of(
        cls, dataset: Dataset, reading: ReadOptions, dirichlet: str | PseudoCounts, ess: float = 1
    ) -> "Fitter":
        numbers = {
            variable: Number.standardised(variable, column, dataset.row_weights())
            for variable, column in enumerate(dataset.all_columns)
            if column.kind != "categorical"
        }
        return cls(dataset, numbers, dirichlet, ess, reading=reading)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.dataset.all_columns

    @cached_property
    def values(self) -> Values:
        return [column.values for column in self.columns]

    def with_covariates(self, child: int, parents: Sequence[int]) -> tuple[int, ...]:
        variables = len(self.dataset.columns)
        return (*parents, *range(variables, len(self.columns))) if child < variables else ()

    def plain(self, child: int, parents: tuple[int, ...]) -> Local:
        """A table if the family is discrete, or else one regression, linear or logistic."""
        if not any(self.columns[member].is_continuous for member in (child, *parents)):
            return self._table(child, parents)
        return self._best_linear(child, parents)

    def likeliest(self, child: int, parents: tuple[int, ...]) -> Local:
        """Of the forms that the family's types allow, the one with the most evidence."""
        return max(self._forms(child, parents), key=lambda local: local.log_evidence)

    def linear(self, child: int, parents: tuple[int, ...]) -> Regression:
        """An ordered column's regression, in which ordered parents count as numbers."""
        return self._regression(child, self._terms(parents), ONE_CELL)

    def _forms(self, child: int, parents: tuple[int, ...]) -> Iterator[Local]:
        discrete = tuple(parent for parent in parents if not self.columns[parent].is_continuous)
        if self.columns[child].is_continuous:
            if discrete:
                measured = self._terms([parent for parent in parents if parent not in discrete])
                cells = self._cells(discrete).only_those_in(self.values)
                yield self._regression(child, measured, cells)
        elif discrete == parents:
            yield self._table(child, parents)
            if not parents or not self.numbers.keys() & {child, *parents}:
                return
        yield self._best_linear(child, parents)

    def _best_linear(self, child: int, parents: tuple[int, ...]) -> Local:
        """Each ordered, discrete member counts as a scale unless it fits better as a code."""
        codes: set[int] = set()
        best = self._linear_with(child, parents, codes)
        for member in (child, *parents):
            if member in self.numbers and not self.columns[member].is_continuous:
                rival = self._linear_with(child, parents, codes | {member})
                if rival.log_evidence > best.log_evidence:
                    best, codes = rival, codes | {member}
        return best

    def _linear_with(self, child: int, parents: tuple[int, ...], codes: set[int]) -> Local:
        terms = self._terms(parents, codes)
        if self.columns[child].is_continuous:
            return self._regression(child, terms, ONE_CELL)
        rows, levels = self.dataset.rows, len(self.columns[child].levels)
        first = group = np.arange(rows)
        if not any(self.columns[parent].is_continuous for parent in parents):
            keys = self._cells(parents).of(self.values)
            _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        counts = count_levels(
            group, len(first), self.values[child], levels, self.dataset.row_weights(child)
        )
        features = design(terms, {parent: self.values[parent][first] for parent in parents})
        ordered = child in self.numbers and child not in codes
        scores = self.numbers[child].numbers({child: np.arange(levels)}) if ordered else None
        return Logistic.fitted(child, terms, features, counts, scores)

    def _regression(self, child: int, terms: tuple[Term, ...], cells: Cells) -> Regression:
        prior = self.gaussian or NormalWishart()
        # BGe's prior is for numbers alone. Levels may lie many of its units apart.
        only_numbers = cells is ONE_CELL and all(isinstance(term, Number) for term in terms)
        shares = (1,) if self.gaussian and only_numbers else _NOISE_SHARES
        priors = [prior.expecting(share) for share in shares]
        response, weights = self.numbers[child], self.dataset.row_weights(child)
        return Regression.fitted(response, terms, cells, self.values, weights, priors)

    def _table(self, child: int, parents: tuple[int, ...]) -> Table:
        cells, levels = self._cells(parents), len(self.columns[child].levels)
        if isinstance(self.dirichlet, str) and cells.combinations * levels > _LARGEST_FULL_TABLE:
            cells = cells.only_those_in(self.values)
        cell, weights = cells.of(self.values), self.dataset.row_weights(child)
        counts = count_levels(cell, len(cells), self.values[child], levels, weights)
        if callable(self.dirichlet):
            return Table.fitted(child, cells, counts, self.dirichlet(child, parents))
        pseudo_count = {
            "bdeu": self.ess / levels / cells.combinations,
            "bds": self.ess / levels / max(1, int(counts.any(axis=1).sum())),
            "k2": 1.0,
            "none": 0.0,
        }[self.dirichlet]
        return Table.fitted(child, cells, counts, pseudo_count)

    def _cells(self, parents: tuple[int, ...]) -> Cells:
        return Cells(parents, tuple(len(self.columns[parent].levels) for parent in parents))

    def _terms(
        self, parents: Sequence[int], codes: Sequence[int] | set[int] = ()
    ) -> tuple[Term, ...]:
        return tuple(
            self.numbers[parent]
            if parent in self.numbers and parent not in codes
            else Indicators(parent, len(self.columns[parent].levels))
            for parent in parents
        )


def stacked(parts: Sequence[Dataset], share: float = 1.0) -> Dataset:
    """The rows of tables that are encoded alike, each row counting `share` times as much."""
    first, variables = parts[0], len(parts[0].columns)
    columns = tuple(
        replace(same[0], values=np.concatenate([column.values for column in same]))
        for same in zip(*(part.all_columns for part in parts), strict=True)
    )
    intervened = [
        np.zeros((variables, part.rows), bool) if part.intervened is None else part.intervened
        for part in parts
    ]
    return replace(
        first,
        columns=columns[:variables],
        covariates=columns[variables:],
        weights=share * np.concatenate([part.row_weights() for part in parts]),
        intervened=np.hstack(intervened),
    )
