"""A family score that the user wrote in Python."""

import math
from collections.abc import Callable, Hashable
from numbers import Real

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Parents, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.scorer import Scorer

FamilyScore = Callable[[Hashable, tuple[Hashable, ...]], float]


class CustomScorer(Scorer):
    """Calls `function(child, parents)` with column labels. It may return -inf to rule a set out."""

    cost = 1000.0

    def __init__(self, dataset: Dataset, function: FamilyScore) -> None:
        self.variables = len(dataset.columns)
        self.labels = [column.label for column in dataset.columns]
        self.function = function

    def score(self, children: Ints, parents: Parents) -> Floats:
        families = zip(children.tolist(), unpack_parents(parents), strict=True)
        return np.array([self._call(child, members) for child, members in families], float)

    def extend(self, child: int, bases: Parents, extras: Ints) -> Floats:
        scores = np.full((len(bases), len(extras)), -np.inf)
        for row, base in zip(scores, unpack_parents(bases), strict=True):
            for place, extra in enumerate(extras.tolist()):
                if extra != child and extra not in base:
                    row[place] = self._call(child, (*base, extra))
        return scores

    def parameters(self, children: Ints, parents: Parents) -> Floats:
        raise InputError("Your own score does not count parameters. Use another --prior.")

    def _call(self, child: int, parents: tuple[int, ...]) -> float:
        family = self.labels[child], tuple(self.labels[parent] for parent in sorted(parents))
        value = self.function(*family)
        if not isinstance(value, Real) or not float(value) < math.inf:
            raise InputError(
                f"Your score returned {value!r} for {family[0]!r} given {list(family[1])}. "
                "Return a log score, or -inf to rule the parent set out."
            )
        return float(value)
