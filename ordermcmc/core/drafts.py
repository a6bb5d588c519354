"""Writing files so that a failure leaves the earlier ones whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

from ordermcmc.core.errors import cannot_write

STAGING = ".ordermcmc-draft-"


@contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """A folder for drafts. On Windows, those from `tempfile` would stay private once moved."""
    staging = folder / f"{STAGING}{token_hex(4)}"
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` if all goes well."""
    try:
        with staging_in(path.parent) as staging:
            yield staging / path.name
            (staging / path.name).replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
