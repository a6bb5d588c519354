"""The run folder: choosing one, and writing a result so that a failure damages nothing."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from ordermcmc.core.errors import InputError, cannot_write
from ordermcmc.core.interrupts import uninterrupted
from ordermcmc.posterior.drafts import STAGING
from ordermcmc.posterior.result import Posterior
from ordermcmc.posterior.sheets import write_csv

POSTERIOR_FILE = "posterior.nc"
CHECKPOINT_FILE = "checkpoint.npz"
SCORES_FILE = "scores.jkl"
TABLES = ("edge", "markov", "path")

# In the order in which they are put in place: a new summary means that all the rest is new.
RESULT_FILES = (
    *(f"{name}.csv" for name in (*TABLES, "links")),
    POSTERIOR_FILE,
    "trace.png",
    "report.html",
    "summary.json",
)


@contextmanager
def claim(folder: Path, *, reuse: bool) -> Iterator[Path]:
    """A folder that can be written to. What this makes is removed again if it stays empty."""
    folder, made = folder.expanduser(), []
    try:
        try:
            made = [path for path in (folder, *folder.parents) if not path.exists()]
            if folder.is_file():
                raise InputError(f"{folder} is a file. Give --out the name of a folder.")
            if not made and not reuse and any(folder.iterdir()):
                raise InputError(
                    f"The folder {folder} already holds files. Choose another --out, or add "
                    "--overwrite to replace its result. A run can also go on with --resume."
                )
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
        except OSError as error:
            raise cannot_write(folder, error) from error
        with _locked(folder):
            yield folder
    finally:
        for path in made:
            with suppress(OSError):
                path.rmdir()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep a second run out, where folders can be locked. The lock ends with the process."""
    with ExitStack() as stack:
        try:
            import fcntl

            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stack.callback(fcntl.flock, handle, fcntl.LOCK_UN)  # Forked workers share the handle.
        except BlockingIOError:
            raise InputError(
                f"Another run is using the folder {folder}. Wait for it, or choose another --out."
            ) from None
        except (ImportError, OSError):  # Windows, and some network drives.
            pass
        yield


def check_not_a_result(table: Path, folder: Path) -> None:
    """Refuse a table that writing the result would replace."""
    for name in RESULT_FILES:
        with suppress(OSError):
            if table.expanduser().samefile(folder.expanduser() / name):
                raise InputError(f"The result would replace {table}. Choose another --out.")


def write_run(
    post: Posterior, folder: Path, *, report: bool, scores: bool = False, checkpointed: bool = False
) -> None:
    """Write everything beside the earlier result, and only then put it in its place.

    Files of an earlier run that this one lacks are removed. Other files are left alone.
    """
    # Scores are replaced only by new ones, since they may be this run's input.
    extras = [SCORES_FILE] * scores + [CHECKPOINT_FILE] * (not checkpointed)
    try:
        for abandoned in folder.glob(f"{STAGING}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with TemporaryDirectory(prefix=STAGING, dir=folder) as name:
            staging = Path(name)
            _write_files(post, staging, report)
            if scores:
                post.to_jkl(staging / SCORES_FILE)
            for draft in staging.iterdir():
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
            for target in (folder / file for file in RESULT_FILES):
                if target.exists():  # Fails now, not half way, if another program has locked it.
                    target.open("r+b").close()
            with uninterrupted():
                for file_name in (*extras, *RESULT_FILES):
                    if (staging / file_name).exists():
                        (staging / file_name).replace(folder / file_name)
                    else:
                        (folder / file_name).unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from error


def _write_files(post: Posterior, folder: Path, report: bool) -> None:
    from ordermcmc.posterior.storage import store

    started = time.perf_counter()
    for name in TABLES:
        write_csv(post.table(name), folder / f"{name}.csv")
    write_csv(post.link_table(), folder / "links.csv")
    store(post, folder / POSTERIOR_FILE)
    if report:
        _write_views(post, folder)
    summary = post.summary()
    summary["seconds"]["writing"] = round(time.perf_counter() - started, 3)
    text = json.dumps(summary, indent=2, ensure_ascii=False)
    (folder / "summary.json").write_text(text + "\n", "utf-8", "backslashreplace")


def _write_views(post: Posterior, folder: Path) -> None:
    """What `--no-report` leaves out. Each file must be among the `RESULT_FILES`."""
    post.write_report(folder / "report.html")
    if post.estimates.traces:
        from ordermcmc.plots.trace import write_trace

        write_trace(post, folder / "trace.png")
