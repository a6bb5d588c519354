"""The active set: which of the target's parent sets a sweep works with.

Few sets ever matter in a plausible order: often one in a hundred. A *full* sweep has them all, and
notes each one's probability. The *restricted* sweeps between have only those that have mattered so
far. A child whose parents are any other set keeps them until the next full sweep. Restricted sweeps
then sample the posterior given which children are held so, and leave the target as it is.
"""

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.compiled import inner
from ordermcmc.core.vectors import at, where
from ordermcmc.inference.mcmc.order.settings import LEAST_RELEVANCE
from ordermcmc.inference.mcmc.order.strata import ActiveSet, Target
from ordermcmc.orders.sets import FRONT, PackedSets, Positions, fits, sum_fitting
from ordermcmc.orders.weights import NEGLIGIBLE, in_units, scale_of


def active_set_of(target: Target, relevance: Floats) -> ActiveSet:
    """`relevance` is by stratum."""
    start, strata = target.full
    kept = np.flatnonzero(relevance[strata] >= LEAST_RELEVANCE)
    return ActiveSet(kept.searchsorted(start), strata[kept])


@inner
def note_relevance(
    target: Target, sets: PackedSets, position: Positions, relevance: Floats
) -> None:
    """Add each working set's probability in every replica to its stratum."""
    for child in range(len(position) - 1):
        place = at(position, child)
        total = sum_fitting(sets, child, position, FRONT, place)
        scale = scale_of(total)
        for row in range(sets.start[child], sets.start[child + 1]):
            if not any(scale <= sets.weight[row] + NEGLIGIBLE):
                break
            share = in_units(sets.weight[row], scale) / in_units(total, scale)
            own = where(fits(sets, row, position, FRONT, place), share, 0.0)
            relevance[target.stratum[sets.origin[row]]] += sum(own)
