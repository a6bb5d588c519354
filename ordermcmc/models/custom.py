"""A family score that the user wrote in Python."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Parents, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.scorer import Scorer, no_prior


class CustomScorer(Scorer):
    """Calls `options.score(child, parents)` with column labels. -inf rules a set out."""

    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        raise no_prior("custom")

    def score(self, children: Ints, parents: Parents) -> Floats:
        families = zip(children.tolist(), unpack_parents(parents), strict=True)
        return np.array([self._call(child, members) for child, members in families], float)

    def _call(self, child: int, parents: tuple[int, ...]) -> float:
        columns = self.design.columns
        family = columns[child].label, tuple(columns[parent].label for parent in sorted(parents))
        value = self.options.score(*family)
        if not isinstance(value, Real) or not float(value) < math.inf:
            raise InputError(
                f"Your score returned {value!r} for {family[0]!r} given {list(family[1])}. "
                "Return a log score, or -inf to rule the parent set out."
            )
        return float(value)


def check_roles(dataset: Dataset, score: str) -> None:
    """The function sees only names, so these options would be lost without a word."""
    given = {
        "weights": dataset.weights is not None,
        "interventions": dataset.intervened is not None,
        "covariate": bool(dataset.covariates),
    }
    for name in filter(given.get, given):
        raise InputError(
            f"`{name}` cannot reach your own score. Allow for it inside your function, "
            "and name its column with `ignore`."
        )
