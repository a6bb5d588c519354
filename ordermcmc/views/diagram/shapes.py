"""How a consensus graph looks. Lengths are in CSS pixels, and y grows downward."""

from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import printable
from ordermcmc.queries.sizes.links import PROBABLE
from ordermcmc.views.diagram.layout import lay_out
from ordermcmc.views.diagram.scene import LAYOUTS, Edge, Kind, Scene
from ordermcmc.views.diagram.stress import lay_out_by_stress
from ordermcmc.views.names import distinct_labels

FONT_SIZE = 13
BOX_HEIGHT = 26
MARGIN = 10
HEAD_LENGTH = 9
HEADING_HEIGHT = 30

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
INK, BOX_FILL, BOX_LINE, ALERT = "#1c2733", "#f3f7fa", "#8da2b5", "#a84400"
GROUP_FILLS = (
    *("#cfe6f6", "#fde3b8", "#c6ead9", "#f3d3e5"),
    *("#f6f2b4", "#dcd6f2", "#e4d5c5", "#d9dde0"),
)
SIGNS = {
    1: ("positive", (0, 90, 160)),
    -1: ("negative", (204, 80, 0)),
    0: ("no sign", (70, 80, 90)),
}
CYCLE, OWN_PAST = "#b0409a", (60, 140, 120)
STROKES = "Wider is larger, and paler is weaker."


class Look(NamedTuple):
    """Of a node's box. `radius` is that of its corners."""

    fill: str = BOX_FILL
    radius: float = 6
    dashed: bool = False


LOOKS: dict[Kind, Look] = {
    "measured": Look(),
    "past": Look("#ffffff", 0),
    "hidden": Look("#ffffff", BOX_HEIGHT / 2, dashed=True),
}
KIND_KEYS: dict[Kind, str] = {"past": "an earlier step", "hidden": "not measured"}


class Box(NamedTuple):
    name: str
    label: str
    number: int
    x: float
    y: float
    width: float
    height: float
    look: Look


class Heading(NamedTuple):
    text: str
    x: float
    y: float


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
    headings: list[Heading]
    width: float
    height: float
    keys: dict[str, Stroke]
    looks: dict[str, Look]


def diagram_of(scene: Scene, layout: str = "layers") -> Diagram:
    if layout not in LAYOUTS:
        raise InputError(f"There is no layout {layout!r}. Use one of: {', '.join(LAYOUTS)}.")
    if layout == "tiers" and scene.tiers is None:
        raise InputError("This layout needs a run with tiers, roots, outcomes or lagged edges.")
    labels = distinct_labels([node.name for node in scene.nodes])
    sizes = np.array([(max(text_width(label) + 16, 34), BOX_HEIGHT) for label in labels], float)
    tiers = scene.tiers if layout == "tiers" else None
    if layout == "layers":
        placed = lay_out(sizes, scene.ends)
    else:
        is_past = np.array([node.kind == "past" for node in scene.nodes])
        placed = lay_out_by_stress(sizes, scene.ends, scene.closeness, tiers, is_past)
    middles = {
        scene.headings[tier]: (across.min() + across.max()) / 2
        for tier in ([] if tiers is None else np.unique(tiers))
        for across in [placed.centres[tiers == tier, 0]]
    }
    # A heading may be wider than its tier.
    sides = [x + side * 0.55 * text_width(text) for text, x in middles.items() for side in (-1, 1)]
    shift = np.array([MARGIN - min([0, *sides]), MARGIN + HEADING_HEIGHT * bool(middles)])
    headings = [Heading(text, x + shift[0], MARGIN + FONT_SIZE) for text, x in middles.items()]
    groups = dict.fromkeys(node.group for node in scene.nodes if node.group)
    looks = {group: Look(fill) for group, fill in zip(groups, cycle(GROUP_FILLS))}
    boxes = [
        Box(printable(node.name), label, node.number, x, y, width, height, look)
        for node, label, (x, y), (width, height) in zip(
            scene.nodes, labels, placed.centres - sizes / 2 + shift, sizes, strict=True
        )
        for plain in [LOOKS[node.kind]]
        for look in [plain._replace(fill=looks.get(node.group, plain).fill)]
    ]
    looks |= {KIND_KEYS[own.kind]: LOOKS[own.kind] for own in scene.nodes if own.kind in KIND_KEYS}
    lines, is_crowded = [], int(np.count_nonzero(scene.closeness)) > 2 * len(scene.nodes)
    for edge, unplaced in zip(scene.edges, placed.routes, strict=True):
        route, stroke = unplaced + shift, stroke_of(edge, is_crowded=is_crowded)
        lines.append(Line(edge, route, _add_head(route, stroke) if edge.directed else None, stroke))
    lines.sort(key=lambda line: -sum(bytes.fromhex(line.stroke.colour[1:])))
    width, height = np.maximum(placed.size, (max([0, *sides]), 0)) + shift + MARGIN
    return Diagram(boxes, lines, headings, width, height, _keys(scene.edges), looks)


def _keys(edges: list[Edge]) -> dict[str, Stroke]:
    plain = Edge(0, 0, 1, False, size=0.3)
    signs = {edge.sign for edge in edges if not edge.is_own_past}
    keys = {SIGNS[sign][0]: plain._replace(sign=sign) for sign in SIGNS if sign in signs}
    if any(edge.is_own_past for edge in edges):
        keys["own past (not sized)"] = plain._replace(is_own_past=True)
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
    """Hue is sign, and width is size. Doubtful links are pale; if crowded, small ones too."""
    size = 0.3 if np.isnan(edge.size) else min(edge.size, 0.6)
    hue = OWN_PAST if edge.is_own_past else SIGNS[edge.sign][1]
    weight = min(0.1 + (size / 0.22) ** 2, 1) if is_crowded else 1
    depth = 0.25 + 0.75 * edge.strength**2 * weight
    red, green, blue = (255 - depth * (255 - np.array(hue))).round().astype(int)
    colour = CYCLE if edge.closes_cycle else f"#{red:02x}{green:02x}{blue:02x}"
    return Stroke(colour, 1.2 if edge.is_own_past else 0.6 + 4 * size, edge.strength < PROBABLE)


def _add_head(route: Floats, stroke: Stroke) -> Floats:
    """A triangle at the route's end. The route is cut back, so that the tip stays sharp."""
    tip = route[-1].copy()
    along = (tip - route[-3]) / np.linalg.norm(tip - route[-3])
    base, aside = tip - HEAD_LENGTH * along, along[::-1] * (1, -1) * (2.4 + 0.8 * stroke.width)
    route[-2:] = base + along
    return np.array([tip, base + aside, base - aside])
