"""How the program ends."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from ordermcmc.core.errors import InputError
from ordermcmc.core.interrupts import on_interrupt
from ordermcmc.core.text import printable
from ordermcmc.options.spelling import with_flags

BAD_INPUT = 2
NOT_CONVERGED = 3
INTERRUPTED = 130

GRACE_SECONDS = 1.5
_SHOW_CURSOR = "\x1b[?25h"


@contextmanager
def exit_statuses() -> Iterator[None]:
    """Turn a refusal into one message, and Ctrl-C into a prompt exit."""
    try:
        with _prompt_interrupt():
            yield
    except InputError as error:
        _end(f"Error: {with_flags(error)}", BAD_INPUT)
    except MemoryError:
        _end("Error: Out of memory. Lower --max-parents, or leave columns out.", BAD_INPUT)
    except KeyboardInterrupt as interrupt:
        _end(f"Interrupted. {interrupt}".strip(), INTERRUPTED)


def _end(message: str, status: int) -> None:
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)
    sys.exit(status)


@contextmanager
def _prompt_interrupt() -> Iterator[None]:
    """Leave by force if Ctrl-C is held up, as by a thread that is compiling.

    That loses nothing that was saved: every file is replaced in one step.
    """
    deadline = threading.Timer(GRACE_SECONDS, _leave)
    deadline.daemon = True
    pressed = threading.Event()

    def interrupt(*_: object) -> None:
        if not pressed.is_set():
            pressed.set()
            deadline.start()
            # Raised inside one of the compiler's callbacks, it would be printed and ignored.
            sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt

    try:
        with on_interrupt(interrupt):
            yield
    except Exception as error:
        if pressed.is_set():  # Libraries wrap an interrupt in errors of their own.
            raise KeyboardInterrupt from error
        raise


def _leave() -> None:
    click.echo(f"{_SHOW_CURSOR}\nInterrupted. Add --resume to continue a run.", err=True)
    os._exit(INTERRUPTED)
