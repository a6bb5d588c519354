"""Progress on standard error: a bar in a terminal, and an occasional line anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event
from rich import progress as bars
from rich.console import Console

from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.text import printable

SECONDS_BETWEEN_LINES = 5.0
COMPILING = "Compiling for this machine. Only a first run does this; it can take a minute."


class Display(Progress):
    """Shows nothing of a short job in a log or a notebook, unless it is `verbose`."""

    def __init__(self, console: Console, verbose: bool) -> None:
        self.console = console
        self.verbose = verbose
        self.title = ""
        self.next_line = time.monotonic() + SECONDS_BETWEEN_LINES

    def stage(self, title: str) -> None:
        self.title = title
        self.advance(None)

    def advance(self, fraction: float | None, detail: str = "") -> None:
        if time.monotonic() >= self.next_line:
            done = "" if fraction is None else f"{fraction:.0%}"
            self.say(", ".join(filter(None, [self.title, done, detail])))

    def note(self, line: str) -> None:
        self.say(printable(line))

    def finish(self, outcome: str) -> None:
        if self.verbose:
            self.say(outcome)

    def say(self, line: str) -> None:
        self.console.out(line, highlight=False)
        self.verbose = True
        self.next_line = time.monotonic() + SECONDS_BETWEEN_LINES


class Bar(Display):
    def __init__(self, console: Console) -> None:
        super().__init__(console, verbose=True)
        self.bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(bar_width=24),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.fields[detail]}", markup=False),
            console=console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self.task = self.bar.add_task("Starting", total=None, detail="")

    def stage(self, title: str) -> None:
        self.bar.remove_task(self.task)
        self.task = self.bar.add_task(title, total=None, detail="")

    def advance(self, fraction: float | None, detail: str = "") -> None:
        if fraction is None:
            self.bar.update(self.task, detail=detail)
        else:  # A full bar would stop its clock.
            self.bar.update(self.task, total=1, completed=min(fraction, 0.999), detail=detail)


class _CompileNotice(event.Listener):
    """Numba sends this event only for a kernel that is not in its cache."""

    def __init__(self, display: Display) -> None:
        self.display = display
        self.given = False

    def on_start(self, _: event.Event) -> None:
        if not self.given:
            self.given = True
            self.display.say(COMPILING)

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def open_display(quiet: bool, *, verbose: bool = False) -> Iterator[Progress]:
    if quiet:
        yield SILENT
        return
    console = Console(stderr=True, force_jupyter=False)
    display = Bar(console) if console.file.isatty() else Display(console, verbose)
    with event.install_listener("numba:compile", _CompileNotice(display)):
        if isinstance(display, Bar):
            with display.bar:
                yield display
        else:
            yield display
