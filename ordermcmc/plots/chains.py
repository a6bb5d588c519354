"""Convergence plots, drawn by ArviZ, of the log score and the least certain features."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import NO_CHAINS, InputError
from ordermcmc.plots.style import Plot, add_caveat, set_heading, unbox
from ordermcmc.result import Result
from ordermcmc.views.diagram.shapes import PALETTE
from ordermcmc.views.summary import trace_title

PANELS = 6
FEWEST_DRAWS = 40
WINDOWS = 15
MOST_RANKED = 150  # Draws of a chain. The envelope is simulated, which is slow for more.


def traces(post: Result) -> Figure:
    """Each chain's log score, and how often it has each feature, in a moving window."""
    series = _series(post)
    for name in series.keys() - {"log_score"}:
        window = series[name].shape[1] // WINDOWS
        moving = pd.DataFrame(series[name].T).rolling(window, min_periods=1, center=True)
        series[name] = moving.mean().to_numpy().T
    title = "Traces: the chains should overlap, with no trend"
    return _drawn(
        post, "plot_trace", series, title, "draw", visuals={"trace": {"lw": 0.7, "alpha": 0.75}}
    )


def ranks(post: Result) -> Figure:
    """Each chain's distribution of ranks, less the uniform one, which it should stay near.

    Draws are thinned to near independence, and ties are broken at random.
    """
    from arviz_stats.base import array_stats

    # ArviZ's test is for independent draws without ties.
    series, rng = _series(post), np.random.default_rng(0)
    stacked = np.stack(list(series.values()))
    step = np.ceil(stacked[0].size / array_stats.ess(stacked, method="mean").min())
    draws = stacked.shape[2]
    step = int(np.clip(np.nan_to_num(step), -(-draws // MOST_RANKED), 2 * draws // FEWEST_DRAWS))
    thinned = {name: values[:, ::step] for name, values in series.items()}
    untied = {name: v + rng.uniform(0, 1e-6, v.shape) for name, v in thinned.items()}
    title = "Ranks: no chain should stray far from the middle"
    return _drawn(post, "plot_rank", untied, title, "fractional rank")


def ess_growth(post: Result) -> Figure:
    """The effective sample size against the number of draws. It should pass 400 in a line."""
    title = "Effective sample size: it should grow in a straight line"
    # The tails of a yes/no series say nothing.
    visuals = dict.fromkeys(("ess_tail", "ess_tail_line", "ylabel"), False)
    return _drawn(post, "plot_ess_evolution", _series(post), title, "draws", visuals=visuals)


def autocorrelation(post: Result) -> Figure:
    """Each chain's autocorrelation against the lag."""
    title = "Autocorrelation: it should fall quickly to 0"
    # ArviZ 0.8 sizes its band by the number of lags, where it should be by the draws.
    settings = {"max_lag": FEWEST_DRAWS - 1, "visuals": {"credible_interval": False}}
    return _drawn(post, "plot_autocorr", _series(post), title, "lag", **settings)


def has_chains(post: Result) -> bool:
    return any(values.shape[1] >= FEWEST_DRAWS for values in post.estimates.traces.values())


def _series(post: Result) -> dict[str, Floats]:
    if not post.estimates.traces:
        raise InputError(NO_CHAINS)
    if not has_chains(post):
        raise InputError("The chains have too few draws to plot. Give a longer `max_time`.")
    return dict(list(post.estimates.traces.items())[:PANELS])


def _drawn(
    post: Result, plot: str, series: dict[str, Floats], title: str, across: str, **settings: Any
) -> Figure:
    """ArviZ sees only numbered series. Users' names are put in afterwards, as plain text."""
    import arviz_plots
    from arviz_base import from_dict
    from matplotlib import pyplot, rc_context, rcsetup

    tree = from_dict({"posterior": {f"s{n}": values for n, values in enumerate(series.values())}})
    columns = 2 if len(series) == 4 else min(len(series), 3)
    size = max(3.5 * columns, 6), 0.5 + 2.4 * -(-len(series) // columns)
    with (
        rc_context({"axes.prop_cycle": rcsetup.cycler(color=PALETTE)}),
        np.errstate(divide="ignore", invalid="ignore"),  # A chain may be constant.
        warnings.catch_warnings(action="ignore", category=FutureWarning),  # ArviZ's own.
    ):
        collection = getattr(arviz_plots, plot)(
            tree,
            backend="matplotlib",
            col_wrap=columns,
            figure_kwargs={"figsize": size, "FigureClass": Plot, "layout": "constrained"},
            **settings,
        )
    figure = collection.viz["figure"].item()
    pyplot.close(figure)
    for axes, name in zip(figure.axes, series, strict=False):
        set_heading(axes, trace_title(name, post.dataset.names))
        axes.set(xlabel=across, ylabel="")
        axes.tick_params(labelsize=8, labelbottom=True)
        unbox(axes)
    figure.suptitle(title, size=11)
    return add_caveat(figure, post)
