"""Where a command writes when it is not told."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ordermcmc.core.errors import cannot_write

_PACKED = (".gz", ".bz2", ".xz", ".zip", ".zst")


def stem_of(data: str) -> str:
    path = Path(data)
    return Path(path.stem).stem if path.suffix.lower() in _PACKED else path.stem


@contextmanager
def run_folder(out: Path | None, data: str, *, resume: bool = False) -> Iterator[Path]:
    """`out`, or else a new folder named after the data: with `resume`, the latest such folder."""
    if out is not None:
        yield out
        return
    name = f"{stem_of(data)}-ordermcmc"
    try:
        latest = _latest_number(name)
        is_new = not (resume and latest)
        folder = _make_next(name, latest + 1) if is_new else _numbered(name, latest)
    except OSError as error:
        raise cannot_write(name, error) from error
    try:
        yield folder
    finally:
        with suppress(OSError):  # It goes only if it is still empty.
            if is_new:
                folder.rmdir()


def _numbered(name: str, number: int) -> Path:
    return Path(name if number == 1 else f"{name}-{number}")


def _latest_number(name: str) -> int:
    pattern = re.compile(rf"{re.escape(name)}(?:-([1-9][0-9]*))?")
    matches = (pattern.fullmatch(path.name) for path in Path().iterdir())
    return max((int(match[1] or 1) for match in matches if match), default=0)


def _make_next(name: str, number: int) -> Path:
    """Making the folder claims its name, so two runs at once get one each."""
    try:
        _numbered(name, number).mkdir()
    except FileExistsError:
        return _make_next(name, number + 1)
    return _numbered(name, number)
