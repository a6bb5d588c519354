"""Probability tables, and their Dirichlet posteriors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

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


class Strengths(NamedTuple):
    """The prior's strengths that a family leaves possible, with their posterior `weights`."""

    values: Floats
    weights: Floats
    log_evidence: float

    @classmethod
    def given(
        cls,
        prior: DirichletPrior,
        child: int,
        parents: tuple[int, ...],
        by_configuration: tuple[Floats | float, Floats],
        by_entry: tuple[Floats | float, Floats],
    ) -> "Strengths":
        """From the shares and the counts of the parents' configurations, and of the entries."""
        values = np.array(prior.strengths)
        by_size = weights_by_size(prior.strengths, len(parents) + 1, by_configuration[1].sum())
        by_member = prior.by_member(child)
        of_parents = by_size[-2] + by_member[list(parents)].sum(axis=0)
        of_parents += log_rising(values, *by_configuration)
        of_family = by_size[-1] + by_member[[*parents, child]].sum(axis=0)
        of_family += log_rising(values, *by_entry)
        total = np.logaddexp.reduce(of_family)
        weights = np.exp(of_family - total) if len(values) > 1 else np.ones(1)
        with np.errstate(invalid="ignore"):
            log_evidence = float(total - np.logaddexp.reduce(of_parents))
        return cls(values[weights > _NEGLIGIBLE], weights[weights > _NEGLIGIBLE], log_evidence)

    def drawn(self, rng: np.random.Generator) -> float:
        return float(rng.choice(self.values, p=self.weights / self.weights.sum()))


@dataclass(frozen=True, eq=False)
class DirichletTable(Table, LocalPosterior):
    """A mixture of Dirichlet posteriors, one for each of the `strengths`.

    The probabilities are the posterior means. With no counts at all they are uniform.
    """

    counts: Floats
    shares: Floats | float
    strengths: Strengths
    log_evidence: float

    @classmethod
    def fitted(
        cls, design: Design, child: int, parents: tuple[int, ...], prior: DirichletPrior
    ) -> "DirichletTable":
        given = Configurations.among(design.columns, parents)
        levels, values = len(design.columns[child].levels), design.values
        if is_large(design, child, parents, prior):
            given = given.only_those_in(values)
        rows = design.dataset.row_weights(child)
        counts = count_levels(given.of(values), len(given), values[child], levels, rows)
        shares = prior.shares(child, parents, given.possible, int(counts.any(axis=1).sum()))
        totals = np.broadcast_to(shares, counts.shape).sum(axis=1), counts.sum(axis=1)
        strengths = Strengths.given(prior, child, parents, totals, (shares, counts))
        means = np.zeros(counts.shape)
        for strength, weight in zip(strengths.values, strengths.weights, strict=True):
            parameters = _proper(counts + strength * shares)
            means += parameters * (weight / parameters.sum(axis=1, keepdims=True))
        return cls(child, given, means, counts, shares, strengths, strengths.log_evidence)

    def draw(self, rng: np.random.Generator) -> Table:
        """Configurations that share a number, having no rows, share their draw too."""
        shape = _proper(self.counts + self.strengths.drawn(rng) * self.shares)
        return Table(self.child, self.configurations, draw_dirichlet(shape, rng))


def is_large(design: Design, child: int, parents: tuple[int, ...], prior: DirichletPrior) -> bool:
    """Whether the entries that no row has are better left out. Listed shares need them all."""
    entries = Configurations.among(design.columns, (*parents, child)).possible
    return isinstance(prior.rule, str) and entries > _LARGEST_FULL_TABLE


def draw_dirichlet(shape: Floats, rng: np.random.Generator) -> Floats:
    """Along the last axis. A gamma variate of small shape underflows, so its log is drawn."""
    with np.errstate(divide="ignore"):
        logs = np.log(rng.gamma(shape + 1)) - rng.exponential(size=shape.shape) / shape
    return softmax(logs, axis=-1)


def _proper(parameters: Floats) -> Floats:
    return np.where(parameters.any(axis=1, keepdims=True), parameters, 1.0)
