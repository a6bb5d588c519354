"""The library's options as command-line flags."""

from collections.abc import Callable, Collection
from dataclasses import Field, fields
from itertools import groupby
from typing import Any, get_args, get_origin

import click

from ordermcmc.options import ModelOptions, ReadOptions, SamplingOptions
from ordermcmc.options.spelling import flag

SECTIONS = {ReadOptions: "Reading the table", ModelOptions: "Model", SamplingOptions: "Method"}

_SECTION_OF = {spec.name: title for group, title in SECTIONS.items() for spec in fields(group)}

quiet_flag = click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
scheduler_flag = click.option(
    "--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster."
)


class SectionedCommand(click.Command):
    """Lists its own options first, and then the library's under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        def section(option: click.Parameter) -> str:
            return _SECTION_OF.get(option.name or "", "Options")

        titles = ["Options", *reversed(SECTIONS.values())]
        options = [option for option in self.get_params(ctx) if isinstance(option, click.Option)]
        options.sort(key=lambda option: titles.index(section(option)))
        for title, members in groupby(options, section):
            with formatter.section(title):
                records = (option.get_help_record(ctx) for option in members)
                formatter.write_dl([record for record in records if record])


def library_flags(*groups: type, without: Collection[str] = ()) -> Callable[[Any], Any]:
    """A decorator that adds a flag for each option of these groups, or of all three."""

    def decorate(command: Any) -> Any:
        for spec in reversed([spec for group in groups or SECTIONS for spec in fields(group)]):
            if spec.name not in without:
                command = _flag_for(spec)(command)
        return command

    return decorate


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Those of the library's flags that were typed, as keywords for `Options.of`."""
    return {name: value for name, value in values.items() if value is not None and value != ()}


def number(text: str) -> int | float | str:
    """Anything else stays text, and the option's own check says what it wants."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text


def _flag_for(spec: Field[Any]) -> Callable[[Any], Any]:
    name, about = flag(spec.name), spec.metadata["help"]
    if spec.type is bool:
        both = f"{name}/{flag(f'no_{spec.name}')}" if spec.default else name
        about += "  [default: on]" if spec.default else ""
        return click.option(both, is_flag=True, default=None, help=about)
    repeats = get_origin(spec.type) is tuple
    if repeats:
        about += " May be repeated."
    elif spec.default is not None:
        shown = f"{spec.default:g}" if isinstance(spec.default, float) else spec.default
        about += f"  [default: {shown}]"
    numeric = {spec.type, *get_args(spec.type)} & {int, float}
    return click.option(
        name,
        type=number if numeric else str,
        multiple=repeats,
        nargs=(spec.metadata["metavar"] or "").count(" ") + 1,
        metavar=spec.metadata["metavar"] or "|".join(spec.metadata["choices"]) or "TEXT",
        help=about,
    )
