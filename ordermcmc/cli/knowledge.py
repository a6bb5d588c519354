"""`ordermcmc knowledge`: how a table is read, and a knowledge file to edit."""

from pathlib import Path
from typing import Any

import click

from ordermcmc.cli.flags import SectionedCommand, given, library_flags
from ordermcmc.cli.places import stem_of
from ordermcmc.core.text import printable
from ordermcmc.options import ReadOptions
from ordermcmc.options.spelling import repeat_command, with_flags


@click.command(
    cls=SectionedCommand, short_help="Show how a table is read, and write a knowledge file to edit."
)
@click.argument("data")
@click.option(
    "--out", type=Path, metavar="FILE", help="The file to write.  [default: named after DATA]"
)
@click.option("--overwrite", is_flag=True, help="Replace the file, and any edits in it.")
@library_flags(ReadOptions)
def knowledge(data: str, out: Path | None, overwrite: bool, **flags: Any) -> None:
    """Show how DATA is read, and write a knowledge file that lists its columns in suggested tiers.

    Edit the file, and give it to `ordermcmc run` with --knowledge.
    """
    from ordermcmc.api import knowledge as library

    out, keywords = out or Path(f"{stem_of(data)}-knowledge.toml"), given(flags)
    suggested = library.knowledge(data, out=out, overwrite=overwrite, **keywords)
    click.echo(f"{with_flags(suggested)}\n\nWrote {printable(out)}. Edit it, and then:")
    click.echo(f"  {printable(repeat_command(data, keywords | {'knowledge': out}))}")
