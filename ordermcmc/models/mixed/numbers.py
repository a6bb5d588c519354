"""The score of a child that is read as a number: an average over three normal regressions.

With categories among the parents, their effects may add up; or each cell may have its own mean;
or each cell may have its own mean, slopes and variance.
"""

import math

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Parents
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.models.gaussian.cholesky import Factor, put_member
from ordermcmc.models.mixed.cells import (
    Moments,
    cell_means,
    cell_regressions,
    new_moments,
    sum_moments,
)
from ordermcmc.models.mixed.workspace import (
    ABSENT,
    Prior,
    Sample,
    Split,
    evidence,
    find_cells,
    new_additive_factor,
    new_split,
    put_design,
    sort_parents,
)

RICHER_SHARE = 0.1
"""The prior probability of each regression but the simplest that a family allows."""


def number_scores(
    sample: Sample, prior: Prior, is_category: Bools, child: int, sets: Parents
) -> Floats:
    """The child's log marginal likelihood, in its coded units, given each set."""
    width, rows = sets.shape[1], len(sample.weights)
    moments = new_moments(width, rows if is_category.any() else 1)
    constants = np.array([log_constant(prior, sample.gram[0, 0], m) for m in range(width + 1)])
    room = new_split(width, rows), new_additive_factor(sample, width + 1), moments
    scores = np.empty(len(sets))
    _scores(sample, prior, room, constants, is_category, int(sample.line[child]), sets, scores)
    return scores


def log_constant(prior: Prior, rows: float, slopes: int) -> float:
    """The part of a regression's log marginal likelihood that needs no data."""
    freedom = prior.freedom + slopes + 1
    gammas = math.lgamma((freedom + rows) / 2) - math.lgamma(freedom / 2)
    return gammas + (freedom * math.log(prior.t) - rows * math.log(math.pi)) / 2


@kernel
def _scores(
    sample: Sample,
    prior: Prior,
    room: tuple[Split, Factor, Moments],
    constants: Floats,
    is_category: Bools,
    child: int,
    sets: Parents,
    scores: Floats,
) -> None:
    split, factor, moments = room
    rows, summed_depth = sample.gram[0, 0], -1
    for family in range(len(sets)):
        depth, size = sort_parents(sample, split, is_category, sets[family])
        possible, has_additive = 1.0, True
        for slot in range(depth):
            possible *= sample.arity[split.categories[slot]]
            has_additive &= sample.first_level[split.categories[slot]] != ABSENT
        has_means = depth > 1 or not has_additive
        has_slopes = depth > 0 and possible * (size + 2) <= rows
        if has_means or has_slopes:
            if find_cells(sample, split, depth) or depth != summed_depth:
                moments.lines[0], summed_depth = ABSENT, depth
            sum_moments(sample, split, moments, depth, size, child)
        additive = means = slopes = -np.inf
        if has_additive:
            additive = _additive(sample, prior, split, factor, depth, size, child)
        if has_means:
            means = cell_means(sample, prior, moments, split.cells[depth], size)
        if has_slopes:
            slopes = cell_regressions(
                sample, prior, split, moments, depth, size, max(additive, means)
            )
        simplest, others = (additive, means) if has_additive else (means, -np.inf)
        richer = (has_additive and has_means) + has_slopes
        scores[family] = constants[size] + (
            _average(simplest, others, slopes, richer) if richer else simplest
        )


@inner
def _average(simplest: float, second: float, third: float, richer: int) -> float:
    top = max(simplest, second, third)
    total = (1 - richer * RICHER_SHARE) * math.exp(simplest - top)
    return top + math.log(total + RICHER_SHARE * (math.exp(second - top) + math.exp(third - top)))


@inner
def _additive(
    sample: Sample, prior: Prior, split: Split, factor: Factor, depth: int, size: int, child: int
) -> float:
    place = put_design(sample, split, factor, prior, depth)
    for slot in range(size):
        put_member(factor, sample.gram, place + slot, split.lines[slot], prior.t)
    last = place + size
    put_member(factor, sample.gram, last, child, prior.t)
    log_prior = math.log(prior.am) + size * math.log(prior.t)
    if place > 1:
        log_prior += (place - 1) * math.log(prior.effect_weight)
    log_det = factor.log_det
    return evidence(
        sample, prior, size, log_det[last] - log_prior, log_det[last + 1] - log_det[last]
    )
