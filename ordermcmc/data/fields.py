"""A named column with its gaps found and its numbers parsed, before its type is settled."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.data.cells import TEXT, Cells, Grid, mask, shown
from ordermcmc.data.dataset import tidy
from ordermcmc.data.numbers import (
    marked_entries,
    number_text,
    own_mark,
    parse_numbers,
    without_ornaments,
)

MOST_SCALE_POINTS = 11


@dataclass(frozen=True, eq=False)
class Field:
    """`gaps`, `numbers` and `counts` have one element per entry of `cells`.

    `numbers` is NaN for a gap or a word. `doubt` is a message for when the decimal mark matters.
    """

    name: str
    cells: Cells
    gap_labels: tuple[str, ...]
    gaps: Bools
    numbers: Floats
    grid: Grid
    doubt: str = ""

    @cached_property
    def counts(self) -> Ints:
        """How many rows hold each entry, gaps counting as none."""
        return np.where(self.gaps, 0, self.cells.counts())

    @cached_property
    def words(self) -> Bools:
        return np.isnan(self.numbers) & ~self.gaps

    @cached_property
    def distinct_numbers(self) -> Floats:
        return np.unique(self.numbers[~np.isnan(self.numbers)])

    @property
    def is_whole(self) -> bool:
        return bool((self.distinct_numbers == np.round(self.distinct_numbers)).all())

    @property
    def present(self) -> int:
        return int(self.counts.sum())

    def values(self) -> Floats:
        """The number in each row."""
        return self.numbers[self.cells.codes]

    def labels(self, which: Bools, most: int | None = None) -> list[str]:
        """The chosen entries as labels."""
        entries = self.cells.entries.filter(which)[:most].to_pylist()
        return [tidy(e) if self.cells.is_text else number_text(e) for e in entries]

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
    grid: Grid, gap_labels: Mapping[str, Collection[str]], decimal: str, measured: Collection[str]
) -> Iterator[Field]:
    """The columns named in `gap_labels`, of which the `measured` are known to hold numbers.

    The grid gives up its columns, so that each one's text is freed once it has been encoded.
    """
    columns = {n: c for n, c in zip(grid.names, grid.columns, strict=True) if n in gap_labels}
    grid.columns.clear()
    marks = {name: own_mark(cells) for name, cells in columns.items()}
    if grid.separator != ";" and _is_one_slip(columns, marks):
        marks = {name: mark.replace("comma", "point") for name, mark in marks.items()}
    clear = set(marks.values()) & {"point", "comma"}
    if decimal == "auto" and "comma" in clear and grid.separator in (",", ""):
        name = next(name for name, mark in marks.items() if mark == "comma")
        example = shown(marked_entries(columns[name])[0].as_py())
        grid.warnings.append(
            f"Read {example} in the column {name!r} as a number with a decimal comma. "
            "If it is a label, use --decimal point."
        )
    for name in marks:
        cells = columns.pop(name).compact()
        mark, doubt = (decimal, "")
        if decimal == "auto":
            mark, doubt = _settle_mark(name, cells, marks[name], clear, grid.separator)
        labels = tuple(gap_labels[name])
        gaps, numbers = _gaps_and_numbers(cells, labels, mark, name in measured)
        yield Field(name, cells, labels, gaps, numbers, grid, doubt)


def _is_one_slip(columns: Mapping[str, Cells], marks: Mapping[str, str]) -> bool:
    """Whether a long table has a decimal comma in just one cell."""
    with_commas = [columns[name] for name, mark in marks.items() if mark == "comma"]
    if len(with_commas) != 1 or len((cells := with_commas[0]).codes) < 20:
        return False
    return bool(cells.counts()[mask(pc.match_substring(cells.entries, ","))].sum() == 1)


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
    # Where semicolons separate, 987 beside 1.234 suggests thousands.
    some_bare = len(marked) < min(2000, int((~cells.among(("NA",))).sum()))
    if separator == ";" and not some_bare:
        return ("comma" if "," in example else "point"), ""
    if separator != ";" and "," not in example:
        return "point", ""
    return "point", (
        f"The column {name!r} has numbers such as {shown(example)}, where the mark may stand "
        "before decimals or between thousands. Name the decimal mark: --decimal point or "
        "--decimal comma."
    )


def _gaps_and_numbers(
    cells: Cells, labels: tuple[str, ...], mark: str, measured: bool
) -> tuple[Bools, Floats]:
    gaps = cells.among(labels)
    entries = cells.entries.filter(~gaps)
    found = parse_numbers(entries, mark)
    # A few values such as 5% or (1) are labels; many are measurements.
    if (measured or len(found) > MOST_SCALE_POINTS) and np.isnan(found).any():
        found = parse_numbers(without_ornaments(entries), mark)
    numbers = np.full(len(gaps), np.nan)
    numbers[~gaps] = found + 0.0
    codes = parse_numbers(pa.array(labels, TEXT), "point")  # The code -9 also means -9.0.
    gaps = gaps | np.isin(numbers, codes[~np.isnan(codes)])
    numbers[gaps] = np.nan
    return gaps, numbers
