"""How faint the absent edges are: τ, the standard deviation of partial correlations called zero.

Given a DAG, each variable's partial correlation with a non-descendant is taken to be clear, faint
or nothing. With N rows, its Fisher transform then has the density

    π N(0, 1/N + τ² + CLEAR²) + (1 − π) (½ N(0, 1/N + 2τ²) + ½ N(0, 1/N)).
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ordermcmc.core.arrays import Bools, Floats, Parents, unpack_parents
from ordermcmc.core.graphs.features import dag_features
from ordermcmc.families.model import Model

PRIOR = {0.0: 0.4, 0.007: 0.05, 0.015: 0.05, 0.025: 0.1, 0.04: 0.2, 0.06: 0.15, 0.08: 0.05}
"""Of τ. Simulated tables have 0, and most real ones 0.02 to 0.07."""

CLEAR, CLEAR_SHARES = 0.4, np.arange(1, 8) / 10
LARGEST = 0.9
ENOUGH_PAIRS = 400


class Faintness(NamedTuple):
    """The `probabilities` of each τ², and the median size of the edges' partial correlations."""

    variances: Floats
    probabilities: Floats
    at_edges: float


def strengths(model: Model, dag: Parents, least: float = 0.0) -> Faintness:
    """With τ taken to be at `least` so large."""
    tests, at_edges = _tests(model, dag), []
    times = Counter(frozenset((child, other)) for child, others in tests for other in others)
    faint, log_odds = np.array([*PRIOR]) ** 2, np.zeros((len(CLEAR_SHARES), len(PRIOR)))
    parents, clear = unpack_parents(dag), CLEAR_SHARES[:, None, None]
    for child, others in tests:
        found = np.abs(model.scorer.partial_correlations(child, parents[child], others))
        at_edges += found[np.isin(others, parents[child])].tolist()
        z = np.arctanh(np.minimum(found, LARGEST))
        noise = 1 / max(model.dataset.row_weights(child).sum(), 1)
        absent = (_normal(z, noise + 2 * faint) + _normal(z, noise + 0 * faint)) / 2
        density = clear * _normal(z, noise + faint + CLEAR**2) + (1 - clear) * absent
        # A pair that is tested from both of its ends counts once.
        log_odds += np.log(density) @ [1 / times[frozenset((child, other))] for other in others]
    posterior = softmax(log_odds + np.log([*PRIOR.values()])).sum(axis=0)
    return Faintness(np.maximum(faint, least**2), posterior, float(np.median(at_edges or 0.0)))


def _normal(z: Floats, variances: Floats) -> Floats:
    """By [variance, z], up to a constant."""
    return np.exp(-(z**2) / 2 / variances[:, None]) / np.sqrt(variances[:, None])


def _tests(model: Model, dag: Parents) -> list[tuple[int, list[int]]]:
    """Each child's near non-descendants, unless knowledge rules out both edges."""
    is_tested = _near_pairs(dag) & ~dag_features(dag[None], "path")[0]
    is_tested &= ~(model.forbidden & model.forbidden.T)
    tests = [(child, np.flatnonzero(row).tolist()) for child, row in enumerate(is_tested)]
    return [test for test in tests if test[1]]


def _near_pairs(dag: Parents) -> Bools:
    """Those within two links, or as many more as give enough pairs.

    Directions rest on them, and the distant pairs of a wide table would outvote them.
    """
    near = dag_features(dag[None], "link")[0] | np.eye(len(dag), dtype=bool)
    neighbours = [*map(np.flatnonzero, near)]
    while True:
        near, nearer = np.array([near[own].any(axis=0) for own in neighbours]), near
        if (near == nearer).all() or near.sum() - len(dag) >= 2 * ENOUGH_PAIRS:
            return near & ~np.eye(len(dag), dtype=bool)
