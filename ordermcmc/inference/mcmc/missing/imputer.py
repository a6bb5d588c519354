"""What a move of the missing cells must offer."""

from abc import ABC, abstractmethod

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints, Parents
from ordermcmc.core.workers import Workers
from ordermcmc.families.model import Model
from ordermcmc.inference.mcmc.missing.gaps import Gaps
from ordermcmc.models.scorer import Scorer

SETTLING_SWEEPS = 8

Families = tuple[Ints, Parents]
"""Children, and a parent set for each."""


def generator(stream: Bits) -> np.random.Generator:
    """NumPy's random numbers for one move. The chain's own stream moves on."""
    rng = np.random.default_rng(stream)
    stream[:] = rng.bit_generator.random_raw(4)
    return rng


class Imputer(ABC):
    """Redraws the missing cells given a DAG. `cost` is in rough microseconds."""

    cost: float
    first_share = 1.0

    def __init__(self, model: Model, gaps: Gaps) -> None:
        self.model, self.gaps = model, gaps

    @abstractmethod
    def settle(self, imputed: Floats, dag: Parents, stream: Bits, sweeps: int) -> None:
        """Bring values from anywhere nearer to a draw given the DAG."""

    def redraw(
        self, imputed: Floats, dag: Parents, scores: Floats, share: float, stream: Bits
    ) -> bool:
        """An exact move from values under which the DAG's families have these scores.

        It is one sweep, if sweeps are Gibbs's. A move that may be refused tries only a `share` of
        the rows with gaps, and says whether it was made.
        """
        self.settle(imputed, dag, stream, 1)
        return True

    def log_factors(
        self, completions: list[Floats], dag: Parents, neighbours: Families, workers: Workers
    ) -> Floats | None:
        """Each neighbour's log Bayes factor on the seen cells, against the DAG's family.

        It is None if the missing cells cannot be summed out.
        """
        return None

    def adapted(self, share: float, tried: float, accepted: float) -> float:
        """The share for the next window of warm-up."""
        return share

    def scorer(self, imputed: Floats) -> Scorer:
        return self.model.with_data(self.gaps.completed(imputed)).scorer

    def members(self, children: Ints, parents: Parents) -> Ints:
        """Each family's padded parents, the covariates, and last its child."""
        covariates = np.arange(self.gaps.variables, len(self.gaps.columns))
        return np.column_stack([parents, np.tile(covariates, (len(children), 1)), children])
