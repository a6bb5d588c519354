"""Every figure of a run, as files."""

from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from ordermcmc.core.drafts import replacing
from ordermcmc.core.errors import InputError, cannot_write
from ordermcmc.options.fields import names
from ordermcmc.plots import chains
from ordermcmc.plots.errors import likeliest
from ordermcmc.plots.graph import network
from ordermcmc.plots.matrices import heatmap, positions
from ordermcmc.result import Result

FORMATS = ("svg", "pdf", "png")


def save_all(
    post: Result,
    folder: str | Path,
    formats: str | Sequence[str] = ("svg", "pdf"),
    *,
    overwrite: bool = False,
) -> list[Path]:
    """Write each figure that the run's method allows, such as `network.svg`, and list the files."""
    folder, formats = Path(folder).expanduser(), names(formats)
    if unknown := [name for name in formats if name not in FORMATS]:
        raise InputError(f"There is no format {unknown[0]!r}. Use: {', '.join(FORMATS)}.")
    plots: list[Callable[[Result], Figure]] = [network, heatmap, likeliest]
    if post.estimates.draws.orders is not None:
        plots.append(positions)
    if chains.has_chains(post):
        plots += [chains.traces, chains.ranks, chains.ess_growth, chains.autocorrelation]
    files = {plot: [folder / f"{plot.__name__}.{kind}" for kind in formats] for plot in plots}
    paths = [path for own in files.values() for path in own]
    try:
        if not overwrite and (taken := [path for path in paths if path.exists()]):
            raise InputError(f"{taken[0]} exists. Choose another folder, or add `overwrite=True`.")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from error
    for plot, own in files.items():
        figure = plot(post)
        for path in own:
            with replacing(path) as draft:
                figure.savefig(draft)
            figure.set_layout_engine("none")  # The first format's layout serves the others.
    return paths
