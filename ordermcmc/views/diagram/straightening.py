"""The linear program behind both the layers and the places in them (Gansner et al., 1993)."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from ordermcmc.core.arrays import Floats, Ints


def straighten(size: int, ties: Ints, weights: Floats, apart: Ints, gaps: Floats) -> Floats:
    """The x that minimises Σ weight·|x[b] − x[a]| over `ties`, with x[b] − x[a] ≥ gap if `apart`.

    With whole gaps the answer is whole, since the simplex method ends at a vertex.
    """

    def differences(pairs: Ints) -> sparse.csr_array:
        rows = np.repeat(np.arange(len(pairs)), 2)
        signs = np.tile([-1.0, 1.0], len(pairs))
        return sparse.csr_array((signs, (rows, pairs.ravel())), shape=(len(pairs), size))

    # The dual is a flow problem, which is several times quicker. Its prices are the places.
    flow = linprog(
        np.concatenate([np.zeros(len(ties)), -gaps]),
        A_eq=sparse.vstack([differences(ties), differences(apart)]).T,
        b_eq=np.zeros(size),
        bounds=[(-weight, weight) for weight in weights] + [(0, None)] * len(apart),
        method="highs-ds",
    )
    places = -flow.eqlin.marginals
    return places - places.min()
