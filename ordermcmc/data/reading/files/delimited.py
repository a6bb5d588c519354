"""Text files with a separator between cells."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ordermcmc.core.errors import InputError, TooLargeError
from ordermcmc.data import limits
from ordermcmc.data.reading.cells import TEXT, Cells, Grid, grid_of_rows, number_cells, text_cells
from ordermcmc.data.reading.columns.numbers import own_mark
from ordermcmc.data.reading.layout.table import find_table, without_blanks
from ordermcmc.options.reading import ReadOptions, split_values

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_HEAD_ROWS = 200
_WHOLE = re.compile(r"-?(0|[1-9]\d{0,13})")
_FRACTION = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")
_LABELS = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class _TextFile:
    """The text is UTF-8 in Arrow's own memory, so that Arrow never calls into Python."""

    text: pa.Buffer
    has_quotes: bool
    skipped: int
    separator: str = ","

    def lines(self) -> Iterator[str]:
        text = io.TextIOWrapper(pa.BufferReader(self.text), "utf-8", newline="")
        lines = iter(lambda: text.readline(limits.MAX_LINE_BYTES), "")
        for line in islice(lines, self.skipped, None):
            if len(line) >= limits.MAX_LINE_BYTES:
                raise TooLargeError(
                    f"The file has a line of {len(line):,} characters or more, which is the limit. "
                    "Save it as a table with one row on each line."
                )
            yield line.removeprefix("\ufeff")

    def rows(self) -> Iterator[tuple[list[str], int]]:
        """Each row, and the number of lines above it."""
        lines = self.lines()
        if self.separator == " ":
            # NumPy writes "# " before the names.
            lines = (line.strip().removeprefix("# ").replace("\t", " ") + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        above = self.skipped
        try:
            for row in reader:
                yield row, above
                above = self.skipped + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"The row that starts on line {above + 1} cannot be split into "
                f"cells ({error}). Look there for a stray quotation mark."
            ) from None

    def grid(self, most_rows: int | None = None) -> Grid:
        rows = (row for row, _ in islice(self.rows(), most_rows))
        return replace(grid_of_rows(rows, self.skipped + 1), separator=self.separator)


def read_delimited(content: bytes, options: ReadOptions, known: Collection[str]) -> Grid:
    text, encoding = _decoded(content, options.encoding)
    file = _TextFile(text, b'"' in content, options.skip_rows)
    head = list(islice(file.lines(), _HEAD_ROWS + 1))
    _check_text("".join(head[:30]))
    separator = _SEPARATORS.get(options.separator)
    if head and re.fullmatch(r'sep=[^"\r\n][\r\n]*', head[0], re.IGNORECASE):
        file, separator = replace(file, skipped=file.skipped + 1), separator or head[0][4]
    file = replace(file, separator=separator or _separator_of(head[:30]))
    is_long = len(head) > _HEAD_ROWS and not (known or options.transpose or file.separator == " ")
    grid = (is_long and _read_long(file, options)) or find_table(file.grid(), options, known)
    if options.encoding is None and not encoding.startswith("utf"):
        grid.warnings.append(
            f"The file is not UTF-8, and was read as {encoding}. If names or labels look "
            "garbled, name its encoding with `encoding`."
        )
    return grid


def _decoded(content: bytes, encoding: str | None) -> tuple[pa.Buffer, str]:
    marked = [name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark)]
    for name in [encoding] if encoding else [*marked, "utf-8", "cp1252", "latin-1"]:
        with suppress(UnicodeError):
            return pa.scalar(content.decode(name).removeprefix("\ufeff"), TEXT).as_buffer(), name
    raise InputError(f"The file is not {encoding} text throughout. Check `encoding`.")


def _check_text(head: str) -> None:
    is_markup = re.match(r'\s*(\[\s*[\[{]|\{\s*"|<(\?xml|!doctype|html))', head, re.IGNORECASE)
    if is_markup or len(re.findall("[\0-\x08]", head)) > len(head) / 20:
        raise InputError(
            "The file is not a table in a format that can be read. Save it as CSV, xlsx or "
            "Parquet. If it is CSV, name its encoding with `encoding`."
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


def _read_long(file: _TextFile, options: ReadOptions) -> Grid | None:
    """The first rows settle the layout. Arrow reads on many times faster, if all rows are alike."""
    try:
        head = find_table(file.grid(_HEAD_ROWS), options)
    except InputError:
        return None
    if not head.rows:
        return None
    first = int(head.row_numbers[0])
    _, above = next(islice(file.rows(), first - file.skipped - 1, None))
    marks = list(map(own_mark, head.columns))
    mark = "comma" if "comma" in (options.decimal, *marks) else "point"
    typed = [
        _type_of(cells, own == mark and options.decimal in ("auto", mark), _gaps(options))
        for cells, own in zip(head.columns, marks, strict=True)
    ]
    for types in (typed, [_LABELS] * len(typed))[: 1 + (set(typed) != {_LABELS})]:
        if columns := _parsed(replace(file, skipped=above), types, mark, options):
            numbers = np.arange(len(columns[0].codes)) + first
            decimal = mark if pa.float64() in types else ""
            return without_blanks(
                replace(head, columns=columns, row_numbers=numbers, decimal=decimal)
            )
    return None


def _type_of(cells: Cells, has_the_mark: bool, gaps: list[str]) -> pa.DataType:
    """Many plain numbers need never be text. Those of one length may be codes."""
    texts = set(cells.texts(slice(None))) - set(gaps)
    if len(texts) > 30 and has_the_mark and all(map(_FRACTION.fullmatch, texts)):
        return pa.float64()
    if len(texts) > 30 and len(set(map(len, texts))) > 1 and all(map(_WHOLE.fullmatch, texts)):
        return pa.int64()
    return _LABELS


def _gaps(options: ReadOptions) -> list[str]:
    return ["", *split_values(options.missing_values)]


def _parsed(
    file: _TextFile, types: list[pa.DataType], mark: str, options: ReadOptions
) -> list[Cells] | None:
    names = [str(place) for place in range(len(types))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(file.text),
            pyarrow.csv.ReadOptions(block_size=1 << 20, skip_rows=file.skipped, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=file.separator,
                newlines_in_values=file.has_quotes,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict(zip(names, types, strict=True)),
                null_values=_gaps(options),
                decimal_point="," if mark == "comma" else ".",
            ),
        )
    except pa.ArrowInvalid:
        return None
    limits.check_shape(*table.shape)
    columns = [
        text_cells(column.combine_chunks())
        if column.type == _LABELS
        else number_cells(column.cast(pa.float64(), safe=False).to_numpy())
        for column in table.columns
    ]
    # Arrow lets a stray quote swallow lines, and does not see a quote that follows a space.
    suspects = (pc.match_substring_regex(c.entries, '^"|[\r\n]') for c in columns if c.is_text)
    return None if file.has_quotes and any(pc.any(found).as_py() for found in suspects) else columns
