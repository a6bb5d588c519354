"""Adjusted survival curves."""

from collections.abc import Hashable
from itertools import cycle
from typing import Any

from matplotlib.figure import Figure

from ordermcmc.core.text import printable
from ordermcmc.effects.curves import survival_curves
from ordermcmc.plots.style import Plot, add_caveat, unbox
from ordermcmc.result import Result

_LOOKS = (("#0072B2", "-"), ("#D55E00", "--"), ("#009E73", "-."), ("#666666", ":"))


def plot_survival(
    post: Result, source: Hashable, target: Hashable, values: Any = None, **options: Any
) -> Figure:
    curves = survival_curves(post, source, target, values, **options).sort_values("time")
    figure = Plot(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    lines, labels = [], []
    for (value, own), (colour, dashes) in zip(curves.groupby("value"), cycle(_LOOKS)):
        axes.fill_between(own["time"], own["lower"], own["upper"], color=colour, alpha=0.15, lw=0)
        lines += axes.plot(own["time"], own["mean"], dashes, color=colour)
        shown = value if isinstance(value, str) else f"{value:.4g}"
        labels.append(printable(f"{source} = {shown}"))
    axes.set_xlabel(printable(str(target)), parse_math=False)
    measure = "cumulative incidence" if options.get("incidence") else "probability of no event"
    axes.set(ylabel=measure, ylim=(0, 1.02))
    for text in axes.legend(lines, labels, frameon=False).get_texts():
        text.set_parse_math(False)
    unbox(axes)
    return add_caveat(figure, post)
