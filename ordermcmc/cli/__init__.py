"""The command line.

Commands import the library inside their functions, so that `--help` answers at once.
"""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from ordermcmc import __version__
from ordermcmc.cli.exits import exit_statuses

# Each is the function of that name in the module of that name.
COMMANDS = (
    "demo",
    "knowledge",
    "run",
    "plot",
    "compare",
    "predict",
    "effect",
    "difference",
    "check",
    "sensitivity",
)


class _Program(click.Group):
    def main(self, *args: Any, **keywords: Any) -> Any:
        # On Windows, click would replace a pattern of columns by the files that match it.
        keywords["windows_expand_args"] = False
        return super().main(*args, **keywords)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # Importing makes a million objects that are never garbage. Scanning them, then and again at
        # exit, took a fifth of a small run.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
        with exit_statuses():
            return super().invoke(ctx)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ordermcmc")
def main() -> None:
    """How probable is each edge of a Bayesian network, given a table?

    Start with `ordermcmc demo`, then `ordermcmc run YOUR-TABLE.csv`.

    Exit status: 0 done, 2 bad input, 3 not converged, 130 interrupted.
    """
