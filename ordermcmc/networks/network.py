"""One DAG with parameters."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import NamedDag, as_named_dag, as_names
from ordermcmc.data import Column, Dataset
from ordermcmc.data.design import Design
from ordermcmc.data.stacking import stacked
from ordermcmc.data.values import encoded_cells
from ordermcmc.models.dirichlet.configurations import Configurations
from ordermcmc.models.dirichlet.table import Table
from ordermcmc.models.flexible.fits.measurement import Measurement
from ordermcmc.models.interface import Conditional
from ordermcmc.models.logistic import Logistic
from ordermcmc.models.scorer import Scorer
from ordermcmc.models.slopes import Averages
from ordermcmc.networks import fitted_summaries, summaries
from ordermcmc.networks.bif import write_bif
from ordermcmc.networks.further_rows import read_further_rows
from ordermcmc.networks.inference.mixture import Mixture
from ordermcmc.networks.inference.simulation import Fixed
from ordermcmc.networks.inference.summing import Rows, log_joint, relevance
from ordermcmc.networks.local_fits import fit_family
from ordermcmc.networks.pgmpy_models import to_pgmpy
from ordermcmc.networks.predictor import Predictor
from ordermcmc.options.reading import ReadOptions


class Network(Predictor):
    """A Bayesian network, from `fit`, `read_bif`, `from_pgmpy` or `Network.from_tables`.

    One that was fitted to a table with gaps keeps the `completions` that it pools.
    """

    def __init__(
        self,
        dataset: Dataset,
        families: Sequence[Conditional],
        source: tuple[Scorer, ReadOptions] | None = None,
    ) -> None:
        self.columns = dataset.all_columns
        self.dataset = replace(dataset, columns=self.columns, covariates=())
        self.families = tuple(families)
        self._source = source
        self.completions: Sequence[Dataset] = ()

    @classmethod
    def from_tables(
        cls,
        levels: Mapping[Any, Sequence[Any]],
        parents: Mapping[Any, Sequence[Any]],
        tables: Mapping[Any, Any],
    ) -> "Network":
        """A discrete network with known probabilities.

        A table has a row for each combination of the variable's parents, the last of them changing
        fastest, and a column for each of its levels.
        """
        dag = as_named_dag(parents)
        dataset = Dataset(tuple(declared_column(name, levels[name]) for name in levels))
        families = []
        for child, name in enumerate(levels):
            members = tuple(map(dataset.index, dag.get(name, ())))
            given = Configurations.among(dataset.columns, members)
            shape = len(given), len(levels[name])
            families.append(Table(child, given, _probabilities(name, tables.get(name, ()), shape)))
        return cls(dataset, families)

    @classmethod
    def fitted(
        cls, scorer: Scorer, parents: Sequence[Sequence[int]], reading: ReadOptions
    ) -> "Network":
        """`reading` names the columns that hold the weights and interventions of later rows."""
        dataset = scorer.design.dataset
        every = [*parents, *[()] * len(dataset.covariates)]
        families = [fit_family(scorer, False, *family) for family in enumerate(every)]
        return cls(dataset, families, (scorer, reading))

    def __repr__(self) -> str:
        return f"<Network of {len(self.columns)} variables and {len(self.edges)} edges>"

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, as text."""
        return self.dataset.names

    @property
    def dag(self) -> NamedDag:
        """Each variable's parents."""
        labels = [column.label for column in self.columns]
        return {labels[f.child]: tuple(labels[p] for p in f.parents) for f in self.families}

    @property
    def edges(self) -> list[tuple[Hashable, Hashable]]:
        """As (parent, child)."""
        return [(parent, child) for child, parents in self.dag.items() for parent in parents]

    @cached_property
    def mixture(self) -> Mixture:
        """The network in the form that predictions are computed from."""
        return Mixture.of(self.dataset, [self.families], np.ones(1))

    @cached_property
    def _within(self) -> Mixture | None:
        if self._source is None or self.dataset.subjects is None:
            return None
        scorer, families = self._source[0], list(self.families)
        for child, parents in enumerate(self._parents(scorer.variables)):
            if child not in self.fixed:
                families[child] = scorer.fit_within(child, parents)
        return Mixture.of(self.dataset, [families], np.ones(1), is_within=True)

    def _parents(self, variables: int) -> list[list[int]]:
        """Of those variables, without the covariates."""
        return [[p for p in own.parents if p < variables] for own in self.families[:variables]]

    def _reported(self, variable: Hashable) -> Conditional:
        """A regression is reported within subjects, as effects are."""
        local = self.families[self.dataset.index(variable)]
        if isinstance(local, Measurement | Logistic) and self._within:
            return self._within.networks[0][local.child]
        return local

    @cached_property
    def _complete(self) -> Design:
        """The rows that were fitted, with any gaps filled."""
        assert self._source is not None
        scorer = self._source[0]
        return scorer.design.with_data(stacked(tables := scorer.tables(), 1 / len(tables)))

    def table(self, variable: Hashable) -> pd.DataFrame:
        """P(level | parents), with a row for each combination of the parents."""
        local = self.families[self.dataset.index(variable)]
        return summaries.probability_table(self.columns, local)

    def parameters(self, variable: Hashable, *, interval: float = 0.95) -> pd.DataFrame:
        """Posterior means and central credible intervals, beside the maximum-likelihood values."""
        local = self.families[self.dataset.index(variable)]
        is_table = summaries.is_discrete(self.columns, local)
        reported = local if is_table else self._reported(variable)
        table = self._summary(reported, interval)
        if self._source is None or len(self.completions) < 2 or "lower" not in table:
            return table
        scorer, means = self._source[0], []
        parents = [parent for parent in local.parents if parent < scorer.variables]
        for own in self.completions if local.child not in self.fixed else ():
            fit = fit_family(scorer.with_data(own), not is_table, local.child, parents)
            means.append(self._summary(fit, interval, like=reported)["mean"])
        return summaries.widened(table, np.array(means), interval, is_table)

    def _summary(
        self, local: Conditional, interval: float, like: Conditional | None = None
    ) -> pd.DataFrame:
        """With the rows that a summary of the fit that it is `like` has."""
        if not isinstance(local, Measurement | Logistic):
            return summaries.parameter_table(self.columns, local, interval)
        if isinstance(local, Logistic) and summaries.is_discrete(self.columns, local):
            return fitted_summaries.probabilities(self._complete, local, interval)
        averages = Averages(self._complete, local)
        comparisons = fitted_summaries.comparisons_of(averages, like or local)
        if isinstance(local, Logistic):
            return fitted_summaries.log_odds(averages, local, comparisons)
        return fitted_summaries.slopes(self._complete, averages, local, comparisons, interval)

    def _line(self, variable: Hashable) -> tuple[list[float], float]:
        """A measurement's intercept and slopes, and its standard deviation about that line."""
        local = self._reported(variable)
        *coefficients, sd = self.parameters(variable)["mean"]
        if isinstance(local, Measurement):
            averages = Averages(self._complete, local)
            sd = fitted_summaries.scatter_about(averages, local, np.array(coefficients))
        return coefficients, sd

    def joint(self, variables: Sequence[Hashable]) -> Floats:
        """The exact joint probabilities of some discrete variables, with an axis for each."""
        keep = [self.dataset.index(name) for name in as_names(variables)]
        mixture = (self._within if self.fixed else None) or self.mixture
        levels, [families] = tuple(mixture.levels), mixture.networks
        blank = Rows.of([column.all_gaps(1) for column in self.columns])
        if mixture.subject:
            blank = blank.with_subjects(np.full(1, -1), levels[-1])
        relevant = relevance(families, blank.gaps, keep)
        if len(set(keep)) < len(keep) or not np.compress(relevant[:, 0], levels).all():
            raise InputError(
                "A joint table needs different, discrete variables with discrete ancestors. "
                "Use `simulate` for others."
            )
        chances = np.exp(log_joint(families, blank, keep, relevant)[..., 0, 0])
        return chances / (levels[-1] if mixture.subject and relevant[-1, 0] else 1)

    def do(self, values: Mapping[Any, Any]) -> "Network":
        """The network in which these variables have no parents, and are set to these values."""
        fixed, families = encoded_cells(self.dataset, values), list(self.families)
        for variable, value in fixed.items():
            certain = np.arange(len(self.columns[variable].levels))[None] == value
            table = Table(variable, Configurations((), ()), certain.astype(float))
            families[variable] = table if certain.size else Fixed(variable, value)
        network = Network(self.dataset, families, self._source)
        network.completions = self.completions
        network.fixed = {**self.fixed, **fixed}
        return network

    def update(self, rows: Any) -> "Network":
        """The network after these rows too: its posterior is their prior."""
        if self._source is None or self.fixed:
            raise InputError("This network's probabilities are fixed. Use `fit` to learn them.")
        scorer, reading = self._source
        seen = scorer.design.dataset
        new = read_further_rows(rows, seen, reading)
        parents = self._parents(len(seen.columns))
        updated = self.fitted(scorer.with_more_rows(stacked([seen, new])), parents, reading)
        updated.completions = [stacked([own, new]) for own in self.completions]
        return updated

    def to_record(self) -> dict[str, Any]:
        """A discrete network as JSON values."""
        return {
            "levels": {column.name: list(column.levels) for column in self.columns},
            "parents": {str(child): list(map(str, parents)) for child, parents in self.dag.items()},
            "tables": {name: self.table(name).to_numpy().tolist() for name in self.names},
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Network":
        """The inverse of `to_record`."""
        return cls.from_tables(record["levels"], record["parents"], record["tables"])

    def to_pgmpy(self) -> Any:
        """A DiscreteBayesianNetwork or LinearGaussianBayesianNetwork. Curves become lines."""
        return to_pgmpy(self, self._line)

    def write_bif(self, path: str | Path) -> None:
        """Write a discrete network as BIF, or say which name or label the format cannot hold."""
        for column in self.columns:
            if column.is_continuous:
                raise InputError(
                    f"BIF holds only discrete variables, and {column.name!r} is continuous. "
                    "Read the table with `bins`."
                )
        write_bif(self.to_record(), path)


def declared_column(label: Hashable, levels: Sequence[Any] = ()) -> Column:
    """A variable without rows. With no levels it is continuous."""
    numbered = isinstance(label, int | np.integer)
    if not len(levels):
        return Column(str(label), "continuous", np.empty(0), numbered=numbered)
    return Column(
        str(label), "categorical", np.empty(0, np.int16), tuple(map(str, levels)), numbered
    )


def _probabilities(name: Hashable, given: Any, shape: tuple[int, int]) -> Floats:
    table = np.array(given, float)
    if table.size != shape[0] * shape[1] or table.shape[-1:] != shape[1:]:
        raise InputError(
            f"The table of {name!r} needs {shape[0]} rows of {shape[1]} probabilities."
        )
    table = table.reshape(shape)
    totals = table.sum(axis=1, keepdims=True)
    # Published tables are rounded, as in 0.33, 0.33, 0.33.
    if not ((table >= 0).all() and (abs(totals - 1) < 0.011).all()):
        raise InputError(f"Each row of the table of {name!r} must be probabilities that sum to 1.")
    return table / totals
