"""What a linear Gaussian model says of a child that has ordered levels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from ordermcmc.core.arrays import Floats
from ordermcmc.models.gaussian.posterior import Regression
from ordermcmc.models.interface import LocalPosterior, Values, at_levels, sample_levels


@dataclass(frozen=True, eq=False)
class TiltedLevels(LocalPosterior):
    """Levels keep their frequencies, tilted by how much likelier the parents make their values.

    `log_ratios` is each level's log frequency, less the log density of its value with no parents.
    """

    regression: Regression
    log_ratios: Floats

    @classmethod
    def of(cls, regression: Regression, alone: Regression, counts: Floats) -> "TiltedLevels":
        log_densities = alone.log_density({alone.child: np.arange(len(counts))})
        return cls(regression, np.log(counts + 1 / len(counts)) - log_densities)

    @property
    def child(self) -> int:  # type: ignore[override]
        return self.regression.child

    @property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.regression.parents

    @property
    def log_evidence(self) -> float:  # type: ignore[override]
        return self.regression.log_evidence

    def log_density(self, values: Values) -> Floats:
        return at_levels(self._log_probabilities(values), values[self.child])

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        return sample_levels(np.exp(self._log_probabilities(values)), rows, rng)

    def draw(self, rng: np.random.Generator) -> "TiltedLevels":
        return replace(self, regression=self.regression.draw(rng))

    def _log_probabilities(self, values: Values) -> Floats:
        every = {parent: values[parent][..., None] for parent in self.parents}
        every[self.child] = np.arange(len(self.log_ratios))
        return log_softmax(self.log_ratios + self.regression.log_density(every), axis=-1)
