"""The columns that describe rows instead of being variables: weights and interventions."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column, spelling_hint, tidy
from ordermcmc.data.reading.cells import Grid
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.data.reading.columns.numbers import looks_numeric, number_text

_NO_TARGET = {"", "none", "-"}
_FEWEST_ROWS = 1.5


def read_weights(field: Field) -> Floats:
    cure = "Give every row a weight of 0 or more."
    field.check_numbers(cure)
    if (unfit := ~(field.numbers >= 0) & (field.cells.counts > 0)).any():
        raise InputError(f"{field.first(unfit)}, which is not a weight. {cure}")
    if not (field.numbers > 0).any():
        raise InputError(f"Every weight in the column {field.name!r} is 0. Give some rows more.")
    if np.nanmax(field.numbers) > 1e15:
        raise InputError(f"{field.first(field.numbers > 1e15)}. Give weights of at most 1e15.")
    weights = field.values()
    if (total := weights.sum()) < _FEWEST_ROWS:
        shares = weights / total
        weights = shares / (shares @ shares)
        field.grid.warnings.append(
            f"The weights in {field.name!r} sum to {total:.3g}, so they are shares and not counts. "
            f"They were scaled to Kish's effective sample size, {weights.sum():,.0f} rows."
        )
    return weights


def read_interventions(field: Field, variables: Sequence[str], unused: Collection[str]) -> Bools:
    """Which variables were set in which rows. Columns that are `unused` may be named too."""
    place_of = {name: place for place, name in enumerate(variables)}
    known = {*variables, *unused}
    cells = field.cells
    targets = np.zeros((len(variables), len(cells.entries)), np.bool_)
    for entry in np.flatnonzero(cells.counts):
        value = cells.entries[entry].as_py()
        text = tidy(value) if cells.is_text else number_text(value)
        if text not in known and field.gaps[entry]:
            continue
        if text not in known and not field.words[entry]:
            text = number_text(field.numbers[entry])
        for name in [text] if text in known else re.split(" ?; ?", text):
            if name in place_of:
                targets[place_of[name], entry] = True
            elif name not in known and name.casefold() not in _NO_TARGET:
                raise InputError(
                    f"{field.first(np.arange(len(field.gaps)) == entry)}, but there is no variable "
                    f"named {name!r}. {spelling_hint(name, variables)} Put ; between names, and "
                    "leave the cell empty where nothing was set."
                )
    return np.take(targets, cells.codes, axis=1)


def check_unnamed_interventions(
    columns: Sequence[Column], named: Collection[str], grid: Grid
) -> None:
    """Stop at a column whose labels are other columns' names, unless an option `named` it."""
    names = set(grid.names)
    holders = Counter(level for column in columns for level in column.levels)
    for column in columns:
        if column.kind != "categorical" or column.name in named:
            continue
        labels = [label for label in column.levels if label.casefold() not in _NO_TARGET]
        targets = {name for label in labels for name in re.split(" ?; ?", label)}
        if not targets or not targets <= names - {column.name}:
            continue
        # Labels such as A and B, or 1 and 2, are often names by chance.
        if any(holders[label] > 1 or looks_numeric(label) for label in labels):
            continue
        message = (
            f"The column {column.name!r} holds names of other columns, such as {min(targets)!r}. "
            f"If it says which were set from outside, use `interventions={column.name!r}`. "
            f"If it is a variable, use `categorical={column.name!r}`; or drop it with `ignore`."
        )
        if column.gaps.any() or set(column.levels) != targets:
            raise InputError(message)
        grid.warnings.append(message)  # One name in every row is as likely to be a choice made.
