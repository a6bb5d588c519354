"""What users hold: a `Result`, with the functions of it as methods. Nothing below imports this."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ordermcmc.checks.between import links_between
from ordermcmc.core.errors import NO_CHAINS, InputError
from ordermcmc.core.graphs.independence import separation_sets
from ordermcmc.core.graphs.named import NamedDag
from ordermcmc.core.graphs.separation import d_separated
from ordermcmc.effects import adjustment, curves, direct, experiments, over_time, total
from ordermcmc.effects import tables as effect_tables
from ordermcmc.effects.mediation import mediation
from ordermcmc.inference.counting import Estimate
from ordermcmc.io import folder as run_folder
from ordermcmc.io import jkl
from ordermcmc.io.tree import to_tree
from ordermcmc.queries import tables
from ordermcmc.queries.accuracy import accuracy_of
from ordermcmc.queries.consensus import CLEAR_DIRECTION, Consensus, consensus
from ordermcmc.queries.given_order import GivenOrder, closed_forms
from ordermcmc.queries.hidden import hidden_table, hidden_values
from ordermcmc.queries.parameters import fitted_network
from ordermcmc.queries.prediction.averaged import AveragedPredictor
from ordermcmc.queries.sizes.centrality import centrality, groups, size_table
from ordermcmc.queries.tables import lagged_table
from ordermcmc.result import Result, drawn
from ordermcmc.views import summary
from ordermcmc.views.effect_table import SECONDS_TO_DISPLAY, find_effects

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr
    from matplotlib.figure import Figure


def load(run: str | Path) -> "Posterior":
    """Read a result back from its run folder, or from the `posterior.nc` in it."""
    return run_folder.read_run(Path(run).expanduser(), Posterior)


class Posterior(Result):
    """Probabilities of a network's features, with the data, model and draws behind them.

    Matrices are DataFrames to be read as `.loc[source, target]`. Results come from `sample`,
    `exact` and `load`.
    """

    def __repr__(self) -> str:
        find_effects(self, SECONDS_TO_DISPLAY)
        return summary.text_summary(self)

    def _repr_html_(self) -> str:
        from ordermcmc.views.report import notebook_summary

        find_effects(self, SECONDS_TO_DISPLAY)
        return notebook_summary(self)

    # How far to trust it

    @property
    def verdict(self) -> str:
        """Whether the numbers can be trusted, in plain words."""
        return summary.verdict(self)

    @property
    def mass_at_bound(self) -> pd.Series:
        """For each variable, the probability that it has as many parents as the bound allows."""
        return tables.mass_at_bound(self)

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        return summary.facts(self)

    # Features

    @property
    def edges(self) -> pd.DataFrame:
        """P(source→target)."""
        return self.matrix("edge")

    @property
    def links(self) -> pd.DataFrame:
        """P(an edge either way)."""
        return self.matrix("link")

    @property
    def lagged(self) -> pd.DataFrame:
        """Source, target, lag, probability and mcse of the edges from earlier steps."""
        return lagged_table(self)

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

    @property
    def causes(self) -> pd.DataFrame:
        """P(a directed path leads from source to target, even if further causes are hidden)."""
        return self.matrix("cause")

    @property
    def hidden(self) -> pd.DataFrame:
        """Hidden, variable, probability and size, for each column that a hidden cause may drive."""
        return hidden_table(self)

    hidden_values = hidden_values

    def matrix(self, feature: str = "edge") -> pd.DataFrame:
        """The probabilities of any feature."""
        return tables.matrix(self.dataset, self.feature(feature).probability)

    def mcse(self, feature: str = "edge") -> pd.DataFrame:
        """The Monte Carlo standard errors of any feature."""
        return tables.matrix(self.dataset, self.feature(feature).mcse)

    def table(self, feature: str = "edge") -> pd.DataFrame:
        """Source, target, probability and mcse, most probable first.

        The feature is edge, link, markov, path, class_edge, class_path or cause.
        """
        return tables.feature_table(self, feature)

    def link_table(self) -> pd.DataFrame:
        """Source, target, strength and direction, as in bnlearn and in `links.csv`."""
        return tables.link_table(self)

    def parent_sets(self, variable: Hashable, top: int = 10) -> pd.DataFrame:
        """A variable's likeliest parent sets: parents, probability and mcse."""
        return tables.parent_sets(self, variable, top)

    def probability(self, holds: Callable[[NamedDag], Any]) -> Estimate:
        """The probability of any yes/no function of a DAG, with its standard error.

        The function is given a dictionary from each variable to the tuple of its parents.
        """
        return self.mean_of([bool(holds(dag)) for dag in self.dags()])

    def separated(self, left: Any, right: Any, given: Any = ()) -> Estimate:
        """The probability that `given` d-separates the two sides. Each is one name or several."""
        sets = separation_sets(self.dataset.index, left, right, given)
        return self.mean_of(d_separated(drawn.dags_of(self.whole.estimates.draws), *sets))

    def given_order(self, order: Sequence[Hashable]) -> GivenOrder:
        """Edge and Markov probabilities in closed form, given the variables from first to last.

        It uses the parent sets that survived pruning, whose bound holds for each order too.
        """
        whole, own = self.whole, slice(len(self.labels))
        order = [*self.hidden_names, *order]
        edges, markov, weight = closed_forms(whole.only_table("closed forms"), whole.dataset, order)
        return GivenOrder(edges.iloc[own, own], markov.iloc[own, own], weight)

    # Draws

    def dags(self) -> list[NamedDag]:
        """The drawn DAGs, chain after chain, each a dictionary from variable to parents."""
        return [drawn.named(dag, self.labels) for dag in drawn.dags_of(self.estimates.draws)]

    @property
    def best_dag(self) -> NamedDag | None:
        """The highest-scoring DAG, from an exact method or hill-climbing."""
        best = self.estimates.best_dag
        return None if best is None else drawn.named(best, self.labels)

    def orders(self) -> pd.DataFrame:
        """The drawn orders, one to a row, with the variables from first to last."""
        return tables.orders(self)

    @property
    def positions(self) -> pd.DataFrame:
        """By `.loc[variable, place]`, the probability of each place in the order, from 0."""
        return tables.positions(self)

    # Answers

    def consensus(
        self,
        threshold: float | None = None,
        *,
        fdr: float | None = None,
        direction: float = CLEAR_DIRECTION,
    ) -> Consensus:
        """The links of at least `threshold` (0.5), or as many as an expected `fdr` allows.

        A link is directed if it points one way with the share `direction` of its probability, and
        mostly does so throughout the equivalence class. Of edges that would close a cycle the
        likeliest are kept, and the graph's `dag` adds no v-structure if that can be avoided.
        """
        return consensus(self, threshold, fdr=fdr, direction=direction)

    accuracy = accuracy_of
    between = links_between
    sizes = size_table
    centrality = centrality
    groups = groups
    fit = fitted_network
    effects = direct.direct_effects
    effect = total.effect
    total_effects = effect_tables.total_effects
    dose_response = effect_tables.dose_response
    effect_over_time = over_time.effect_over_time
    mediation = mediation
    survival_curves = curves.survival_curves
    adjustment_sets = adjustment.adjustment_sets
    bad_controls = adjustment.bad_controls
    next_experiment = experiments.next_experiment

    def predictor(self, *, draws: int | None = None, over: str = "auto") -> AveragedPredictor:
        """Model averaging over at most `draws` "dags" or "orders". Keep it to use it again."""
        return AveragedPredictor(self.whole, draws, over)

    def predict(
        self, rows: Any, target: Any, *, interval: float = 0.95, **form: Any
    ) -> pd.DataFrame:
        """One column or several, given the others: probabilities, or a mean and an interval."""
        return self._predictor.predict(rows, target, interval=interval, **form)

    def log_probability(self, rows: Any, **form: Any) -> pd.Series:
        """The log of each new row's model-averaged probability, or density."""
        return self._predictor.log_probability(rows, **form)

    def simulate(
        self, rows: int, *, do: Any = None, given: Any = None, seed: int | None = None
    ) -> pd.DataFrame:
        """New rows with the values in `do` set from outside, which then have the values `given`.

        Each is from one drawn network. Values too rare to fill the rows are refused.
        """
        return self._predictor.simulate(rows, do=do, given=given, seed=seed)

    @cached_property
    def _predictor(self) -> AveragedPredictor:
        return self.predictor()

    # Files and other libraries

    def save(self, folder: str | Path, *, overwrite: bool = False, report: bool = True) -> None:
        """Write the run folder. One that holds files is used only with `overwrite`."""
        with run_folder.claim(Path(folder), reuse=overwrite) as claimed:
            run_folder.write_run(self, claimed, report=report)

    def to_jkl(self, path: str | Path, *, numbered: bool = False) -> None:
        """Write each parent set that survived pruning, with its log score plus log prior.

        Some programs accept only variables that are `numbered` from 0, in place of their names.
        """
        jkl.write_scores(self, Path(path).expanduser(), numbered)

    def to_datatree(self) -> "xr.DataTree":
        """The whole result, as in `posterior.nc`. ArviZ 1 and `arviz_stats` read its traces."""
        return to_tree(self).to_xarray()

    def to_arviz(self) -> "xr.Dataset":
        """The traces, by (chain, draw), for `summary` or `plot_trace` in any version of ArviZ."""
        if not self.estimates.traces:
            raise InputError(NO_CHAINS)
        return self.to_datatree()["posterior"].to_dataset()

    def to_networkx(self, *, min_probability: float = 0.01) -> "nx.DiGraph":
        """Every variable, and the edges of at least this probability."""
        from ordermcmc.io.graphs import to_networkx

        return to_networkx(self, min_probability=min_probability)

    def write_report(self, path: str | Path) -> None:
        """Write the page that a run folder holds as `report.html`."""
        from ordermcmc.views.report import write_report

        find_effects(self)
        write_report(self, path)

    def plot_survival(
        self, source: Hashable, target: Hashable, values: Any = None, **options: Any
    ) -> "Figure":
        """The curves of `survival_curves`, each with its pointwise interval."""
        from ordermcmc.plots.survival import plot_survival

        return plot_survival(self, source, target, values, **options)

    def plot_trace(self) -> "Figure":
        """Each chain's log score, and its running mean of the least certain features."""
        from ordermcmc.plots.trace import plot_trace

        return plot_trace(self)
