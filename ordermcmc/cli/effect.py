"""`ordermcmc effect`: one total effect from a stored run, and what to adjust for."""

from pathlib import Path
from typing import Any

import click

from ordermcmc.core.errors import InputError
from ordermcmc.core.text import aligned, printable

SETS_SHOWN = 3


@click.command(short_help="Estimate one total effect, and say what to adjust for.")
@click.argument("run", type=Path)
@click.argument("source")
@click.argument("target")
@click.option("--from", "before", metavar="A", help="[default: first level, or lower quartile]")
@click.option("--to", "after", metavar="B", help="[default: second level, or upper quartile]")
@click.option("--level", metavar="L", help="The target's label, or a value that it is to exceed.")
@click.option(
    "--scale",
    type=click.Choice(["difference", "ratio", "odds", "hazard", "restricted_mean", "incidence"]),
    default="difference",
    show_default=True,
)
@click.option(
    "--given",
    multiple=True,
    metavar="COLUMN=A[,B]",
    help="A subgroup: some labels, a number, or a range. May be repeated.",
)
@click.option("--interval", default=0.95, show_default=True, metavar="X", help="The share covered.")
@click.option("--draws", type=int, metavar="N", help="How many networks to simulate.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="For other draws.")
def effect(
    run: Path,
    source: str,
    target: str,
    before: str | None,
    after: str | None,
    given: tuple[str, ...],
    **options: Any,
) -> None:
    """How TARGET changes if SOURCE is set to B and not to A, from the run folder RUN."""
    import ordermcmc as om
    from ordermcmc.options.reading import values_by_column

    if (before is None) != (after is None):
        raise InputError("Give both --from and --to, or neither.")
    post = om.load(run)
    subgroup = values_by_column(given, [column.name for column in post.dataset.all_columns])
    if None in subgroup:
        raise InputError("Give --given as COLUMN=VALUE.")
    options["given"] = {name: own[0] if len(own) == 1 else own for name, own in subgroup.items()}
    click.echo(post.effect(source, target, None if before is None else (before, after), **options))

    sets = post.adjustment_sets(source, target, SETS_SHOWN)
    click.echo(
        "\nWhat to adjust for in an analysis of your own, by the probability that it is valid:"
    )
    rows = [(f"{p:.3f}", ", ".join(map(str, names)) or "nothing") for names, p, _ in sets.values]
    click.echo("\n".join(aligned(rows)))
    if len(bad := post.bad_controls(source, target)):
        named = ", ".join(f"{name} ({role}, {p:.2f})" for name, p, role in bad.values)
        click.echo(printable(f"Do not adjust for: {named}"))
