"""Reading new rows in the encoding of an earlier table, to predict from them."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data import transforms
from ordermcmc.data.dataset import MISSING_CODE, Column, Dataset
from ordermcmc.data.reading.columns.fields import Content, Field, fields_of
from ordermcmc.data.reading.columns.kinds import of_measurements, with_levels
from ordermcmc.data.reading.files.sources import open_table, source_name
from ordermcmc.data.reading.layout import naming
from ordermcmc.data.reading.study.new_keys import (
    at_levels,
    in_time_like,
    subjects_like,
    with_traits,
)
from ordermcmc.data.reading.study.survival import survival_times
from ordermcmc.options.reading import ReadOptions

_CURE = "Correct it, or leave the cell empty."
_NO_KEY = ("", "NA", "NaN", "NaT")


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
    events = {column.event.name: column for column in dataset.columns if column.event}
    known = events | models
    keys = [*dataset.time, *dataset.groupings, *filter(None, [dataset.cluster])]
    known |= {name: Column(name, "categorical", np.empty(0), gap_labels=_NO_KEY) for name in keys}
    grid = open_table(source, options, known=known)
    naming.name_the_unnamed(grid)
    by_case = {name.casefold(): name for name in known if name not in grid.names}
    grid.names = [n if n in known else by_case.get(n.casefold(), n) for n in grid.names]
    present = [name for name in grid.names if name in known]
    naming.refuse_repeats(present)
    if not present:
        raise InputError(
            f"The new rows have none of the run's columns, such as {dataset.names[0]!r}. "
            "Give them a header with the same names."
        )
    if not grid.rows:
        raise InputError("The new table has no rows. Check that it was saved in full.")

    skipped = {*map(str, skip), *(column.name for column in dataset.columns if column.is_hidden)}
    unread = skipped - {column.past[0] for column in models.values()}
    gap_labels = {n: known[n].gap_labels for n in present if known[n].name not in unread}
    contents = {name: _content(model) for name, model in models.items() if name not in keys}
    fields = {field.name: field for field in fields_of(grid, gap_labels, options.decimal, contents)}
    read = {n: _encode_like(fields, own) for n, own in models.items() if n in {*fields} - {*keys}}
    read |= {
        n: at_levels(models[n], fields[n].row_labels()) for n in dataset.groupings if n in fields
    }
    subjects, labels = subjects_like(dataset, fields, grid.rows)
    read = with_traits(dataset, subjects, read)
    if dataset.time:
        read = in_time_like(dataset, subjects, fields, read, options.date_format) | read
    read = {name: column for name, column in read.items() if name not in skipped}
    if absent := [name for name in models if name not in read and name not in skipped]:
        grid.warnings.append(f"The new rows lack {listed(absent)}: those cells count as missing.")
    columns = [read.get(name) or model.all_gaps(grid.rows) for name, model in models.items()]
    return Dataset(
        columns=tuple(columns[: len(dataset.columns)]),
        covariates=tuple(columns[len(dataset.columns) :]),
        source=source_name(source),
        rows_read=grid.rows,
        missing_cells={c.name: count for c in columns if (count := int(c.gaps.sum()))},
        warnings=tuple(grid.warnings),
        subjects=subjects if dataset.cluster else None,
        subject_labels=labels,
    )


def _content(model: Column) -> Content:
    if not model.is_continuous and model.cuts is None:
        return "labels"
    return "durations" if model.is_duration else "numbers"


def _encode_like(fields: Mapping[str, Field], model: Column) -> Column:
    field = fields[model.name]
    if model.event is not None:
        if model.event.name not in fields:
            field.grid.warnings.append(
                f"The new rows lack {model.event.name!r}, so each {model.name!r} counts as the "
                "time of an event unless it is written as >400 is."
            )
        read = survival_times(field, model.event, fields.get(model.event.name))
    elif model.cuts is not None:
        read = _binned_like(field, model.levels, model.cuts)
    elif model.is_continuous:
        field.check_numbers(_CURE)
        read = of_measurements(field)
    else:
        read = with_levels(field, model.kind, model.levels, f"The run never saw it. {_CURE}")
    values = read.values
    if model.knots is not None:
        values = transforms.normal_scores(values, model.knots)
    if model.gap_level:
        values[values == MISSING_CODE] = len(model.levels) - 1
    return model.with_values(values, read.censored)


def _binned_like(field: Field, levels: tuple[str, ...], cuts: Floats) -> Column:
    """Each cell is a measurement, or the label of a bin."""
    named = field.cells.among(levels) & ~field.gaps
    measured = replace(field, gaps=field.gaps | named, doubt="" if named.any() else field.doubt)
    measured.check_numbers(_CURE)
    places = np.full(len(named), MISSING_CODE, np.int16)
    places[named] = [levels.index(label) for label in field.labels(named)]
    codes = places[field.cells.codes]
    cut = transforms.bin_codes(of_measurements(measured), cuts)
    return Column(field.name, "ordinal", np.where(codes == MISSING_CODE, cut, codes))
