"""Whether a row holds names, judged by how well it would fit among the rows below it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from ordermcmc.data.reading.numbers import looks_numeric


@dataclass(frozen=True)
class Fit:
    """How many of a row's cells are like those below, unlike them, and words above numbers."""

    like: int
    unlike: int
    over_numbers: int

    @property
    def is_data(self) -> bool:
        return self.like > self.unlike and 2 * self.over_numbers < self.like


def fit_of(row: Sequence[str], below: Sequence[Sequence[str]], gaps: Collection[str]) -> Fit:
    unequal = [other for other in below if other != row]
    if len(unequal) > 0.9 * len(below):  # A few copies of the row may be a repeated header.
        below = unequal
    verdicts: Counter[str] = Counter()
    for place, cell in enumerate(row):
        others = [other[place] for other in below if other[place] and other[place] not in gaps]
        if cell and cell not in gaps and others:
            verdicts[_verdict(cell, others)] += 1
    over_numbers = verdicts["over numbers"]
    return Fit(verdicts["like"], verdicts["unlike"] + over_numbers, over_numbers)


def is_series(row: Sequence[str]) -> bool:
    """Whether the cells are 0, 1, 2... or 1, 2, 3... or a, b, c..., in any order."""
    cells = {cell.lower() for cell in row if cell}
    count = sum(map(bool, row))
    runs = (range(count), range(1, count + 1), ascii_lowercase[:count])
    return len(cells) == count > 1 and any(cells == set(map(str, run)) for run in runs)


def _verdict(cell: str, others: list[str]) -> str:
    seen = Counter(others)
    if cell in seen:
        return "like"
    numeric = [text for text in seen if looks_numeric(text)]
    if sum(seen[text] for text in numeric) > len(others) / 2:
        if not looks_numeric(cell):
            return "over numbers"
        return "unlike" if _is_out_of_place(cell, numeric) else "like"
    if _outline(cell) in {_outline(text) for text in seen} and len(seen) > len(others) / 2:
        return "like" if re.search(r"\d", cell) else "unknown"  # An id or a date among its kind.
    return "unlike" if len(seen) <= len(others) / 2 else "unknown"


def _is_out_of_place(cell: str, numbers: list[str]) -> bool:
    """A year or an id as a name: a whole number among fractions, or with other digits."""
    if not cell.isdecimal():
        return False
    lengths = [len(number) for number in numbers if number.isdecimal()]
    return not lengths or not min(lengths) - 1 <= len(cell) <= max(lengths) + 1


def _outline(text: str) -> str:
    return re.sub(r"\d+", "0", text.casefold())
