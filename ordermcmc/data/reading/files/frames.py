"""DataFrames, arrays and the like, whose cells come with types."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import tidy
from ordermcmc.data.limits import check_shape
from ordermcmc.data.reading.cells import (
    TEXT,
    Cells,
    Grid,
    cell_text,
    number_cells,
    text_cells,
)
from ordermcmc.data.reading.columns.numbers import number_text
from ordermcmc.data.reading.layout.orientation import names_suggest_transpose


def as_frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    if not isinstance(source, pd.DataFrame | np.ndarray | Mapping | list | tuple):
        raise InputError(
            f"The data is a {type(source).__name__}. Give a path, a DataFrame or a 2-D array."
        )
    try:
        return pd.DataFrame(source)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The data is not a table ({error}). Give rows and columns of equal lengths."
        ) from None


def grid_of_frame(frame: pd.DataFrame, transpose: bool) -> Grid:
    if transpose:
        frame = _transposed(frame)
    check_shape(*frame.shape)
    names = [_name(label) for label in frame.columns]
    keys = {name: own for name, own in _index_levels(frame.index).items() if name not in names}
    columns = [_cells(series) for _, series in [*frame.items(), *keys.items()]]
    numbered = [n for n in frame.columns if isinstance(n, Integral) and not isinstance(n, bool)]
    grid = Grid(
        columns,
        row_numbers=np.arange(1, len(frame) + 1),
        names=[*names, *keys],
        numbered=frozenset(map(str, numbered)),
        index=[_cells(frame.index.to_series())] if frame.index.dtype.kind == "O" else [],
        row_keys=tuple(keys),
        transposed=transpose,
    )
    if not transpose and names and names_suggest_transpose(str(frame.index.name), names):
        grid.warnings.append(
            "The frame's names suggest that its variables are in rows. If so, use `transpose=True`."
        )
    return grid


def _index_levels(index: pd.Index) -> dict[str, pd.Series]:
    """Those that may hold the subject or the time: dates, named ones, and any of several."""
    found = {}
    for place in range(index.nlevels):
        level = index.get_level_values(place)
        is_date = isinstance(level, pd.DatetimeIndex | pd.PeriodIndex)
        if name := _name(level.name) or "date" * is_date or f"level_{place}" * (index.nlevels > 1):
            found[name] = level.to_series()
    return found


def _transposed(frame: pd.DataFrame) -> pd.DataFrame:
    """The variables are named by the index, or else by a first column of all-different text."""
    check_shape(*frame.shape[::-1])
    if frame.size and frame.index.dtype.kind in "iu" and frame.dtypes.iloc[0].kind == "O":
        first = pd.Index([_name(cell) for cell in frame.iloc[:, 0]])
        if first.is_unique:
            frame = frame.iloc[:, 1:].set_axis(first)
    return frame.T


def _name(label: Any) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return tidy(" ".join(_storable(str(part)) for part in parts if part is not None))


def _cells(series: pd.Series) -> Cells:
    if isinstance(series.dtype, pd.CategoricalDtype):
        cells = _coded(series.cat.codes.to_numpy(), series.cat.categories)
        return Cells(cells.codes, cells.entries, declared=True, ordered=bool(series.cat.ordered))
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind in "fiu":
        numbers = series.to_numpy(np.float64, na_value=np.nan)
        if series.dtype.kind == "f" or not (np.abs(numbers) >= 2**53).any():
            return number_cells(numbers)
    if series.dtype == object and pd.api.types.infer_dtype(series) != "string":
        # Lists cannot be hashed, and True would be merged with 1.
        series = series.map(lambda cell: _storable(cell_text(cell)), na_action="ignore")
    return _coded(*pd.factorize(series))


def _coded(codes: Any, values: Any) -> Cells:
    """Cells from places in `values`, where -1 is a gap."""
    spell = number_text if values.dtype.kind == "f" else cell_text
    texts = [_storable(spell(value)) for value in values.tolist()]
    cells = text_cells(pa.array([*texts, ""], TEXT))
    return cells.select(codes)


def _storable(text: str) -> str:
    """Python's text can hold half a surrogate pair, which no file can."""
    return text.encode(errors="backslashreplace").decode()
