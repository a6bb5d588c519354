"""The products that a pilot's families need, and that the screen of the whole table left out.

An interaction that is left in a child's residual would be explained by some relative.
"""

from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.models.flexible.evidence import log_bayes_factors
from ordermcmc.models.flexible.expansion import MOST_PRODUCT_TERMS, Factors, factors_among
from ordermcmc.models.flexible.pilot import CLEAR_EDGE, Pilot, find_pilot, is_hurried
from ordermcmc.models.flexible.regressions import CHECKED_ROWS, Regressions
from ordermcmc.models.gaussian.scatter import whitening

ROUNDS = 3


def with_its_products(regressions: Regressions, pilot: Pilot) -> Pilot:
    """Add them and search again, for longer the more of a residual they explain."""
    for _ in range(ROUNDS):
        found = [] if is_hurried() else enumerate(pilot.parents)
        if not (missing := [own for family in found for own in _missing(regressions, *family)]):
            break
        added = tuple(sorted({factors for _, factors in missing}))
        regressions, products = regressions.with_products(added), pilot.products + added
        pilot = find_pilot(regressions, pilot.order, max(missing)[0])._replace(products=products)
    return pilot


def _missing(
    regressions: Regressions, child: int, parents: Sequence[int]
) -> list[tuple[float, Factors]]:
    """Products of parents that clearly show in the residual, each after its share of that."""
    expansion, moments = regressions.expansion, regressions.plain.moments.of(child)
    sample, root = moments.sample, np.sqrt(moments.shares)
    given = expansion.all_terms(regressions.design.regressors(child, parents))
    controls = np.vstack([root, _basis(sample[given] * root, root[None])])
    left = _basis(sample[expansion.main_terms([child])] * root, controls)
    rows, found = min(moments.rows, CHECKED_ROWS) - len(controls), []
    for own in factors_among(parents) * bool(len(left) and rows > 0):
        if own in expansion.block_of or expansion.main[list(own)].prod() > MOST_PRODUCT_TERMS:
            continue
        if len(new := _basis(expansion.product(own, sample) * root, controls)):
            # White's variance, since noise that differs between groups is no interaction.
            inflation = (new**2).mean(axis=0) @ ((left**2).mean(axis=0) / moments.shares)
            explained = ((new @ left.T) ** 2).sum()
            ratio = np.array([rows / 2 * explained / max(inflation, 1)])
            if log_bayes_factors(ratio, len(new) * len(left), rows)[0] > CLEAR_EDGE:
                found.append((round(explained / len(left), 6), own))
    return found


def _basis(terms: Floats, controls: Floats) -> Floats:
    """Orthonormal rows that span what some orthonormal controls leave of the terms."""
    terms = terms - terms @ controls.T @ controls
    return whitening(terms @ terms.T, 1e-9).T @ terms
