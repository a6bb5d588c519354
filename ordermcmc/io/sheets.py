"""CSV files that are safe to open in a spreadsheet."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np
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
    columns = [_cells(column, float_format) for _, column in frame.items()]
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        # With CRLF, as in RFC 4180, a name that holds either character is quoted.
        writer = csv.writer(file, lineterminator="\r\n")
        writer.writerow(map(inert, frame.columns))
        writer.writerows(zip(*columns, strict=True))


def _cells(column: pd.Series, float_format: str) -> list[Any]:
    """Each value is spelt once: most of a wide run's pairs have a probability of 0."""
    codes, values = pd.factorize(column)
    spell = float_format.__mod__ if pd.api.types.is_float_dtype(column) else inert
    spelt = np.fromiter([*map(spell, values.tolist()), ""], object)  # A gap has the code -1.
    return list(spelt[codes])
