"""Probabilities with their Monte Carlo errors: the likeliest, and one run against another."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.features import SYMMETRIC_FEATURES
from ordermcmc.options.fields import whole
from ordermcmc.plots.style import FEATURE_WORDS, Plot, add_caveat, plain, unbox
from ordermcmc.queries.tables import feature_parts
from ordermcmc.result import Result
from ordermcmc.views.diagram.shapes import FONT_SIZE, INK, PALETTE, text_width
from ordermcmc.views.names import distinct_labels

NEGLIGIBLE = 0.002
MOST_VECTOR_POINTS = 5000


def likeliest(
    post: Result, feature: str = "edge", *, top: int | None = None, below: float | None = None
) -> Figure:
    """The `top` most probable pairs, with bars of two Monte Carlo standard errors.

    Without `top`, those of probability 0.1 or more: at least 10, and at most 60.
    With `below`, such as 0.99, the pairs that are at least that certain are passed over.
    """
    most = 60 if top is None else whole("top", top, least=1)
    bound = np.inf if below is None else below
    parts = (part[part["probability"] < bound].head(most) for part in feature_parts(post, feature))
    table = pd.concat(parts).head(most)
    if top is None:
        table = table.head(max((table["probability"] >= 0.1).sum(), 10))
    what, sign = FEATURE_WORDS[feature]
    pairs = zip(table["source"], table["target"], strict=True)
    label = dict(zip(post.labels, distinct_labels(post.labels), strict=True))
    labels = [f"{label[source]} {sign} {label[target]}" for source, target in pairs]
    names_width = max(map(text_width, labels), default=0) / FONT_SIZE * 9 / 72
    figure = Plot(figsize=(5 + names_width, 1.1 + 0.2 * len(table)), layout="constrained")
    axes = figure.subplots()
    places, errors = np.arange(len(table)), 2 * table["mcse"].fillna(0)
    axes.barh(places, table["probability"], height=0.66, color="#a9cce6")
    axes.plot(table["probability"], places, "o", color=PALETTE[0], ms=3)
    if errors.any():
        axes.errorbar(table["probability"], places, xerr=errors, fmt="none", color=INK, capsize=2.5)
    axes.set_yticks(places, labels, size=9, **plain())
    axes.set(xlim=(0, 1.02), ylim=(max(len(table), 1) - 0.4, -0.6))
    axes.set_xlabel(f"Probability of {what}" + (" ± 2 standard errors" if errors.any() else ""))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", alpha=0.25)
    unbox(axes)
    return add_caveat(figure, post)


def agreement(
    post: Result,
    other: Result,
    feature: str = "edge",
    *,
    names: tuple[str, str] | None = None,
) -> Figure:
    """Each pair's probability in `post` against that in `other`, such as an exact answer.

    Beside it are the differences, with bars of two standard errors. `names` label the two runs.
    """
    if unshared := set(post.dataset.names) ^ set(other.dataset.names):
        raise InputError(
            f"Only one of the runs has the variable {min(unshared)!r}. "
            "Compare runs on the same columns."
        )
    matched = [other.dataset.index(name) for name in post.dataset.names]
    pairs = ~np.eye(len(matched), dtype=bool)
    sources, targets = np.nonzero(np.triu(pairs) if feature in SYMMETRIC_FEATURES else pairs)
    y, y_error = (values[sources, targets] for values in post.feature(feature))
    x, x_error = (v[np.ix_(matched, matched)][sources, targets] for v in other.feature(feature))
    gaps, errors = y - x, np.nan_to_num(2 * np.hypot(x_error, y_error))
    worst = np.abs(gaps).argmax()
    shown = np.maximum(x, y) > NEGLIGIBLE  # The rest would all be one dot.
    shown[[worst, x.argmin()]] = True
    y_name, x_name = names or (_described(post), _described(other))

    figure = Plot(figsize=(9, 4.5), layout="constrained")
    scatter, differences = figure.subplots(1, 2, sharex=True)
    many = bool(shown.sum() > MOST_VECTOR_POINTS)
    dots = {"s": 5 if many else 16, "color": PALETTE[0], "alpha": 0.65, "lw": 0, "rasterized": many}
    scatter.axline((0, 0), (1, 1), color="#999999", lw=0.8, zorder=0)
    scatter.scatter(x[shown], y[shown], **dots)
    scatter.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    scatter.set_ylabel(y_name, **plain())
    differences.axhline(0, color="#999999", lw=0.8, zorder=0)
    ends = (gaps - errors)[shown], (gaps + errors)[shown]
    differences.vlines(x[shown], *ends, color="#a9cce6", lw=0.8, zorder=0, rasterized=many)
    differences.scatter(x[shown], gaps[shown], **dots)
    differences.scatter(x[worst], gaps[worst], s=70, fc="none", ec=PALETTE[1])
    differences.set_ylabel("difference" + (" ± 2 standard errors" if errors.any() else ""))
    for axes in (scatter, differences):
        axes.set_xlabel(x_name, **plain())
        unbox(axes)
    what, sign = FEATURE_WORDS[feature]
    pair = f" {sign} ".join(distinct_labels(post.labels)[end[worst]] for end in (sources, targets))
    title = f"Probability of {what}\nLargest difference: {abs(gaps[worst]):.3f}, for {pair}"
    figure.suptitle(title, size=10, **plain())
    return add_caveat(figure, post, other)


def _described(post: Result) -> str:
    sampling = post.options.sampling
    run = "exact" if post.method.kind == "exact" else f"seed {sampling.seed}"
    return f"{post.method.title} ({run}, {sampling.weighting} weighting)"
