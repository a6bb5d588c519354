"""A table before its columns have types: what every file format is first turned into."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.data.dataset import PADDING
from ordermcmc.data.limits import check_shape

TEXT = pa.large_string()
SAMPLE_ROWS = 100
_SAMPLE_COLUMNS = 200
_CELLS_PER_BATCH = 500_000


@dataclass(frozen=True, eq=False)
class Cells:
    """One column, whose row r holds `entries[codes[r]]`, so that text is judged once per spelling.

    The entries are trimmed text, or float64 with NaN for a gap. They may repeat, or be unused.
    `declared` entries are the categories of a pandas categorical, in their order. `by_row` entries
    are the rows' own numbers, one each.
    """

    codes: Ints
    entries: pa.Array
    declared: bool = False
    ordered: bool = False
    by_row: bool = False

    @property
    def is_text(self) -> bool:
        return bool(self.entries.type == TEXT)

    @cached_property
    def counts(self) -> Ints:
        if self.by_row:
            return np.ones(len(self.codes), np.int8)
        return np.bincount(self.codes, minlength=len(self.entries))

    def among(self, labels: Collection[str]) -> Bools:
        """Which entries are empty, or one of these labels."""
        if not self.is_text:
            return np.isnan(self.entries.to_numpy())
        if not labels:
            return np.asarray(pc.binary_length(self.entries)) == 0
        return mask(pc.is_in(self.entries, pa.array(["", *labels], TEXT)))

    def filled(self) -> Bools:
        return self.of_rows(~self.among(()))

    def of_rows(self, by_entry: NDArray[Any]) -> NDArray[Any]:
        return by_entry if self.by_row else by_entry.take(self.codes)

    def texts(self, rows: Any) -> list[str]:
        cells = self.entries.take(self.codes[rows]).to_pylist()
        return cells if self.is_text else list(map(cell_text, cells))

    def select(self, rows: Any) -> "Cells":
        if self.by_row:
            return number_cells(self.entries.to_numpy()[rows])
        return replace(self, codes=self.codes[rows])

    def compact(self) -> "Cells":
        """The same cells without unused entries, unless those were declared."""
        if self.declared or (used := self.counts > 0).all():
            return self
        places = narrow(np.cumsum(used) - 1, len(used))
        return Cells(places[self.codes], self.entries.filter(used))


@dataclass(eq=False)
class Grid:
    """Columns of equal length. `row_numbers` are as the user sees them, for messages.

    A file's grid has no `names` until its header is found. `lengths` counts each row's cells
    where a text file's rows differ. `numbered` are the names that were whole numbers in a frame,
    and `index` holds its rows' labels, if it has any. `decimal` is the mark that columns showed
    which no longer hold text. A statistics file has `descriptions`, its variable labels, and
    `value_labels` by column and code. `row_keys` are columns that were a frame's index.
    """

    columns: list[Cells]
    row_numbers: Ints
    names: list[str] = field(default_factory=list)
    numbered: frozenset[str] = frozenset()
    descriptions: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[Any, str]] = field(default_factory=dict)
    row_keys: tuple[str, ...] = ()
    index: list[Cells] = field(default_factory=list)
    decimal: str = ""
    lengths: Ints | None = None
    separator: str = ""
    transposed: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return len(self.row_numbers)

    def place(self, row: int) -> str:
        return f"{'column' if self.transposed else 'row'} {self.row_numbers[row]}"

    def select(self, rows: Any) -> "Grid":
        return replace(
            self,
            columns=[cells.select(rows) for cells in self.columns],
            index=[cells.select(rows) for cells in self.index],
            row_numbers=self.row_numbers[rows],
            lengths=None if self.lengths is None else self.lengths[rows],
        )

    def texts(self, rows: Any) -> list[list[str]]:
        """Some rows, each as a list of its cells."""
        columns = [cells.texts(rows) for cells in self.columns]
        return [list(row) for row in zip(*columns, strict=True)]

    def sample(self, start: int = 0, stop: int | None = None) -> list[list[str]]:
        """Enough of the rows from `start` on, and of their columns, to judge the layout by."""
        rows = slice(start, start + SAMPLE_ROWS if stop is None else stop)
        return replace(self, columns=self.columns[:_SAMPLE_COLUMNS]).texts(rows)

    def passing_over(self, rows: Bools, what: str) -> "Grid":
        """The grid without these rows, which a warning names."""
        if not rows.any():
            return self
        first, count = int(rows.argmax()), int(rows.sum())
        cell = shown(next(filter(None, self.texts([first])[0]), ""))
        more = f" and {count - 1:,} more" if count > 1 else ""
        self.warnings.append(f"Passed over {self.place(first)} ({cell}){more} as {what}.")
        return self.select(~rows)


def mask(array: pa.Array) -> Bools:
    return np.array(array.to_numpy(zero_copy_only=False), np.bool_)


def narrow(codes: Any, entries: int) -> Ints:
    """Codes in the smallest type that can number the entries."""
    return np.asarray(codes).astype(np.min_scalar_type(-max(entries, 1)))


def shown(text: str) -> str:
    """A user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def cell_text(value: Any) -> str:
    """A typed cell as text that reads back as the same value."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    text = "" if value != value else repr(float(value)).removesuffix(".0")
    # 1.234 could be taken for a thousand and more; 1.2340 cannot.
    return text + "0" if text[-4:-3] == "." else text


def text_cells(texts: pa.Array) -> Cells:
    encoded = texts if pa.types.is_dictionary(texts.type) else texts.dictionary_encode()
    entries = pc.utf8_trim(encoded.dictionary.cast(TEXT), PADDING)
    return Cells(narrow(encoded.indices, len(entries)), entries)


def number_cells(numbers: Floats) -> Cells:
    """Whole numbers may be codes or ids, so each is one entry, whatever type it was stored in."""
    if any((own % 1 > 0).any() for own in (np.nan_to_num(numbers[:100]), np.nan_to_num(numbers))):
        return Cells(_every_row(len(numbers)), pa.array(numbers), by_row=True)
    codes, entries = pd.factorize(numbers + 0.0, use_na_sentinel=False)
    return Cells(narrow(codes, len(entries)), pa.array(entries))


@lru_cache(maxsize=1)
def _every_row(rows: int) -> Ints:
    return narrow(np.arange(rows), rows)


def join_cells(parts: Sequence[Cells]) -> Cells:
    """Pieces of a column of text, one below the other."""
    merged = text_cells(pa.concat_arrays([part.entries for part in parts]))
    ends = np.cumsum([len(part.entries) for part in parts])
    places = np.split(merged.codes, ends[:-1])
    codes = [own[part.codes] for own, part in zip(places, parts, strict=True)]
    return Cells(np.concatenate(codes), merged.entries)


def grid_of_rows(rows: Iterable[list[str]], first_number: int = 1) -> Grid:
    """Short rows are padded with empty cells, and their true lengths noted."""
    parts: list[list[Cells]] = []
    lengths = [np.zeros(0, np.int32)]
    count, rest = 0, iter(rows)
    while batch := list(islice(rest, _CELLS_PER_BATCH // max(len(parts), 250) + 200)):
        lengths.append(np.array([len(row) for row in batch], np.int32))
        width = max(len(parts), int(lengths[-1].max()))
        check_shape(count + len(batch), width)
        blank = Cells(np.zeros(count, np.int8), pa.array([""], TEXT))
        parts += [[blank] for _ in range(width - len(parts))]
        flat = list(chain.from_iterable(row + [""] * (width - len(row)) for row in batch))
        for place, pieces in enumerate(parts):
            pieces.append(text_cells(pa.array(flat[place::width], TEXT)))
        count += len(batch)
    numbers = np.arange(first_number, first_number + count)
    columns = [join_cells(parts.pop(0)) for _ in range(len(parts))]  # The text is held only once.
    return Grid(columns, numbers, lengths=np.concatenate(lengths))
