"""A layered layout of any graph: each connected part alone, and then the parts packed."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.views.diagram.crossings import arrange
from ordermcmc.views.diagram.layers import assign_layers
from ordermcmc.views.diagram.placing import Layout, place

ASPECT = 1.35  # Width over height, of the space to be filled.
PART_SPACE = 26.0
PREFERENCE_FOR_DOWN = 1.2


def lay_out(sizes: Floats, edges: Ints) -> Layout:
    """Place boxes of these (width, height), with edges leading down, or right if that fits better.

    No two edges may join the same pair. Where they form a cycle, the last one leads back.
    """
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(sizes), len(sizes)))
    count, part_of = connected_components(graph, directed=False)
    members = [np.flatnonzero(part_of == part) for part in range(count)]
    links = [np.flatnonzero(part_of[edges[:, 0]] == part) for part in range(count)]
    both_ways = [
        _both_ways(sizes[nodes], np.searchsorted(nodes, edges[own]))
        for nodes, own in zip(members, links, strict=True)
    ]
    down, right = (_joined(parts, members, links) for parts in zip(*both_ways, strict=True))
    return down if _extent(down.size) <= PREFERENCE_FOR_DOWN * _extent(right.size) else right


def _both_ways(sizes: Floats, edges: Ints) -> tuple[Layout, Layout]:
    if not len(edges):
        alone = Layout(sizes / 2, [], sizes[0])
        return alone, alone
    layers = assign_layers(len(sizes), edges)
    rows = arrange(layers)
    return place(layers, rows, sizes), place(layers, rows, sizes[:, ::-1]).transposed()


def _extent(size: Floats) -> float:
    """The width of the least space of the wanted shape that holds this size."""
    return max(size[0], size[1] * ASPECT)


def _joined(parts: Sequence[Layout], members: Sequence[Ints], links: Sequence[Ints]) -> Layout:
    sizes = np.array([part.size for part in parts])
    corners = _packed(sizes + PART_SPACE)
    centres = np.zeros((sum(map(len, members)), 2))
    routes: dict[int, Floats] = {}
    for part, corner, nodes, own in zip(parts, corners, members, links, strict=True):
        centres[nodes] = part.centres + corner
        routes |= {edge: route + corner for edge, route in zip(own, part.routes, strict=True)}
    return Layout(centres, [routes[edge] for edge in sorted(routes)], (corners + sizes).max(axis=0))


def _packed(sizes: Floats) -> Floats:
    """Top left corners on shelves, tallest first, at the shelf width that fills the space best."""
    square = np.sqrt(sizes.prod(axis=1).sum() * ASPECT)
    widths = np.maximum(square * np.geomspace(0.8, 2.5, 12), sizes[:, 0].max())
    tried = [_shelved(sizes, width) for width in widths]
    return min(tried, key=lambda corners: _extent((corners + sizes).max(axis=0)))


def _shelved(sizes: Floats, width: float) -> Floats:
    """Each part takes the first free space that holds it, and leaves spaces beside and below."""
    corners, spaces = np.zeros_like(sizes), [(0.0, 0.0, width, np.inf)]
    for part in np.argsort(-sizes[:, 1], kind="stable"):
        wide, high = sizes[part]
        at = next(i for i, (_, _, w, h) in enumerate(spaces) if wide <= w and high <= h)
        x, y, w, h = spaces[at]
        corners[part] = x, y
        spaces[at : at + 1] = [(x + wide, y, w - wide, high), (x, y + high, w, h - high)]
    return corners
