"""A layout without direction, in which variables that are closely linked stand close together."""

from itertools import count

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.views.diagram.detours import route
from ordermcmc.views.diagram.placing import Layout

ROUNDS, SPREAD_EVERY = 120, 10
ROWS_AT_ONCE = 128
SPACE = np.array([26.0, 26.0])
TIER_GAP = 90.0


def lay_out_by_stress(
    sizes: Floats,
    edges: Ints,
    closeness: Floats,
    tiers: Ints | None = None,
    is_past: Bools | None = None,
) -> Layout:
    """Stress majorisation (Gansner, Koren and North 2004). Tiers stand in bands, left to right.

    An edge with more `closeness`, from 0 to 1, is shorter. One with none does not pull. Nodes
    of the past do not shape the present: each of their tiers is a column on its left.
    """
    if tiers is None or is_past is None or is_past.all() or not is_past.any():
        centres = _centres(sizes, edges, closeness, tiers)
    else:
        now, is_within = np.flatnonzero(~is_past), ~is_past[edges].any(axis=1)
        within, bands = np.searchsorted(now, edges[is_within]), tiers[now]
        centres = np.zeros_like(sizes)
        centres[now] = _centres(
            sizes[now], within, closeness[is_within], bands if np.ptp(bands) else None
        )
        left = (centres[now, 0] - sizes[now, 0] / 2).min()
        for tier in np.unique(tiers[is_past])[::-1]:
            column = np.flatnonzero(tiers == tier)
            left -= TIER_GAP + sizes[column, 0].max()
            centres[column, 0] = left + sizes[column, 0].max() / 2
            pulls = (edges[:, 0] == column[:, None]) * (closeness**2 + 1e-6)
            wanted = pulls @ centres[edges[:, 1], 1] / pulls.sum(axis=1).clip(1e-12)
            centres[column, 1] = _spaced(wanted, sizes[column, 1].max() + SPACE[1])
    routes = [route(centres, sizes, source, target) for source, target in edges]
    drawn = np.vstack([centres - sizes / 2, centres + sizes / 2, *routes])
    corner, end = drawn.min(axis=0), drawn.max(axis=0)
    return Layout(centres - corner, [own - corner for own in routes], end - corner)


def _spaced(wanted: Floats, gap: float) -> Floats:
    """Places near the wanted ones and in their order, at least `gap` apart."""
    order = np.argsort(wanted, kind="stable")
    slack = wanted[order] - gap * np.arange(len(order))
    rising = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return (rising + gap * np.arange(len(order)))[np.argsort(order)]


def _centres(sizes: Floats, edges: Ints, closeness: Floats, tiers: Ints | None) -> Floats:
    n = len(sizes)
    unit = (0.6 * sizes[:, 0].mean() + 50) * np.clip(np.count_nonzero(closeness) / n, 1, 2) ** 0.5
    close = np.quantile(closeness[closeness > 0], 0.8) if closeness.any() else 1.0
    lengths, ends = 1.3 / (closeness / close + 0.3), edges.astype(np.int32)
    graph = coo_array((lengths[closeness > 0], tuple(ends[closeness > 0].T)), shape=(n, n))
    distances = dijkstra(graph.tocsr(), directed=False)
    # Parts with no link between them lie about as far apart as most other pairs.
    is_joined = np.isfinite(distances)
    distances[~is_joined] = np.quantile(distances[is_joined], 0.8, overwrite_input=True) + 1
    distances *= unit
    bounds = _bands(sizes, tiers)
    centres = _majorised(distances, bounds)
    if tiers is not None:  # Edges between bands run side by side, and need the height.
        centres[:, 1] *= np.clip(0.55 * np.ptp(bounds) / (np.ptp(centres[:, 1]) + 1), 1, 2)
    return _without_overlap(centres, sizes, bounds)


def _bands(sizes: Floats, tiers: Ints | None) -> Floats:
    """The least and the greatest x of each node's centre."""
    if tiers is None:
        return np.array([[-np.inf], [np.inf]])
    places, counts = np.unique(tiers, return_inverse=True, return_counts=True)[1:]
    widest = np.array([sizes[places == tier, 0].max() for tier in range(len(counts))])
    room = (np.sqrt(counts) - 1) * (0.5 * widest + 25)
    ends = np.cumsum(room + widest + TIER_GAP) - widest / 2
    return np.array([(ends - room)[places], ends[places]])


def _majorised(distances: Floats, bounds: Floats) -> Floats:
    """From classical scaling, by repeated weighted means of the nodes' places.

    The distances are overwritten.
    """
    n, rng = len(distances), np.random.default_rng(0)
    centres, products = rng.normal(size=(n, 2)), distances**2 / -2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1)[:, None]
    if n <= ROWS_AT_ONCE:
        values, vectors = np.linalg.eigh(products)
    else:
        values, vectors = eigsh(products, 2, which="LA", v0=centres[:, 0], tol=1e-3)
    centres[:, : min(n, 2)] += (vectors * np.sqrt(values.clip(0)))[:, :-3:-1]
    if np.isfinite(bounds).all():
        centres = np.column_stack([bounds.mean(axis=0) + centres[:, 1] / 9, centres[:, 0]])
    pulls = np.divide(1, distances, out=distances, where=distances > 0)
    weights = np.square(pulls, out=products)
    totals = weights.sum(axis=1)[:, None].clip(1e-12)
    for _ in range(int(np.clip(ROUNDS * (200 / n) ** 2, 15, ROUNDS))):
        wanted = weights @ centres
        for rows in (slice(first, first + ROWS_AT_ONCE) for first in range(0, n, ROWS_AT_ONCE)):
            push = pulls[rows] / cdist(centres[rows], centres).clip(1e-3)
            wanted[rows] += push.sum(axis=1)[:, None] * centres[rows] - push @ centres
        centres += 0.8 * (wanted / totals - centres)
        centres[:, 0] = centres[:, 0].clip(*bounds)
    return centres


def _without_overlap(centres: Floats, sizes: Floats, bounds: Floats) -> Floats:
    """Overlapping boxes move apart along the shorter axis. If overlaps persist, all spread out."""
    for turn in count(1):
        near = KDTree(centres / (sizes.max(axis=0) + SPACE))
        a, b = near.query_pairs(1, p=np.inf, output_type="ndarray").T
        gaps = centres[a] - centres[b]
        depth = (sizes[a] + sizes[b]) / 2 + SPACE - np.abs(gaps)
        if not (overlaps := (depth > 2).all(axis=1)).any():
            break
        is_sideways = (depth[:, 0] < depth[:, 1]) & np.isinf(bounds).all()
        axes = np.column_stack([is_sideways, ~is_sideways]) & overlaps[:, None]
        moves = np.where(gaps < 0, -0.55, 0.55) * depth * axes
        np.add.at(centres, a, moves)
        np.add.at(centres, b, -moves)
        if turn % SPREAD_EVERY == 0:
            centres *= (1.04 if np.isinf(bounds).all() else 1, 1.04)
    return centres
