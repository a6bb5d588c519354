"""A first or last row that sums up the table, known by its label or by its arithmetic."""

import re

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.data.reading.cells import Cells, Grid
from ordermcmc.data.reading.notation import bare_amounts
from ordermcmc.data.reading.numbers import own_mark, parse_numbers

_LABEL = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_FEWEST_ROWS = 6
_SAMPLE_ROWS = 200
_MOST_COLUMNS = 50
_ROUNDING = 1e-3  # A spreadsheet adds its numbers before it rounds them for the file.


def without_totals(grid: Grid) -> Grid:
    while grid.rows > 2 and (sign := _label_of_last(grid) or _arithmetic_of_last(grid)):
        grid.warnings.append(f"Passed over {grid.place(-1)}, which {sign}.")
        grid = grid.select(slice(-1))
    if sign := _arithmetic_of_last(grid.select(slice(None, None, -1))):
        grid.warnings.append(f"Passed over {grid.place(0)}, which {sign}.")
        grid = grid.select(slice(1, None))
    return grid


def _label_of_last(grid: Grid) -> str:
    last = grid.texts([-1])[0]
    place = next((place for place, cell in enumerate(last) if cell), 0)
    codes = grid.columns[place].codes
    is_label = _LABEL.fullmatch(last[place]) and np.count_nonzero(codes == codes[-1]) == 1
    return f"is headed {last[place]!r}" if is_label else ""


def _arithmetic_of_last(grid: Grid) -> str:
    """One sum could be chance, unless it stands alone in its row."""
    if grid.rows < _FEWEST_ROWS:
        return ""
    filled = [cells for cells in grid.columns if cells.texts([-1])[0]][:_MOST_COLUMNS]
    sums = sum(map(_ends_in_its_sum, filled))
    is_total = sums >= max(2, len(filled) / 2) or sums == len(filled) == 1
    return "holds the sums of the other rows" if is_total else ""


def _ends_in_its_sum(cells: Cells) -> bool:
    # A sum dwarfs the numbers just above it, which spares most columns a full reading.
    *above, last = np.abs(_numbers(cells.select(slice(-_SAMPLE_ROWS, None))))
    if not last > 1.5 * max(above):
        return False
    numbers = _numbers(cells)
    return bool(abs(numbers[:-1].sum() - numbers[-1]) <= _ROUNDING * last)


def _numbers(cells: Cells) -> Floats:
    """Each row's number, or 0 if it has none."""
    used, places = np.unique(cells.codes, return_inverse=True)
    entries = cells.entries.take(used)
    mark = "comma" if own_mark(Cells(places, entries)) == "comma" else "point"
    has_text = ~Cells(places, entries).among(())
    numbers = np.zeros(len(used))
    numbers[has_text] = parse_numbers(bare_amounts(entries.filter(has_text))[0], mark)
    return np.where(np.abs(numbers) < 1e300, numbers, 0)[places]
