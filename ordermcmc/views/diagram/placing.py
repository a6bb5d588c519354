"""Coordinates for ordered layers. x runs across the layers' rows and y from layer to layer.

Each layer is a band, which edges cross at right angles, in slots of their own. They bend only in
the gaps between bands, and so never touch a node.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.views.diagram.layers import Layers
from ordermcmc.views.diagram.straightening import straighten

NODE_SPACE = 14.0
WAYPOINT_SPACE = 8.0
PORT_SPACE = 13.0
LEAST_GAP, LARGEST_GAP, GAP_PER_SHIFT = 44.0, 340.0, 0.24
MOST_SPREAD = 2.0
RUN_IN = 9.0  # Straight, to hold an arrowhead.
MOST_SLOTS_STRAIGHTENED = 4000


@dataclass(frozen=True)
class Layout:
    """The nodes' centres, and each edge as a path of cubic Bézier curves: 1 + 3k points."""

    centres: Floats
    routes: list[Floats]
    size: Floats

    def transposed(self) -> "Layout":
        routes = [route[:, ::-1] for route in self.routes]
        return Layout(self.centres[:, ::-1], routes, self.size[::-1])


def place(layers: Layers, rows: list[Ints], node_sizes: Floats) -> Layout:
    sizes = np.zeros((len(layers.layer), 2))
    sizes[: layers.nodes] = node_sizes
    x = _across(layers, rows, sizes[:, 0])
    # A deep, narrow graph is spread out, so that its edges are easier to follow.
    depth = len(rows) * (LEAST_GAP + node_sizes[:, 1].mean())
    x *= np.clip(0.9 * depth / (np.ptp(x) + node_sizes[:, 0].max()), 1, MOST_SPREAD)
    x -= (x - sizes[:, 0] / 2).min()
    bands = _bands(layers, x, np.array([sizes[row, 1].max() for row in rows]))[layers.layer]
    centres = np.column_stack([x, bands.mean(axis=1)])
    ports = _ports(layers, x, sizes[:, 0])
    routes = []
    for chain in layers.chains:
        heading = np.sign(layers.layer[chain[-1]] - layers.layer[chain[0]])
        xs = [ports[chain[0], chain[1]], *x[chain[1:-1]], ports[chain[-1], chain[-2]]]
        spans = bands[chain][:, ::heading].copy()
        spans[0, 0] = centres[chain[0], 1] + heading * sizes[chain[0], 1] / 2
        spans[-1] = spans[-1, 0] - heading * RUN_IN, centres[chain[-1], 1]
        spans[-1, 1] -= heading * sizes[chain[-1], 1] / 2
        routes.append(_route(xs, spans))
    return Layout(centres[: layers.nodes], routes, (centres + sizes / 2).max(axis=0))


def _across(layers: Layers, rows: list[Ints], widths: Floats) -> Floats:
    """Edges as straight as the order allows, and long ones most of all."""
    room = widths + np.where(widths > 0, NODE_SPACE, WAYPOINT_SPACE)
    if len(room) > MOST_SLOTS_STRAIGHTENED:
        x = np.zeros(len(room))
        for row in rows:
            x[row] = room[row].cumsum() - (room[row] + room[row].sum()) / 2
    else:
        apart = np.array([pair for row in rows for pair in pairwise(row)], int).reshape(-1, 2)
        weights = np.array([1.0, 2.0, 8.0])[(layers.steps >= layers.nodes).sum(axis=1)]
        x = straighten(len(room), layers.steps, weights, apart, room[apart].mean(axis=1))
    _centre(layers, rows, room, x)
    return x


def _centre(layers: Layers, rows: list[Ints], room: Floats, x: Floats) -> None:
    """Move each node to the median of its neighbours, as far as its row allows."""
    around: list[list[int]] = [[] for _ in x]
    for one, other in layers.steps.tolist():
        around[one].append(other)
        around[other].append(one)
    for row in (*rows, *rows[::-1]):
        for at in np.flatnonzero(row < layers.nodes):
            node, ends = row[at], sorted(x[around[row[at]]])
            middle = (ends[len(ends) // 2] + ends[(len(ends) - 1) // 2]) / 2
            if at > 0:
                middle = max(middle, x[row[at - 1]] + (room[row[at - 1]] + room[node]) / 2)
            if at + 1 < len(row):
                middle = min(middle, x[row[at + 1]] - (room[row[at + 1]] + room[node]) / 2)
            x[node] = middle


def _bands(layers: Layers, x: Floats, depths: Floats) -> Floats:
    """Where each layer starts and ends. A gap is wider if its edges go far sideways."""
    shifts = np.zeros(len(depths))
    np.maximum.at(shifts, layers.layer[layers.steps[:, 1]], np.ptp(x[layers.steps], axis=1))
    gaps = np.clip(GAP_PER_SHIFT * shifts, LEAST_GAP, LARGEST_GAP)
    ends = (gaps + depths).cumsum() - gaps[0]
    return np.column_stack([ends - depths, ends])


def _ports(layers: Layers, x: Floats, widths: Floats) -> dict[tuple[int, int], float]:
    """By (slot, neighbour), where their edge meets the slot: side by side along its face."""
    faces: dict[tuple[int, bool], list[int]] = {}
    for one, other in layers.steps.tolist():
        faces.setdefault((one, True), []).append(other)
        faces.setdefault((other, False), []).append(one)
    ports = {}
    for (slot, _), others in faces.items():
        space = min(PORT_SPACE, widths[slot] * 0.9 / len(others))
        for rank, other in enumerate(sorted(others, key=x.__getitem__)):
            ports[slot, other] = x[slot] + space * (rank - (len(others) - 1) / 2)
    return ports


def _route(xs: list[float], spans: Floats) -> Floats:
    """Straight along each span, and an S from each to the next."""
    points = [(xs[0], spans[0, 0])]
    for x, (start, end) in zip(xs, spans.tolist(), strict=True):
        last_x, last_y = points[-1]
        if abs(x - last_x) > 0.01:
            middle = (last_y + start) / 2
            points += [(last_x, middle), (x, middle), (x, start)]
        elif len(points) > 1:  # The last straight goes on.
            del points[-3:]
        points += [points[-1], (x, end), (x, end)]
    return np.array(points)
