"""`ordermcmc predict`: model-averaged prediction from a stored run."""

import csv
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from ordermcmc.cli.flags import SectionedCommand, given, library_flags
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import printable
from ordermcmc.options.reading import FILE_FORM, ReadOptions
from ordermcmc.options.spelling import with_flags


@click.command(
    cls=SectionedCommand,
    short_help="Predict one column of new rows, averaging over a run's networks.",
)
@click.argument("run", type=Path)
@click.argument("new", type=Path)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--out", required=True, type=Path, metavar="FILE", help="The CSV file to write.")
@click.option("--overwrite", is_flag=True, help="Replace FILE even if it holds something else.")
@click.option(
    "--interval",
    default=0.95,
    show_default=True,
    metavar="X",
    help="The share that a continuous target's interval covers.",
)
@click.option("--draws", type=int, metavar="N", help="The most DAGs or orders to average over.")
@click.option(
    "--over",
    type=click.Choice(["auto", "orders", "dags"]),
    default="auto",
    help="Sum all DAGs of each drawn order in closed form, or average the drawn DAGs.",
)
@click.option("--quiet", is_flag=True, help="Print only warnings.")
@library_flags(ReadOptions, without={spec.name for spec in fields(ReadOptions)} - {*FILE_FORM})
def predict(
    run: Path,
    new: Path,
    target: str,
    out: Path,
    overwrite: bool,
    interval: float,
    draws: int | None,
    over: str,
    quiet: bool,
    **form: Any,
) -> None:
    """Predict a column for the rows of NEW, in their order, from the run folder RUN.

    FILE gets a probability for each label or, for a continuous target, mean, sd, lower, median and
    upper. Missing cells and absent columns are summed out.
    """
    import ordermcmc as om
    from ordermcmc.io.sheets import inert, write_csv
    from ordermcmc.networks.predictor import answer_columns

    post = om.load(run)
    columns = answer_columns(post.dataset.columns[post.dataset.index(target)])
    _check_destination(
        out, [new, run, run / "posterior.nc"], [inert(name) for name in columns], overwrite
    )
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always", UserWarning)
        predictor = post.predictor(draws=draws, over=over)
        answer = predictor.predict(new, target, interval=interval, **given(form))
    write_csv(answer, out, float_format="%.15g")
    for notice in [*(n.message for n in notices), *([] if post.converged else [post.verdict])]:
        click.echo(f"Warning: {printable(with_flags(notice))}", err=True)
    if not quiet:
        click.echo(printable(f"Predictions of {target} for {len(answer):,} rows are in {out}"))


def _check_destination(out: Path, inputs: list[Path], columns: list[str], overwrite: bool) -> None:
    """Earlier predictions of the same target are replaced. Any other file may be someone's data."""
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"Cannot write {out}. Give --out a file's name, in a folder that exists.")
    if not out.exists():
        return
    if not out.is_file() or any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"Writing to {out} would replace what is there. Give --out a new name.")
    if overwrite:
        return
    try:
        with out.open(encoding="utf-8", errors="replace", newline="") as file:
            header = next(csv.reader(file), columns)
    except (OSError, csv.Error):
        header = []
    if header != columns:
        raise InputError(f"{out} holds something else. Give --out a new name, or add --overwrite.")
