"""`ordermcmc run`: the main job."""

import sys
from pathlib import Path
from typing import Any

import click

from ordermcmc.cli.exits import NOT_CONVERGED
from ordermcmc.cli.flags import SectionedCommand, given, library_flags, quiet_flag, scheduler_flag
from ordermcmc.cli.places import run_folder
from ordermcmc.core.text import printable
from ordermcmc.options import Options
from ordermcmc.options.spelling import with_flags


@click.command(cls=SectionedCommand, short_help="Edge, Markov and path probabilities for a table.")
@click.argument("data")
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    help="The run folder.  [default: a new one, named after DATA]",
)
@click.option("--overwrite", is_flag=True, help="Replace the result that the folder holds.")
@click.option("--resume", is_flag=True, help="Continue the folder's run, with the same options.")
@click.option("--no-report", is_flag=True, help="Write no report and no plots.")
@click.option("--save-scores", is_flag=True, help="Also write the family scores, as scores.jkl.")
@quiet_flag
@scheduler_flag
@library_flags()
def run(
    data: str,
    out: Path | None,
    overwrite: bool,
    resume: bool,
    no_report: bool,
    save_scores: bool,
    quiet: bool,
    scheduler: str | None,
    **flags: Any,
) -> None:
    """Work out how probable each edge, Markov edge and path is, given DATA.

    DATA is a table with a column for each variable (CSV or other text, a workbook, Parquet,
    Feather, Stata, SPSS or SAS), or a .jkl file of scores.
    """
    keywords = given(flags)
    Options.of(**keywords)  # A bad option is refused before the slow imports.

    from ordermcmc.api import pipeline
    from ordermcmc.api.resuming import UNSAVED
    from ordermcmc.core.display import open_display
    from ordermcmc.views.summary import text_summary

    with (
        run_folder(out, data, resume=resume) as folder,
        open_display(quiet, verbose=True) as progress,
    ):
        post = pipeline.run(
            data,
            keywords,
            out=folder,
            overwrite=overwrite,
            resume=resume,
            report=not no_report,
            save_scores=save_scores,
            scheduler=scheduler,
            progress=progress,
            spell=with_flags,
        )
    if post.estimates.interrupted:
        saved = f"The chains are saved in {folder}. Add --resume to continue."
        raise KeyboardInterrupt(next((w for w in post.warnings if w.startswith(UNSAVED)), saved))
    summary = text_summary(
        post, for_shell=True, no_report=no_report, save_scores=save_scores, scheduler=scheduler
    )
    click.echo(f"{with_flags(summary)}\nResults are in {printable(folder)}")
    if not no_report and not (folder / "report.html").exists():
        click.echo("There was no time for the report. Call om.load(FOLDER).write_report(FILE).")
    elif not no_report:
        click.echo(f"Open {printable(folder / 'report.html')} in a browser to see the network.")
    if not post.converged:
        sys.exit(NOT_CONVERGED)
