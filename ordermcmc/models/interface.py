"""What the distribution of one variable given its parents must offer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats

Values = Sequence[NDArray[Any]] | Mapping[int, NDArray[Any]]
"""By input number, level codes or measurements. The arrays broadcast against each other."""


class Scale(Protocol):
    """A rising map from scores to a measurement's values. Several scores may give one value."""

    def score(self, values: Floats) -> Floats: ...

    def value(self, scores: Floats) -> Floats: ...

    def interval(self, values: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest score of each value."""

    def log_jacobian(self, scores: Floats) -> Floats:
        """What turns the log density, or probability, of their values into that of the scores."""


class Conditional(ABC):
    """The distribution of `child` given `parents`, among which are any covariates."""

    child: int
    parents: tuple[int, ...]

    @property
    def scale(self) -> Scale | None:
        """The scale on which a measurement is about normal, if that is not its own."""
        return None

    @abstractmethod
    def log_density(self, values: Values) -> Floats:
        """The log probability, or density, of the child's values given its parents'."""

    @abstractmethod
    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        """The child's values, with the rows along the last axis.

        There is one draw of noise for each row, which any earlier axes of the parents share.
        """


class LocalPosterior(Conditional):
    """A fitted family. As a conditional it is the posterior predictive.

    `log_evidence` is the log marginal likelihood of the child's column.
    """

    log_evidence: float

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Conditional:
        """The conditional under one draw of the parameters from their posterior."""


class Levels(LocalPosterior):
    """A discrete child whose levels' probabilities are worked out row by row."""

    @abstractmethod
    def log_probabilities(self, values: Values) -> Floats:
        """Given the parents' values, with the levels along a new last axis."""

    def log_density(self, values: Values) -> Floats:
        logs = self.log_probabilities(values)
        first = np.arange(0, logs.size, logs.shape[-1]).reshape(logs.shape[:-1])
        return logs.take(first + values[self.child])

    def sample(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        return sample_levels(np.exp(self.log_probabilities(values)), rows, rng)


def sample_levels(probabilities: Floats, rows: int, rng: np.random.Generator) -> NDArray[np.int16]:
    """One level for each row, from probabilities along the last axis."""
    bounds = np.cumsum(probabilities, axis=-1)[..., :-1]
    return (rng.random((rows, 1)) >= bounds).sum(axis=-1, dtype=np.int16)
