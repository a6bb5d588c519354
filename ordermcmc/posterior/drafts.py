"""Writing one file so that a failure leaves the earlier one whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ordermcmc.core.errors import cannot_write

STAGING = ".writing-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` if all goes well."""
    try:
        with TemporaryDirectory(prefix=STAGING, dir=path.parent) as staging:
            yield Path(staging, path.name)
            Path(staging, path.name).replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
