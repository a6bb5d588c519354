"""What a linear Gaussian model says of a child that has ordered levels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from ordermcmc.core.arrays import Floats
from ordermcmc.models.gaussian.posterior import Regression
from ordermcmc.models.interface import Levels, Values


@dataclass(frozen=True, eq=False)
class TiltedLevels(Levels):
    """Levels keep their frequencies, tilted by how much likelier the parents make their values.

    `log_ratios` is each level's log frequency, less the log density of its value with no parents.
    """

    child: int
    parents: tuple[int, ...]
    log_evidence: float
    regression: Regression
    log_ratios: Floats

    @classmethod
    def of(cls, fit: Regression, alone: Regression, counts: Floats) -> "TiltedLevels":
        log_densities = alone.log_density({alone.child: np.arange(len(counts))})
        log_ratios = np.log(counts + 1 / len(counts)) - log_densities
        return cls(fit.child, fit.parents, fit.log_evidence, fit, log_ratios)

    def draw(self, rng: np.random.Generator) -> "TiltedLevels":
        return replace(self, regression=self.regression.draw(rng))

    def log_probabilities(self, values: Values) -> Floats:
        every = {parent: values[parent][..., None] for parent in self.parents}
        every[self.child] = np.arange(len(self.log_ratios))
        return log_softmax(self.log_ratios + self.regression.log_density(every), axis=-1)
