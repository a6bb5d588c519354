"""The page's figures, as the numbers that its templates turn into SVG."""

import textwrap
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ordermcmc.checks.curves import Curve, curve_of, fitted_curve, is_cheap_to_fit
from ordermcmc.core.arrays import Floats
from ordermcmc.core.text import printable
from ordermcmc.queries.consensus import consensus
from ordermcmc.queries.sizes.links import PROBABLE, SizedLink, sized_links
from ordermcmc.queries.tables import lagged_table, link_strengths
from ordermcmc.result import Result
from ordermcmc.views.diagram.scene import MOST_LINKS_IN_LAYERS, Scene, named_groups
from ordermcmc.views.diagram.shapes import Diagram, diagram_of
from ordermcmc.views.summary import trace_title

WEAK_THRESHOLDS = (0.25, 0.05)
MOST_LINKS_PER_VARIABLE, MOST_LINKS, LINKS_ALWAYS_DRAWN = 3, 1200, 120
MOST_LINKS_UNGROUPED = 12

MOST_CURVES = 200

CHARTS = 6
POINTS_IN_CHART = 240


class Stage(NamedTuple):
    """One drawing of the network, with every link of probability `least` or more."""

    layout: str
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
    strengths = _strengths(post)
    most = np.clip(MOST_LINKS_PER_VARIABLE * len(post.labels), LINKS_ALWAYS_DRAWN, MOST_LINKS)
    thresholds = [0.5]
    for threshold in WEAK_THRESHOLDS:
        links = (strengths >= threshold).sum()
        if links == (strengths >= thresholds[-1]).sum():
            thresholds[-1] = threshold
        elif links <= most:
            thresholds.append(threshold)
    widest = Scene.of_run(post, consensus(post, thresholds[-1]))
    coloured = widest.coloured_by_run(post) if groups_shown(post) else widest
    if widest.has_past:  # Only tiers keep the past apart from the present.
        return [Stage("tiers", thresholds[-1], diagram_of(coloured, "tiers"))]
    stages = [Stage("groups", thresholds[-1], diagram_of(coloured, "groups"))]
    if widest.tiers is not None:
        stages.append(Stage("tiers", thresholds[-1], diagram_of(widest, "tiers")))

    def scene_at(least: float) -> Scene:
        return widest if least == thresholds[-1] else Scene.of_run(post, consensus(post, least))

    # Layers are slow to arrange, so they get the probable links, and the most that they can hold.
    fitting = [own for own in thresholds if (strengths >= own).sum() <= MOST_LINKS_IN_LAYERS]
    scenes = {least: scene_at(least) for least in dict.fromkeys([*thresholds[:1], *fitting[-1:]])}
    stages += [
        Stage("layers", least, diagram_of(scene, "layers"))
        for least, scene in scenes.items()
        if least in fitting
    ]
    best = scenes[thresholds[0]].best_layout
    return sorted(stages, key=lambda stage: stage.layout != best)


def floor_note(post: Result, stages: list[Stage]) -> str:
    """Why the figure does not follow the threshold all the way down."""
    least = min(stage.least for stage in stages)
    reason = "weaker links are not sized or drawn"
    if lower := [own for own in WEAK_THRESHOLDS if own < least]:
        links = (_strengths(post) >= lower[0]).sum()
        reason = f"at {lower[0]} it would have {links:,} links, too many to read"
    return f"The figure stops at {least:.2f}: {reason}. The tables follow the threshold."


def groups_shown(post: Result) -> dict[str, list[Hashable]]:
    """A few links need no groups to sort them, and NetworkX is slow to import."""
    is_worth_it = (link_strengths(post) >= PROBABLE).sum() > MOST_LINKS_UNGROUPED
    return named_groups(post) if is_worth_it else {}


def _strengths(post: Result) -> Floats:
    return np.append(link_strengths(post), lagged_table(post)["probability"])


def link_curves(post: Result) -> list[dict[str, Any]]:
    """For the likeliest links, what the page's script draws when their pair is picked."""
    sized, is_fitted, curves = sized_links(post), is_cheap_to_fit(post), []
    for link in sized.links[: MOST_CURVES if post.dataset.rows else 0]:
        if link.probability >= PROBABLE and is_fitted:
            curves.append((link, fitted_curve(post, sized.terms, link)))
        elif link.probability >= WEAK_THRESHOLDS[0]:
            curves.append((link, curve_of(sized.terms, link)))
    return [_curve(post, link, curve) for link, curve in curves if curve]


def _curve(post: Result, link: SizedLink, curve: Curve) -> dict[str, Any]:
    source, target = (post.dataset.columns[end] for end in link[:2])

    def spelt(places: np.ndarray) -> list[Any]:
        if source.is_continuous:
            return _brief(source.in_original_units(places))
        return [printable(source.levels[code]) for code in places]

    measure = f"mean of {target.name}"
    if curve.level is not None:
        measure = f"share with {target.name} = {target.levels[curve.level]}"
    return (
        {"source": link.source, "target": link.target, "measure": printable(measure)}
        | {"isShare": curve.level is not None}
        | {"places": spelt(curve.places), "knots": spelt(curve.knots)}
        | {key: _brief(getattr(curve, key)) for key in ("seen", "errors", "adjusted", "fitted")}
    )


def _brief(values: Floats) -> list[float]:
    return [float(f"{value:.7g}") for value in values]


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
