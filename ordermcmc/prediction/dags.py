"""The drawn DAGs as a mixture of fitted networks."""

from collections.abc import Callable, Sequence

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Parents, heaviest_rows, unpack_parents
from ordermcmc.core.subsampling import subsample
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.interface import Conditional
from ordermcmc.networks.queries.mixture import Mixture

FitFamily = Callable[[int, tuple[int, ...]], Conditional]


def dag_mixture(
    dags: Parents,
    weights: Floats,
    fits: Sequence[FitFamily],
    fit_of: Ints,
    dataset: Dataset,
    most: int,
    is_within: bool = False,
) -> Mixture:
    """Draw d is fitted by `fits[fit_of[d]]`."""
    described = np.column_stack([fit_of.astype(dags.dtype), dags.reshape(len(dags), -1)])
    chosen, weights = thinned(described, weights, most)
    covariates = [()] * len(dataset.covariates)
    networks = [
        [
            fits[fit_of[draw]](*family)
            for family in enumerate(unpack_parents(dags[draw]) + covariates)
        ]
        for draw in chosen
    ]
    return Mixture.of(dataset, networks, weights, is_within)


def thinned(draws: Ints, weights: Floats, most: int) -> tuple[Ints, Floats]:
    """At most `most` distinct rows of `draws`, and weights that give any average without bias."""
    first, weights = heaviest_rows(draws, weights / weights.sum())
    chosen, chances = subsample(weights, most)
    return first[chosen], weights[chosen] / chances
