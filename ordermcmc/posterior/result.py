"""The result of every method."""

import json
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import warn

import pandas as pd

from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.core.graphs.independence import separation_sets
from ordermcmc.core.graphs.separation import d_separated
from ordermcmc.data.dataset import Dataset
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.estimates import Estimates
from ordermcmc.inference.registry import method_of
from ordermcmc.options import Options
from ordermcmc.posterior import drawn, frames, wording
from ordermcmc.posterior.account import Account, to_json
from ordermcmc.posterior.accuracy import Accuracy, accuracy_of
from ordermcmc.posterior.consensus import Consensus, consensus_of
from ordermcmc.posterior.counting import Estimate
from ordermcmc.posterior.drafts import replacing
from ordermcmc.posterior.given_order import GivenOrder, closed_forms
from ordermcmc.posterior.probabilities import Probabilities

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr
    from matplotlib.figure import Figure

    from ordermcmc.effects.total import Effect
    from ordermcmc.families.model import Model
    from ordermcmc.networks import Network
    from ordermcmc.prediction.averaged import AveragedPredictor


class Posterior(Probabilities):
    """Probabilities of a network's features, with the data, model and draws behind them.

    Matrices are DataFrames to be read as `.loc[source, target]`. Results come from `sample`,
    `exact` and `load`.
    """

    def __init__(
        self,
        dataset: Dataset,
        options: Options,
        estimates: Estimates,
        account: Account,
        knowledge: Knowledge,
        *,
        completions: Sequence[Dataset] = (),
        model: "Model | None" = None,
        family_table: FamilyTable | None = None,
    ) -> None:
        super().__init__(dataset, estimates, knowledge)
        self.options = options
        self.account = account
        self.completions = list(completions)
        self._model = model
        self._family_table = family_table

    def __repr__(self) -> str:
        return wording.text_summary(self)

    def _repr_html_(self) -> str:
        from ordermcmc.report import notebook_summary

        return notebook_summary(self)

    # How far to trust it

    @property
    def converged(self) -> bool:
        return bool(self.estimates.converged)

    @property
    def verdict(self) -> str:
        """Whether the numbers can be trusted, in plain words."""
        return wording.verdict(self)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.account.warnings

    @property
    def diagnostics(self) -> dict[str, Any]:
        """The engine's own checks, such as `rhat`, `ess` and `largest_mcse`."""
        return self.estimates.diagnostics

    @property
    def log_evidence(self) -> float | None:
        """The log marginal likelihood of the data, from an exact method."""
        return self.estimates.log_evidence

    @property
    def mass_at_bound(self) -> pd.Series:
        """For each variable, the probability that it has as many parents as the bound allows."""
        mass = drawn.mass_at_size(self.estimates.draws, self.account.max_parents)
        return pd.Series(mass, frames.label_index(self.dataset), name="mass_at_bound")

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        # JSON has no NaN or infinity.
        return json.loads(to_json(wording.facts(self)), parse_constant=lambda _: None)

    # The model

    @property
    def model(self) -> "Model":
        """The score, prior and knowledge. A loaded result builds it again on first use."""
        if self._model is None:
            from ordermcmc.families.model import build_model

            if not self.account.rebuildable:
                raise InputError(
                    "This run's scores came from a .jkl file or a Python function, which a stored "
                    "run does not hold. Run it again from the table."
                )
            if self.account.score_has_changed:
                warn(
                    f"The {self.account.score} model has changed since this run was made. The "
                    "answer rests on the run's stored networks, fitted by today's model.",
                    stacklevel=2,
                )
            options = replace(self.options.model, score=self.account.score)
            self._model = build_model(self.dataset, options)
        return self._model

    @property
    def family_table(self) -> FamilyTable:
        """The weighted parent sets. A loaded result scores them again on first use."""
        if self._family_table is None:
            self._family_table = method_of(self.options.sampling).table(self.model)
        return self._family_table

    def given_order(self, order: Sequence[Hashable]) -> GivenOrder:
        """Edge and Markov probabilities in closed form, given the variables from first to last."""
        self._refuse_gaps("closed forms")
        return closed_forms(self.family_table, self.dataset, order)

    def _refuse_gaps(self, wanted: str) -> None:
        if self.dataset.has_gaps and self.model.needs_imputation:
            raise InputError(
                f"A table with missing cells has no {wanted}. "
                "Run with --missing drop or --missing category."
            )

    # Storage

    def to_datatree(self) -> "xr.DataTree":
        """The whole result, as in `posterior.nc`. ArviZ reads the traces in it."""
        from ordermcmc.posterior.tree import to_tree

        return to_tree(self)

    def save(self, folder: str | Path, *, overwrite: bool = False, report: bool = True) -> None:
        """Write the run folder. One that holds files is used only with `overwrite`."""
        from ordermcmc.posterior.folder import claim, write_run

        with claim(Path(folder), reuse=overwrite) as claimed:
            write_run(self, claimed, report=report)

    def to_jkl(self, path: str | Path, *, numbered: bool = False) -> None:
        """Write each parent set that survived pruning, with its log score plus log prior.

        Some programs accept only variables that are `numbered` from 0, in place of their names.
        """
        from ordermcmc.families.jkl import write_jkl

        self._refuse_gaps("single set of scores")
        names = [str(n) for n in range(len(self.labels))] if numbered else self.dataset.names
        with replacing(Path(path).expanduser()) as draft:
            write_jkl(self.family_table, names, draft)

    def write_report(self, path: str | Path) -> None:
        """Write the page that a run folder holds as `report.html`."""
        from ordermcmc.report import write_report

        write_report(self, path)

    def plot_trace(self) -> "Figure":
        """Each chain's log score, and its running mean of the least certain features."""
        from ordermcmc.plots.trace import plot_trace

        return plot_trace(self)

    # Answers

    def consensus(
        self, threshold: float | None = None, *, fdr: float | None = None, direction: float = 0.75
    ) -> Consensus:
        """The links of at least `threshold` (0.5), or as many as an expected `fdr` allows.

        A link is directed if it points one way with the share `direction` of its probability, and
        mostly does so throughout the equivalence class.
        """
        edge, class_edge = (self.feature(name).probability for name in ("edge", "class_edge"))
        return consensus_of(
            self.labels, edge, class_edge, threshold=threshold, fdr=fdr, direction=direction
        )

    def accuracy(self, truth: Any, *, threshold: float = 0.5) -> Accuracy:
        """AUROC, average precision and structural Hamming distance against a known graph."""
        return accuracy_of(self, truth, threshold)

    def separated(self, left: Any, right: Any, given: Any = ()) -> Estimate:
        """The probability that `given` d-separates the two sides. Each is one name or several."""
        sets = separation_sets(self.dataset.index, left, right, given)
        return self.mean_of(d_separated(drawn.dags_of(self.estimates.draws), *sets))

    def effects(self, *, min_probability: float = 0.05, interval: float = 0.95) -> pd.DataFrame:
        """The model-averaged direct effect along each edge, given that it is there."""
        from ordermcmc.effects.direct import direct_effects

        return direct_effects(self, min_probability, interval)

    def effect(
        self, source: Any, target: Hashable, contrast: Any = None, **options: Any
    ) -> "Effect":
        """The total effect of setting `source` to the contrast's second value, and not its first.

        Options: `level`, `scale`, `given`, `interval`, `draws`, `seed` and `weak_parents`.
        """
        from ordermcmc.effects.total import effect

        return effect(self, source, target, contrast, **options)

    def total_effects(self, targets: Any = None, **options: Any) -> pd.DataFrame:
        """Every effect on the `targets` or the run's outcomes, or else those with a likely path."""
        from ordermcmc.effects.tables import total_effects

        return total_effects(self, targets, **options)

    def dose_response(
        self, source: Hashable, target: Hashable, values: Any = None, **options: Any
    ) -> pd.DataFrame:
        """The total effect of each of the source's `values`, against a `reference` value."""
        from ordermcmc.effects.tables import dose_response

        return dose_response(self, source, target, values, **options)

    def mediation(
        self, source: Hashable, target: Hashable, contrast: Any = None, **options: Any
    ) -> pd.DataFrame:
        """A total effect, and its direct and indirect parts."""
        from ordermcmc.effects.tables import mediation

        return mediation(self, source, target, contrast, **options)

    def adjustment_sets(self, source: Any, target: Hashable, top: int = 10) -> pd.DataFrame:
        """Sets of variables to `adjust` for, with the `probability` that each is valid."""
        from ordermcmc.effects.adjustment import adjustment_sets

        return adjustment_sets(self, source, target, top)

    def bad_controls(
        self, source: Any, target: Hashable, min_probability: float = 0.1
    ) -> pd.DataFrame:
        """The variables that must not be adjusted for."""
        from ordermcmc.effects.adjustment import bad_controls

        return bad_controls(self, source, target, min_probability)

    def next_experiment(
        self, source: Any = None, target: Hashable | None = None, **options: Any
    ) -> pd.DataFrame:
        """The variables, by what setting each would teach about the graph or about one effect."""
        from ordermcmc.effects.experiments import next_experiment

        return next_experiment(self, source, target, **options)

    def fit(
        self, dag: Any = None, *, prior: Any = None, ess: float | str | None = None
    ) -> "Network":
        """A DAG with parameters: the consensus DAG and the score's own prior, unless given."""
        from ordermcmc.posterior.parameters import fitted_network

        return fitted_network(self, dag, prior, ess)

    def predictor(self, *, draws: int | None = None, over: str = "auto") -> "AveragedPredictor":
        """Model averaging over at most `draws` "dags" or "orders". Keep it to use it again."""
        from ordermcmc.prediction.averaged import AveragedPredictor

        return AveragedPredictor(self, draws, over)

    def predict(
        self, rows: Any, target: Hashable, *, interval: float = 0.95, **form: Any
    ) -> pd.DataFrame:
        """One column given the others: each label's probability, or a mean and an interval."""
        return self._predictor.predict(rows, target, interval=interval, **form)

    def log_probability(self, rows: Any, **form: Any) -> pd.Series:
        """The log of each new row's model-averaged probability, or density."""
        return self._predictor.log_probability(rows, **form)

    @cached_property
    def _predictor(self) -> "AveragedPredictor":
        return self.predictor()

    def to_networkx(self, *, min_probability: float = 0.01) -> "nx.DiGraph":
        """Every variable, and the edges of at least this probability."""
        from ordermcmc.export.graphs import to_networkx

        return to_networkx(self, min_probability=min_probability)
