"""What the distribution of one variable given its parents must offer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats

Values = Sequence[NDArray[Any]] | Mapping[int, NDArray[Any]]
"""By variable number, level codes or measurements. The arrays broadcast against each other."""


class Local(ABC):
    """A posterior predictive distribution. `log_evidence` compares rival forms of one family."""

    child: int
    parents: tuple[int, ...]
    log_evidence: float

    @abstractmethod
    def log_density(self, values: Values) -> Floats:
        """The log probability, or density, of the child's values given its parents'."""

    @abstractmethod
    def draw(self, values: Values, rows: int, rng: np.random.Generator) -> NDArray[Any]:
        """The child's values, given one value of each parent for each row."""


def draw_levels(probabilities: Floats, rows: int, rng: np.random.Generator) -> NDArray[np.int16]:
    bounds = np.cumsum(probabilities, axis=-1)[..., :-1]
    return (rng.random((rows, 1)) >= bounds).sum(axis=1, dtype=np.int16)
