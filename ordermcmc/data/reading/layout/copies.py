"""Tables that hold their rows several times over, as stacked imputations do."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.data.reading.columns.fields import Field

_COPY_NAME = re.compile(r"[._](imp|mi_m|mj)|_?imputation_?(no|nr|num|number)?", re.IGNORECASE)
_FEWEST_ROWS = 10


def refuse_copies(fields: Mapping[str, Field], named: Collection[str | None]) -> None:
    """Stop at a column whose name, or the parts into which it cuts the table, show copies."""
    for field in (own for name, own in fields.items() if name not in named):
        sizes = field.counts[field.counts > 0]
        is_named = len(sizes) > 2 and field.is_whole and _COPY_NAME.fullmatch(field.name)
        is_even = len(sizes) > 1 and _FEWEST_ROWS <= sizes.min() == field.grid.rows / len(sizes)
        if is_named or (is_even and _parts_agree(field, fields.values())):
            raise InputError(
                f"The column {field.name!r} seems to number {len(sizes)} copies of the same rows, "
                "such as stacked imputations, which would overstate the evidence. Give the rows "
                "once, with their gaps: a run averages over those. If they are no copies, name the "
                "column with `categorical`."
            )


def _parts_agree(part: Field, every: Iterable[Field]) -> bool:
    """Whether most rows have the same cell in every part, in each column, measurements too."""
    fields = [own for own in every if own is not part]
    rows = np.argsort(part.cells.codes, kind="stable").reshape(np.count_nonzero(part.counts), -1)
    cells = (own.cells.codes if own.words.any() else own.values() for own in fields)
    agree = all(np.mean(np.fmax.reduce(c[rows]) == np.fmin.reduce(c[rows])) > 0.6 for c in cells)
    return agree and sum(not own.is_whole for own in fields) > 1
