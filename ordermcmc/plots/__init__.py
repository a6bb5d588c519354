"""Figures of a `Posterior`. Each is a matplotlib figure, to be saved with its `savefig`.

Figures grow with the variables, so save a large one as SVG or PDF. Colours are safe for
colour-blind readers. A name of over 40 characters loses its middle, unless two would look alike.
Chinese, Japanese and Korean need Noto Sans CJK, Arial Unicode MS, Microsoft YaHei or Malgun Gothic.
"""

from ordermcmc.plots.chains import autocorrelation, ess_growth, ranks, traces
from ordermcmc.plots.errors import agreement, likeliest
from ordermcmc.plots.graph import network
from ordermcmc.plots.matrices import heatmap, positions
from ordermcmc.plots.saving import save_all

__all__ = [
    "agreement",
    "autocorrelation",
    "ess_growth",
    "heatmap",
    "likeliest",
    "network",
    "positions",
    "ranks",
    "save_all",
    "traces",
]
