"""Spreadsheets: xlsx, xls and ods."""

import io
import re
import zipfile
from dataclasses import replace
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.data import limits
from ordermcmc.data.reading.cells import Grid, cell_text, grid_of_rows
from ordermcmc.options.reading import ReadOptions

_VALUED_CELL = re.compile(
    rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)><(?:\w+:)?(?:v|is|f)\b'
)


def is_workbook(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_workbook(content: bytes, options: ReadOptions) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    merges = True
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_sheet_sizes(archive)
            merges = "content.xml" not in archive.namelist()  # An ods file cannot list them.
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise InputError(
                f"There is no sheet named {options.sheet!r}. "
                f"Give `sheet` one of: {', '.join(map(repr, book.sheet_names))}."
            )
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = visible if options.sheet is None else [options.sheet]
        sheet, warnings = _main_sheet(
            [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
        )
        limits.check_shape(sheet.total_height, sheet.total_width, limits.BYTES_PER_SHEET_CELL)
        rows = _rows(sheet, merges)[options.skip_rows :]
    except CalamineError as error:
        raise InputError(
            f"The workbook cannot be opened ({error}). Save it again, without a password."
        ) from None
    grid = grid_of_rows(([_text(cell) for cell in row] for row in rows), options.skip_rows + 1)
    return replace(grid, lengths=None, warnings=warnings)


def _check_sheet_sizes(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one far value in a tiny file can fill memory."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            rows, last = 0, b""
            for cell in _VALUED_CELL.finditer(archive.read(name)):
                rows, last = max(rows, int(cell[2])), max(last, cell[1].rjust(3, b"@"))
            width = sum((letter - 64) * 26**n for n, letter in enumerate(last[::-1]))
            limits.check_shape(rows, width, limits.BYTES_PER_SHEET_CELL)


def _main_sheet(sheets: list[Any]) -> tuple[Any, list[str]]:
    """The sheet that is much the largest: the others are taken for notes."""
    if not sheets:
        raise InputError("The workbook has no sheets. Check that it was saved in full.")
    sheets = sorted(sheets, key=lambda sheet: -sheet.height * sheet.width)
    main, others = sheets[0], [sheet for sheet in sheets[1:] if sheet.height and sheet.width]
    if not others:
        return main, []
    listed = ", ".join(repr(sheet.name) for sheet in others)
    if 2 * others[0].height * others[0].width > main.height * main.width:
        raise InputError(
            f"The workbook has several tables: {main.name!r}, {listed}. Choose one with `sheet`."
        )
    return main, [f"Read the sheet {main.name!r}, not {listed}. Choose another with `sheet`."]


def _rows(sheet: Any, merges: bool) -> list[list[Any]]:
    """The cells as they appear: one that is merged down a column holds in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in (merges and sheet.merged_cell_ranges) or ():
        for row in rows[top + 1 : bottom + 1]:
            if left == right < len(row):
                row[left] = rows[top][left]
    return rows


def _text(cell: Any) -> str:
    return str(cell).upper() if isinstance(cell, bool) else cell_text(cell)
