"""A regression that may have curves, as a labelled table of slopes or of probabilities."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import gammainccinv, stdtrit

from ordermcmc.core.arrays import Floats
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.fits.fitting import ParentBasis
from ordermcmc.models.flexible.fits.measurement import Measurement
from ordermcmc.models.gaussian.terms import Indicators, features_of
from ordermcmc.models.interface import Conditional
from ordermcmc.models.logistic import Logistic
from ordermcmc.models.plain import discounted
from ordermcmc.models.slopes import Averages, Cells, Fitted, SlopeComparison, Sum
from ordermcmc.networks.predictor import tails_of
from ordermcmc.networks.summaries import combinations_of, every_combination

DRAWS, CELLS_DRAWN, FEWEST_DRAWS = 1000, 20_000_000, 40


def comparisons_of(averages: Averages, fit: Conditional) -> list[SlopeComparison]:
    """A slope for each parent, but a contrast for each level of one that acts as a category."""
    found = []
    for term in cast("Fitted", fit).terms:
        if term.variable < len(averages.columns):
            column = averages.columns[term.variable]
            is_curved = isinstance(term, ParentBasis) and len(term.margin.terms) > 1
            is_code = column.kind == "categorical" or isinstance(term, Indicators)
            if is_code or (is_curved and column.levels):
                found += averages.contrasts(term.variable)
            else:
                found.append(averages.step(term.variable))
    return found


def slopes(
    design: Design,
    averages: Averages,
    fit: Measurement,
    comparisons: Sequence[SlopeComparison],
    interval: float,
) -> pd.DataFrame:
    """The intercept, the average slopes and the noise's standard deviation."""
    tails, half = tails_of(interval), fit.freedom / 2
    estimates = _line(averages, partial(averages.mean, fit), comparisons)
    means, errors = estimates[:, 0], np.hypot.reduce(estimates[:, 1:], axis=1)
    outcomes = _outcomes(averages, fit)
    sd = _root_mean_square(outcomes - outcomes.mean(axis=1, keepdims=True), averages.shares)
    parts = {"mean": np.append(means, sd)}
    for name, tail in zip(("lower", "upper"), tails, strict=True):
        end = sd * np.sqrt(half / gammainccinv(half, tail))
        parts[name] = np.append(means + stdtrit(fit.freedom, tail) * errors, end)
    if design.dataset.subjects is None and design.columns[fit.child].censored is None:
        parts["mle"] = _least_squares(Averages(design, fit, design.dataset.rows), comparisons)
    return pd.DataFrame(parts, [*_names(averages, comparisons), "(sd)"])


def scatter_about(averages: Averages, fit: Measurement, coefficients: Floats) -> float:
    """The standard deviation of the fit's values about that line, which takes in its curves."""
    line = coefficients @ _features(averages, comparisons_of(averages, fit))
    return _root_mean_square(_outcomes(averages, fit) - line[:, None], averages.shares)


def log_odds(
    averages: Averages, fit: Logistic, comparisons: Sequence[SlopeComparison]
) -> pd.DataFrame:
    """The intercept and the average slopes of each level's log odds against the first."""

    def mean(values: Cells, weights: Floats) -> Floats:
        logs = np.ones((len(averages.shares), 1)) * fit.log_probabilities(values)
        return weights @ (logs[:, 1:] - logs[:, :1])

    levels = list(averages.columns[fit.child].levels[1:])
    return pd.DataFrame(_line(averages, mean, comparisons), _names(averages, comparisons), levels)


def probabilities(design: Design, fit: Logistic, interval: float) -> pd.DataFrame:
    """A discrete family's table. `alpha` is the Dirichlet with its mean and total variance."""
    family, given = (*fit.parents, fit.child), every_combination(design.columns, fit)
    mean, rng = np.exp(fit.log_probabilities(given)), np.random.default_rng(0)
    draws = int(np.clip(CELLS_DRAWN // mean.size, FEWEST_DRAWS, DRAWS))
    drawn = np.exp([fit.draw(rng).log_probabilities(given) for _ in range(draws)])
    lower, upper = np.quantile(drawn, tails_of(interval), axis=0)
    shape = [len(design.columns[member].levels) for member in family]
    cells = np.ravel_multi_index([design.values[member] for member in family], shape)
    weights = discounted(design, fit.child, fit.parents).dataset.row_weights(fit.child)
    counts = np.bincount(cells, weights, mean.size).reshape(mean.shape)
    variance = drawn.var(axis=0).sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        mle = counts / counts.sum(axis=1, keepdims=True)
        alpha = mean * ((mean * (1 - mean)).sum(axis=1, keepdims=True) / variance - 1).clip(0)
    parts = {"mean": mean, "lower": lower, "upper": upper, "mle": mle}
    parts |= {"count": counts, "alpha": alpha}
    index = combinations_of(design.columns, family)
    return pd.DataFrame({name: part.ravel() for name, part in parts.items()}, index)


def _line(averages: Averages, mean: Sum, comparisons: Sequence[SlopeComparison]) -> Floats:
    """By [coefficient, _], the line with these slopes that passes through the rows' mean."""
    level = mean(averages.values, averages.shares)
    found = np.reshape([averages.slope(mean, own) for own in comparisons], (-1, len(level)))
    centres = _features(averages, comparisons)[1:] @ averages.shares
    return np.vstack([level - centres @ found, found])


def _features(averages: Averages, comparisons: Sequence[SlopeComparison]) -> Floats:
    return np.array([np.ones(len(averages.shares)), *map(averages.feature, comparisons)])


def _names(averages: Averages, comparisons: Sequence[SlopeComparison]) -> list[object]:
    names: list[object] = ["(intercept)"]
    for parent, level, *_ in comparisons:
        column = averages.columns[parent]
        names.append(column.label if level is None else f"{column.name}={column.levels[level]}")
    return names


def _outcomes(averages: Averages, fit: Measurement) -> Floats:
    """By [row, _], equally likely values. What sets the subjects apart counts as noise."""
    values, shares = averages.values, averages.shares
    x = np.ones((len(shares), 1)) * features_of(fit.terms, values)
    centre, variance = x @ fit.mean, fit.noise(values)
    if fit.own:
        between = fit.terms[-1].times(values, fit.mean[len(fit.mean) - fit.terms[-1].width :])
        shifts = between + fit.own.shift(x, values)
        centre += shares @ shifts - between
        variance = variance + shares @ (shifts - shares @ shifts) ** 2
    return fit.outcomes(centre, np.sqrt(variance))


def _least_squares(averages: Averages, comparisons: Sequence[SlopeComparison]) -> Floats:
    """The coefficients of the best line through the rows, and the residuals' spread."""
    x, y, shares = (
        _features(averages, comparisons)[1:],
        averages.values[averages.child],
        averages.shares,
    )
    centres, roots = x @ shares, np.sqrt(shares)
    x, level = x - centres[:, None], y @ shares
    units = np.abs(x).max(axis=1, initial=0) + np.finfo(float).tiny
    best = np.linalg.lstsq((x / units[:, None] * roots).T, (y - level) * roots)[0] / units
    sd = _root_mean_square((y - level - best @ x)[:, None], shares)
    return np.array([level - best @ centres, *best, sd])


def _root_mean_square(values: Floats, shares: Floats) -> float:
    reach = np.abs(values).max() or 1.0  # This keeps the squares of 1e200 finite.
    return float(reach * np.sqrt(shares @ ((values / reach) ** 2).mean(axis=1)))
