"""Patterns of correlation that an unmeasured common cause explains better than a DAG does."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ordermcmc.checks.sizes import PROBABLE, Link, Sized
from ordermcmc.checks.terms import residuals
from ordermcmc.core.arrays import Floats

CLEAR_Z, NIL_Z = 4.0, 2.0
TETRAD_AGREEMENT = 0.7
LARGEST_LOADING = 0.9
"""A squared loading near 1 says that the common cause is that variable itself."""


class Suspect(NamedTuple):
    """`pattern` is "one factor" or "two colliders"."""

    variables: tuple[int, ...]
    pattern: str


def hidden_causes(sized: Sized) -> list[Suspect]:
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
    around: list[set[int]] = [set() for _ in range(n)]
    causes: list[set[int]] = [set() for _ in range(n)]
    for link in links:
        around[link.source].add(link.target)
        around[link.target].add(link.source)
        causes[link.target].add(link.source)
        if not link.directed:
            causes[link.source].add(link.target)
    rows = terms.dataset.row_weights() > 0
    scores = [terms.main(v)[:, 0] if around[v] else np.zeros(len(rows)) for v in range(n)]
    given = terms.centred(terms.given(range(n, len(terms.columns))), rows)[0]
    values, count = terms.centred(np.column_stack(scores), rows)
    left = residuals(values, given)
    left /= np.linalg.norm(left, axis=0).clip(1e-6)
    correlation, error = left.T @ left, max(count, 1) ** -0.5
    groups = _merged(list(_tetrads(links, around, correlation, error)))
    pairs = [link[:2] for link in links if _has_two_colliders(link, causes, correlation, error)]
    return [
        *(Suspect(tuple(sorted(group)), "one factor") for group in groups),
        *(Suspect(tuple(sorted(pair)), "two colliders") for pair in pairs),
    ]


def _tetrads(
    links: list[Link], around: list[set[int]], r: Floats, error: float
) -> Iterator[set[int]]:
    """Four variables with five or six links, which obey Spearman's tetrad equations."""
    for a, b, *_ in links:
        for c, d in combinations(sorted(around[a] & around[b]), 2):
            four = [a, b, c, d]
            if np.abs(r[np.ix_(four, four)]).min() < CLEAR_Z * error:
                continue
            products = np.array([r[a, b] * r[c, d], r[a, c] * r[b, d], r[a, d] * r[b, c]])
            loadings = [r[v, x] * r[v, y] / r[x, y] for v, x, y in (four[:3], four[1:], (c, d, a))]
            loadings.append(r[d, a] * r[d, b] / r[a, b])
            agree = (products / products[np.abs(products).argmax()]).min() > TETRAD_AGREEMENT
            if agree and 0 < min(loadings) <= max(loadings) < LARGEST_LOADING:
                yield set(four)


def _merged(sets: list[set[int]]) -> list[set[int]]:
    """Sets with three members in common share their factor."""
    groups: list[set[int]] = []
    for own in sets:
        near = [group for group in groups if len(group & own) >= 3]
        groups = [*(group for group in groups if group not in near), own.union(*near)]
    return groups


def _has_two_colliders(link: Link, causes: list[set[int]], r: Floats, error: float) -> bool:
    """In a → b — c ← d, a would reach c, or d would reach b, whichever way the link pointed."""

    def stops_at(near: int, far: int) -> bool:
        carried = min(link.size, abs(r[near, far]))
        return any(
            abs(r[other, near]) * carried > CLEAR_Z * error and abs(r[other, far]) < NIL_Z * error
            for other in causes[near] - {far}
        )

    return stops_at(link.source, link.target) and stops_at(link.target, link.source)
