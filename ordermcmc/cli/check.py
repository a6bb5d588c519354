"""`ordermcmc check`: whether a run's links survive resampling, and its model fits."""

import sys
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from ordermcmc.cli.exits import NOT_CONVERGED
from ordermcmc.cli.flags import SectionedCommand, given, library_flags, quiet_flag
from ordermcmc.core.drafts import replacing
from ordermcmc.core.text import printable
from ordermcmc.options.spelling import with_flags

TABLES = ("stability", "decoys", "residuals")
PAGE = "check.html"


@click.command(cls=SectionedCommand, short_help="Test the links and the model on the table.")
@click.argument("data")
@click.option("--resamples", default=20, show_default=True, metavar="N", help="Subsamples to run.")
@click.option("--decoys", default=10, show_default=True, metavar="N", help="Columns to shuffle.")
@click.option("--out", type=Path, metavar="DIR", help=f"Write the tables and {PAGE} here.")
@click.option("--overwrite", is_flag=True, help="Use the folder even if it holds files.")
@quiet_flag
@library_flags()
def check(
    data: str,
    resamples: int,
    decoys: int,
    out: Path | None,
    overwrite: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Run on subsamples of DATA and beside shuffled decoy columns, and examine the residuals.

    DATA is a table, or the folder of a finished run.
    """
    import ordermcmc as om
    from ordermcmc.io.folder import claim
    from ordermcmc.io.ownership import check_set_replaceable
    from ordermcmc.io.sheets import write_csv

    keywords = given(flags)
    with nullcontext() if out is None else claim(out, reuse=overwrite) as folder:
        if folder:
            files = [*(f"{name}.csv" for name in TABLES), PAGE]
            check_set_replaceable(folder, files, [data, *keywords.values()])
        source = om.load(data) if Path(data).is_dir() else data
        with warnings.catch_warnings(action="ignore", category=om.RunWarning):
            result = om.check(source, resamples=resamples, decoys=decoys, quiet=quiet, **keywords)
        click.echo(with_flags(result))
        if folder:
            for name in TABLES:
                table = getattr(result, name)
                if name == "residuals":
                    table = table.assign(parents=[", ".join(map(str, p)) for p in table.parents])
                with replacing(folder / f"{name}.csv") as draft:
                    write_csv(table, draft)
            result.write_report(folder / PAGE)
            click.echo(f"Results are in {printable(folder)}")
    if result.unconverged or not result.posterior.converged:
        sys.exit(NOT_CONVERGED)
