"""The evidence that a parent's effect differs between groups, in one fit of them all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.models.flexible.fits.fitting import ByGroup, Families
from ordermcmc.models.flexible.fits.link import Link
from ordermcmc.models.flexible.fits.measurement import Measurement
from ordermcmc.models.flexible.regressions import Regressions
from ordermcmc.models.flexible.terms.evidence import log_bayes_factors
from ordermcmc.models.gaussian.terms import places
from ordermcmc.models.slopes import Averages, Cells, Fitted

_AS_SCORES = Link(np.array([0.0, 1.0]), np.array([0.0, 1.0]))


class Moderation(NamedTuple):
    """By parent: the log Bayes factor of a slope for each group, and the `slopes` by group.

    A slope is in standard deviations. Where either end has several contrasts, it has no sign.
    """

    log_factors: Floats
    slopes: Floats


def moderation(
    regressions: Regressions, child: int, parents: Sequence[int], group: int
) -> Moderation:
    """Wald tests of the products of each parent with the group, in the family's usual fit."""
    design = regressions.design
    clusters = design.clusters(child)
    families = Families(regressions, group=group)
    fit = cast("Fitted", families.fit(child, parents, is_within=clusters is not None))
    units = (
        np.count_nonzero(clusters.sizes) if clusters else design.dataset.row_weights(child).sum()
    )
    blocks = {
        term.variable: place
        for term, place in zip(fit.terms, places(fit.terms), strict=True)
        if isinstance(term, ByGroup)
    }
    factors = [_log_factor(*_coefficients(fit, blocks[parent]), float(units)) for parent in parents]
    averages, groups = Averages(design, fit), np.unique(design.values[group])
    if isinstance(fit, Measurement) and design.columns[child].censored is not None:
        fit = replace(fit, link=_AS_SCORES)  # Its own units are unknown beyond the limits.
    slopes = [
        [
            _size(averages, fit, parent, {group: np.full_like(averages.values[group], own)})
            for own in groups
        ]
        for parent in parents
    ]
    return Moderation(np.array(factors), np.array(slopes))


def _coefficients(fit: Fitted, place: slice) -> tuple[Floats, Floats]:
    """Those at a place among the features, and their loadings on independent normals."""
    if isinstance(fit, Measurement):
        return fit.mean[place], fit.root[place]
    features, levels = fit.coefficients.shape
    # Against the first level. Along an order, one level's odds fix the others'.
    others = range(1, levels) if len(fit.contrasts) > 1 else range(levels)[-1:]
    sums = [
        np.outer(np.arange(features) == feature, np.eye(levels)[level] - np.eye(levels)[0])
        for feature in range(features)[place]
        for level in others
    ]
    found = np.array([np.vdot(own, fit.coefficients) for own in sums])
    return found, np.array([fit.loadings(own) for own in sums])


def _log_factor(found: Floats, loadings: Floats, units: float) -> float:
    if not len(found):
        return 0.0
    wald = found @ np.linalg.pinv(loadings @ loadings.T, 1e-10, hermitian=True) @ found
    ratio = max(units - len(found) - 2, 0) / 2 * np.log1p(wald / units)
    return log_bayes_factors(np.array([ratio]), len(found), units).item()


def _size(averages: Averages, fit: Fitted, parent: int, held: Cells) -> float:
    """The average slope, with every row put in one group."""

    def mean(points: Floats | None, values: Cells, weights: Floats) -> Floats:
        return averages.mean(fit, {**values, **held}, weights, points)[:1]

    is_nominal = averages.columns[parent].kind == "categorical"
    comparisons = averages.contrasts(parent) if is_nominal else [averages.step(parent)]
    sizes = [
        averages.slope(partial(mean, points), own).item()
        * _sd(averages, averages.feature(own))
        / sd
        for own in comparisons
        for points, sd in _responses(averages)
    ]
    return sizes[0] if len(sizes) == 1 else float(np.linalg.norm(sizes))


def _responses(averages: Averages) -> list[tuple[Floats | None, float]]:
    """The child's numbers, or an indicator of each label but the first; and the spread of each."""
    child = averages.child
    if (column := averages.columns[child]).kind != "categorical":
        return [(None, averages.sd(child) if column.censored is None else 1.0)]
    indicators = np.eye(len(column.levels))[1:]
    return [(own, _sd(averages, own[averages.values[child]]) or 1.0) for own in indicators]


def _sd(averages: Averages, values: Floats) -> float:
    return float(np.hypot.reduce((values - averages.shares @ values) * np.sqrt(averages.shares)))
