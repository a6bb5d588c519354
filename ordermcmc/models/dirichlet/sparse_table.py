"""A Dirichlet posterior whose memory follows the rows, however many entries its table has."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.design import Design
from ordermcmc.models.dirichlet.configurations import Configurations
from ordermcmc.models.dirichlet.prior import DirichletPrior
from ordermcmc.models.dirichlet.table import Strengths, draw_dirichlet
from ordermcmc.models.interface import Conditional, LocalPosterior, Values, sample_levels


@dataclass(frozen=True, eq=False)
class SparseTable(LocalPosterior):
    """Only the `entries` with `counts` are held. All have one `share` of the prior.

    An entry's probability is its count times the `slope` of its configuration, plus the `floor`.
    """

    child: int
    configurations: Configurations
    levels: int
    entries: Ints
    counts: Floats
    share: float
    strengths: Strengths
    slope: Floats
    floor: Floats
    log_evidence: float

    @classmethod
    def fitted(
        cls, design: Design, child: int, parents: tuple[int, ...], prior: DirichletPrior
    ) -> "SparseTable":
        given = Configurations.among(design.columns, parents).only_those_in(design.values)
        levels, rows = len(design.columns[child].levels), design.dataset.row_weights(child)
        keys = given.of(design.values) * levels + design.values[child]
        entries, entry = np.unique(keys, return_inverse=True)
        counts = np.bincount(entry, rows).astype(float)
        totals = np.bincount(entries // levels, counts, len(given)).astype(float)
        share = prior.share(levels, given.possible, np.count_nonzero(totals))
        strengths = Strengths.given(
            prior, child, parents, (share * levels, totals), (share, counts)
        )
        pseudo_counts = strengths.values[:, None] * share
        slopes = strengths.weights[:, None] / (totals + pseudo_counts * levels)
        means = slopes.sum(axis=0), (slopes * pseudo_counts).sum(axis=0)
        sparse = entries, counts, share
        return cls(child, given, levels, *sparse, strengths, *means, strengths.log_evidence)

    @property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.configurations.variables

    def log_density(self, values: Values) -> Floats:
        return np.log(self._chances(self.configurations.of(values), values[self.child]))

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        given = self.configurations.of(values)[..., None]
        return sample_levels(self._chances(given, np.arange(self.levels)), rows, rng)

    def draw(self, rng: np.random.Generator) -> "DrawnOnDemand":
        return DrawnOnDemand(self, self.strengths.drawn(rng) * self.share, *rng.spawn(1))

    def _chances(self, given: Ints, levels: Ints) -> Floats:
        return self.counts_at(given, levels) * self.slope[given] + self.floor[given]

    def counts_at(self, given: Ints, levels: Ints) -> Floats:
        keys = given * self.levels + levels
        place = self.entries[:-1].searchsorted(keys)
        return np.where(self.entries[place] == keys, self.counts[place], 0)


class DrawnOnDemand(Conditional):
    """One draw of a sparse table, in which a configuration is drawn when first asked for."""

    def __init__(self, table: SparseTable, pseudo_count: float, rng: np.random.Generator) -> None:
        self.child, self.parents = table.child, table.parents
        self._table, self._pseudo_count, self._rng = table, pseudo_count, rng
        self._places = np.full(len(table.configurations), -1)
        self._probabilities = np.empty((0, table.levels))

    def log_density(self, values: Values) -> Floats:
        places = self._places_of(values)
        with np.errstate(divide="ignore"):
            return np.log(self._probabilities[places, values[self.child]])

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        places = self._places_of(values)
        return sample_levels(self._probabilities[places], rows, rng)

    def _places_of(self, values: Values) -> Ints:
        given = self._table.configurations.of(values)
        if len(new := np.unique(given[self._places[given] < 0])):
            counts = self._table.counts_at(new[:, None], np.arange(self._table.levels))
            self._places[new] = len(self._probabilities) + np.arange(len(new))
            drawn = draw_dirichlet(counts + self._pseudo_count, self._rng)
            self._probabilities = np.vstack([self._probabilities, drawn])
        return self._places[given]
