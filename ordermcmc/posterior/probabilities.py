"""An engine's estimates, by the names of the variables."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.core.graphs.features import FEATURES, SYMMETRIC_FEATURES
from ordermcmc.core.graphs.named import NamedDag
from ordermcmc.data.dataset import Dataset
from ordermcmc.inference.estimates import Estimates, Feature
from ordermcmc.posterior import drawn, frames
from ordermcmc.posterior.counting import Estimate, average
from ordermcmc.posterior.features import derive_feature


class Probabilities:
    """The part of a `Posterior` that needs neither the model nor the rows: features and draws."""

    def __init__(self, dataset: Dataset, estimates: Estimates, knowledge: Knowledge) -> None:
        self.dataset = dataset
        self.estimates = estimates
        self.knowledge = knowledge
        self._features = dict(estimates.features)

    # Features

    @cached_property
    def labels(self) -> list[Hashable]:
        """The variables, as the table's columns were called."""
        return [column.label for column in self.dataset.columns]

    @property
    def edges(self) -> pd.DataFrame:
        """P(source→target)."""
        return self.matrix("edge")

    @property
    def links(self) -> pd.DataFrame:
        """P(an edge either way)."""
        return self.matrix("link")

    @property
    def markov(self) -> pd.DataFrame:
        """P(each is in the other's Markov blanket): they are linked, or share a child."""
        return self.matrix("markov")

    @property
    def paths(self) -> pd.DataFrame:
        """P(a directed path leads from source to target)."""
        return self.matrix("path")

    @property
    def class_edges(self) -> pd.DataFrame:
        """P(source→target, and it points that way in every equivalent DAG)."""
        return self.matrix("class_edge")

    @property
    def class_paths(self) -> pd.DataFrame:
        """P(a path of class edges leads from source to target)."""
        return self.matrix("class_path")

    def feature(self, name: str) -> Feature:
        """Probabilities and errors as arrays. The names are those of `table`."""
        if name not in FEATURES:
            raise InputError(f"There is no feature {name!r}. Use one of: {', '.join(FEATURES)}.")
        if name not in self._features:
            draws = self.estimates.draws
            self._features[name] = derive_feature(name, draws, self.knowledge, self.feature)
        return self._features[name]

    def matrix(self, feature: str = "edge") -> pd.DataFrame:
        """The probabilities of any feature."""
        return frames.matrix(self.dataset, self.feature(feature).probability)

    def mcse(self, feature: str = "edge") -> pd.DataFrame:
        """The Monte Carlo standard errors of any feature."""
        return frames.matrix(self.dataset, self.feature(feature).mcse)

    def table(self, feature: str = "edge") -> pd.DataFrame:
        """Source, target, probability and mcse, most probable first.

        The feature is edge, link, markov, path, class_edge or class_path.
        """
        symmetric = feature in SYMMETRIC_FEATURES
        return frames.long_form(self.dataset, self.feature(feature), symmetric=symmetric)

    def link_table(self) -> pd.DataFrame:
        """Source, target, strength and direction, as in bnlearn and in `links.csv`."""
        return frames.link_form(self.dataset, self.feature("edge"), self.feature("link"))

    def parent_sets(self, variable: Hashable, top: int = 10) -> pd.DataFrame:
        """A variable's likeliest parent sets: parents, probability and mcse."""
        rows = [
            (tuple(self.labels[parent] for parent in parents), *self.mean_of(present))
            for parents, present in drawn.likeliest_sets(
                self.estimates.draws, self.dataset.index(variable), top
            )
        ]
        return pd.DataFrame(rows, columns=["parents", "probability", "mcse"])

    def probability(self, holds: Callable[[NamedDag], Any]) -> Estimate:
        """The probability of any yes/no function of a DAG, with its standard error.

        The function is given a dictionary from each variable to the tuple of its parents.
        """
        return self.mean_of([bool(holds(dag)) for dag in self.dags()])

    def mean_of(self, values: Sequence[float] | np.ndarray) -> Estimate:
        """The posterior mean of a quantity, from its value in each of the `dags`."""
        mean = average(self.estimates.draws, values)
        claims_no_error = np.isnan(self.feature("edge").mcse).any()
        return mean._replace(mcse=np.nan) if claims_no_error else mean

    # Draws

    def dags(self) -> list[NamedDag]:
        """The drawn DAGs, chain after chain, each a dictionary from variable to parents."""
        return [drawn.named(dag, self.labels) for dag in drawn.dags_of(self.estimates.draws)]

    @property
    def dag_weights(self) -> np.ndarray:
        """The weight of each of the `dags`. They are equal, but for enumerate and hillclimb."""
        return drawn.weights_of(self.estimates.draws).ravel()

    @property
    def best_dag(self) -> NamedDag | None:
        """The highest-scoring DAG, from an exact method or hill-climbing."""
        best = self.estimates.best_dag
        return None if best is None else drawn.named(best, self.labels)

    def orders(self) -> pd.DataFrame:
        """The drawn orders, one to a row, with the variables from first to last."""
        labels = frames.label_index(self.dataset).to_numpy()
        return pd.DataFrame(labels[drawn.orders_of(self.estimates.draws)])

    @property
    def positions(self) -> pd.DataFrame:
        """By `.loc[variable, place]`, the probability of each place in the order, from 0."""
        shares = drawn.position_shares(self.estimates.draws)
        return pd.DataFrame(shares, frames.label_index(self.dataset))
