"""The page's figures, as the numbers that its templates turn into SVG."""

import textwrap
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ordermcmc.core.arrays import Floats
from ordermcmc.queries.consensus import consensus
from ordermcmc.result import Result
from ordermcmc.views.diagram.shapes import Diagram, diagram_of
from ordermcmc.views.summary import trace_title

WEAK_THRESHOLDS = (0.25, 0.05)
MOST_LINKS_PER_VARIABLE, MOST_LINKS, LINKS_ALWAYS_DRAWN = 3, 1200, 120

CHARTS = 6
POINTS_IN_CHART = 240


class Stage(NamedTuple):
    """A layout that serves the slider from the threshold `least` up to the stage before it."""

    least: float
    diagram: Diagram


class Chart(NamedTuple):
    """`lines` are by (chain, point, x or y), and `ticks` are (height, label): all from 0 to 1."""

    title_lines: list[str]
    lines: Floats
    ticks: list[tuple[float, str]]
    draws: int


def points(values: ArrayLike) -> str:
    return " ".join(f"{value:g}" for value in np.ravel(values).round(1).tolist())


def network_stages(post: Result) -> list[Stage]:
    """Weak links get layouts of their own, so that they do not bend the consensus out of shape."""
    strengths = post.feature("link").probability[np.triu_indices(len(post.labels), 1)]
    most = np.clip(MOST_LINKS_PER_VARIABLE * len(post.labels), LINKS_ALWAYS_DRAWN, MOST_LINKS)
    thresholds = [0.5]
    for threshold in WEAK_THRESHOLDS:
        links = (strengths >= threshold).sum()
        if links == (strengths >= thresholds[-1]).sum():
            thresholds[-1] = threshold
        elif links <= most:
            thresholds.append(threshold)
    return [Stage(least, diagram_of(consensus(post, least))) for least in thresholds]


def chain_charts(post: Result) -> list[Chart]:
    """The log score, and the running means of the least certain features."""
    charts = []
    for name, series in list(post.estimates.traces.items())[:CHARTS]:
        draws = series.shape[1]
        if draws < 2:
            continue
        if name == "log_score":
            low, high = np.floor(series.min()) - 1, np.ceil(series.max()) + 1
            ticks = [(0.0, f"{low:,.0f}"), (1.0, f"{high:,.0f}")]
            heights = (series - low) / (high - low)
        else:
            ticks = [(0.0, "0"), (0.5, "0.5"), (1.0, "1")]
            heights = series.cumsum(axis=1) / np.arange(1, draws + 1)
        shown = np.linspace(0, draws - 1, min(draws, POINTS_IN_CHART)).astype(int)
        lines = np.stack(np.broadcast_arrays(shown / (draws - 1), heights[:, shown]), axis=2)
        title = textwrap.wrap(trace_title(name, post.dataset.names), 50, break_on_hyphens=False)
        charts.append(Chart(title, lines, ticks, draws))
    return charts
