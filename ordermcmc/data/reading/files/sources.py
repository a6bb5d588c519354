"""Opening whatever the user gave. A file's format is known by its first bytes, not its name."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from ordermcmc.core.errors import InputError
from ordermcmc.data import limits
from ordermcmc.data.reading.cells import Grid
from ordermcmc.data.reading.files.delimited import read_delimited
from ordermcmc.data.reading.files.frames import as_frame, grid_of_frame
from ordermcmc.data.reading.files.packages import read_package_file
from ordermcmc.data.reading.files.workbooks import is_workbook, read_workbook
from ordermcmc.data.reading.layout.table import find_table
from ordermcmc.options.reading import ReadOptions

_UNPACKERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda packed: pa.input_stream(packed, compression="zstd"),
}
# What the libraries raise for a file that is not what it claims to be.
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
        return _read_file(_unpacked(_content_of(source)), options, known)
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


def _content_of(source: Any) -> bytes:
    if hasattr(source, "read"):
        return _read_within_limits(source)
    if "\n" in str(source) or "\0" in str(source):
        raise InputError("The data is text, not a path. Save it, or wrap it in io.StringIO.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises for ~$book.xlsx)
    with path.open("rb") as stream:
        size = path.stat().st_size
        limits.check_size(size, size)
        return stream.read() if path.is_file() else _read_within_limits(stream)


def _read_within_limits(stream: IO[Any], stored: int | None = None) -> bytes:
    held = io.BytesIO()
    while block := stream.read(1 << 18):
        held.write(block.encode() if isinstance(block, str) else block)
        limits.check_size(stored or held.tell(), held.tell())
    return held.getvalue()


def _unpacked(content: bytes) -> bytes:
    for start, unpack in _UNPACKERS.items():
        if re.match(start, content):
            return _read_within_limits(unpack(io.BytesIO(content)), len(content))
    if not content.startswith(b"PK\x03\x04"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
        limits.check_size(len(content), sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise InputError("The zip file has a password. Unpack it first.")
        if len(members) == 1:
            return archive.read(members[0])
        if not {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            raise InputError(f"The zip file holds {len(members)} files. Unpack the table first.")
    return content


def _read_file(content: bytes, options: ReadOptions, known: Collection[str]) -> Grid:
    if not content:
        raise InputError("The file is empty. Check that it was saved in full.")
    if is_workbook(content):
        return find_table(read_workbook(content, options), options, known)
    if content.startswith((b"PAR1\x15", b"ARROW1\0", b"FEA1\0")):
        return grid_of_frame(_read_columnar(content), options.transpose)
    return read_package_file(content, options) or read_delimited(content, options, known)


def _read_columnar(content: bytes) -> Any:
    """Parquet or Feather."""
    import pyarrow.feather
    import pyarrow.parquet

    if content.startswith(b"PAR1"):
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content), pre_buffer=False)
        about = file.metadata
        limits.check_shape(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        limits.check_size(len(content), sum(group.total_byte_size for group in groups))
        table = file.read(use_threads=False)
    else:
        table = pyarrow.feather.read_table(io.BytesIO(content), use_threads=False)
    table.validate(full=True)
    try:
        return table.to_pandas()
    except (KeyError, TypeError, AttributeError, SyntaxError) as error:
        raise OSError(f"its pandas metadata has a fault at {error}") from None
