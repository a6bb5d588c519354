"""The scores of the DAGs that each chain draws on Alarm, for equal CPU time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from benchmarks.common import show
from benchmarks.friedman_koller.figures import legend_above, new_grid, save
from benchmarks.friedman_koller.setting import ALARM_ROWS, CHAINS, DEFAULT, Setting
from benchmarks.friedman_koller.timed_runs import TimedRun, from_both_starts
from ordermcmc.core.arrays import Floats

STARTS = {"empty graph or random order": "#0072B2", "greedy search": "#E69F00"}
WINDOWS = 60


def run(setting: Setting) -> None:
    figure, grid = new_grid(len(ALARM_ROWS), len(CHAINS), (10, 7), sharex=True, sharey=True)
    lines = []
    for rows, panels in zip(ALARM_ROWS, grid, strict=True):
        runs = [from_both_starts(setting, rows, method) for method in CHAINS]
        levels = [np.concatenate([late_levels(each) for each in pair]) for pair in runs]
        usual = levels[CHAINS.index(DEFAULT)].mean()
        for method, pair, own, axes in zip(CHAINS, runs, levels, panels, strict=True):
            for (start, colour), each in zip(STARTS.items(), pair, strict=True):
                draw(axes, each, usual, colour, f"from {start}")
            lines.append(
                {
                    "rows": rows,
                    "chain": method.name,
                    "sweeps": round(np.mean([each.sweeps for each in pair])),
                    "lowest level": f"{own.min() - usual:.1f}",
                    "highest level": f"{own.max() - usual:.1f}",
                    "spread": np.ptp(own),
                }
            )
        panels[0].set_ylabel(f"{rows:,} rows\nlog score, from {usual:,.0f}".replace("-", "−"))
    for method, top, bottom in zip(CHAINS, grid[0], grid[-1], strict=True):
        top.set_title(method.name, fontsize=11)
        bottom.set_xlabel("CPU seconds")
    grid[0, 0].set_yscale("symlog", linthresh=10)
    grid[0, 0].set(ylim=(-4000, 15), yticks=[-1000, -100, -10, 0, 10])
    grid[0, 0].yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    legend_above(figure, grid[0, 0], columns=2)
    print("A chain's level is its mean log score in the second half, less the default's.")
    show(lines)
    save(figure, setting, "traces")


def late_levels(timed: TimedRun) -> Floats:
    return timed.log_score[:, timed.seconds > timed.seconds[-1] / 2].mean(axis=1)


def draw(axes: Axes, timed: TimedRun, usual: float, colour: str, label: str) -> None:
    """Means over windows of time, since single draws scatter more than the chains differ."""
    window = (timed.seconds / timed.seconds[-1] * WINDOWS).astype(int).clip(max=WINDOWS - 1)
    _, first, draws = np.unique(window, return_index=True, return_counts=True)
    seconds = np.add.reduceat(timed.seconds, first) / draws
    means = np.add.reduceat(timed.log_score, first, axis=1) / draws
    axes.plot(seconds, means.T - usual, color=colour, lw=1, alpha=0.8)[0].set_label(label)
