"""The loadings from which the causes' values are drawn.

The search sets faint loadings to 0, and values drawn under it would confirm each such choice. Here
all are free, and a smooth criterion turns the causes, so that the values move little with the data.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from ordermcmc.core.arrays import Floats
from ordermcmc.hidden.linear import Linear
from ordermcmc.hidden.moves import principal_axes

SWEEPS, ENDLESS_ROWS = 20, 1e6

GEOMIN_FLOOR = 0.01
"""Loadings well under its root count as 0."""

FEWEST_UNDER_GENERAL, GENERAL_SHARE = 4, 0.4
"""So many causes have a general one, if it holds this share of their variance."""


def with_all_loadings(model: Linear, most_causes: int) -> Linear:
    """It keeps its links."""
    if not model.causes:
        return model
    evidence, is_edge = model.evidence, model.edges.T != 0
    free = replace(evidence, rows=ENDLESS_ROWS, forbidden=~is_edge, required=is_edge)
    model = replace(model, evidence=free)
    for _ in range(SWEEPS):
        model = model.refitted()
    model = _by_geomin(replace(model, evidence=evidence))
    return _with_general_cause(model) if model.causes < most_causes else model


def _by_geomin(model: Linear) -> Linear:
    """The nearest oblique rotation in which each column has some loading near 0."""
    root, causes = np.linalg.cholesky(model.between), model.causes

    def turned(axes: Floats) -> tuple[Floats, Floats, Floats]:
        lengths = np.linalg.norm(axes := axes.reshape(causes, causes), axis=0)
        return model.loadings @ root @ np.linalg.inv(axes / lengths).T, axes / lengths, lengths

    def criterion(axes: Floats) -> tuple[float, Floats]:
        loadings, units, lengths = turned(axes)
        squares = loadings**2 + GEOMIN_FLOOR
        means = np.exp(np.log(squares).mean(axis=1, keepdims=True))
        slopes = -np.linalg.solve(units.T, (2 / causes * loadings / squares * means).T @ loadings)
        return means.sum(), ((slopes - units * (units * slopes).sum(axis=0)) / lengths).ravel()

    loadings, units, _ = turned(minimize(criterion, root.T.ravel(), jac=True).x)
    return model.with_causes(loadings, units.T @ units)


def _with_general_cause(model: Linear) -> Linear:
    """If one cause explains the strong correlations of many, it is split off from them.

    This is Schmid and Leiman's transformation, and leaves the likelihood as it is.
    """
    if model.causes < FEWEST_UNDER_GENERAL:
        return model
    general = principal_axes(model.between, 1)[:, 0]
    if np.mean(general**2) < GENERAL_SHARE:
        return model
    general /= np.sqrt(general @ np.linalg.solve(model.between, general) / 0.9).clip(1)
    rest = model.between - np.outer(general, general)  # That bound keeps it positive definite.
    loadings = np.column_stack([model.loadings @ general, model.loadings])
    return model.with_causes(loadings, block_diag(1.0, rest))
