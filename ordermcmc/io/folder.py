"""The run folder: choosing one, and writing a result so that a failure damages nothing."""

import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from ordermcmc.core.deadline import seconds_left, unlimited
from ordermcmc.core.drafts import STAGING, staging_in
from ordermcmc.core.errors import InputError, cannot_write
from ordermcmc.core.interrupts import uninterrupted
from ordermcmc.core.workers import open_workers
from ordermcmc.io.jkl import write_scores
from ordermcmc.io.ownership import (
    CHECKPOINT_FILE,
    SUMMARY_FILE,
    check_replaceable,
    files_of_run,
)
from ordermcmc.io.sheets import write_csv
from ordermcmc.io.tree import Kind
from ordermcmc.queries.hidden import hidden_table
from ordermcmc.queries.sizes.centrality import size_table
from ordermcmc.queries.tables import feature_parts, lagged_table, link_parts
from ordermcmc.result import Result
from ordermcmc.views.effect_table import find_effects
from ordermcmc.views.summary import facts

POSTERIOR_FILE = "posterior.nc"
SCORES_FILE = "scores.jkl"
TABLES = ("path", "cause", "edge", "links", "markov")
VIEWS = ("report.html", "trace.png")
EFFECTS_SHARE, QUICKLY_DRAWN = 0.8, 100
"""Effects get this share of the time left. The report of so many variables takes about a second."""


@contextmanager
def claim(folder: Path, *, reuse: bool) -> Iterator[Path]:
    """A folder that can be written to. What this makes is removed again if it stays empty."""
    folder, made = folder.expanduser(), []
    try:
        try:
            made = [path for path in (folder, *folder.parents) if not path.exists()]
            if folder.is_file():
                raise InputError(f"{folder} is a file. Give `out` the name of a folder.")
            if not made and not reuse and any(folder.iterdir()):
                raise InputError(
                    f"The folder {folder} already holds files. Choose another `out`, or add "
                    "`overwrite=True` to replace its result. A run can also go on with `resume`."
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
                f"Another run is using the folder {folder}. Wait for it, or choose another `out`."
            ) from None
        except (ImportError, OSError):  # Windows, and some network drives.
            pass
        yield


def check_run_fits(
    folder: Path, inputs: Iterable[Any], *, report: bool, scores: bool, checkpointed: bool
) -> None:
    """Refuse at the start a run that could not be written at the end."""
    names = [
        *(f"{name}.csv" for name in (*TABLES, "effect", "lagged", "hidden", "size")),
        POSTERIOR_FILE,
        SUMMARY_FILE,
    ]
    names += [*VIEWS * report, *[SCORES_FILE] * scores, *[CHECKPOINT_FILE] * checkpointed]
    check_replaceable(
        folder, names, files_of_run(folder) - _kept(scores, checkpointed=False), inputs
    )


def read_run(path: Path, kind: type[Kind]) -> Kind:
    """From a run folder, or from the `posterior.nc` in it."""
    from ordermcmc.io.storage import read

    file = path / POSTERIOR_FILE if path.is_dir() else path
    post = read(file, kind)
    if (file.parent / CHECKPOINT_FILE).is_file():
        post.annex.chains_folder = file.parent
    return post


def write_run(
    post: Result,
    folder: Path,
    *,
    report: bool,
    effects: bool = True,
    scores: bool = False,
    checkpointed: bool = False,
) -> None:
    """Write everything beside the earlier result, and only then put it in its place.

    Files of an earlier run that this one lacks are removed. Other files are left alone. Effects,
    and the report of a wide table, are left out if the time limit comes first.
    """
    started = time.perf_counter()
    if effects:
        _find_effects_beside_causes(post)
    report = report and (seconds_left() > 0 or len(post.labels) <= QUICKLY_DRAWN)
    if checkpointed:
        post.annex.chains_folder = folder
    try:
        for abandoned in folder.glob(f"{STAGING}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        earlier = files_of_run(folder)
        kept = earlier & _kept(scores, checkpointed)
        with unlimited(), staging_in(folder) as staging:
            if scores:
                write_scores(post, staging / SCORES_FILE)
            _write_files(post, staging, report, kept - {CHECKPOINT_FILE}, started)
            # A new summary means that all the rest is new.
            names = sorted((path.name for path in staging.iterdir()), key=SUMMARY_FILE.__eq__)
            check_replaceable(folder, names, earlier)
            for name in names:
                with (staging / name).open("r+b") as file:
                    os.fsync(file.fileno())
            for name in earlier - kept:  # Fails now, not half way, if another program has a lock.
                (folder / name).open("r+b").close()
            with uninterrupted():
                for name in earlier - kept - set(names):
                    (folder / name).unlink()
                for name in names:
                    (staging / name).replace(folder / name)
    except OSError as error:
        raise cannot_write(folder, error) from error


def _find_effects_beside_causes(post: Result) -> None:
    """A kernel counts the causes, so a second core can do that meanwhile."""
    post.feature("path")
    with open_workers(post.options.sampling.jobs) as threads:
        causes = threads.executor and threads.executor.submit(post.feature, "cause")
        find_effects(post, EFFECTS_SHARE * seconds_left(), for_folder=True)
        if causes:
            causes.result()


def _kept(scores: bool, checkpointed: bool) -> set[str]:
    """Scores are replaced only by new ones, since they may be this run's input."""
    return {*[SCORES_FILE] * (not scores), *[CHECKPOINT_FILE] * checkpointed}


def _write_files(post: Result, folder: Path, report: bool, kept: set[str], started: float) -> None:
    from ordermcmc.io.storage import store

    with open_workers(post.options.sampling.jobs) as threads:
        list(threads.map(_write_pairs, post, (folder / f"{name}.csv" for name in TABLES)))
    if post.dataset.lags:
        write_csv(lagged_table(post), folder / "lagged.csv")
    if post.dataset.rows:
        write_csv(size_table(post), folder / "size.csv", float_format="%.4g")
    if post.options.model.hidden:
        write_csv(hidden_table(post), folder / "hidden.csv")
    if post.annex.effects is not None:
        write_csv(post.annex.effects, folder / "effect.csv", float_format="%.8g")
    store(post, folder / POSTERIOR_FILE)
    if report:
        _write_views(post, folder)
    summary = facts(post)
    summary["seconds"]["writing"] = round(time.perf_counter() - started, 3)
    summary["files"] = sorted({SUMMARY_FILE, *kept, *(path.name for path in folder.iterdir())})
    text = json.dumps(summary, indent=2, ensure_ascii=False)
    (folder / SUMMARY_FILE).write_text(text + "\n", "utf-8", "backslashreplace")


def _write_pairs(post: Result, path: Path) -> None:
    write_csv(link_parts(post) if path.stem == "links" else feature_parts(post, path.stem), path)


def _write_views(post: Result, folder: Path) -> None:
    """What `--no-report` leaves out. Each file must be among the `VIEWS`."""
    from ordermcmc.views.report import write_report
    from ordermcmc.views.report.picture import write_traces

    write_report(post, folder / "report.html", all_effects=True)
    if post.estimates.traces:
        write_traces(post, folder / "trace.png")
