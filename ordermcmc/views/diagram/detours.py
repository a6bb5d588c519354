"""An edge's route between boxes that stand apart: straight, or round those in its way."""

import numpy as np

from ordermcmc.core.arrays import Bools, Floats

LANES = (11.5, 8.0, 9.75)
"""How far from a box a detour passes: under half the least gap, and not the same for all edges."""

CLEARANCE, CORNER_CUT = 6.0, 4.0
"""A straight part keeps the first distance from a box, and a rounded corner gives up the second."""

HEAD_ROOM = 10.0
LOOK_AHEAD = 10
CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def route(centres: Floats, sizes: Floats, source: int, target: int) -> Floats:
    """Cubic Bézier curves from border to border, which touch no other box."""
    points = centres[[source, target]]
    along = (points[1] - points[0]) / (length := np.linalg.norm(points[1] - points[0]))
    # A detour strays from the line by at most a box, so only a corridor can matter.
    ahead, aside = ((centres - points[0]) @ np.array([along, (-along[1], along[0])]).T).T
    reach = 1.5 * np.hypot(*sizes.max(axis=0) + 2 * max(LANES))
    is_near = (abs(aside) < reach) & (abs(ahead - length / 2) < length / 2 + reach)
    is_near[[source, target]] = False
    boxes, halves = centres[is_near], sizes[is_near] / 2
    if _is_blocked(points[0], points[1], boxes, halves + CLEARANCE):
        lane = LANES[(source + target) % len(LANES)]
        points = _taut(
            _round_boxes(points[0], points[1], boxes, halves + lane), boxes, halves + CLEARANCE
        )
    for end, inner, node in ((0, 1, source), (-1, -2, target)):
        way = points[inner] - points[end]
        points[end] += way / (abs(way) / (sizes[node] / 2 + 1)).max()
    return _rounded(points)


def _crossing(starts: Floats, ends: Floats, boxes: Floats, halves: Floats) -> tuple[Floats, Floats]:
    """By [..., box], the shares of each segment at which it enters and leaves."""
    ways = (ends - starts)[..., None, :]
    ways = np.where(abs(ways) < 1e-9, 1e-9, ways)
    middles, spans = (boxes - starts[..., None, :]) / ways, halves / abs(ways)
    enters, leaves = middles - spans, middles + spans
    return (
        np.maximum(enters[..., 0], enters[..., 1]).clip(min=0),
        np.minimum(leaves[..., 0], leaves[..., 1]).clip(max=1),
    )


def _is_blocked(starts: Floats, ends: Floats, boxes: Floats, halves: Floats) -> Bools:
    return np.asarray(np.less(*_crossing(starts, ends, boxes, halves)).any(axis=-1))


def _round_boxes(start: Floats, end: Floats, boxes: Floats, halves: Floats) -> Floats:
    """Along the line, and along the border of each box that it meets. The boxes do not overlap."""
    enters, leaves = _crossing(start, end, boxes, halves)
    points, way = [start], end - start
    for box in sorted(np.flatnonzero(enters < leaves), key=enters.__getitem__):
        corners = boxes[box] + CORNERS * halves[box]
        sides = (corners - start) @ (-way[1], way[0])
        side = 1 if sides.max() < -sides.min() else -1
        order = np.roll(np.arange(4), -int((side * sides).argmin()))[::-side]
        passed = [corners[at] for at in order if side * sides[at] > 0]
        points += [start + enters[box] * way, *passed, start + leaves[box] * way]
    return np.array([*points, end])


def _taut(points: Floats, boxes: Floats, halves: Floats) -> Floats:
    """The shortest clear path through some of the points, in their order."""
    earlier = (np.arange(len(points))[:, None] - np.arange(LOOK_AHEAD, 0, -1)).clip(0)
    lengths = np.linalg.norm(points[:, None] - points[earlier], axis=2) + 1  # Fewer corners win.
    lengths[_is_blocked(points[earlier], points[:, None], boxes, halves)] = np.inf
    shortest, paths = np.zeros(len(points)), [[0]]
    for at in range(1, len(points)):
        totals = shortest[earlier[at]] + lengths[at]
        shortest[at] = totals.min()
        paths.append([*paths[earlier[at, totals.argmin()]], at])
    return points[paths[-1]]


def _rounded(points: Floats) -> Floats:
    """A parabola cuts each corner, as widely as `CORNER_CUT` and the two sides allow."""
    ways = np.diff(points, axis=0)
    lengths = np.linalg.norm(ways, axis=1)
    ways, room = ways / lengths[:, None], lengths / 2
    room[-1] = min(room[-1], max(lengths[-1] - HEAD_ROOM, 0))
    path = [points[0]]
    for at, corner in enumerate(points[1:-1]):
        before, after = ways[at : at + 2]
        sine = np.sqrt(max(1 - max(before @ after, 0) ** 2, 1e-9))
        reach = min(4 * CORNER_CUT / sine, *room[at : at + 2])
        first, last = corner - reach * before, corner + reach * after
        path += [path[-1], first, first, (first + 2 * corner) / 3, (last + 2 * corner) / 3, last]
    return np.array([*path, path[-1], points[-1], points[-1]])
