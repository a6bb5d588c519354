"""What the figures have in common."""

import textwrap
from functools import cache
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from ordermcmc.core.text import LONGEST_NAME
from ordermcmc.result import Result
from ordermcmc.views.diagram.shapes import ALERT
from ordermcmc.views.summary import caveat

# For scripts that matplotlib's own font lacks.
_WIDER_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")

# What each feature's probability is of, and the sign between its two variables.
FEATURE_WORDS = {
    "edge": ("an edge", "→"),
    "link": ("an edge either way", "—"),
    "markov": ("a Markov edge", "—"),
    "path": ("a directed path", "⇢"),
    "class_edge": ("an edge in every equivalent DAG", "→"),
    "class_path": ("a path in every equivalent DAG", "⇢"),
}


class Plot(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


@cache
def plain() -> dict[str, Any]:
    """Text properties for users' names, which must never be read as mathematics."""
    installed = set(fontManager.get_font_names())
    fonts = ["DejaVu Sans", *(font for font in _WIDER_FONTS if font in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": fonts}


def set_heading(axes: Axes, heading: str) -> None:
    """A panel's title, which may hold users' names, in lines as long as the longest name."""
    lines = textwrap.fill(heading, LONGEST_NAME, break_on_hyphens=False)
    axes.set_title(lines, size=9, **plain())


def add_caveat(figure: Figure, *runs: Result) -> Figure:
    """Say on the figure itself if a run behind it cannot be relied on."""
    if text := " ".join(dict.fromkeys(filter(None, map(caveat, runs)))):
        font: dict[str, Any] = {"size": 9, "color": ALERT, "weight": "bold"}
        if figure.get_layout_engine():
            figure.supxlabel(text, **font)
        else:
            figure.text(0.005, 0.997, text, va="top", **font)
    return figure


def unbox(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
