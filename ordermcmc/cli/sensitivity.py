"""`ordermcmc sensitivity`: which conclusions depend on the priors."""

import sys
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from ordermcmc.cli.exits import NOT_CONVERGED
from ordermcmc.cli.flags import (
    SectionedCommand,
    given,
    library_flags,
    number,
    quiet_flag,
    scheduler_flag,
)
from ordermcmc.core.text import printable
from ordermcmc.options import Options
from ordermcmc.options.spelling import with_flags


@click.command(cls=SectionedCommand, short_help="List the links that depend on the priors.")
@click.argument("data")
@click.option("--ess-values", metavar="X,Y", help="Values of ess to try.  [default: 0.1,1,10]")
@click.option("--priors", metavar="A,B", help="Priors to try.  [default: fair,uniform,edge:0.1]")
@click.option("--weightings", metavar="A,B", help="Weightings to try.  [default: order,dag]")
@click.option("--grid", is_flag=True, help="Try every combination, not one change at a time.")
@click.option("--out", type=Path, metavar="DIR", help="Write changes.csv and edges.csv here.")
@click.option("--overwrite", is_flag=True, help="Use the folder even if it holds files.")
@quiet_flag
@scheduler_flag
@library_flags()
def sensitivity(
    data: str,
    ess_values: str | None,
    priors: str | None,
    weightings: str | None,
    grid: bool,
    out: Path | None,
    overwrite: bool,
    quiet: bool,
    scheduler: str | None,
    **flags: Any,
) -> None:
    """Run on DATA under several values of ess, structure priors and weightings, and list the
    links whose presence or direction changes. The other options set the baseline.
    """
    keywords = given(flags)
    Options.of(**keywords)

    import ordermcmc as om
    from ordermcmc.io.folder import claim
    from ordermcmc.io.ownership import check_set_replaceable
    from ordermcmc.io.sheets import write_csv

    warnings.filterwarnings("ignore", category=om.NotConvergedWarning)  # The text below says it.
    with nullcontext() if out is None else claim(out, reuse=overwrite) as folder:
        if folder:
            check_set_replaceable(folder, ["changes.csv", "edges.csv"], [data, *keywords.values()])
        result = om.sensitivity(
            data,
            ess_values=_listed(ess_values),
            priors=_listed(priors),
            weightings=_listed(weightings),
            grid=grid,
            quiet=quiet,
            scheduler=scheduler,
            **keywords,
        )
        click.echo(with_flags(result))
        if folder:
            write_csv(result.changes, folder / "changes.csv")
            write_csv(result.table().reset_index(), folder / "edges.csv")
            click.echo(f"Results are in {printable(folder)}")
    if not result.converged:
        sys.exit(NOT_CONVERGED)


def _listed(text: str | None) -> list[Any] | None:
    return None if text is None else [number(item) for item in text.replace(",", " ").split()]
