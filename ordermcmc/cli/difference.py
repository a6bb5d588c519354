"""`ordermcmc difference`: which links differ between groups."""

import sys
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from ordermcmc.cli.exits import NOT_CONVERGED
from ordermcmc.cli.flags import SectionedCommand, given, library_flags, quiet_flag
from ordermcmc.core.text import printable
from ordermcmc.options.spelling import with_flags

TABLE_FILE, PAGE = "difference.csv", "difference.html"


@click.command(cls=SectionedCommand, short_help="List the links that differ between groups.")
@click.argument("data")
@click.option("--by", required=True, metavar="COLUMN", help="The column that holds the groups.")
@click.option("--out", type=Path, metavar="DIR", help=f"Write {TABLE_FILE} and {PAGE} here.")
@click.option("--overwrite", is_flag=True, help="Use the folder even if it holds files.")
@quiet_flag
@library_flags()
def difference(
    data: str, by: str, out: Path | None, overwrite: bool, quiet: bool, **flags: Any
) -> None:
    """Give the probability that each link in DATA differs between groups, in presence or size."""
    import ordermcmc as om
    from ordermcmc.io.folder import claim
    from ordermcmc.io.ownership import check_replaceable
    from ordermcmc.io.sheets import write_csv

    keywords = given(flags)
    with nullcontext() if out is None else claim(out, reuse=overwrite) as folder:
        if folder:
            # The table marks an earlier result, which need not have a page.
            own = [TABLE_FILE, PAGE] * (folder / TABLE_FILE).exists()
            check_replaceable(folder, [TABLE_FILE, PAGE], own, [data, *keywords.values()])
        with warnings.catch_warnings(action="ignore", category=om.RunWarning):
            result = om.difference(data, by, quiet=quiet, **keywords)
        click.echo(with_flags(result))
        for warning in result.posterior.warnings:
            click.echo(f"Warning: {printable(with_flags(warning))}")
        if folder:
            write_csv(result.table(), folder / TABLE_FILE)
            result.write_report(folder / PAGE)
            click.echo(f"Results are in {printable(folder)}")
    if not result.posterior.converged:
        sys.exit(NOT_CONVERGED)
