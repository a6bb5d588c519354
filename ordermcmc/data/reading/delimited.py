"""Text files with a separator between cells."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ordermcmc.core.errors import InputError, TooLargeError
from ordermcmc.data import limits
from ordermcmc.data.reading.cells import TEXT, Cells, Grid, grid_of_rows, join_columns, text_cells
from ordermcmc.options.reading import ReadOptions

Opener = Callable[[], IO[bytes]]

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_ENCODINGS = ["utf-8", "windows-1252"]
_BLOCK_BYTES = 1 << 18


@dataclass(frozen=True)
class _TextFile:
    opener: Opener
    encoding: str
    skipped: int
    separator: str = ","

    def lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self.opener(), self.encoding, newline="") as text:
            lines = iter(lambda: text.readline(limits.MAX_LINE_BYTES), "")
            for line in islice(lines, self.skipped, None):
                yield _checked(line).removeprefix("\ufeff")

    def rows(self) -> Iterator[list[str]]:
        lines = self.lines()
        if self.separator == " ":
            # NumPy writes "# " before the names.
            lines = (line.strip().removeprefix("# ").replace("\t", " ") + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        finished = 0
        try:
            for row in reader:
                finished = reader.line_num
                yield row
        except csv.Error as error:
            raise InputError(
                f"The row that starts on line {self.skipped + finished + 1} cannot be split into "
                f"cells ({error}). Look there for a stray quotation mark."
            ) from None


def _checked(line: str) -> str:
    if len(line) >= limits.MAX_LINE_BYTES:
        raise TooLargeError(
            f"The file has a line of {len(line):,} characters or more, which is the limit. "
            "Save it as a table with one row on each line."
        )
    return line


def read_delimited(opener: Opener, stored: int, options: ReadOptions, *, plainly: bool) -> Grid:
    """Read a text file of `stored` bytes. With `plainly`, the grid always has row lengths."""
    _check_size(opener, stored)
    file = _TextFile(opener, options.encoding or _encoding_of(opener), options.skip_rows)
    try:
        head = list(islice(file.lines(), 30))
        _check_text("".join(head))
        separator = _SEPARATORS.get(options.separator)
        if head and re.fullmatch(r'sep=[^"\r\n][\r\n]*', head[0], re.IGNORECASE):
            file, separator = replace(file, skipped=file.skipped + 1), separator or head[0][4]
        file = replace(file, separator=separator or _separator_of(head))
        grid = None if plainly else _read_regular(file)
        grid = grid or grid_of_rows(file.rows(), file.skipped + 1)
    except UnicodeError:
        raise InputError(
            f"The file is not {file.encoding} text throughout. "
            "Save it as UTF-8, or name its encoding with --encoding."
        ) from None
    if options.encoding is None and not file.encoding.startswith("utf"):
        grid.warnings.append(
            f"The file is not UTF-8, and was read as {file.encoding}. If names or labels look "
            "garbled, name its encoding with --encoding."
        )
    return replace(grid, separator=file.separator)


def _check_size(opener: Opener, stored: int) -> None:
    limits.check_size(stored, stored)
    expanded = 0
    with opener() as stream:
        while block := stream.read(_BLOCK_BYTES):
            expanded += len(block)
            limits.check_size(stored, expanded)
    if not expanded:
        raise InputError("The file is empty. Check that it was saved in full.")


def _encoding_of(opener: Opener) -> str:
    from bs4 import UnicodeDammit

    with opener() as stream:
        return str(UnicodeDammit(stream.read(), user_encodings=_ENCODINGS).original_encoding)


def _check_text(head: str) -> None:
    is_markup = re.match(r'\s*(\[\s*[\[{]|\{\s*"|<(\?xml|!doctype|html))', head, re.IGNORECASE)
    if is_markup or len(re.findall("[\0-\x08]", head)) > len(head) / 20:
        raise InputError(
            "The file is not a table in a format that can be read. Save it as CSV, xlsx or "
            "Parquet. If it is CSV, name its encoding with --encoding."
        )


def _separator_of(head: list[str]) -> str:
    sample = "".join(line[:2000].rstrip("\r\n") + "\n" for line in head)
    sample = re.sub(r"[\0'\\~]", "", sample)  # Only " quotes here, and nothing escapes.
    present = [separator for separator in _SEPARATORS.values() if separator in sample]
    if present in ([], [","], ["\t"]):  # The detector takes a quarter of a second to start.
        return present[0] if present else ","
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=present)
    return dialect.delimiter if dialect is not None and dialect.delimiter else ","


def _read_regular(file: _TextFile) -> Grid | None:
    """Read with Arrow, several times faster, if every line is one row of the same length."""
    width = len(next(file.rows(), []))
    if file.separator == " " or width < 2:
        return None
    limits.check_shape(1, width)
    names = [str(place) for place in range(width)]
    parts: list[list[Cells]] = [[] for _ in names]
    count, has_quotes = 0, False
    try:
        for block in _blocks(file):
            batch = _parsed(block, names, file.separator)
            count += batch.num_rows
            has_quotes |= '"' in block
            limits.check_shape(count, width)
            for pieces, texts in zip(parts, batch.columns, strict=True):
                pieces.append(text_cells(texts.combine_chunks()))
    except pa.ArrowInvalid:
        return None
    columns = join_columns(parts)
    # Arrow lets a stray quote swallow lines, and does not see a quote that follows a space.
    suspects = (pc.match_substring_regex(cells.entries, '^"|[\r\n]') for cells in columns)
    if has_quotes and any(pc.any(found).as_py() for found in suspects):
        return None
    return Grid(columns, np.arange(count) + file.skipped + 1)


def _blocks(file: _TextFile) -> Iterator[str]:
    with io.TextIOWrapper(file.opener(), file.encoding) as text:
        for _ in islice(text, file.skipped):
            pass
        while block := text.read(limits.MAX_LINE_BYTES):
            yield block + _checked(text.readline(limits.MAX_LINE_BYTES))


def _parsed(lines: str, names: list[str], separator: str) -> pa.Table:
    """Arrow is handed whole lines in its own memory, so its threads never call into Python."""
    return pyarrow.csv.read_csv(
        pa.BufferReader(pa.scalar(lines).as_buffer()),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=1 << 26, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
    )
