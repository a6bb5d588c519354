"""`ordermcmc plot`: a stored run's figures, as files."""

from pathlib import Path

import click

from ordermcmc.core.text import printable


@click.command(short_help="Save a run's figures as SVG and PDF.")
@click.argument("run", type=Path)
@click.option("--out", type=Path, metavar="DIR", help="Where they go.  [default: RUN/figures]")
@click.option(
    "--format",
    "formats",
    multiple=True,
    default=("svg", "pdf"),
    metavar="svg|pdf|png",
    help="May be repeated.  [default: svg and pdf]",
)
@click.option("--overwrite", is_flag=True, help="Replace figures that are there.")
def plot(run: Path, out: Path | None, formats: tuple[str, ...], overwrite: bool) -> None:
    """Draw the network, heat map, likeliest edges, order and convergence of the run folder RUN."""
    from ordermcmc.api.posterior import load
    from ordermcmc.plots import save_all

    post = load(run)
    folder = out or (run.parent if run.is_file() else run) / "figures"
    for path in save_all(post, folder, formats, overwrite=overwrite):
        click.echo(printable(path))
