"""A model: the data, a family score, a structure prior and what is known of the edges."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import Dataset
from ordermcmc.families import priors
from ordermcmc.families.knowledge import constraints
from ordermcmc.families.odds import edge_log_odds, read_odds
from ordermcmc.models import registry
from ordermcmc.models.dirichlet.prior_network import PriorJoint, as_network
from ordermcmc.models.gaussian.coding import Coding
from ordermcmc.models.gaussian.collinear import collinearity_warnings
from ordermcmc.models.scorer import Scorer
from ordermcmc.networks import Network
from ordermcmc.options.model import ModelOptions


@dataclass(frozen=True, eq=False)
class Model:
    """The log weight of a parent set S is its score plus its log prior, which is

        size_prior[|S|] + Σ edge_prior[parent, child] + parameter_prior × free parameters

    if S holds every required parent and no forbidden one. Matrices are by [source, target].
    `coding` turns columns into numbers for the scores that need that, and is None otherwise.
    """

    dataset: Dataset
    options: ModelOptions
    score: str
    coding: Coding | None
    forbidden: Bools
    required: Bools
    size_prior: Floats
    edge_prior: Floats
    parameter_prior: float
    warnings: tuple[str, ...] = ()

    @cached_property
    def scorer(self) -> Scorer:
        if self.dataset.has_gaps:
            raise InputError(
                "A table with missing cells has no single score. "
                "Use --missing drop or --missing category."
            )
        return registry.new_scorer(self.dataset, self.options, self.score, self.coding)

    def with_data(self, completed: Dataset) -> "Model":
        """The same model, with every setting that was taken from the data, on other values."""
        return replace(self, dataset=completed)

    def log_prior(self, children: Ints, parents: Parents) -> Floats:
        """Each family's log structure prior: -inf if the knowledge rules it out."""
        present = parents != NO_PARENT
        edges = parents, children[:, None]
        prior = self.size_prior[present.sum(1)] + self.edge_prior[edges].sum(1, where=present)
        if self.parameter_prior:
            prior += self.parameter_prior * self.scorer.parameters(children, parents)
        complete = (self.required[edges] & present).sum(1) == self.required.sum(0)[children]
        return np.where(complete & ~(self.forbidden[edges] & present).any(1), prior, -np.inf)

    def log_weight(self, children: Ints, parents: Parents) -> Floats:
        return self.scorer.score(children, parents) + self.log_prior(children, parents)

    def dag_score(self, parents: Parents) -> float:
        """The total score of a DAG, (variables, width), without the structure prior."""
        return float(self.scorer.score(np.arange(len(parents)), parents).sum())

    @property
    def rebuildable(self) -> bool:
        """Whether the dataset and `record()` are enough to score families again."""
        return self.score in registry.SCORES

    def record(self) -> dict[str, Any]:
        """The options as JSON values that refer to no file or Python object."""
        values = {spec.name: getattr(self.options, spec.name) for spec in fields(self.options)}
        if not self.rebuildable:
            del values["score"]
        if self.options.prior_network is not None:
            values["prior_network"] = self.options.prior_network.to_record()
        return values


def build_model(dataset: Dataset, options: ModelOptions | None = None) -> Model:
    """Choose the score, and check it and the knowledge against the table, which may have gaps."""
    options = options or ModelOptions()
    score = registry.choose_score(dataset, options)
    if options.prior_network is not None:
        options = replace(options, prior_network=_read_network(options.prior_network))
        PriorJoint(dataset, options.prior_network)  # It refuses a network that does not match.
    coding = registry.new_coding(dataset, options, score)
    warnings = () if coding is None else collinearity_warnings(dataset, coding)
    return assemble(dataset, options, score, coding, warnings + _always_set(dataset))


def _always_set(dataset: Dataset) -> tuple[str, ...]:
    if dataset.intervened is None or not (always := dataset.intervened.all(axis=1)).any():
        return ()
    names = listed(dataset.names[variable] for variable in np.flatnonzero(always))
    return (
        f"These variables were set in every row, so edges into them show only the prior: {names}. "
        "To rule such edges out, put these variables in the first of the --tiers.",
    )


def _read_network(source: Any) -> Network:
    """A stored run holds the network as a record."""
    return Network.from_record(source) if isinstance(source, dict) else as_network(source)


def assemble(
    dataset: Dataset,
    options: ModelOptions,
    score: str,
    coding: Coding | None = None,
    warnings: tuple[str, ...] = (),
) -> Model:
    """Put the structure prior and the knowledge around a score that is already chosen."""
    if isinstance(options.edge_odds, str):
        options = replace(options, edge_odds=read_odds(options.edge_odds))
    log_odds, unmatched = edge_log_odds(dataset, options)
    forbidden, required = constraints(dataset, options, log_odds)
    return Model(
        dataset=dataset,
        options=options,
        score=score,
        coding=coding,
        forbidden=forbidden,
        required=required,
        size_prior=priors.size_prior(options.prior, len(dataset.columns)),
        edge_prior=np.where(np.isneginf(log_odds), 0.0, log_odds),
        parameter_prior=priors.parameter_prior(options.prior),
        warnings=warnings + unmatched,
    )
