"""Links that an unmeasured cause of just their two ends explains better than an edge does."""

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.queries.sizes.links import PROBABLE, Sized, SizedLink
from ordermcmc.queries.sizes.terms import residuals

CLEAR_Z, NIL_Z = 4.0, 2.0


def double_colliders(sized: Sized) -> list[tuple[int, int]]:
    """Only variables with an order are examined, and only through their rank correlations."""
    terms = sized.terms
    links = [
        link
        for link in sized.links
        if link.probability >= PROBABLE and not np.isnan(link.size)
        if terms.has_order(link.source) and terms.has_order(link.target)
    ]
    if len(links) < 3:
        return []
    n = len(terms.dataset.columns)
    linked = {end for link in links for end in link[:2]}
    causes: list[set[int]] = [set() for _ in range(n)]
    for link in links:
        causes[link.target].add(link.source)
        if not link.directed:
            causes[link.source].add(link.target)
    rows = terms.dataset.row_weights() > 0
    scores = [terms.main(v)[:, 0] if v in linked else np.zeros(len(rows)) for v in range(n)]
    given = terms.centred(terms.given(range(n, len(terms.columns))), rows)[0]
    values, count = terms.centred(np.column_stack(scores), rows)
    left = residuals(values, given)
    left /= np.linalg.norm(left, axis=0).clip(1e-6)
    correlation, error = left.T @ left, max(count, 1) ** -0.5
    return [
        (min(link[:2]), max(link[:2]))
        for link in links
        if _has_two_colliders(link, causes, correlation, error)
    ]


def _has_two_colliders(link: SizedLink, causes: list[set[int]], r: Floats, error: float) -> bool:
    """In a → b — c ← d, a would reach c, or d would reach b, whichever way the link pointed."""

    def stops_at(near: int, far: int) -> bool:
        carried = min(link.size, abs(r[near, far]))
        return any(
            abs(r[other, near]) * carried > CLEAR_Z * error and abs(r[other, far]) < NIL_Z * error
            for other in causes[near] - {far}
        )

    return stops_at(link.source, link.target) and stops_at(link.target, link.source)
