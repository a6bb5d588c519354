"""How a consensus graph looks. Lengths are in CSS pixels, and y grows downward."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len

from ordermcmc.core.arrays import Floats
from ordermcmc.core.text import printable, short
from ordermcmc.queries.consensus import Consensus
from ordermcmc.views.diagram.layout import lay_out

FONT_SIZE = 13
BOX_HEIGHT = 26
MARGIN = 10
HEAD_LENGTH = 9

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
INK, BOX_FILL, BOX_LINE = "#1c2733", "#f3f7fa", "#8da2b5"
_FAINT, _FIRM = np.array([150, 182, 208]), np.array([8, 72, 128])


class Box(NamedTuple):
    name: str
    label: str
    x: float
    y: float
    width: float
    height: float


class Stroke(NamedTuple):
    colour: str
    width: float
    dashed: bool


class Line(NamedTuple):
    """`source` and `target` number the boxes. `head` is a triangle, if the link is directed."""

    source: int
    target: int
    strength: float
    direction: float
    closes_cycle: bool
    route: Floats
    head: Floats | None
    stroke: Stroke


@dataclass(frozen=True)
class Diagram:
    """Lines are listed weakest first, as they are to be drawn."""

    boxes: list[Box]
    lines: list[Line]
    width: float
    height: float


def diagram_of(graph: Consensus) -> Diagram:
    """Every variable and edge, with those that the consensus dropped for closing a cycle."""
    number = {node: place for place, node in enumerate(graph.nodes)}
    rows = [*graph.edges.itertuples(), *graph.dropped.itertuples()]
    ends = np.array([(number[row.source], number[row.target]) for row in rows], int).reshape(-1, 2)
    labels = [label_of(node) for node in graph.nodes]
    sizes = np.array([(max(text_width(label) + 16, 34), BOX_HEIGHT) for label in labels], float)
    layout = lay_out(sizes, ends)
    corners = layout.centres - sizes / 2 + MARGIN
    boxes = [
        Box(printable(node), label, *corner, *size)
        for node, label, corner, size in zip(graph.nodes, labels, corners, sizes, strict=True)
    ]
    lines = []
    for place, (row, (source, target)) in enumerate(zip(rows, ends.tolist(), strict=True)):
        cyclic, route = place >= len(graph.edges), layout.routes[place] + MARGIN
        stroke = stroke_of(row.strength, closes_cycle=cyclic)
        head = _add_head(route, stroke) if row.directed else None
        lines.append(Line(source, target, row.strength, row.direction, cyclic, route, head, stroke))
    return Diagram(boxes, sorted(lines, key=lambda line: line.strength), *layout.size + 2 * MARGIN)


def label_of(name: Hashable) -> str:
    return printable(short(name))


def text_width(text: str) -> float:
    """About the width in DejaVu Sans, the widest of the usual fonts."""

    def ems(sign: str) -> float:
        if sign in "fijlrtI .,:;'|!/()[]-":
            return 0.36
        if sign in "mwMW%@":
            return 0.97
        return 0.69 if sign.isupper() else 0.84 if sign in "<>=+#&^~" else 0.61 * cell_len(sign)

    return FONT_SIZE * sum(map(ems, text))


def stroke_of(strength: float, *, closes_cycle: bool = False) -> Stroke:
    """Darker and wider with probability, and dashed if the link is less likely than not."""
    red, green, blue = (_FAINT + (_FIRM - _FAINT) * strength**2).round().astype(int)
    colour = PALETTE[1] if closes_cycle else f"#{red:02x}{green:02x}{blue:02x}"
    return Stroke(colour, 1 + strength**2, strength < 0.5 - 1e-9)


def _add_head(route: Floats, stroke: Stroke) -> Floats:
    """A triangle at the route's end. The route is cut back, so that the tip stays sharp."""
    tip = route[-1].copy()
    along = (tip - route[-3]) / np.linalg.norm(tip - route[-3])
    base, aside = tip - HEAD_LENGTH * along, along[::-1] * (2.4 + 0.8 * stroke.width)
    route[-2:] = base + along
    return np.array([tip, base + aside, base - aside])
