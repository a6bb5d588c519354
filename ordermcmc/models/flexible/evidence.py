"""How a likelihood ratio becomes a Bayes factor, when the data weigh the size of the effect."""

import math

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.compiled import inner, kernel

LEAST_EFFECT = 0.08
"""An effect is expected to add at least this share to the variance of the noise."""

LEAST_G = 4.0


@inner
def log_bayes_factor(log_ratio: float, terms: float, rows: float) -> float:
    """Zellner's g-prior on that many terms, with the likeliest g above a floor.

    This is the local empirical Bayes rule (Hansen and Yu 2001). Without the floor, a vanishing g
    would let any set of terms in for nothing.
    """
    g = max(2 * log_ratio / terms - 1, max(LEAST_EFFECT * rows, LEAST_G) / math.sqrt(terms))
    return log_ratio * g / (1 + g) - terms / 2 * math.log1p(g)


def log_bayes_factors(log_ratios: Floats, terms: Floats | int, rows: float) -> Floats:
    factors = np.array(log_ratios, float, order="C")
    counts = np.array(np.broadcast_to(terms, factors.shape), float, order="C")
    _in_place(factors.reshape(-1), counts.reshape(-1), float(rows))
    return factors


@kernel
def _in_place(log_ratios: Floats, terms: Floats, rows: float) -> None:
    for place in range(len(terms)):
        log_ratios[place] = log_bayes_factor(log_ratios[place], terms[place], rows)
