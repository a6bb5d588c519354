"""Rows of text among the data: notes, further header rows, and copies of the header."""

from collections.abc import Collection

import numpy as np

from ordermcmc.core.arrays import Bools
from ordermcmc.data.reading.cells import SAMPLE_ROWS, Grid
from ordermcmc.data.reading.columns.numbers import looks_numeric
from ordermcmc.data.reading.layout.header import fit_of, is_series

_MOST_NOTES = 30
_MOST_HEADER_ROWS = 3
KEEP = "To keep every row, use `keep_rows=True`"


def without_text_rows(grid: Grid, gaps: Collection[str]) -> Grid:
    grid = grid.passing_over(_copies_of_header(grid), f"the header again. {KEEP}")
    heading = np.arange(grid.rows) < _further_header_rows(grid, gaps)
    return without_notes(grid.passing_over(heading, f"units or a second header. {KEEP}"), gaps)


def without_notes(grid: Grid, gaps: Collection[str]) -> Grid:
    """While the rows have `lengths`, only one that is too short or too long can be a note."""
    end = grid.rows
    usual = None if grid.lengths is None else grid.lengths[0]
    while end > max(2, grid.rows - _MOST_NOTES):
        *above, row = grid.sample(max(0, end - SAMPLE_ROWS), end)
        if not _is_note(row, above, gaps, is_ragged=usual is not None):
            break
        end -= 1
    if grid.lengths is not None and (grid.lengths[end:] == usual).all():
        return grid
    return grid.passing_over(np.arange(grid.rows) >= end, "notes")


def _is_note(
    row: list[str], above: list[list[str]], gaps: Collection[str], is_ragged: bool
) -> bool:
    """It fits the table badly, and starts with prose, is mostly empty, or counts the labels."""
    filled = [place for place, cell in enumerate(row) if cell and cell not in gaps]
    if not filled or looks_numeric(start := row[filled[0]]):
        return False
    fit = fit_of(row, above, gaps)
    usual_length = np.quantile([len(other[filled[0]]) for other in above], 0.9)
    if " " in start and len(start) > 1.5 * usual_length:
        return fit.like < fit.unlike + (is_ragged and not row[-1])
    counts_labels = fit.unlike > 1 and any(map(looks_numeric, row))
    return not fit.like and (counts_labels or len(filled) <= len(row) / 2)


def _further_header_rows(grid: Grid, gaps: Collection[str]) -> int:
    """How many first rows have no cell that fits its column, and several that do not."""
    rows = grid.sample()
    below = rows[_MOST_HEADER_ROWS:]
    for count, row in enumerate(rows[:_MOST_HEADER_ROWS]):
        fit = fit_of(row, below, gaps)
        if fit.like or not (fit.over_numbers or (fit.unlike > 2 and len(below) > 10)):
            return count
    return _MOST_HEADER_ROWS if below else 0


def _copies_of_header(grid: Grid) -> Bools:
    """Files that were joined end to end repeat their header."""
    copies, most = np.ones(grid.rows, np.bool_), 0
    for cells, name in zip(grid.columns, grid.names, strict=True):
        if name and copies.any():
            named = (cells.among([name]) & ~cells.among(()))[cells.codes]
            copies, most = copies & named, max(most, named.sum())
    # Names that are also labels make rows like the header that may well be data.
    return copies & (most == copies.sum() and not is_series(grid.names))
