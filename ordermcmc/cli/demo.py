"""`ordermcmc demo`: the main job on a simulated table, beside the exact answer."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ordermcmc.cli.exits import NOT_CONVERGED
from ordermcmc.cli.flags import quiet_flag
from ordermcmc.cli.places import run_folder
from ordermcmc.core.text import aligned, printable

if TYPE_CHECKING:
    from ordermcmc.api.posterior import Posterior

EDGES_SHOWN = 12
TABLE = "asia.csv"


@click.command(short_help="Run on a simulated table, and check against the exact answer.")
@click.option("--out", type=Path, metavar="DIR", help="The run folder.  [default: a new one]")
@click.option("--overwrite", is_flag=True, help="Replace the result that the folder holds.")
@click.option("--rows", type=click.IntRange(50, 10**6), default=2000, help="Rows to simulate.")
@click.option("--seed", type=click.IntRange(0), default=1, help="Seed of the table and the chains.")
@click.option("--no-report", is_flag=True, help="Write no report and no plots.")
@quiet_flag
def demo(
    out: Path | None, overwrite: bool, rows: int, seed: int, no_report: bool, quiet: bool
) -> None:
    """Simulate patients from the Asia network (Lauritzen & Spiegelhalter 1988), run order-MCMC on
    the table, and show the result beside the exact one.
    """
    from ordermcmc.api import pipeline
    from ordermcmc.core.display import open_display
    from ordermcmc.examples import asia
    from ordermcmc.io.ownership import check_replaceable
    from ordermcmc.io.sheets import write_csv

    with run_folder(out, "demo") as folder, open_display(quiet, verbose=True) as progress:
        if (folder := folder.expanduser()).is_dir():
            check_replaceable(folder, [TABLE], [TABLE] if _holds_a_demo(folder) else [])
        frame = asia(rows=rows, seed=seed)
        post = pipeline.run(
            frame,
            {"seed": seed},
            out=folder,
            overwrite=overwrite,
            report=not no_report,
            progress=progress,
        )
        if post.estimates.interrupted:
            raise KeyboardInterrupt
        write_csv(frame, folder / TABLE)
        progress.stage("Working out the exact answer")
        exact = pipeline.run(frame, {"seed": seed, "method": "exact"})
    click.echo(f"Simulated {rows:,} patients from the Asia network.\n\n{post}\n")
    click.echo("\n".join(_side_by_side(post, exact)))
    click.echo(f"\nResults and the table are in {printable(folder)}")
    click.echo("Now try your own: ordermcmc run YOUR-TABLE.csv")
    if not post.converged:
        sys.exit(NOT_CONVERGED)


def _holds_a_demo(folder: Path) -> bool:
    """A run on a file names it as its source."""
    from ordermcmc.io.ownership import SUMMARY_FILE, files_of_run

    is_run = SUMMARY_FILE in files_of_run(folder)
    return is_run and not json.loads((folder / SUMMARY_FILE).read_bytes())["source"]


def _side_by_side(post: "Posterior", exact: "Posterior") -> list[str]:
    truth = exact.edges
    likeliest = post.table("edge").head(EDGES_SHOWN).itertuples(index=False)
    rows = [
        (source, "->", target, f"{sampled:.4f} +/- {mcse:.4f}", f"{truth.loc[source, target]:.4f}")
        for source, target, sampled, mcse in likeliest
    ]
    return [
        "With so few variables the exact answer is affordable. The likeliest edges:",
        *aligned([("", "", "", "sampled", "exact"), *rows]),
        f"The largest difference in any edge is {(post.edges - truth).abs().max(axis=None):.4f}.",
    ]
