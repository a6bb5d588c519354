"""CSV files that are safe to open in a spreadsheet."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ordermcmc.core.drafts import replacing

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# A sign before a number or one word, as in -1 and +ve, can call nothing and read no cell.
_HARMLESS = re.compile(r"[+-]((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[^\W\d]*)")


def inert(cell: Any) -> Any:
    """The cell, behind an apostrophe if a spreadsheet would take it for a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return "'" + cell
    return cell


def write_csv(frame: pd.DataFrame, path: Path, float_format: str = "%.8f") -> None:
    """Write UTF-8 with no live formula, replacing `path` only once all is written."""
    safe = frame.apply(_inert_column).rename(columns=inert)
    with replacing(path) as draft:
        # With CRLF, as in RFC 4180, a name that holds either character is quoted.
        safe.to_csv(draft, index=False, float_format=float_format, lineterminator="\r\n")


def _inert_column(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.map({cell: inert(cell) for cell in column.unique()})
