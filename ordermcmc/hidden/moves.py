"""Starts and jumps for the search. Each gives a model from which to climb."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag, eigh

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.hidden.linear import FEWEST_CHILDREN, Evidence, Linear, expected_covariance


def from_factors(evidence: Evidence, causes: int, rng: Generator) -> Linear:
    """No links, and principal axes under an oblique rotation. It suits many strong causes."""
    axes = principal_axes(evidence.correlation, causes) * evidence.may_be_driven[:, None]
    bare = replace(evidence, forbidden=np.ones_like(evidence.forbidden))
    start = replace(Linear.empty(bare, causes, rng), noise=1 - (axes**2).sum(axis=1))
    # A few steps without links, which would otherwise take the place of its rough loadings.
    start = start.with_causes(*_promax(axes)).refitted().reordered(rng).refitted()
    return replace(start, evidence=evidence)


def from_low_rank(evidence: Evidence, causes: int, rng: Generator) -> Linear:
    """Partial correlations are of low rank but for the links, which a redescending loss ignores.

    Principal axes would follow those links. Each call begins at random.
    """
    columns = evidence.columns
    precision = np.linalg.inv(evidence.correlation + np.eye(columns) * columns / evidence.rows)
    scale = np.sqrt(np.diag(precision))
    partial, factors = -precision / np.outer(scale, scale), rng.normal(0, 0.2, (columns, causes))
    for width in np.geomspace(0.15, 0.03, 30):
        weights = (1 + ((partial - factors @ factors.T) / width) ** 2) ** -2.0
        np.fill_diagonal(weights, 0)
        products = weights @ (factors[:, :, None] * factors[:, None]).reshape(columns, -1)
        normal = products.reshape(columns, causes, causes) + 0.02 * np.eye(causes)
        fitted = np.linalg.solve(normal, (weights * partial @ factors)[..., None])
        factors = (factors + fitted[..., 0]) / 2
    expected = expected_covariance(evidence.correlation, factors.T * scale, np.eye(causes))
    return Linear.empty(evidence, causes, rng).reordered(rng, expected).reordered(rng, expected)


def shaken(model: Linear, rng: Generator) -> Linear:
    """A few columns change places. Half the time, links and loadings are disturbed too."""
    columns, places = len(model.rank), model.rank.astype(float)
    moved = rng.permutation(columns)[: 3 + columns // 20]
    places[moved] = rng.uniform(-1, columns, len(moved))
    model = replace(model, rank=places.argsort().argsort())
    if not model.causes or rng.random() < 0.5:
        return model.reordered(rng)
    edges = model.edges * (rng.random((columns, 1)) > 0.3)
    loadings = model.loadings + rng.normal(0, 0.3, model.loadings.shape)
    return replace(model, slopes=np.hstack([edges, loadings]), noise=model.noise + 0.1)


def near_cliques(model: Linear) -> list[Bools]:
    """The ends of a link with the neighbours that they share, or else with all of theirs."""
    may_join = np.outer(model.evidence.may_be_driven, model.evidence.may_be_driven)
    linked, groups = ((model.edges != 0) | (model.edges.T != 0)) & may_join, {}
    for ends in np.argwhere(np.triu(linked)):
        shared = linked[ends].all(axis=0)
        group = shared if shared.any() else linked[ends].any(axis=0)
        group[ends] = True
        if group.sum() >= FEWEST_CHILDREN:
            groups[group.tobytes()] = group
    return [*groups.values()]


def born(model: Linear, group: Bools) -> Linear:
    """With a new cause in place of the links within the group."""
    slopes, cov, members = model.slopes.copy(), model.expected, np.flatnonzero(group)
    slopes[np.ix_(members, members)] = 0
    for member in members:
        own = np.flatnonzero(slopes[member])
        slopes[member, own] = np.linalg.lstsq(cov[np.ix_(own, own)], cov[own, member])[0]
    to_residuals = (members[:, None] == np.arange(len(cov))) - slopes[members]
    left = to_residuals @ cov @ to_residuals.T + 1e-9 * np.eye(len(members))
    loading, noise = np.zeros(len(group)), model.noise.copy()
    loading[members] = principal_axes(left, 1)[:, 0]
    noise[members] = np.diag(left) - loading[members] ** 2
    slopes, between = np.column_stack([slopes, loading]), block_diag(model.between, 1.0)
    return replace(model, slopes=slopes, noise=noise, between=between)


def replaced_by_hub(model: Linear, cause: int) -> Linear:
    """Without the cause. Its closest child comes first, and so may take over its children."""
    places, shares = model.rank.copy(), model.loadings[:, cause] ** 2
    places[np.argmax(shares / model.noise)] = -1
    rest = model.keeping(np.arange(model.causes) != cause)
    return replace(rest, rank=places.argsort().argsort(), noise=model.noise + shares)


def principal_axes(cov: Floats, count: int) -> Floats:
    scale = np.sqrt(np.diag(cov))
    reduced = cov / np.outer(scale, scale)
    np.fill_diagonal(reduced, np.abs(reduced - np.eye(len(cov))).max(axis=1))
    values, axes = eigh(reduced, subset_by_index=[len(cov) - count, len(cov) - 1])
    loadings = axes * np.sqrt(values.clip(1e-3))
    return loadings * (scale / np.maximum(np.linalg.norm(loadings, axis=1) / 0.95, 1))[:, None]


def _promax(loadings: Floats) -> tuple[Floats, Floats]:
    """Varimax, and then a shear towards its cubes. The second result is the causes' covariance."""
    turned = loadings
    for _ in range(25):
        left, _, right = np.linalg.svd(loadings.T @ (turned**3 - turned * (turned**2).mean(axis=0)))
        turned = loadings @ left @ right
    shear = np.linalg.lstsq(turned, turned**3)[0]
    between = np.linalg.pinv(shear.T @ shear + 1e-9 * np.eye(len(shear)))
    return turned @ shear, np.asarray(between, float)
