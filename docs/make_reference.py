"""Write the API reference from the docstrings: `python docs/make_reference.py`."""

import inspect
import re
from collections.abc import Collection, Iterator
from dataclasses import fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click

import ordermcmc as om
from ordermcmc.classifier import ModelAveragingClassifier
from ordermcmc.cli import COMMANDS, main
from ordermcmc.cli.flags import SECTIONS
from ordermcmc.options import Options

PAGE = Path(__file__).with_name("reference.md")
PREFACE = """# Reference

`python docs/make_reference.py` writes this page from the docstrings and the commands' help.
`python -m ordermcmc` is the same program as `ordermcmc`. Most commands also take `--quiet`, and
`--overwrite` to write where files are.
"""
OPTIONS = """## Options

The commands that read DATA share these. In Python they are keywords with underscores: one that may
be repeated takes a list, and `--no-X` is `X=False`.
"""
SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^(\S.*)\n((?: +.*\n?)+)", re.MULTILINE)


def reference() -> str:
    public = {name: getattr(om, name) for name in sorted(om.__all__, key=str.casefold)}
    blocks = [PREFACE, OPTIONS]
    for group, title in SECTIONS.items():
        blocks += [f"### {title}", _options("run", [spec.name for spec in fields(group)])]
    blocks += ["## Commands", *(block for name in COMMANDS for block in _command(name))]
    for title, is_kind in (("Functions", inspect.isfunction), ("Classes", inspect.isclass)):
        blocks.append(f"## {title}")
        for name, thing in public.items():
            blocks += _entry(f"om.{name}", thing) if is_kind(thing) else []
    blocks += _entry("ordermcmc.classifier.ModelAveragingClassifier", ModelAveragingClassifier)[:-1]
    for module in (om.plots, om.examples):
        prefix = module.__name__.replace("ordermcmc", "om")
        blocks += [f"## `{prefix}`", inspect.getdoc(module)]
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if name[0] != "_" and function.__module__.startswith(module.__name__):
                blocks += _entry(f"{prefix}.{name}", function)
    blocks += ["## Results of checks and comparisons"]
    for function in (om.check, om.compare, om.difference, om.sensitivity):
        result = inspect.signature(function).return_annotation
        blocks += _entry(result.__name__, result)
    return "\n\n".join(filter(None, map(str.strip, blocks))) + "\n"


def _command(name: str) -> Iterator[str]:
    command = main.get_command(click.Context(main), name)
    arguments = [own.name.upper() for own in command.params if isinstance(own, click.Argument)]
    yield f"### `{' '.join(['ordermcmc', name, *arguments])}`"
    yield inspect.cleandoc(command.help)
    shared = {"overwrite", "quiet", *(spec.name for spec, _ in Options().items())}
    yield _options(name, {own.name for own in command.params} - shared)


def _options(command: str, names: Collection[str]) -> str:
    context = click.Context(main)
    every = main.get_command(context, command).params
    options = [own for own in every if own.name in names and isinstance(own, click.Option)]
    return _table("Option", list(filter(None, (own.get_help_record(context) for own in options))))


def _entry(name: str, thing: Any) -> list[str]:
    if inspect.isfunction(thing):
        return [f"### `{name}{_signature(thing)}`", *_docstring(thing)]
    members = {
        member + (_signature(own, skip=1) if inspect.isfunction(own) else ""): inspect.getdoc(own)
        or ""
        for base in reversed(thing.__mro__)
        if base.__module__.startswith("ordermcmc")
        for member, held in vars(base).items()
        for own in [getattr(held, "__func__", held)]
        if member[0] != "_"
        and (inspect.isfunction(own) or isinstance(own, property | cached_property))
    }
    attributes = fields(thing) if is_dataclass(thing) else ()
    held = ", ".join(f"`{own.name}`" for own in attributes if own.name[0] != "_")
    described = _docstring(thing)
    listed = f"Attributes: {held}." if held and len(described) == 1 else ""
    return [f"### `{name}`", *described, listed, _table("Member", list(members.items()))]


def _signature(function: Any, skip: int = 0) -> str:
    parameters = [*inspect.signature(function).parameters.values()][skip:]
    bare = [own.replace(annotation=own.empty) for own in parameters]
    return str(inspect.Signature(bare))


def _docstring(thing: Any) -> list[str]:
    """The prose as it stands, and each numpydoc section as a table."""
    prose, *rest = SECTION.split(inspect.getdoc(thing) or "")
    sections = zip(rest[::2], rest[1::2], strict=True)
    return [prose, *(_table(title, ENTRY.findall(body)) for title, body in sections)]


def _table(title: str, rows: list[tuple[str, str]]) -> str:
    cells = [(f"`{name}`", " ".join(text.split())) for name, text in rows]
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in cells]
    return "\n".join([f"| {title} | Meaning |", "|---|---|", *lines]) if rows else ""


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
