"""A Dirichlet posterior whose memory follows the rows, however many entries its table has."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.design import Design
from ordermcmc.models.dirichlet.configurations import Configurations
from ordermcmc.models.dirichlet.prior import DirichletPrior
from ordermcmc.models.dirichlet.table import Strengths, Table, drawn_table
from ordermcmc.models.interface import LocalPosterior, Values, sample_levels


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

    def draw(self, rng: np.random.Generator) -> Table:
        counts = np.zeros((len(self.configurations), self.levels))
        counts.flat[self.entries] = self.counts
        return drawn_table(self.child, self.configurations, counts, self.share, self.strengths, rng)

    def _chances(self, given: Ints, levels: Ints) -> Floats:
        keys = given * self.levels + levels
        place = self.entries[:-1].searchsorted(keys)
        counts = np.where(self.entries[place] == keys, self.counts[place], 0)
        return counts * self.slope[given] + self.floor[given]
