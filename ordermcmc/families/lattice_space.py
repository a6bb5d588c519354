"""Every subset of a child's candidate parents, each alone and with any one other variable.

Up to 21 variables all others are candidates, so these are all the sets that there are. Beyond
that it is the search space of Kuipers, Suter and Moffa (2022).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Parents


class Candidates(NamedTuple):
    """`ranked[child]` lists the other variables. The first `size` are its candidates."""

    size: int
    ranked: Ints

    @property
    def bits(self) -> Ints:
        """By [child, variable or padding]."""
        n = len(self.ranked)
        bits = np.zeros((n, n + 1), np.int64)
        np.put_along_axis(bits, self.ranked, 1 << np.arange(n - 1), axis=1)
        return bits

    def mass_outside(self, dags: Parents) -> Floats:
        """By child, from drawn DAGs. It takes the number of other parents to be Poisson's."""
        codes = self.bits[np.arange(len(self.ranked))[:, None], dags].sum(axis=-1)
        share = (codes >> self.size > 0).reshape(-1, len(self.ranked)).mean(axis=0)
        mean = share / np.maximum(1 - share, 1e-3) * (len(self.ranked) - self.size > 2)
        return np.asarray(1 - (1 + mean) * np.exp(-mean))


class PlusOne(NamedTuple):
    """`log_weights(child)` is by [subset of the candidates as bits, none or one of the rest].

    `lost` is the greatest probability, in plausible orders, of a child's listed sets that it lacks.
    """

    candidates: Candidates
    log_weights: Callable[[int], Floats]
    lost: float = 0.0
