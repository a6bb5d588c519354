"""`ordermcmc compare`: every method on one table."""

from pathlib import Path
from typing import Any

import click

from ordermcmc.cli.flags import SectionedCommand, given, library_flags, number, quiet_flag
from ordermcmc.cli.places import run_folder
from ordermcmc.core.text import printable
from ordermcmc.options import Options
from ordermcmc.options.spelling import with_flags

SHEETS = {"table": "comparison.csv", "curves": "curves.csv", "weightings": "weightings.csv"}
PLOT = "comparison.png"


@click.command(cls=SectionedCommand, short_help="Set the methods against each other on a table.")
@click.argument("data")
@click.option("--seconds", type=number, metavar="X", help="CPU time of each run.  [default: 3]")
@click.option("--seeds", type=number, metavar="N", help="Runs of each method.  [default: 3]")
@click.option("--methods", metavar="A,B", help="What runs.  [default: order,structure,hillclimb]")
@click.option(
    "--exact/--no-exact",
    default=None,
    help="Compute exact answers even if slow, or never.  [default: where quick]",
)
@click.option("--out", type=Path, metavar="DIR", help="Folder for the tables and the plot.")
@click.option("--overwrite", is_flag=True, help="Use the folder even if it holds files.")
@quiet_flag
@library_flags(without=("method", "weighting", "max_time", "restarts"))
def compare(
    data: str,
    seconds: float | None,
    seeds: int | None,
    methods: str | None,
    exact: bool | None,
    out: Path | None,
    overwrite: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Run order-MCMC, structure-MCMC and hill-climbing on DATA for equal CPU time, and measure
    each against the exact answer, or else run against run. It writes comparison.csv, curves.csv,
    weightings.csv and comparison.png.
    """
    keywords = given(flags)
    Options.of(**keywords)
    keywords |= given({"seconds": seconds, "seeds": seeds})
    if methods is not None:
        keywords["methods"] = methods.replace(",", " ").split()

    import ordermcmc as om
    from ordermcmc.core.drafts import replacing
    from ordermcmc.io.folder import claim
    from ordermcmc.io.ownership import check_set_replaceable
    from ordermcmc.io.sheets import write_csv

    # The suffix keeps `run --resume` from taking the folder for that of a run.
    named_after = f"{Path(data).stem}-compare.csv"
    with run_folder(out, named_after) as place, claim(place, reuse=overwrite) as folder:
        check_set_replaceable(folder, [*SHEETS.values(), PLOT], [data, *keywords.values()])
        result = om.compare(data, exact=exact, quiet=quiet, **keywords)
        click.echo(with_flags(result))
        for attribute, name in SHEETS.items():
            write_csv(getattr(result, attribute), folder / name)
        with replacing(folder / PLOT) as draft:
            result.plot().savefig(draft, format="png", dpi=130)
        click.echo(f"\nThe tables and {PLOT} are in {printable(folder)}")
