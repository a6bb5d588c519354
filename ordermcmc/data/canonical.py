"""An order of rows and columns that their values alone decide.

Random draws that follow it give one result, however the table was sorted and whatever its units.
"""

from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.data.dataset import Column


def canonical_order(columns: Sequence[Column], is_gap: Bools, weights: Floats) -> tuple[Ints, Ints]:
    """Of the rows, and of the columns. Those with the fewest gaps come first."""
    ranks = np.array([np.unique(own.values, return_inverse=True)[1] + 1 for own in columns])
    ranks *= ~is_gap
    keys = [*zip(*map(_shape, columns), strict=True), np.sin(ranks).sum(axis=1)]
    by_column = np.lexsort([*np.round(keys, 5), is_gap.sum(axis=1)])
    return np.lexsort(np.vstack([ranks[by_column], weights])), by_column


def _shape(column: Column) -> tuple[float, float]:
    """Its third and fourth moments, which have no units."""
    seen = column.values[~column.gaps].astype(float)
    if not (len(seen) and np.ptp(seen)):
        return 0.0, 0.0
    scores = (seen - seen.mean()) / np.ptp(seen)  # This keeps the squares of 1e200 finite.
    scores /= scores.std()
    return float(np.mean(scores**3)), float(np.mean(scores**4))
