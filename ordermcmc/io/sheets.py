"""CSV files that are safe to open in a spreadsheet."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordermcmc.core.drafts import replacing

ROWS_AT_ONCE = 1 << 20
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# A sign before a number or one word, as in -1 and +ve, can call nothing and read no cell.
_HARMLESS = re.compile(r"[+-]((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[^\W\d]*)")


def inert(cell: Any) -> Any:
    """The cell, behind an apostrophe if a spreadsheet would take it for a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return "'" + cell
    return cell


def write_csv(
    table: pd.DataFrame | Iterable[pd.DataFrame], path: Path, float_format: str = "%.8f"
) -> None:
    """Write UTF-8 with no live formula, replacing `path` only once all is written.

    A long table may come in parts.
    """
    if isinstance(table, pd.DataFrame):
        firsts = range(0, len(table) or 1, ROWS_AT_ONCE)
        table = [table.iloc[first : first + ROWS_AT_ONCE] for first in firsts]
    with replacing(path) as draft, draft.open("wb") as file:
        for part in table:
            if not file.tell():
                file.write(",".join(map(_field, part.columns)).encode() + b"\r\n")
            columns = [_fields(column, float_format) for _, column in part.items()]
            lines = pc.binary_join_element_wise(*columns, b",")
            if len(columns) == 1:  # A blank line would be no row.
                lines = pc.replace_substring_regex(lines, b"^$", b'""')
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), b"\r\n")
            file.writelines([text[0].as_buffer(), b"\r\n"] if len(part) else [])


def _field(cell: Any) -> str:
    """Quoted as in RFC 4180."""
    text = str(inert(cell))
    return '"' + text.replace('"', '""') + '"' if re.search('[",\r\n]', text) else text


def _fields(column: pd.Series, float_format: str) -> pa.Array:
    """Each value is spelt once: most of a wide run's pairs have a probability of 0."""
    codes, values = pd.factorize(column)
    spell = float_format.__mod__ if pd.api.types.is_float_dtype(column) else _field
    spelt = pa.array([*map(spell, values.tolist()), ""], pa.binary())
    return spelt.take(np.where(codes < 0, len(values), codes))
