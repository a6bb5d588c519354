"""The consensus network."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from matplotlib.collections import PatchCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch
from matplotlib.path import Path

from ordermcmc.core.graphs.named import as_names
from ordermcmc.core.text import printable
from ordermcmc.plots.style import Plot, add_caveat, plain
from ordermcmc.queries.consensus import Consensus, consensus
from ordermcmc.result import Result
from ordermcmc.views.diagram import shapes
from ordermcmc.views.diagram.scene import Scene
from ordermcmc.views.names import ARROWS
from ordermcmc.views.summary import caveat

PIXELS_PER_INCH = 96
LONGEST_SIDE = 100  # Inches. PDF readers stop at 200.
LEAST_WIDTH = 5.4
KEYS_IN_ROW = 4
CAVEAT_HEIGHT = 0.2
DASHES = (0, (4, 2.5))


def network(
    result: Result | Consensus,
    threshold: float | None = None,
    *,
    fdr: float | None = None,
    layout: str = "auto",
    groups: Mapping[str, Sequence[Hashable]] | None = None,
    around: Any = None,
) -> Figure:
    """The links of `Posterior.consensus`, coloured by sign. The figure grows with the graph.

    Parameters
    ----------
    result
        A run, or a consensus graph, which has no signs or sizes.
    threshold, fdr
        The least probability of a link (0.5), or the share of links that may be false.
    layout
        "layers" leads edges one way, "groups" draws closely linked variables together, and
        "tiers" follows the run's lags, tiers and outcomes. "auto" takes layers for a sparse graph,
        and tiers for one with lags.
    groups
        Variables to colour alike, under each group's name. The layout "groups" takes a run's own.
    around
        A variable, or several, to draw with their neighbours alone.
    """
    if isinstance(result, Consensus):
        graph, scene = result, Scene.of_graph(result)
    else:
        result = result.whole
        graph = consensus(result, threshold, fdr=fdr)
        scene = Scene.of_run(result, graph)
    shown = scene if around is None else scene.around(as_names(around))
    layout = shown.best_layout if layout == "auto" else layout
    if groups is not None:
        scene = scene.grouped(groups)
    elif layout == "groups" and isinstance(result, Result):
        scene = scene.coloured_by_run(result)
    if around is not None:
        scene = scene.around(as_names(around))
    diagram = shapes.diagram_of(scene, layout)
    least = min((edge.strength for edge in scene.edges), default=0.5)
    if graph is not result and fdr is None:
        least = 0.5 if threshold is None else threshold
    legend_height = 0.45 + 0.18 * -(-(len(diagram.keys) + len(diagram.looks)) // KEYS_IN_ROW)
    inch = max(PIXELS_PER_INCH, max(diagram.width, diagram.height) / LONGEST_SIDE)
    point = 72 / inch
    runs = [result] if isinstance(result, Result) else []
    top = CAVEAT_HEIGHT * any(map(caveat, runs))
    width, height = (
        max(diagram.width / inch, LEAST_WIDTH),
        top + diagram.height / inch + legend_height,
    )
    figure = Plot(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1))
    spare = (width * inch - diagram.width) / 2
    axes.set(xlim=(-spare, diagram.width + spare), ylim=((height - top) * inch, -top * inch))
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
            (box.x, box.y),
            box.width,
            box.height,
            boxstyle=f"round,pad=0,rounding_size={box.look.radius}",
            lw=point,
            **_patch_style(box.look),
        )
        for box in diagram.boxes
    ]
    boxes = PatchCollection(outlines, match_original=True)
    for collection in (curves, heads, boxes):
        axes.add_collection(collection, autolim=False)
    font = {"size": shapes.FONT_SIZE * point, "color": shapes.INK, "ha": "center", **plain()}
    for box in diagram.boxes:
        axes.text(box.x + box.width / 2, box.y + box.height / 2 + 4.5, box.label, **font)
    for text, x, y in diagram.headings:
        axes.text(x, y, text, weight="bold", **font)
    _add_legend(figure, diagram, least)
    return add_caveat(figure, *runs)


def _patch_style(look: shapes.Look) -> dict[str, Any]:
    return {"fc": look.fill, "ec": shapes.BOX_LINE, "ls": "--" if look.dashed else "-"}


def _add_legend(figure: Figure, diagram: shapes.Diagram, least: float) -> None:
    lines = [
        Line2D([], [], color=colour, lw=0.75 * width, ls=DASHES if dashed else "-")
        for colour, width, dashed in diagram.keys.values()
    ]
    patches = [Patch(**_patch_style(look)) for look in diagram.looks.values()]
    legend = figure.legend(
        [*lines, *patches],
        [*diagram.keys, *map(printable, diagram.looks)],
        title=f"Links of probability {least:.2f} or more. {shapes.STROKES}\n{ARROWS}",
        loc="lower center",
        ncols=KEYS_IN_ROW,
        frameon=False,
        fontsize=8,
        title_fontsize=8,
        columnspacing=1.2,
    )
    for text in legend.get_texts():
        text.set(**plain())
