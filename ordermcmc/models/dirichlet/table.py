"""Probability tables, and their Dirichlet posteriors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ordermcmc.core.arrays import Floats
from ordermcmc.data.design import Design
from ordermcmc.models.dirichlet.configurations import Configurations, count_levels
from ordermcmc.models.dirichlet.prior import DirichletPrior, log_rising, weights_by_size
from ordermcmc.models.interface import Conditional, LocalPosterior, Values, sample_levels

_LARGEST_FULL_TABLE = 4096
_NEGLIGIBLE = 1e-15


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
    """A mixture of Dirichlet posteriors, one for each strength, in the proportions `weights`.

    The probabilities are the posterior means. With no counts at all they are uniform.
    """

    counts: Floats
    shares: Floats | float
    strengths: Floats
    weights: Floats
    log_evidence: float

    @classmethod
    def fitted(
        cls, design: Design, child: int, parents: tuple[int, ...], prior: DirichletPrior
    ) -> "DirichletTable":
        given = Configurations.among(design.columns, parents)
        levels, values = len(design.columns[child].levels), design.values
        if isinstance(prior.rule, str) and given.possible * levels > _LARGEST_FULL_TABLE:
            given = given.only_those_in(values)
        rows = design.dataset.row_weights(child)
        counts = count_levels(given.of(values), len(given), values[child], levels, rows)
        if isinstance(prior.rule, str):
            shares = prior.share(levels, given.possible, int(counts.any(axis=1).sum()))
        else:
            shares = prior.rule(child, parents)
        every, strengths = np.broadcast_to(shares, counts.shape), np.array(prior.strengths)
        by_size = weights_by_size(prior.strengths, len(parents) + 1, rows.sum())
        by_member = prior.by_member(child)
        of_parents = by_size[-2] + by_member[list(parents)].sum(axis=0)
        of_parents += log_rising(strengths, every.sum(axis=1), counts.sum(axis=1))
        of_family = by_size[-1] + by_member[[*parents, child]].sum(axis=0)
        of_family += log_rising(strengths, every, counts)
        total = np.logaddexp.reduce(of_family)
        weights = np.exp(of_family - total) if len(strengths) > 1 else np.ones(1)
        strengths, weights = strengths[weights > _NEGLIGIBLE], weights[weights > _NEGLIGIBLE]
        means = np.zeros(counts.shape)
        for strength, weight in zip(strengths, weights, strict=True):
            parameters = _proper(counts + strength * shares)
            means += parameters * (weight / parameters.sum(axis=1, keepdims=True))
        with np.errstate(invalid="ignore"):
            log_evidence = float(total - np.logaddexp.reduce(of_parents))
        return cls(child, given, means, counts, shares, strengths, weights, log_evidence)

    def draw(self, rng: np.random.Generator) -> Table:
        """Configurations that share a number, having no rows, share their draw too."""
        strength = rng.choice(self.strengths, p=self.weights / self.weights.sum())
        shape = _proper(self.counts + strength * self.shares)
        # A gamma variate of small shape underflows, so it is drawn as a logarithm.
        with np.errstate(divide="ignore"):
            logs = np.log(rng.gamma(shape + 1)) - rng.exponential(size=shape.shape) / shape
        return Table(self.child, self.configurations, softmax(logs, axis=1))


def _proper(parameters: Floats) -> Floats:
    return np.where(parameters.any(axis=1, keepdims=True), parameters, 1.0)
