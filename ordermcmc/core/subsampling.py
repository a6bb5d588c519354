"""Sampling with probability proportional to size, for sums without bias (Horvitz and Thompson).

The items are laid end to end, each as long as its size, and the line is cut into strata of one
length. A point in each stratum draws the item under it, so an item no longer than a stratum has
the chance size / length. Dividing what is drawn by its chance leaves every expected sum as it is.
"""

import numpy as np

from ordermcmc.core.arrays import Floats, Ints


def systematic(sizes: Floats, strata: int, offset: float = 0.5) -> Ints:
    """The items under the point `offset`, in (0, 1], of each stratum. Long ones come repeatedly."""
    ends = np.cumsum(sizes)
    return (ends / ends[-1] * strata).searchsorted(np.arange(strata) + offset)


def subsample(sizes: Floats, most: int) -> tuple[Ints, Floats]:
    """At most `most` distinct items, largest first, and the chance that each had.

    Those longer than a stratum are certain, and the others share the places left.
    """
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if len(ranked) <= most:
        return ranked, np.ones(len(ranked))
    descending = sizes[ranked]
    lengths = np.cumsum(descending[::-1])[::-1][:most] / np.arange(most, 0, -1)
    certain = int(np.argmax(descending[:most] <= lengths))
    drawn = np.append(
        np.arange(certain), certain + systematic(descending[certain:], most - certain)
    )
    return ranked[drawn], np.minimum(descending[drawn] / lengths[certain], 1)
