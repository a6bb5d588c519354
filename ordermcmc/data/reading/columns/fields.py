"""A named column with its gaps found and its numbers parsed, before its type is settled."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import tidy
from ordermcmc.data.reading.cells import TEXT, Cells, Grid, mask, shown
from ordermcmc.data.reading.columns.notation import bare_amounts, seconds_of
from ordermcmc.data.reading.columns.numbers import (
    MOST_SCALE_POINTS,
    are_measurements,
    looks_numeric,
    marked_entries,
    number_text,
    own_mark,
    parse_numbers,
)
from ordermcmc.data.reading.columns.value_labels import with_value_labels

# What a column is known to hold. The text of any other column decides.
Content = Literal["labels", "numbers", "durations"]


@dataclass(frozen=True, eq=False)
class Field:
    """`gaps`, `numbers` and `counts` have one element per entry of `cells`.

    `numbers` is NaN for a gap or a word. `doubt` is a message for when the decimal mark matters.
    `sides` is -1 or 1 for a limit such as <0.3. It is None where all numbers are plain digits.
    """

    name: str
    cells: Cells
    gap_labels: tuple[str, ...]
    gaps: Bools
    numbers: Floats
    grid: Grid
    doubt: str = ""
    sides: Ints | None = None
    is_duration: bool = False

    @cached_property
    def counts(self) -> Ints:
        """How many rows hold each entry, gaps counting as none."""
        return self.cells.counts * ~self.gaps

    @cached_property
    def words(self) -> Bools:
        return np.isnan(self.numbers) & ~self.gaps

    @cached_property
    def distinct_numbers(self) -> Floats:
        numbers = np.sort(self.numbers)
        numbers = numbers[: np.searchsorted(numbers, np.nan)]
        return numbers[np.append(True, numbers[1:] != numbers[:-1])[: len(numbers)]]

    @cached_property
    def tally(self) -> Ints:
        """How many rows hold each of the `distinct_numbers`."""
        places = np.searchsorted(self.distinct_numbers, self.numbers)  # NaN comes last.
        return np.bincount(places, self.counts).astype(int)[: len(self.distinct_numbers)]

    @property
    def is_measured(self) -> bool:
        many = len(self.distinct_numbers) > MOST_SCALE_POINTS
        return many or are_measurements(self.distinct_numbers, self.tally)

    @cached_property
    def is_whole(self) -> bool:
        parts = self.distinct_numbers[:100], self.distinct_numbers
        return all((numbers == np.round(numbers)).all() for numbers in parts)

    @cached_property
    def present(self) -> int:
        return int(self.counts.sum())

    def values(self) -> Floats:
        """The number in each row."""
        return self.cells.of_rows(self.numbers)

    def labels(self, which: Bools, most: int | None = None) -> list[str]:
        """The chosen entries as labels."""
        entries = self.cells.entries.filter(which)[:most].to_pylist()
        return [tidy(e) if self.cells.is_text else number_text(e) for e in entries]

    def row_labels(self) -> NDArray[np.str_]:
        """The label in each row, which is empty for a gap."""
        return np.where(self.gaps, "", self.labels(np.ones_like(self.gaps)))[self.cells.codes]

    def first(self, which: Bools) -> str:
        """The start of a message about the first row that holds one of the chosen entries."""
        row = int(which[self.cells.codes].argmax())
        text = shown(self.cells.texts([row])[0])
        return f"The column {self.name!r} has {text} in {self.grid.place(row)}"

    def check_numbers(self, cure: str) -> None:
        """Refuse the column unless every cell is a finite number or a gap."""
        if self.words.any():
            raise InputError(f"{self.first(self.words)}, which is not a number. {cure}")
        if np.isinf(self.numbers).any():
            raise InputError(f"{self.first(np.isinf(self.numbers))}, which is not finite. {cure}")
        if self.doubt:
            raise InputError(self.doubt)


def fields_of(
    grid: Grid,
    gap_labels: Mapping[str, Collection[str]],
    decimal: str,
    contents: Mapping[str, Content],
) -> Iterator[Field]:
    """The columns named in `gap_labels`."""
    columns = {n: c for n, c in zip(grid.names, grid.columns, strict=True) if n in gap_labels}
    marks = {name: own_mark(cells) for name, cells in columns.items()}
    if grid.separator != ";" and _is_one_slip(columns, marks):
        marks = {name: mark.replace("comma", "point") for name, mark in marks.items()}
    clear = {grid.decimal, *marks.values()} & {"point", "comma"}
    if decimal == "auto" and "comma" in marks.values() and grid.separator in (",", ""):
        name = next(name for name, mark in marks.items() if mark == "comma")
        example = shown(marked_entries(columns[name])[0].as_py())
        grid.warnings.append(
            f"Read {example} in the column {name!r} as a number with a decimal comma. "
            "If it is a label, use `decimal='point'`."
        )
    for name in marks:
        cells = columns.pop(name).compact()
        labels = tuple(gap_labels[name])
        if name in grid.value_labels:
            cells = with_value_labels(name, cells, grid, labels, contents.get(name))
        mark, doubt = (decimal, "")
        if decimal == "auto":
            mark, doubt = _settle_mark(name, cells, marks[name], clear, grid.separator)
        gaps = cells.among(labels)
        if cells.is_text:
            numbers = _with_gaps(parse_numbers(cells.entries.filter(~gaps), mark), gaps)
        else:
            numbers = cells.entries.to_numpy() + 0.0
        field = _without_codes(Field(name, cells, labels, gaps, numbers, grid, doubt))
        if field.words.any() and contents.get(name) != "labels":
            field = _with_notation(field, mark, contents.get(name))
        yield field


def _is_one_slip(columns: Mapping[str, Cells], marks: Mapping[str, str]) -> bool:
    """Whether a long table has a decimal comma in just one cell."""
    with_commas = [columns[name] for name, mark in marks.items() if mark == "comma"]
    if len(with_commas) != 1 or len((cells := with_commas[0]).codes) < 20:
        return False
    return bool(cells.counts[mask(pc.match_substring(cells.entries, ","))].sum() == 1)


def _settle_mark(
    name: str, cells: Cells, own: str, in_table: set[str], separator: str
) -> tuple[str, str]:
    """A column's decimal mark, and a message if that is a guess between 1.234 and 1234."""
    if own != "either":
        return ("comma" if own == "comma" else "point"), ""
    if len(in_table) == 1:
        return min(in_table), ""
    marked = marked_entries(cells)
    example = marked[0].as_py()
    # 987 beside 1.234 suggests thousands.
    some_bare = pc.any(pc.match_substring_regex(cells.entries, r"^\D*\d{2,3}\D*$")).as_py()
    if not some_bare and (separator == ";" or "," not in example):
        return ("comma" if "," in example else "point"), ""
    return "point", (
        f"The column {name!r} has numbers such as {shown(example)}, where the mark may stand "
        "before decimals or between thousands. Name the decimal mark: `decimal='point'` or "
        "`decimal='comma'`."
    )


