"""How a consensus graph looks. Lengths are in CSS pixels, and y grows downward."""

from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len

from ordermcmc.checks.sizes import PROBABLE
from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import printable
from ordermcmc.views.diagram.layout import lay_out
from ordermcmc.views.diagram.scene import LAYOUTS, Edge, Scene
from ordermcmc.views.diagram.stress import lay_out_by_stress
from ordermcmc.views.names import distinct_labels

FONT_SIZE = 13
BOX_HEIGHT = 26
MARGIN = 10
HEAD_LENGTH = 9

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
INK, BOX_FILL, BOX_LINE = "#1c2733", "#f3f7fa", "#8da2b5"
GROUP_FILLS = (
    *("#cfe6f6", "#fde3b8", "#c6ead9", "#f3d3e5"),
    *("#f6f2b4", "#dcd6f2", "#e4d5c5", "#d9dde0"),
)
SIGNS = {
    1: ("positive", (0, 90, 160)),
    -1: ("negative", (204, 80, 0)),
    0: ("no sign", (70, 80, 90)),
}
CYCLE = "#b0409a"
STROKES = "Wider is larger, and paler is weaker."


class Box(NamedTuple):
    name: str
    label: str
    x: float
    y: float
    width: float
    height: float
    fill: str


class Stroke(NamedTuple):
    colour: str
    width: float
    dashed: bool


class Line(NamedTuple):
    """`head` is a triangle, if the link is directed."""

    edge: Edge
    route: Floats
    head: Floats | None
    stroke: Stroke


@dataclass(frozen=True)
class Diagram:
    """Lines are listed palest first, as they are to be drawn. The last two make the legend."""

    boxes: list[Box]
    lines: list[Line]
    width: float
    height: float
    keys: dict[str, Stroke]
    fills: dict[str, str]


def diagram_of(scene: Scene, layout: str = "layers") -> Diagram:
    if layout not in LAYOUTS:
        raise InputError(f"There is no layout {layout!r}. Use one of: {', '.join(LAYOUTS)}.")
    if layout == "tiers" and scene.tiers is None:
        raise InputError("This layout needs a run with tiers, roots, outcomes or lagged edges.")
    labels = distinct_labels(scene.nodes)
    sizes = np.array([(max(text_width(label) + 16, 34), BOX_HEIGHT) for label in labels], float)
    if layout == "layers":
        placed = lay_out(sizes, scene.ends)
    else:
        tiers = scene.tiers if layout == "tiers" else None
        placed = lay_out_by_stress(sizes, scene.ends, scene.closeness, tiers)
    corners = placed.centres - sizes / 2 + MARGIN
    fills = dict(zip(dict.fromkeys(scene.groups.values()), cycle(GROUP_FILLS)))
    fill_of = {node: fills[group] for node, group in scene.groups.items()}
    boxes = [
        Box(printable(node), labels[n], x, y, width, height, fill_of.get(n, BOX_FILL))
        for n, node in enumerate(scene.nodes)
        for x, y, width, height in [(*corners[n], *sizes[n])]
    ]
    lines, is_crowded = [], int(np.count_nonzero(scene.closeness)) > 2 * len(scene.nodes)
    for edge, unplaced in zip(scene.edges, placed.routes, strict=True):
        route, stroke = unplaced + MARGIN, stroke_of(edge, is_crowded=is_crowded)
        lines.append(Line(edge, route, _add_head(route, stroke) if edge.directed else None, stroke))
    lines.sort(key=lambda line: -sum(bytes.fromhex(line.stroke.colour[1:])))
    width, height = placed.size + 2 * MARGIN
    return Diagram(boxes, lines, width, height, _keys(scene.edges), fills)


def _keys(edges: list[Edge]) -> dict[str, Stroke]:
    plain, signs = Edge(0, 0, 1, False, size=0.3), {edge.sign for edge in edges}
    keys = {SIGNS[sign][0]: plain._replace(sign=sign) for sign in SIGNS if sign in signs}
    if any(edge.strength < PROBABLE for edge in edges):
        keys["less likely than not"] = plain._replace(strength=0.25)
    if any(edge.closes_cycle for edge in edges):
        keys["closes a cycle"] = plain._replace(closes_cycle=True)
    return {name: stroke_of(edge) for name, edge in keys.items()}


def text_width(text: str) -> float:
    """About the width in DejaVu Sans, the widest of the usual fonts."""

    def ems(sign: str) -> float:
        if sign in "fijlrtI .,:;'|!/()[]-":
            return 0.36
        if sign in "mwMW%@":
            return 0.97
        return 0.69 if sign.isupper() else 0.84 if sign in "<>=+#&^~" else 0.61 * cell_len(sign)

    return FONT_SIZE * sum(map(ems, text))


def stroke_of(edge: Edge, *, is_crowded: bool = False) -> Stroke:
    """Hue is sign, and width is size. Doubtful links recede; in a crowd, small too."""
    size = 0.3 if np.isnan(edge.size) else min(edge.size, 0.6)
    weight = min(0.1 + (size / 0.22) ** 2, 1) if is_crowded else 1
    depth = 0.25 + 0.75 * edge.strength**2 * weight
    red, green, blue = (255 - depth * (255 - np.array(SIGNS[edge.sign][1]))).round().astype(int)
    colour = CYCLE if edge.closes_cycle else f"#{red:02x}{green:02x}{blue:02x}"
    return Stroke(colour, 0.6 + 4 * size, edge.strength < PROBABLE)


def _add_head(route: Floats, stroke: Stroke) -> Floats:
    """A triangle at the route's end. The route is cut back, so that the tip stays sharp."""
    tip = route[-1].copy()
    along = (tip - route[-3]) / np.linalg.norm(tip - route[-3])
    base, aside = tip - HEAD_LENGTH * along, along[::-1] * (1, -1) * (2.4 + 0.8 * stroke.width)
    route[-2:] = base + along
    return np.array([tip, base + aside, base - aside])
