"""A model: the data, a family score, a structure prior and what is known of the edges."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import Dataset
from ordermcmc.data.design import Design
from ordermcmc.families.prior import set_sizes
from ordermcmc.families.prior.knowledge import constraints
from ordermcmc.families.prior.odds import edge_log_odds
from ordermcmc.families.prior.patterns import with_variables_named
from ordermcmc.models.registry import CUSTOM, MODELS, choose_model, has_ess
from ordermcmc.models.scorer import Scorer
from ordermcmc.networks.network import Network
from ordermcmc.options.model import ModelOptions

FEW_ROWS = 30
"""So few rows make no direction sure, and say nothing of how faint the absent edges are."""


@dataclass(frozen=True, eq=False)
class Model:
    """The log weight of a parent set S is its score plus its log prior, which is

        size_prior[|S|] + Σ edge_prior[parent, child] + parameter_prior × free parameters

    if S holds every required parent and no forbidden one. Matrices are by [source, target].
    `score` names the local model, and `bound` is its scorer; scores read from a file have none.
    """

    design: Design
    options: ModelOptions
    score: str
    bound: Scorer | None
    required: Bools
    size_prior: Floats
    edge_prior: Floats
    parameter_prior: float
    warnings: tuple[str, ...] = ()

    @property
    def dataset(self) -> Dataset:
        return self.design.dataset

    @cached_property
    def forbidden(self) -> Bools:
        nodes = self.design.nodes
        return ~(self.design.allowed[:nodes] | np.eye(nodes, dtype=bool))

    @cached_property
    def _required_by_child(self) -> Ints:
        return self.required.sum(axis=0)

    @property
    def needs_imputation(self) -> bool:
        return self.dataset.has_gaps and not MODELS[self.score].reads_gaps

    @property
    def pools_gaps(self) -> bool:
        """An estimated prior, or a coarse posterior, has no exact sum over completions."""
        is_estimated = has_ess(self.score) and self.options.ess == "auto"
        return self.needs_imputation and (is_estimated or self.may_coarsen)

    @property
    def may_coarsen(self) -> bool:
        """Whether the orders may rest on fewer rows than the parents do."""
        return self.options.directions == "robust" and self.dataset.row_weights().sum() > FEW_ROWS

    @property
    def draws_gaps(self) -> bool:
        """Whether the chains must draw the missing cells, so that no one table has the scores."""
        return self.needs_imputation and not self.pools_gaps

    @property
    def scorer(self) -> Scorer:
        if self.needs_imputation:
            raise InputError(
                "A table with missing cells has no single score. "
                "Use `missing='drop'` or `missing='category'`."
            )
        return self._bound()

    def predictive(self) -> Scorer:
        """The scorer whose fits predict: the model's own, unless its registration says not."""
        local = MODELS[self.score]
        return self._bound() if local.has_prior else local.plain(self.design, self.options)

    def with_data(self, completed: Dataset) -> "Model":
        """The same model, with every setting that was taken from the data, on other values."""
        return self.scored_by(self._bound().with_data(completed))

    def scored_by(self, scorer: Scorer) -> "Model":
        return replace(self, design=scorer.design, bound=scorer)

    def _bound(self) -> Scorer:
        if self.bound is None:
            raise InputError(
                "These scores came from a .jkl file, so no more can be computed. "
                "Run again on the table itself."
            )
        return self.bound

    def log_prior(self, children: Ints, parents: Parents) -> Floats:
        """Each family's log structure prior: -inf if the knowledge rules it out."""
        present = parents != NO_PARENT
        edges = parents, children[:, None]
        prior = self.size_prior[present.sum(1)] + self.edge_prior[edges].sum(1, where=present)
        if self.parameter_prior:
            prior += self.parameter_prior * self.scorer.parameters(children, parents)
        complete = (self.required[edges] & present).sum(1) == self._required_by_child[children]
        return np.where(complete & ~(self.forbidden[edges] & present).any(1), prior, -np.inf)

    def log_weight(self, children: Ints, parents: Parents) -> Floats:
        return self.scorer.score(children, parents) + self.log_prior(children, parents)

    def dag_score(self, parents: Parents) -> float:
        """The total score of a DAG, (variables, width), without the structure prior."""
        return float(self.scorer.score(np.arange(len(parents)), parents).sum())

    @property
    def rebuildable(self) -> bool:
        """Whether the dataset and `record()` are enough to score families again."""
        return self.score in MODELS and self.score != CUSTOM

    def record(self) -> dict[str, Any]:
        """The options as JSON values that refer to no file or Python object."""
        values = {spec.name: getattr(self.options, spec.name) for spec in fields(self.options)}
        if not self.rebuildable:
            del values["score"]
        if not self.options.treatment:
            del values["treatment"]
        if self.options.prior_network is not None:
            values["prior_network"] = self.options.prior_network.to_record()
        return values


def build_model(dataset: Dataset, options: ModelOptions | None = None) -> Model:
    """Choose the score, and check it and the knowledge against the table, which may have gaps."""
    options = options or ModelOptions()
    local = choose_model(dataset, options)
    if options.prior_network is not None:
        options = replace(options, prior_network=_as_network(options.prior_network))
    model = assemble(dataset, options, local.name)
    bound = local.bind(model.design, model.options)
    warnings = bound.warnings() + _always_set(dataset) + model.warnings
    return replace(model, bound=bound, warnings=warnings)


def _always_set(dataset: Dataset) -> tuple[str, ...]:
    if dataset.intervened is None or not (always := dataset.intervened.all(axis=1)).any():
        return ()
    names = listed(dataset.names[variable] for variable in np.flatnonzero(always))
    return (
        f"These variables were set in every row, so edges into them show only the prior: {names}. "
        "To rule such edges out, name these variables with `root`.",
    )


def _as_network(source: Any) -> Network:
    """A stored run holds the network as a record."""
    if isinstance(source, dict):
        return Network.from_record(source)
    if not isinstance(source, Network):
        raise InputError("`prior_network` must be a BIF file or a network from `fit`.")
    return source


def assemble(dataset: Dataset, options: ModelOptions, score: str) -> Model:
    """The structure prior and the knowledge, with no scorer yet."""
    options = with_variables_named(options, dataset)
    log_odds, unmatched = edge_log_odds(dataset, options)
    forbidden, required = constraints(dataset, options, log_odds)
    return Model(
        design=Design.of(dataset, forbidden),
        options=options,
        score=score,
        bound=None,
        required=required,
        size_prior=set_sizes.size_prior(options.prior, len(dataset.columns)),
        edge_prior=np.where(np.isneginf(log_odds), 0.0, log_odds),
        parameter_prior=set_sizes.parameter_prior(options.prior),
        warnings=unmatched,
    )
