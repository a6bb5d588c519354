"""The consensus network."""

from matplotlib.collections import PatchCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.path import Path

from ordermcmc.plots.style import Plot, plain
from ordermcmc.queries.consensus import Consensus, consensus
from ordermcmc.result import Result
from ordermcmc.views.diagram import shapes

PIXELS_PER_INCH = 96
LONGEST_SIDE = 100  # Inches. PDF readers stop at 200.
LEAST_WIDTH = 4.6
LEGEND_HEIGHT = 0.55
DASHES = (0, (4, 2.5))


def network(
    result: Result | Consensus, threshold: float | None = None, *, fdr: float | None = None
) -> Figure:
    """The links of `Posterior.consensus`, darker and wider the likelier they are.

    A link has an arrowhead only where its direction is settled. The figure grows with the graph,
    so that names keep their size.
    """
    graph = result if isinstance(result, Consensus) else consensus(result, threshold, fdr=fdr)
    diagram = shapes.diagram_of(graph)
    inch = max(PIXELS_PER_INCH, max(diagram.width, diagram.height) / LONGEST_SIDE)
    point = 72 / inch
    width, height = max(diagram.width / inch, LEAST_WIDTH), diagram.height / inch + LEGEND_HEIGHT
    figure = Plot(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1))
    spare = (width * inch - diagram.width) / 2
    axes.set(xlim=(-spare, diagram.width + spare), ylim=(height * inch, 0))
    axes.set_axis_off()

    strokes = [line.stroke for line in diagram.lines]
    routes = [line.route for line in diagram.lines]
    curves = PathCollection(
        [Path(route, [Path.MOVETO] + [Path.CURVE4] * (len(route) - 1)) for route in routes],
        facecolors="none",
        edgecolors=[stroke.colour for stroke in strokes],
        linewidths=[stroke.width * point for stroke in strokes] or 1,
        linestyles=[DASHES if stroke.dashed else "-" for stroke in strokes] or "-",
    )
    arrows = [(line.head, line.stroke.colour) for line in diagram.lines if line.head is not None]
    heads = PolyCollection([head for head, _ in arrows], facecolors=[c for _, c in arrows], lw=0)
    outlines = [
        FancyBboxPatch(
            (box.x, box.y), box.width, box.height, boxstyle="round,pad=0,rounding_size=6"
        )
        for box in diagram.boxes
    ]
    boxes = PatchCollection(outlines, fc=shapes.BOX_FILL, ec=shapes.BOX_LINE, lw=point)
    for collection in (curves, heads, boxes):
        axes.add_collection(collection, autolim=False)
    font = {"size": shapes.FONT_SIZE * point, "color": shapes.INK, "ha": "center", **plain()}
    for box in diagram.boxes:
        axes.text(box.x + box.width / 2, box.y + box.height / 2 + 4.5, box.label, **font)
    _add_legend(figure, diagram)
    return figure


def _add_legend(figure: Figure, diagram: shapes.Diagram) -> None:
    weak = any(line.stroke.dashed for line in diagram.lines)
    keys = {f"{strength:g}": shapes.stroke_of(strength) for strength in (0.25, 0.5, 0.75, 1)}
    if not weak:
        del keys["0.25"]
    if any(line.closes_cycle for line in diagram.lines):
        keys["closes a cycle"] = shapes.stroke_of(1, closes_cycle=True)
    figure.legend(
        [
            Line2D([], [], color=colour, lw=0.75 * width, ls=DASHES if dashed else "-")
            for colour, width, dashed in keys.values()
        ],
        list(keys),
        title="Probability of the link. No arrowhead: direction not settled.",
        loc="lower center",
        ncols=len(keys),
        frameon=False,
        fontsize=8,
        title_fontsize=8,
        columnspacing=1.2,
    )
