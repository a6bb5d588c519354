"""Probability tables, and their Dirichlet posteriors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, softmax

from ordermcmc.core.arrays import Floats
from ordermcmc.data.design import Design
from ordermcmc.models.dirichlet.configurations import Configurations, count_levels
from ordermcmc.models.dirichlet.prior import DirichletPrior
from ordermcmc.models.interface import Conditional, LocalPosterior, Values, sample_levels

_LARGEST_FULL_TABLE = 4096


@dataclass(frozen=True, eq=False)
class Table(Conditional):
    """`probabilities` is by [configuration of the parents, level]."""

    child: int
    configurations: Configurations
    probabilities: Floats

    @property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.configurations.variables

    @cached_property
    def _logs(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities).ravel()

    def log_density(self, values: Values) -> Floats:
        levels = self.probabilities.shape[1]
        return self._logs.take(self.configurations.of(values) * levels + values[self.child])

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        return sample_levels(self.probabilities[self.configurations.of(values)], rows, rng)


@dataclass(frozen=True, eq=False)
class DirichletTable(Table, LocalPosterior):
    """The probabilities are the posterior means. With no counts at all they are uniform."""

    counts: Floats
    pseudo_counts: Floats | float

    @classmethod
    def fitted(
        cls, design: Design, child: int, parents: tuple[int, ...], prior: DirichletPrior
    ) -> "DirichletTable":
        given = Configurations.among(design.columns, parents)
        levels, values = len(design.columns[child].levels), design.values
        if isinstance(prior.rule, str) and given.possible * levels > _LARGEST_FULL_TABLE:
            given = given.only_those_in(values)
        weights = design.dataset.row_weights(child)
        counts = count_levels(given.of(values), len(given), values[child], levels, weights)
        if isinstance(prior.rule, str):
            shares = prior.share(levels, given.possible, int(counts.any(axis=1).sum()))
        else:
            shares = prior.rule(child, parents)
        pseudo_counts = prior.ess * shares
        total = _proper(counts + pseudo_counts)
        return cls(child, given, total / total.sum(axis=1, keepdims=True), counts, pseudo_counts)

    @cached_property
    def log_evidence(self) -> float:  # type: ignore[override]
        prior = np.broadcast_to(self.pseudo_counts, self.counts.shape)
        by_parents = _log_rising(prior.sum(axis=1), self.counts.sum(axis=1))
        return _log_rising(prior, self.counts) - by_parents

    def draw(self, rng: np.random.Generator) -> Table:
        """Configurations that share a number, having no rows, share their draw too."""
        shape = _proper(self.counts + self.pseudo_counts)
        # A gamma variate of small shape underflows, so it is drawn as a logarithm.
        with np.errstate(divide="ignore"):
            logs = np.log(rng.gamma(shape + 1)) - rng.exponential(size=shape.shape) / shape
        return Table(self.child, self.configurations, softmax(logs, axis=1))


def _proper(parameters: Floats) -> Floats:
    return np.where(parameters.any(axis=1, keepdims=True), parameters, 1.0)


def _log_rising(pseudo_counts: Floats, counts: Floats) -> float:
    """Σ log Γ(pseudo-count + count) / Γ(pseudo-count)."""
    seen = counts > 0
    return float((gammaln(pseudo_counts[seen] + counts[seen]) - gammaln(pseudo_counts[seen])).sum())
