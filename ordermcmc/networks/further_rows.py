"""Reading the rows with which a fitted network is updated."""

from dataclasses import replace
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.data import Dataset, read_like
from ordermcmc.data.dataset import tidy
from ordermcmc.data.reading.columns.fields import fields_of
from ordermcmc.data.reading.files.sources import open_table
from ordermcmc.data.reading.study.roles import read_interventions, read_weights
from ordermcmc.options.reading import ReadOptions, split_values


def read_further_rows(source: Any, seen: Dataset, reading: ReadOptions) -> Dataset:
    """Complete rows, with weights and interventions if they have the columns that held those."""
    new = read_like(source, seen)
    if incomplete := [column.name for column in new.all_columns if column.gaps.any()]:
        raise InputError(f"The new rows have gaps in {incomplete[0]!r}. Update with complete rows.")
    if reading.weights is None and reading.interventions is None:
        return new
    grid = open_table(source, ReadOptions(), known=[column.name for column in seen.all_columns])
    roles = weights, _ = [name and tidy(name) for name in (reading.weights, reading.interventions)]
    gaps = {name: split_values(reading.missing_values) for name in grid.names if name in roles}
    unused = [*grid.names, *seen.set_aside]
    for field in fields_of(grid, gaps, "auto", {}):
        if field.name == weights:
            new = replace(new, weights=read_weights(field))
        else:
            new = replace(new, intervened=read_interventions(field, seen.names, unused))
    return new
