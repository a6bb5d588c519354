"""Structure priors: the weight of a parent set before the data are seen."""

import math

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.options.model import split_prior


def size_prior(prior: str, variables: int) -> Floats:
    """The log weight of a parent set of each size, from 0 to `variables` - 1."""
    kind, constant = split_prior(prior)
    sizes = np.arange(variables, dtype=float)
    if kind == "fair":
        log_factorial = np.array([math.lgamma(size + 1) for size in sizes])
        return log_factorial + log_factorial[::-1] - log_factorial[-1]
    return sizes * (math.log(constant) if kind == "edge" else 0.0)


def parameter_prior(prior: str) -> float:
    """The log weight of each free parameter."""
    kind, constant = split_prior(prior)
    return math.log(constant) if kind == "parameter" else 0.0
