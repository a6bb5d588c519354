"""Whether the chains agree, as a picture."""

import numpy as np
from matplotlib.figure import Figure

from ordermcmc.core.errors import NO_CHAINS, InputError
from ordermcmc.plots.style import Plot, add_caveat, set_heading, unbox
from ordermcmc.result import Result
from ordermcmc.views.diagram.shapes import PALETTE
from ordermcmc.views.summary import trace_title

FEATURES_SHOWN = 3


def plot_trace(post: Result) -> Figure:
    """Above, each chain's log score. Below, its running means of the least certain features."""
    traces = post.estimates.traces
    if not traces:
        raise InputError(NO_CHAINS)
    features = [name for name in traces if name != "log_score"][:FEATURES_SHOWN]
    figure = Plot(figsize=(10, 5.5 if features else 3))
    # Fixed margins: a layout engine would take longer than the drawing.
    figure.subplots_adjust(0.1, 0.1 if features else 0.17, 0.98, 0.88, hspace=0.65)
    rows = [["log_score"] * len(features), features] if features else [["log_score"]]
    panels = figure.subplot_mosaic(rows)  # type: ignore[arg-type]
    draws = np.arange(1, traces["log_score"].shape[1] + 1)
    for name, axes in panels.items():
        axes.set_prop_cycle(color=PALETTE)
        if name == "log_score":
            axes.plot(draws, traces[name].T, linewidth=0.5, alpha=0.7)
            axes.ticklabel_format(axis="y", useOffset=False)
        else:
            axes.plot(draws, (traces[name].cumsum(axis=1) / draws).T, linewidth=1)
            axes.set_ylim(0, 1)
        set_heading(axes, trace_title(name, post.dataset.names))
        axes.set_xlabel("draw")
        unbox(axes)
    if features:
        panels[features[0]].set_ylabel("running mean, by chain")
    return add_caveat(figure, post)
