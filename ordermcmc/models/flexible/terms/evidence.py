"""How a likelihood ratio becomes a Bayes factor, when the data weigh the size of the effect."""

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.models.flexible import constants

LEAST_G = 4.0


def log_bayes_factors(log_ratios: Floats, terms: Floats | Ints | int, rows: float) -> Floats:
    """Zellner's g-prior on that many terms, with the likeliest g above a floor.

    This is the local empirical Bayes rule (Hansen and Yu 2001). Without the floor, a vanishing g
    would let any set of terms in for nothing.
    """
    least = max(constants.CHOSEN.least_effect * rows, LEAST_G) / np.sqrt(terms)
    g = np.maximum(2 * log_ratios / terms - 1, least)
    return log_ratios * g / (1 + g) - terms / 2 * np.log1p(g)


def clearness(log_factors: Floats) -> Floats:
    """From 0 where the data say nothing, to 1 where they are clear."""
    return np.clip(log_factors / constants.CHOSEN.clear_evidence, 0, 1)
