"""Which files of a folder a run wrote. No other file is ever replaced or removed."""

import json
import os
import zipfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ordermcmc.core.errors import InputError

SUMMARY_FILE = "summary.json"
CHECKPOINT_FILE = "checkpoint.npz"
# A summary of format 1 does not list its run's files.
_FORMAT_1_FILES = (
    *("edge.csv", "markov.csv", "path.csv", "links.csv", "posterior.nc", "scores.jkl"),
    *("trace.png", "report.html", SUMMARY_FILE),
)


def files_of_run(folder: Path) -> set[str]:
    """The names of those that are still there."""
    names = {CHECKPOINT_FILE} if _is_checkpoint(folder / CHECKPOINT_FILE) else set()
    with suppress(OSError, ValueError, TypeError):
        summary = json.loads((folder / SUMMARY_FILE).read_bytes())
        if {"verdict", "parent_sets", "command"} <= set(summary):
            names.update(dict(summary).get("files", _FORMAT_1_FILES))
    return names & {path.name for path in folder.iterdir()}


def check_replaceable(
    folder: Path, written: Iterable[str], own: Collection[str], inputs: Iterable[Any] = ()
) -> None:
    """Refuse, before any work, to replace a file that is not our `own`, or to touch an input.

    Those of the `inputs` that are neither paths nor open files are passed over.
    """
    sources = [getattr(s, "name", None) if hasattr(s, "read") else s for s in inputs]
    for name in sorted({*written, *own}):
        if not (path := folder / name).exists():
            continue
        for source in sources:
            if isinstance(source, str | os.PathLike) and _is_same(source, path):
                raise InputError(f"The result would replace {source}. Choose another `out`.")
        if name not in own:
            raise InputError(
                f"The result would replace {path}, which no earlier run wrote. "
                "Move that file, or choose another `out`."
            )


def check_set_replaceable(folder: Path, names: Collection[str], inputs: Iterable[Any]) -> None:
    """For a command that always writes all these files, and so knows its own by that."""
    is_whole = all((folder / name).exists() for name in names)
    check_replaceable(folder, names, names if is_whole else (), inputs)


def _is_same(source: str | os.PathLike[str], path: Path) -> bool:
    try:
        return Path(source).expanduser().samefile(path)
    except (OSError, ValueError, RuntimeError):
        return False


def _is_checkpoint(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "fingerprint.npy" in archive.namelist()
    except zipfile.BadZipFile:  # One that was cut short still starts as ours do.
        with path.open("rb") as file:
            return b"format.npy" in (start := file.read(64)) or not start
    except OSError:
        return False
