"""Heat maps: of a feature, and of the places in the order."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.features import SYMMETRIC_FEATURES
from ordermcmc.plots.style import FEATURE_WORDS, Plot, add_caveat, plain
from ordermcmc.queries import tables
from ordermcmc.result import Result
from ordermcmc.views.diagram.shapes import FONT_SIZE, INK, text_width
from ordermcmc.views.names import distinct_labels

MOST_NUMBERED, MOST_NAMED = 14, 500
FAINTEST = 0.01
BLUES = LinearSegmentedColormap.from_list("blues", ["#ffffff", "#a9cce6", "#2f86bf", "#08355f"])


def heatmap(
    post: Result, feature: str = "edge", *, variables: Sequence[Hashable] | None = None
) -> Figure:
    """A feature's probability for every pair, or for the pairs of some `variables`.

    Unless they are given, variables are ordered so that linked ones stand together. Over 500 are
    not named.
    """
    probability = post.feature(feature).probability
    shown = _clustered(post) if variables is None else _numbers(post, variables)
    labels = np.take(distinct_labels(post.labels), shown).tolist()
    values = probability[np.ix_(shown, shown)]
    np.fill_diagonal(values, np.nan)
    figure, axes = _grid(values, labels, labels, f"Probability of {FEATURE_WORDS[feature][0]}", 1)
    if feature not in SYMMETRIC_FEATURES:
        axes.set(ylabel="from", xlabel="to")
    return add_caveat(figure, post)


def positions(post: Result, *, variables: Sequence[Hashable] | None = None) -> Figure:
    """The probability of each place in the order, with the variables sorted by their mean place."""
    shares = tables.positions(post).to_numpy()
    means = shares @ np.arange(len(shares))
    chosen = range(len(shares)) if variables is None else _numbers(post, variables)
    shown = sorted(chosen, key=means.__getitem__)
    labels = np.take(distinct_labels(post.labels), shown).tolist()
    darkest = np.quantile(shares[shown].max(axis=1), 0.9)  # A few fixed places would fade the rest.
    figure, axes = _grid(shares[shown], labels, [], "Probability of each place", darkest)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("place in the order, from 0: parents stand before their children")
    return add_caveat(figure, post)


def _numbers(post: Result, variables: Sequence[Hashable]) -> list[int]:
    names = [variables] if isinstance(variables, str) else list(variables)
    if not names:
        raise InputError("The list of variables is empty. Name some, or leave it out.")
    return [post.dataset.index(name) for name in names]


def _clustered(post: Result) -> list[int]:
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.sparse import csr_array
    from scipy.spatial.distance import squareform

    link = post.feature("link").probability
    near = csr_array(link * (link >= FAINTEST) + np.eye(len(link)))
    within_two = near @ near
    cosines = (within_two @ within_two).toarray()
    lengths = np.sqrt(cosines.diagonal())
    distances = squareform(1 - cosines / lengths / lengths[:, None], checks=False)
    return leaves_list(linkage(distances.clip(0), "average")).tolist()


def _grid(
    values: Floats, rows: list[str], columns: list[str], title: str, darkest: float
) -> tuple[Figure, Axes]:
    """Sized in inches from the cells and the names, so that every name has room."""
    cell = float(np.clip(7 / values.shape[1], 0.095, 0.5))
    is_square = bool(columns)
    if len(rows) > MOST_NAMED:
        cell, rows, columns = cell * MOST_NAMED / len(rows), [], []
    points = min(10, 72 * cell * 0.8)

    def room(labels: list[str]) -> float:
        return 0.55 + max(map(text_width, labels), default=10) / FONT_SIZE * points / 72

    left, bottom, wide, high = room(rows), room(columns), cell * values.shape[1], cell * len(values)
    if not is_square:
        wide = min(wide, max(high / 2, 7))
    zoom = max(1, wide / 12)  # Headings must be readable when a huge figure is seen whole.
    left, bottom, top = left + 0.3 * (zoom - 1), bottom + 0.4 * (zoom - 1), 0.5 * zoom
    bar = min(max(high, 1), 3 * zoom)
    width, height = max(left + wide + zoom, 5), bottom + max(high, bar) + top
    figure = Plot(figsize=(width, height))

    def panel(x: float, w: float, h: float) -> Axes:
        return figure.add_axes((x / width, 1 - (h + top) / height, w / width, h / height))

    axes = panel(left, wide, high)
    colours = BLUES.with_extremes(bad="#e6e6e6")
    image = axes.imshow(values, colours, vmin=0, vmax=darkest, aspect="auto", interpolation="none")
    beyond = "max" if np.nanmax(values, initial=0) > darkest + 1e-9 else "neither"
    scale = panel(left + wide + 0.15 * zoom, 0.13 * zoom, bar)
    figure.colorbar(image, scale, extend=beyond)
    axes.set_title(title, loc="left", size=11 * zoom, pad=6 * zoom)
    for panel_axes in (axes, scale):
        panel_axes.tick_params(labelsize=9 * zoom)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set_fontsize(10 * zoom)
    axes.set_yticks(range(len(rows)), rows, size=points, **plain())
    if is_square:
        axes.set_xticks(range(len(columns)), columns, size=points, rotation=90, **plain())
    axes.tick_params(length=0)
    axes.spines[:].set_color("#c5ced6")
    step = 1 if len(values) <= 60 else 10 if rows else 100
    lines: dict[str, Any] = {"color": "#000000", "alpha": 0.07, "lw": 0.5}
    axes.hlines(np.arange(step, len(values), step) - 0.5, *axes.get_xlim(), **lines)
    axes.vlines(np.arange(step, values.shape[1], step) - 0.5, *axes.get_ylim(), **lines)
    if values.shape[1] <= MOST_NUMBERED:
        for row, column in np.argwhere(values >= 0.05):
            value = values[row, column]
            colour = "white" if value > 0.6 * darkest else INK
            axes.text(column, row, f"{value:.2f}", size=8, color=colour, ha="center", va="center")
    return figure, axes
