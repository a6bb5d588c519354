"""The record of a run. Queries, views and files are functions of it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import InitVar, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from warnings import warn
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import Bools, Floats, Parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.core.graphs.features import FEATURES
from ordermcmc.data.dataset import Dataset
from ordermcmc.families.instruments import borne_out
from ordermcmc.families.model import Model, build_model
from ordermcmc.families.past import given_past
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.counting import Estimate, average
from ordermcmc.inference.estimates import Estimates, Feature
from ordermcmc.inference.features import derive_feature
from ordermcmc.inference.mcmc.missing.structural_em import scored_model
from ordermcmc.inference.method import Method
from ordermcmc.inference.registry import method_of
from ordermcmc.options import Options
from ordermcmc.result.account import Account
from ordermcmc.result.drawn import weights_of
from ordermcmc.result.lagged import by_lagged_column
from ordermcmc.result.measured import measured_feature

Derived = TypeVar("Derived")


@dataclass
class Annex:
    """What a result gains after its run. Of this, only the table of `effects` is stored."""

    effects: pd.DataFrame | None = None
    treatments: dict[Hashable, Any] | None = None
    lacks_effects: bool = False
    """Whether time ran out before they were found."""
    chains_folder: Path | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """All that a stored run holds. What follows from that is computed on first use, and kept.

    A run that has just ended passes on the model and the family table that it `used`.

    If hidden causes were found, all this keeps to the measured columns, and `with_hidden` is the
    run that has the causes as further, last columns. That one's `hidden_draws` are their values,
    by [expected and then each imputation, cause, row].
    """

    dataset: Dataset
    options: Options
    estimates: Estimates
    account: Account
    knowledge: Knowledge
    completions: Sequence[Dataset] = ()
    used: InitVar[tuple[Model, FamilyTable | None] | None] = None
    with_hidden: "Result | None" = None
    hidden_draws: Floats | None = None
    annex: Annex = field(default_factory=Annex, init=False)

    def __post_init__(self, used: tuple[Model, FamilyTable | None] | None) -> None:
        if used and used[1] and not used[1].plus_one:
            vars(self).update(family_table=used[1])
        if used:
            vars(self).update(model=self._given_past(used[0]))

    @property
    def in_use(self) -> tuple[Model, FamilyTable | None] | None:
        """What a changed copy may be given as `used`."""
        return None if self.with_hidden else (self.model, vars(self).get("family_table"))

    @property
    def whole(self) -> "Result":
        """The run with any hidden causes as nodes. Whatever fits parameters must use this."""
        return self.with_hidden or self

    @property
    def hidden_names(self) -> tuple[str, ...]:
        """What the hidden causes are called."""
        return self.whole.dataset.names[len(self.labels) :]

    @cached_property
    def labels(self) -> list[Hashable]:
        """The variables, as the table's columns were called."""
        return [column.label for column in self.dataset.columns]

    @property
    def method(self) -> Method:
        """The method that was run, with its `name` and `title`."""
        return method_of(self.options.sampling)

    @property
    def converged(self) -> bool:
        """Whether sampling met its stopping rule."""
        return bool(self.estimates.converged)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Doubts about the table or the model."""
        return self.account.warnings

    @property
    def diagnostics(self) -> dict[str, Any]:
        """The method's own checks, such as `rhat`, `ess` and `largest_mcse`."""
        return self.estimates.diagnostics

    @property
    def log_evidence(self) -> float | None:
        """From an exact method, log P(data). Under `mixed` it is relative to the empty graph."""
        return self.estimates.log_evidence

    @property
    def order_rows(self) -> int:
        """How many rows the orders, and so the directions that no knowledge fixes, rest on."""
        return round(self.account.families.get("order_rows", self.dataset.row_weights().sum()))

    @property
    def is_coarsened(self) -> bool:
        """Whether the orders came from a coarser posterior than the parents did."""
        return "order_rows" in self.account.families

    @property
    def dag_weights(self) -> np.ndarray:
        """The weight of each drawn DAG. They are equal, but for enumerate and hillclimb."""
        return weights_of(self.estimates.draws).ravel()

    def feature(self, name: str) -> Feature:
        """Probabilities and errors as arrays, by [source, target].

        The feature is edge, link, markov, path, class_edge, class_path or cause.
        """
        if name not in FEATURES:
            raise InputError(f"There is no feature {name!r}. Use one of: {', '.join(FEATURES)}.")
        if name not in self._features and self.with_hidden:
            whole = self.with_hidden.feature(name)
            self._features[name] = measured_feature(whole, len(self.labels))
        if name not in self._features:
            draws, knowledge, vetted = self.estimates.draws, self.knowledge, None
            if name == "cause":
                knowledge = replace(knowledge, unconfounded=self._unconfounded())
                vetted = self._borne_out if self.options.model.directions == "robust" else None
            self._features[name] = derive_feature(name, draws, knowledge, self.feature, vetted)
        return self._features[name]

    def _borne_out(self, dags: Parents, causal: Parents) -> Parents:
        model, is_weighted = self.model, self.estimates.draws.weights is not None
        model = model.with_data(self.completions[0]) if model.needs_imputation else model
        return borne_out(model.scorer, self._unconfounded(), is_weighted, dags, causal)

    @property
    def is_unconfounded(self) -> Bools:
        """By variable: it is a root, or was set by experiment, so nothing hidden confounds it."""
        dataset = self.dataset
        is_root = dataset.is_named(self.options.model.root)
        return is_root if dataset.intervened is None else is_root | dataset.intervened.any(axis=1)

    def _unconfounded(self) -> Bools:
        """The edges that leave those variables, or are required."""
        edges = np.repeat(self.is_unconfounded[:, None], len(self.labels), axis=1)
        for source, target in self.options.model.require:
            edges[self.dataset.index(source), self.dataset.index(target)] = True
        return edges

    @cached_property
    def _features(self) -> dict[str, Feature]:
        return dict(self.estimates.features)

    def mean_of(self, values: Sequence[float] | np.ndarray) -> Estimate:
        """The posterior mean of a quantity, from its value in each drawn DAG."""
        mean = average(self.estimates.draws, values)
        claims_no_error = np.isnan(self.feature("edge").mcse).any()
        return mean._replace(mcse=np.nan) if claims_no_error else mean

    @cached_property
    def model(self) -> Model:
        """The score, prior and knowledge. Its fits are given the probable lagged parents."""
        if not self.account.rebuildable:
            raise InputError(
                "This run's scores came from a .jkl file or a Python function, which a stored "
                "run does not hold. Run it again from the table."
            )
        if self.account.score_has_changed:
            warn(
                f"The {self.account.score} model has changed since this run was made. The "
                "answer rests on the run's stored networks, fitted by today's model.",
                stacklevel=3,
            )
        options = replace(self.options.model, score=self.account.score)
        return self._given_past(build_model(self.dataset, options))

    def _given_past(self, model: Model) -> Model:
        if not self.dataset.lags:
            return model
        return given_past(model, by_lagged_column(self.dataset, self.estimates.features)[0] > 0.5)

    @cached_property
    def family_table(self) -> FamilyTable:
        """The weighted parent sets."""
        return self.method.table(scored_model(self.model))

    def only_table(self, wanted: str) -> FamilyTable:
        """The family table, for something that needs the scores to be fixed."""
        if self.dataset.has_gaps and self.model.draws_gaps:
            raise InputError(
                f"A table with missing cells has no {wanted}. "
                "Run with `missing='drop'` or `missing='category'`."
            )
        return self.family_table


def kept(derive: Callable[[Result], Derived]) -> Callable[[Result], Derived]:
    """What the function makes of a result is made once, and goes when the result does."""
    known: WeakKeyDictionary[Result, Derived] = WeakKeyDictionary()
    return lambda post: known[post] if post in known else known.setdefault(post, derive(post))