def _with_gaps(found: Floats, gaps: Bools) -> Floats:
    numbers = np.full(len(gaps), np.nan)
    numbers[~gaps] = found + 0.0
    return numbers


def _without_codes(field: Field) -> Field:
    """The missing code -9 also means -9.0."""
    if not (codes := list(filter(looks_numeric, field.gap_labels))):
        return field
    coded = np.isin(field.numbers, parse_numbers(pa.array(codes, TEXT), "point"))
    return replace(field, gaps=field.gaps | coded, numbers=np.where(coded, np.nan, field.numbers))


def _with_notation(field: Field, mark: str, content: Content | None) -> Field:
    """A few values such as 5% or <5 are labels. Where they make measurements, they are numbers."""
    entries = field.cells.entries.filter(~field.gaps)
    # A few labels that all recur could be measurements only by their fractions.
    is_few = not content and len(entries) <= MOST_SCALE_POINTS and 1 not in field.counts
    if not re.search(
        r"[.,]\d|[eE][-−]\d" if is_few else r"\d", " ".join(entries[:500].to_pylist())
    ):
        return field
    digits, sides = bare_amounts(entries)
    numbers = _with_gaps(parse_numbers(digits, mark), field.gaps)
    limits = np.nan_to_num(_with_gaps(sides.astype(float), field.gaps)).astype(np.int8)
    read = replace(field, numbers=numbers, sides=limits)
    unread = read.words.any() and np.isnan(field.numbers).all()
    if (unread or content == "durations") and (seconds := seconds_of(entries)) is not None:
        numbers = _with_gaps(seconds, field.gaps)
        read = replace(field, numbers=numbers, sides=0 * limits, doubt="", is_duration=True)
    if not content and (field.cells.declared or not read.is_measured):
        return field
    if read.words.sum() >= field.words.sum():
        return field
    return _without_codes(read)
