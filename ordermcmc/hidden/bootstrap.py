"""Other causes that explain the table about as well as the best, under the same labels."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import linear_sum_assignment

from ordermcmc.core.arrays import Bits
from ordermcmc.hidden.linear import Evidence, Linear
from ordermcmc.hidden.scores import Scores
from ordermcmc.hidden.search import CauseSearch, Found


def bootstrapped(found: Found, scores: Scores, most: int, keys: Bits) -> Linear:
    """The best of the ends on a Bayesian bootstrap of the rows, refitted to the table itself."""
    evidence = found.best.evidence
    resampled = replace(evidence, correlation=scores.resampled(keys))
    merit = CauseSearch(evidence, most, np.random.default_rng(0)).merit

    def climbed(model: Linear, on: Evidence) -> Linear:
        return replace(model, evidence=on).climbed(np.random.default_rng(0))

    moved = climbed(max((climbed(own, resampled) for own in found.ends), key=merit), evidence)
    return moved if merit(moved) > -np.inf else found.best


def aligned(models: list[Linear]) -> list[list[Linear]]:
    """In groups that have the same links and children. All get as many causes, some childless.

    The first is the best with the median number, if any. Its strongest cause comes first, and each
    rises with its children. Each cause of another takes the place of the one most like it.
    """
    counts = sorted(own.causes for own in models if own.causes)
    usual = [own for own in models if own.causes == counts[len(counts) // 2]]
    lead = _padded(max(usual, key=lambda own: own.score), counts[-1])
    lead = lead.keeping(np.argsort(-(lead.loadings**2).sum(axis=0), kind="stable"))
    lead = _turned(lead, lead.loadings.sum(axis=0) < 0)
    groups: dict[bytes, list[Linear]] = {_structure(lead): []}
    for model in models:
        own = _matched(_padded(model, counts[-1]), lead)
        groups.setdefault(_structure(own), []).append(own)
    return [*groups.values()]


def _padded(model: Linear, causes: int) -> Linear:
    more = causes - model.causes
    slopes = np.pad(model.slopes, ((0, 0), (0, more)))
    return replace(model, slopes=slopes, between=block_diag(model.between, np.eye(more)))


def _matched(model: Linear, lead: Linear) -> Linear:
    shared = lead.weights @ lead.evidence.correlation @ model.weights.T
    places, causes = linear_sum_assignment(np.abs(shared), maximize=True)
    model, shared = model.keeping(causes), shared[places, causes]
    return _turned(model, np.where(shared, shared, model.loadings.sum(axis=0)) < 0)


def _turned(model: Linear, is_turned: np.ndarray) -> Linear:
    signs = np.where(is_turned, -1.0, 1.0)
    return model.with_causes(model.loadings * signs, model.between * np.outer(signs, signs))


def _structure(model: Linear) -> bytes:
    return np.hstack([model.edges + model.edges.T, model.loadings]).astype(bool).tobytes()
