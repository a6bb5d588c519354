"""Whether a row belongs to the table, judged by how well it would fit among other rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from ordermcmc.data.reading.cells import SAMPLE_ROWS, Grid
from ordermcmc.data.reading.columns.numbers import looks_numeric

_MISFITS = ("unlike", "over numbers")


@dataclass(frozen=True)
class HeaderFit:
    """How many of a row's cells are like the others, unlike them, and words among numbers."""

    like: int
    unlike: int
    over_numbers: int

    @property
    def is_data(self) -> bool:
        return self.like > self.unlike and 2 * self.over_numbers < self.like


def fit_of(row: Sequence[str], below: Sequence[Sequence[str]], gaps: Collection[str]) -> HeaderFit:
    unequal = [other for other in below if other != row]
    if len(unequal) > 0.9 * len(below):  # A few copies of the row may be a repeated header.
        below = unequal
    verdicts: Counter[str] = Counter()
    for cell, *column in zip(row, *below, strict=False):
        others = [other for other in column if other and other not in gaps]
        if cell and cell not in gaps and others:
            verdicts[_verdict(cell, others)] += 1
    over_numbers = verdicts["over numbers"]
    return HeaderFit(verdicts["like"], verdicts["unlike"] + over_numbers, over_numbers)


def is_stranger(grid: Grid, row: int, end: int, gaps: Collection[str]) -> bool:
    """Whether a row has a label, or lacks one, where none of the rows just before `end` does."""
    for cells in [*grid.columns[:5], *grid.index]:
        if cells.is_text:
            [cell], others = cells.texts([row]), cells.texts(slice(max(0, end - SAMPLE_ROWS), end))
            if cell in others or (looks_numeric(cell) and any(map(looks_numeric, others))):
                continue
            if not cell or (cell not in gaps and _verdict(cell, others) in _MISFITS):
                return True
    return False


def is_series(row: Sequence[str]) -> bool:
    """Whether the cells are 0, 1, 2... or 1, 2, 3... or a, b, c..., in any order."""
    cells = {cell.lower() for cell in row if cell}
    count = sum(map(bool, row))
    runs = (range(count), range(1, count + 1), ascii_lowercase[:count])
    return len(cells) == count > 1 and any(cells == set(map(str, run)) for run in runs)


def _verdict(cell: str, others: list[str]) -> str:
    if cell in others:
        return "like"
    seen = Counter(others)
    numbers = list(filter(looks_numeric, seen))
    if sum(seen[text] for text in numbers) > len(others) / 2:
        if not looks_numeric(cell):
            return "over numbers"
        return "unlike" if _is_out_of_place(cell, numbers) else "like"
    outlines = set(map(_outline, seen))
    if _outline(cell) in outlines and re.search(r"\d", cell):
        return "like"  # An id or a date among its kind.
    return "unlike" if len(outlines) <= len(others) / 2 else "unknown"


def _is_out_of_place(cell: str, numbers: list[str]) -> bool:
    """A year or an id as a name: a whole number among fractions, or with other digits."""
    if not cell.isdecimal():
        return False
    lengths = [len(number) for number in numbers if number.isdecimal()]
    return not lengths or not min(lengths) - 1 <= len(cell) <= max(lengths) + 1


def _outline(text: str) -> str:
    return re.sub(r"\d[\d.,]*", "0", text.casefold())
