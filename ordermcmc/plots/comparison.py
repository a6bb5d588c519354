"""Each method's error against its CPU time."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ordermcmc.inference.registry import METHODS
from ordermcmc.plots.style import Plot, unbox

# A logarithmic axis has no place for an error of 0.
SMALLEST_SHOWN = 1e-5

_LOOKS = (("#0072B2", "o"), ("#009E73", "s"), ("#D55E00", "^"), ("#666666", "D"))


def plot_comparison(curves: pd.DataFrame) -> Figure:
    """A line for each run of `Comparison.curves`: solid for its error, or dashed for its gap
    from the other seeds where there is no exact answer."""
    figure = Plot(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    contenders = curves.groupby(["method", "weighting"], sort=False)
    for ((name, weighting), runs), (colour, marker) in zip(contenders, cycle(_LOOKS)):
        method, weighted = METHODS[name], f", {weighting.replace('dag', 'DAG')} weighting"
        label = method.title + weighted * (len(method.weightings) > 1)
        measure, dashes = ("error", "-") if runs["error"].notna().all() else ("gap", "--")
        for _, run in runs.groupby("seed"):
            shown = np.maximum(run[measure], SMALLEST_SHOWN)
            (line,) = axes.plot(
                run["seconds"], shown, dashes, color=colour, marker=marker, markevery=[-1], lw=1.2
            )
        line.set_label(label if measure == "error" else f"{label} (gap between seeds)")
    measured = "error in" if curves["error"].notna().any() else "gap between seeds in"
    axes.set(xscale="log", yscale="log", xlabel="CPU seconds")
    axes.set_ylabel(f"largest {measured} an edge probability")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.25)
    unbox(axes)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
