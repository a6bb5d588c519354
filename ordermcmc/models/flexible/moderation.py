"""The evidence that a parent's effect differs between groups, in one regression over them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.clusters import Clusters
from ordermcmc.models.flexible.evidence import log_bayes_factors
from ordermcmc.models.flexible.expansion import products
from ordermcmc.models.flexible.regressions import Regressions


class Moderation(NamedTuple):
    """By parent: the log Bayes factor of a slope for each group, and the `slopes` by group.

    A slope is in standard deviations. Where either end has several contrasts, it has no sign.
    """

    log_factors: Floats
    slopes: Floats


def moderation(
    regressions: Regressions, child: int, parents: Sequence[int], group: int
) -> Moderation:
    """Wald tests with sandwich errors, since groups may differ in their noise alone."""
    design, expansion, terms = regressions.design, regressions.expansion, regressions.terms
    weights, subjects = design.dataset.row_weights(child), design.dataset.subjects
    contrasts = terms[expansion.main_terms([group])]
    mains = [terms[expansion.main_terms([parent])] for parent in parents]
    others = [own for own in design.regressors(child, parents) if own != group]
    rest = np.setdiff1d(expansion.all_terms(others), expansion.main_terms(parents))
    blocks = [*mains, *(products(own, contrasts) for own in mains), contrasts, terms[rest]]
    x = np.vstack([*blocks, np.ones(len(weights))])
    y = terms[expansion.main_terms([child])]
    influence = np.linalg.pinv(x * weights @ x.T, 1e-10, hermitian=True) @ x
    coefficients = influence * weights @ y.T
    # Each residual is that from a fit without its row, which keeps small groups honest.
    leverage = np.einsum("tr,tr->r", influence, x).clip(max=0.9)
    residuals = (y - coefficients.T @ x) / (1 - leverage)
    at_level = contrasts[:, np.unique(design.values[group], return_index=True)[1]]

    ends, factors, slopes = np.cumsum([0, *map(len, blocks)]), [], []
    for place, own in enumerate(mains):
        common, varying = (slice(*ends[k : k + 2]) for k in (place, len(mains) + place))
        scores = products(influence[varying], residuals)
        if subjects is None:
            scores, units = scores * np.sqrt(weights), weights.sum()
        else:
            scores = Clusters(subjects, weights).sums(scores)
            units = scores.shape[1]
        found = coefficients[varying].ravel()
        wald = found @ np.linalg.pinv(scores @ scores.T, 1e-10, hermitian=True) @ found
        ratio = max(units - len(found) - 2, 0) / 2 * np.log1p(wald / units)
        factors += log_bayes_factors(np.array([ratio]), len(found), units).tolist()
        shifts = coefficients[varying].reshape(len(own), len(contrasts), len(y))
        by_group = coefficients[common] + np.einsum("pcy,cg->gpy", shifts, at_level)
        by_group = by_group.reshape(len(by_group), -1)
        slopes.append(
            by_group[:, 0] if by_group.shape[1] == 1 else np.linalg.norm(by_group, axis=1)
        )
    return Moderation(np.array(factors), np.array(slopes))
