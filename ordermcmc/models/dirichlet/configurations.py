"""Numbers for the configurations of some discrete variables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.dataset import Column
from ordermcmc.models.interface import Values


@dataclass(frozen=True, eq=False)
class Configurations:
    """Numbers the combinations of the variables' levels. The last variable changes fastest.

    With `seen`, only those configurations have numbers of their own and all others share the next
    one, so that memory follows the rows and not the product of the levels.
    """

    variables: tuple[int, ...]
    levels: tuple[int, ...]
    seen: Ints | None = None

    @classmethod
    def among(cls, columns: Sequence[Column], variables: Sequence[int]) -> "Configurations":
        return cls(tuple(variables), tuple(len(columns[each].levels) for each in variables))

    @property
    def possible(self) -> int:
        return math.prod(self.levels)

    def __len__(self) -> int:
        return self.possible if self.seen is None else len(self.seen) + 1

    def only_those_in(self, values: Values) -> "Configurations":
        return Configurations(self.variables, self.levels, np.unique(self._keys(values)))

    def of(self, values: Values) -> Ints:
        keys = self._keys(values)
        if self.seen is None:
            return keys
        place = np.searchsorted(self.seen, keys)
        return np.where(np.append(self.seen, -1)[place] == keys, place, len(self.seen))

    def _keys(self, values: Values) -> Ints:
        keys = np.zeros(1, np.int64)  # Past 2^63 configurations this wraps round, and is a hash.
        for variable, levels in zip(self.variables, self.levels, strict=True):
            keys = keys * levels + values[variable]
        return keys


def count_levels(group: Ints, groups: int, codes: Ints, levels: int, weights: Floats) -> Floats:
    """The weight of the rows, by [group, level]."""
    counts = np.bincount(group * levels + codes, weights, groups * levels)
    return counts.reshape(groups, levels).astype(float, copy=False)
