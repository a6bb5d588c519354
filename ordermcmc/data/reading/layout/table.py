"""Finding the table in a file: its header, and the title above it."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import tidy
from ordermcmc.data.limits import check_shape
from ordermcmc.data.reading.cells import Cells, Grid, grid_of_rows, join_cells, narrow, shown
from ordermcmc.data.reading.columns.numbers import looks_numeric
from ordermcmc.data.reading.layout.header import fit_of, is_series
from ordermcmc.data.reading.layout.margins import without_notes
from ordermcmc.options.reading import ReadOptions, split_values

_MOST_TITLE_ROWS = 30


def find_table(grid: Grid, options: ReadOptions, known: Collection[str] = ()) -> Grid:
    """Name a file's columns and keep its rows of data. `known` are names to be expected."""
    gaps = split_values(options.missing_values)
    grid = _without_title(without_blanks(grid, bool(known)), options, gaps, known)
    if grid.lengths is not None:
        grid = without_notes(grid, gaps)
    grid = _squared(grid)
    if options.transpose:
        grid = _transposed(without_notes(grid, gaps))
    if not _has_header(grid, options, gaps, known):
        return replace(grid, names=[f"V{n + 1}" for n in range(len(grid.columns))])
    names = [tidy(cell) for cell in grid.texts(slice(1))[0]]
    return replace(grid.select(slice(1, None)), names=names)


def without_blanks(grid: Grid, keep_full_length: bool = False) -> Grid:
    """New rows may have nothing but gaps, so for them only empty lines are blank."""
    keep = np.zeros(grid.rows, np.bool_)
    for cells in grid.columns:
        if not keep.all():
            keep |= cells.filled()
    if not keep.any():
        raise InputError("The file is empty. Check that it was saved in full.")
    if keep_full_length:
        whole = True if grid.lengths is None else grid.lengths == grid.lengths.max()
        keep |= np.logical_or.accumulate(keep) & whole
    return grid if keep.all() else grid.select(keep)


def _without_title(
    grid: Grid, options: ReadOptions, gaps: list[str], known: Collection[str]
) -> Grid:
    """A title has fewer cells than the table's first row, which must then look like names."""
    if options.header == "no":
        return grid
    rows = grid.sample()
    filled = [sum(map(bool, row)) for row in rows]
    usual = np.median(filled)
    if grid.lengths is not None:  # The commas or spaces in a long title can make too many cells.
        too_long = grid.lengths[: len(rows)] > np.median(grid.lengths)
        filled = np.where(too_long, np.minimum(filled, usual - 0.5), filled).tolist()
    start = 0
    for place, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        above = filled[:place]
        if set(row) & set(known):
            start = place
            break
        if place and not known and filled[place] >= usual and max(above) < filled[place]:
            fit = fit_of(row, rows[place + 1 :], gaps)
            is_title = max(above) == 1 and filled[place] > 2
            if is_title or (fit.unlike > 2 * fit.like) or (max(above) == 1 and is_series(row)):
                start = place
                break
    return grid.passing_over(np.arange(grid.rows) < start, "a title. Set this with `skip_rows`")


def _squared(grid: Grid) -> Grid:
    """Refuse ragged rows, and drop columns that have neither a name nor a cell."""
    used = [bool(cells.filled().any()) for cells in grid.columns]
    if grid.lengths is not None and grid.rows > 1:
        width = len(used) - used[::-1].index(True)
        lengths = np.minimum(grid.lengths, width)
        if (lengths[1:] == lengths[0] + 1).all() and _is_all_different(grid.columns[0]):
            return _with_row_names(replace(grid, columns=grid.columns[:width]))
        if (odd := lengths != lengths[0]).any():
            row = int(odd.argmax())
            raise InputError(
                f"The rows are ragged: {grid.place(row)} has {grid.lengths[row]} cells, but "
                f"{grid.place(0)} has {grid.lengths[0]}. Give every row the same number, with "
                f"quotes round any cell that holds {grid.separator!r}; or use `skip_rows` or "
                "`separator`."
            )
    columns = [cells for cells, keep in zip(grid.columns, used, strict=True) if keep]
    return replace(grid, columns=columns, lengths=None)


def _is_all_different(cells: Cells) -> bool:
    codes = cells.codes[1:]
    return len(np.unique(codes)) == len(codes) > 1 and not re.fullmatch(
        r"-?\d+\.\d+", cells.texts([1])[0]
    )


def _with_row_names(grid: Grid) -> Grid:
    """R writes no name above its row names, so each name belongs one column further right."""
    names = ["", *grid.texts(slice(1))[0][:-1]]
    top = grid_of_rows([names]).columns
    below = grid.select(slice(1, None)).columns
    columns = [join_cells(pair) for pair in zip(top, below, strict=True)]
    return replace(grid, columns=columns, lengths=None)


def _transposed(grid: Grid) -> Grid:
    check_shape(len(grid.columns), grid.rows)
    every = join_cells(grid.columns)
    columns = []
    for codes in every.codes.reshape(len(grid.columns), grid.rows).T:
        used, places = np.unique(codes, return_inverse=True)
        columns.append(Cells(narrow(places, len(used)), every.entries.take(used)))
    numbers = np.arange(1, len(grid.columns) + 1)
    return replace(grid, columns=columns, row_numbers=numbers, transposed=True)


def _has_header(grid: Grid, options: ReadOptions, gaps: list[str], known: Collection[str]) -> bool:
    if options.header != "auto":
        return options.header == "yes"
    first, *below = grid.sample()
    whole_row = grid.texts(slice(1))[0]
    if known:
        numbered = all(re.fullmatch(r"V\d+", name) for name in known)
        return not numbered or any(cell.upper() in known for cell in whole_row)
    fit = fit_of(first, below, gaps)
    cells = ", ".join(map(shown, first[:4])) + (", ..." if len(first) > 4 else "")
    if fit.is_data and not is_series(whole_row):
        grid.warnings.append(
            f"Took {grid.place(0)} ({cells}) for data, and named the columns V1, V2 and so on. "
            "If it holds the names, use `header='yes'`."
        )
        return False
    if not fit.over_numbers and (3 * fit.like > fit.unlike or all(map(looks_numeric, first))):
        grid.warnings.append(
            f"Took {grid.place(0)} ({cells}) for the names. If it is data, use `header='no'`."
        )
    return True
