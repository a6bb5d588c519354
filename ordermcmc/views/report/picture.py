"""The page's charts of the chains as `trace.png`, without the wait for Matplotlib's import.

With that import, the same picture takes about half a second more, in every run.
"""

from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from ordermcmc.result import Result
from ordermcmc.views.diagram.shapes import ALERT, INK, PALETTE
from ordermcmc.views.report.drawings import Chart, chain_charts
from ordermcmc.views.summary import caveat

COLUMNS = 3
PANEL, CORNER, AXES = (510, 285), (87, 69), (405, 172)
FONT = "mpl-data/fonts/ttf/DejaVuSans.ttf"


def write_traces(post: Result, path: Path) -> None:
    charts = chain_charts(post)
    columns, rows = min(len(charts), COLUMNS) or 1, -(-len(charts) // COLUMNS) or 1
    image = Image.new("RGB", (PANEL[0] * columns, PANEL[1] * rows), "white")
    pen = ImageDraw.Draw(image)
    pen.font = _font(15)
    for place, chart in enumerate(charts):
        row, column = divmod(place, COLUMNS)
        _draw(pen, chart, PANEL[0] * column + CORNER[0], PANEL[1] * row + CORNER[1])
    pen.text((8, 4), caveat(post), ALERT)
    image.save(path, compress_level=3)


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Matplotlib's has arrows and many scripts, but some distributions leave it out."""
    spec = find_spec("matplotlib")
    file = Path(str(spec and spec.origin)).parent / FONT
    return ImageFont.truetype(str(file), size) if file.is_file() else ImageFont.load_default(size)


def _draw(pen: ImageDraw.ImageDraw, chart: Chart, left: int, top: int) -> None:
    right, bottom = left + AXES[0], top + AXES[1]
    for above, line in enumerate(reversed(chart.title_lines)):
        pen.text((left, top - 14 - 18 * above), line, INK, anchor="ls")
    for height, label in chart.ticks:
        y = bottom - AXES[1] * height
        pen.line([left, y, right, y], "#dfe5ea")
        pen.text((left - 8, y), label, INK, anchor="rm")
    for chain, line in enumerate(chart.lines):
        pixels = line * [AXES[0], -AXES[1]] + [left, bottom]
        pen.line(pixels.ravel().tolist(), PALETTE[chain % len(PALETTE)])
    across = f"draws 1 to {chart.draws:,}; a colour for each chain"
    pen.text(((left + right) / 2, bottom + 8), across, INK, anchor="mt")
