"""What a link must gain, in nats, to be as likely as not before the structure prior."""

import numpy as np
from scipy.special import expit

from ordermcmc.core.arrays import Floats
from ordermcmc.models.flexible import constants
from ordermcmc.models.flexible.terms.evidence import LEAST_G
from ordermcmc.models.flexible.terms.relevance import Relevance

CLEAR_RATIO = 6.0
"""The log likelihood ratio at which an effect counts half towards the table's typical one."""

CHANCE_INFLATION = 0.1
"""Chance alone lifts White's variance about so far."""


def occam_factors(relevance: Relevance, rows: float) -> Floats:
    """The log likelihood ratio at which a g-prior on a pair's main terms breaks even.

    Its g follows the geometric mean of the table's clear effects, and of one as large as the noise.
    """
    effects = np.concatenate(relevance.effects).clip(1e-9)
    clearness = expit(relevance.rows * effects / 2 - CLEAR_RATIO)
    effect = np.exp(clearness @ np.log(effects.clip(max=1)) / (clearness.sum() + 1))
    terms = np.maximum(np.outer(relevance.widths, relevance.widths), 1)
    g = max(constants.CHOSEN.line_effect * effect * rows, LEAST_G) / np.sqrt(terms)
    return terms / 2 * np.log1p(g) * (1 + 1 / g)


def link_penalties(relevance: Relevance, rows: float) -> Floats:
    return occam_factors(relevance, rows) * _inflation(relevance) - _of_variances(relevance)


def approximation_penalties(relevance: Relevance, rows: float) -> Floats:
    return constants.CHOSEN.curve_error * rows * np.outer(*[relevance.nonlinearity] * 2)


def _inflation(relevance: Relevance) -> Floats:
    """White's variance of a pair's correlation over the usual one.

    It is large if both are noisy in the same rows, as counts and rare events are.
    """
    shares = relevance.shares
    units = [own / np.sqrt(own**2 @ shares + 1e-9)[:, None] for own in relevance.residuals]
    sizes = np.array([(own**2).sum(axis=0) / max(len(own), 1) for own in units])
    firsts = np.array([own[:1].sum(axis=0) * (len(own) == 1) for own in units])
    expected = 1 + 2 * (firsts * shares @ firsts.T) ** 2
    return np.maximum(sizes * shares @ sizes.T / expected - CHANCE_INFLATION, 1)


def _of_variances(relevance: Relevance) -> Floats:
    """The evidence of a change of variance that no mean shows, nor a third column passes on."""
    in_mean, in_variance = (
        np.maximum(own, own.T) for own in (relevance.in_mean, relevance.in_variance)
    )
    either = np.maximum(in_mean, in_variance)
    passed_on = np.array([np.minimum(row, either).max(axis=1) for row in either])
    return np.maximum(in_variance - np.maximum(in_mean, passed_on).clip(2), 0)
