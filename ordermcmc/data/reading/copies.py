"""Tables that hold their rows several times over, as stacked imputations do."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.data.reading.fields import Field

_COPY_NAME = re.compile(r"[._]*(imp|imputation|mi_m|mj)_?(no|nr|num|number)?", re.IGNORECASE)
_FEWEST_ROWS = 10


def refuse_copies(fields: Mapping[str, Field], named: Collection[str | None]) -> None:
    """Stop at a column that cuts the table into equal parts, if its name or they show copies."""
    for field in (own for name, own in fields.items() if name not in named):
        sizes = field.counts[field.counts > 0]
        if len(sizes) < 2 or not _FEWEST_ROWS <= sizes[0] == sizes.mean() == sizes.max():
            continue
        others = [own for own in fields.values() if own is not field]
        if field.present == field.grid.rows and (
            _COPY_NAME.fullmatch(field.name) or _agree(others, field.cells.codes, len(sizes))
        ):
            raise InputError(
                f"The column {field.name!r} seems to number {len(sizes)} copies of the same rows, "
                "such as stacked imputations, which would overstate the evidence. Give the rows "
                "once, with their gaps: a run averages over those. If they are no copies, name the "
                "column with `categorical`."
            )


def _agree(fields: list[Field], parts: np.ndarray, count: int) -> bool:
    """Whether most rows have the same cell in every part, in each column, measurements too."""
    rows = np.argsort(parts, kind="stable").reshape(count, -1)
    cells = (own.cells.codes if own.words.any() else own.values() for own in fields)
    agree = all(np.mean(np.fmax.reduce(c[rows]) == np.fmin.reduce(c[rows])) > 0.6 for c in cells)
    return agree and sum(not own.is_whole for own in fields) > 1
