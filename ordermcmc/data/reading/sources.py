"""Opening whatever the user gave. A file's format is known by its first bytes, not its name."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from ordermcmc.core.errors import InputError
from ordermcmc.data import limits
from ordermcmc.data.reading.cells import Grid
from ordermcmc.data.reading.delimited import Opener, read_delimited
from ordermcmc.data.reading.frames import as_frame, grid_of_frame
from ordermcmc.data.reading.layout import find_table
from ordermcmc.data.reading.workbooks import check_sheet_sizes, read_workbook
from ordermcmc.options.reading import ReadOptions

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
# What the unpacking libraries raise for a file that is not what it claims to be.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    NotImplementedError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pa.ArrowException,
)


def source_name(source: Any) -> str:
    return Path(source).name if isinstance(source, str | os.PathLike) else ""


def open_table(source: Any, options: ReadOptions, known: Collection[str] = ()) -> Grid:
    """The named columns of a source. With `known` names, these are new rows, and none is lost."""
    if not (isinstance(source, str | os.PathLike) or hasattr(source, "read")):
        return grid_of_frame(as_frame(source), options.transpose)
    name = repr(str(source)) if source_name(source) else "the data"
    try:
        grid = _read_file(*_opener(source), options, plainly=bool(known))
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {name}. Check the path.") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot open {name}: {error.strerror}. Check the path.") from None
    except _DAMAGE as error:
        raise InputError(
            f"Cannot read {name} ({error}). It may be damaged or cut short: save it again."
        ) from None
    return grid if grid.names else find_table(grid, options, known)


def _opener(source: Any) -> tuple[Opener, int]:
    """A way to read the bytes more than once, and their number."""
    if hasattr(source, "read"):
        held = io.BytesIO()
        while block := source.read(1 << 20):
            held.write(block.encode() if isinstance(block, str) else block)
            limits.check_size(held.tell(), held.tell())
        data = held.getvalue()
        return lambda: io.BytesIO(data), len(data)
    if "\n" in str(source) or "\0" in str(source):
        raise InputError("The data is text, not a path. Save it, or wrap it in io.StringIO.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises for ~$book.xlsx)
    if path.is_file():
        return lambda: path.open("rb"), path.stat().st_size
    with path.open("rb") as pipe:
        return _opener(pipe)


def _read_file(opener: Opener, stored: int, options: ReadOptions, *, plainly: bool) -> Grid:
    with opener() as stream:
        start = stream.read(8)
        stream.seek(0)
        if start.startswith(b"PAR1\x15"):
            return grid_of_frame(_read_parquet(stream, stored), options.transpose)
        if start.startswith(b"\xd0\xcf\x11\xe0"):
            limits.check_size(stored, stored)
            return read_workbook(stream, options)
        if start.startswith(b"PK\x03\x04"):
            return _read_zip(stream, stored, options, plainly=plainly)
    unpack = next((u for magic, u in _UNPACKERS.items() if start.startswith(magic)), None)
    if unpack is None:
        return read_delimited(opener, stored, options, plainly=plainly)
    with ExitStack() as opened:  # An unpacker does not close the file that it was handed.
        return read_delimited(
            lambda: unpack(opened.enter_context(opener())), stored, options, plainly=plainly
        )


def _read_zip(stream: IO[bytes], stored: int, options: ReadOptions, *, plainly: bool) -> Grid:
    with zipfile.ZipFile(stream) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
        limits.check_size(stored, sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise InputError("The zip file has a password. Unpack it first.")
        if len(members) == 1:
            return read_delimited(
                lambda: archive.open(members[0]), stored, options, plainly=plainly
            )
        if not {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            raise InputError(f"The zip file holds {len(members)} files. Unpack the table first.")
        check_sheet_sizes(archive)
    stream.seek(0)
    return read_workbook(stream, options, merges="content.xml" not in archive.namelist())


def _read_parquet(stream: IO[bytes], stored: int) -> Any:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
    about = file.metadata
    limits.check_shape(about.num_rows, about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    limits.check_size(stored, sum(group.total_byte_size for group in groups))
    table = file.read(use_threads=False)
    try:
        return table.to_pandas()
    except (KeyError, TypeError, AttributeError, SyntaxError) as error:
        raise OSError(f"its pandas metadata has a fault at {error}") from None
