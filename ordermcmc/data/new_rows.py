"""Reading new rows in the encoding of an earlier table, to predict from them."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.data import naming, transforms
from ordermcmc.data.dataset import MISSING_CODE, Column, Dataset
from ordermcmc.data.fields import Field, fields_of
from ordermcmc.data.kinds import with_levels
from ordermcmc.data.sources import open_table, source_name
from ordermcmc.options.reading import ReadOptions


def read_like(
    source: Any,
    dataset: Dataset,
    options: ReadOptions | None = None,
    *,
    skip: Collection[Hashable] = (),
) -> Dataset:
    """Every row of `source`, in order, with the columns, levels and transforms of `dataset`.

    Columns that are absent, or named in `skip`, are all gaps. Other columns are passed over.
    Of the options, only those about the file's form count.
    """
    options = options or ReadOptions()
    models = {column.name: column for column in dataset.all_columns}
    grid = open_table(source, options, known=models)
    naming.name_the_unnamed(grid)
    by_case = {name.casefold(): name for name in models if name not in grid.names}
    grid.names = [n if n in models else by_case.get(n.casefold(), n) for n in grid.names]
    present = [name for name in grid.names if name in models]
    naming.refuse_repeats(present)
    if not present:
        raise InputError(
            f"The new rows have none of the run's columns, such as {dataset.names[0]!r}. "
            "Give them a header with the same names."
        )
    if not grid.rows:
        raise InputError("The new table has no rows. Check that it was saved in full.")

    skipped = set(map(str, skip))
    gap_labels = {name: models[name].gap_labels for name in present if name not in skipped}
    measured = {name for name, model in models.items() if _is_measured(model)}
    read = {
        field.name: _encode_like(field, models[field.name])
        for field in fields_of(grid, gap_labels, options.decimal, measured)
    }
    if absent := [name for name in models if name not in read and name not in skipped]:
        listed = ", ".join(map(repr, absent[:10])) + (", ..." if len(absent) > 10 else "")
        grid.warnings.append(f"The new rows lack {listed}: those cells count as missing.")
    columns = [read.get(name) or _all_gaps(model, grid.rows) for name, model in models.items()]
    return Dataset(
        columns=tuple(columns[: len(dataset.columns)]),
        covariates=tuple(columns[len(dataset.columns) :]),
        source=source_name(source),
        rows_read=grid.rows,
        missing_cells={c.name: count for c in columns if (count := int(c.gaps.sum()))},
        warnings=tuple(grid.warnings),
    )


def _is_measured(model: Column) -> bool:
    return model.is_continuous or model.cuts is not None


def _encode_like(field: Field, model: Column) -> Column:
    values: Any
    if _is_measured(model):
        field.check_numbers("Correct it, or leave the cell empty.")
        values = field.values()
        if model.knots is not None:
            values = transforms.normal_scores(values, model.knots)
        if model.cuts is not None:
            values = transforms.bin_codes(values, model.cuts)
    else:
        cure = "The run never saw it: correct it, or leave the cell empty."
        values = with_levels(field, model.kind, model.levels, cure).values
    if model.gap_level:
        values[values == MISSING_CODE] = len(model.levels) - 1
    return replace(model, values=values)


def _all_gaps(model: Column, rows: int) -> Column:
    gap = np.nan if model.is_continuous else MISSING_CODE
    return replace(model, values=np.full(rows, gap, model.values.dtype))
