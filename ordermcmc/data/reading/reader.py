"""From a file, frame or array to a Dataset."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.core.errors import InputError
from ordermcmc.data import transforms
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.data.patterns import with_columns_named
from ordermcmc.data.reading.cells import Grid
from ordermcmc.data.reading.columns.fields import Content, Field, fields_of
from ordermcmc.data.reading.columns.kinds import as_categories, encode
from ordermcmc.data.reading.columns.scales import with_scales
from ordermcmc.data.reading.columns.skips import with_skips_as_levels
from ordermcmc.data.reading.files.sources import open_table, source_name
from ordermcmc.data.reading.layout import margins, naming, orientation
from ordermcmc.data.reading.layout.copies import refuse_copies
from ordermcmc.data.reading.layout.totals import summary_rows
from ordermcmc.data.reading.study.keys import find_study
from ordermcmc.data.reading.study.roles import (
    check_unnamed_interventions,
    read_interventions,
    read_weights,
)
from ordermcmc.data.reading.study.spells import (
    joined_spells,
    refuse_changing_spells,
    refuse_unnamed_spells,
)
from ordermcmc.data.reading.study.survival import read_event, survival_times
from ordermcmc.data.study import Study, with_study
from ordermcmc.data.subjects import with_subjects_settled
from ordermcmc.options.reading import COLUMN_LISTS, ReadOptions, split_values


def read_dataset(
    source: Any,
    options: ReadOptions | None = None,
    check_columns: Callable[[int], None] | None = None,
    *,
    guesses_keys: bool = False,
) -> Dataset:
    """Read a path, an open file, a DataFrame or a 2-D array. Bad input raises InputError.

    `check_columns` hears the number of columns before the slow part, and may refuse it. With
    `guesses_keys`, a cluster and a time are looked for where the options name none.
    """
    options = options or ReadOptions()
    grid = open_table(source, options)
    if check_columns:
        check_columns(len(grid.columns) - len(options.ignore))
    if grid.columns and not options.keep_rows:
        grid = margins.without_text_rows(grid, split_values(options.missing_values))
    unnamed = naming.name_the_unnamed(grid)
    naming.refuse_repeats(grid.names)
    if not grid.rows:
        raise InputError("The table has no rows of data. Check that it was saved in full.")
    options = with_columns_named(options, grid.names)
    dataset, declared, study = _encode_columns(grid, unnamed, options, guesses_keys)
    dataset = with_scales(dataset, {*declared, *options.categorical, *study.groupings})
    if study.subjects is not None and not study.names_series:
        dataset = with_subjects_settled(dataset, study.subjects, study.subject_labels)
    if options.missing == "auto" and dataset.missing_cells:
        dataset = with_skips_as_levels(dataset)
    dataset = with_study(_without_constants(dataset, options), study, options, guesses_keys)
    dataset = _without_constants(_without_unused_rows(dataset, declared, options), options)
    dataset = _transformed(dataset, options)
    set_aside = {name: dataset.set_aside[name] for name in grid.names if name in dataset.set_aside}
    return replace(dataset, source=source_name(source), set_aside=set_aside, options=options)


def _encode_columns(
    grid: Grid, unnamed: list[str], options: ReadOptions, guesses_keys: bool
) -> tuple[Dataset, set[str], Study]:
    """Every row and every usable column, and the names of those whose levels were declared."""
    levels = naming.listed_levels(options, grid.names)
    set_aside = dict.fromkeys(options.ignore, "it was named by `ignore`")
    mentioned = {name for option in COLUMN_LISTS for name in getattr(options, option)}
    columns, declared = [], set(levels)
    grid, fields = _data_rows(grid, levels, options)
    entries = np.zeros(0)
    if options.entry:
        is_last, entries = _joined_spells(grid, fields, options)
        grid, fields = _data_rows(grid.select(is_last), levels, replace(options, keep_rows=True))
        set_aside[fields.pop(options.entry).name] = "it was named by `entry`"
    grid.columns.clear()
    weights, targets = (fields.pop(n or "", None) for n in (options.weights, options.interventions))
    settled = {}
    for pair in options.survival_pairs:
        time = _take_survival(pair, fields, grid, options)
        refuse_unnamed_spells(time, fields)
        spells = np.array([entries, time.values]) if entries.any() else None
        settled[time.name] = replace(time, spells=spells)
    named = {*mentioned, *levels, *settled, *unnamed}
    refuse_copies(fields, named)
    study = find_study(fields, options, [n for n in fields if guesses_keys and n not in named])
    if entries.any() and study.subjects is not None:
        refuse_changing_spells(settled[time.name], study.subjects, str(study.cluster))
    settled |= {name: as_categories(fields[name], options) for name in study.groupings}
    covariates = {*options.covariate, *study.groupings}
    for name in (*options.time, *[study.cluster] * (not study.names_series)):
        fields.pop(name or "", None)
    row_labels = None
    for name in list(fields):
        field = fields.pop(name)  # Each column's memory is free for the next.
        if name in grid.row_keys and name not in {*mentioned, *settled}:
            result: Column | str = "it is the frame's index"
        elif name in unnamed and name not in {*mentioned, *settled}:
            result = _set_aside_unnamed(field)
        else:
            result = settled.get(name) or encode(field, options, levels.get(name))
        if isinstance(result, str):
            set_aside[name] = result
            if name == grid.names[0] and field.words.sum() == grid.rows and "dates" not in result:
                row_labels = field
            continue
        if name in options.categorical:
            result = replace(result, kind="categorical")
        if field.cells.declared:
            declared.add(name)
        result = replace(result, numbered=name in grid.numbered, gap_labels=field.gap_labels)
        columns.append(replace(result, description=grid.descriptions.get(name) or ""))

    variables = tuple(column for column in columns if column.name not in covariates)
    names = [column.name for column in variables]
    all_numbers = len(names) > 2 and all(column.kind != "categorical" for column in variables)
    if row_labels is not None and all_numbers and not options.transpose:
        orientation.check_orientation(row_labels, names)
    if options.interventions is None:
        check_unnamed_interventions(variables, mentioned | set(levels), grid)
    dataset = Dataset(
        columns=variables,
        covariates=tuple(column for column in columns if column.name in covariates),
        weights=None if weights is None else read_weights(weights),
        intervened=None if targets is None else read_interventions(targets, names, grid.names),
        groupings=study.groupings,
        rows_read=grid.rows,
        missing_cells={c.name: count for c in columns if (count := int(c.gaps.sum()))},
        set_aside=set_aside,
        warnings=tuple(dict.fromkeys(grid.warnings)),
    )
    return dataset, declared, study


def _take_survival(
    pair: tuple[str, str], fields: dict[str, Field], grid: Grid, options: ReadOptions
) -> Column:
    """The event's field is used up."""
    time, event, labels = naming.survival_columns(*pair, options, grid.names)
    outcomes = fields.pop(event)
    return survival_times(fields[time], read_event(outcomes, labels, options), outcomes)


def _joined_spells(
    grid: Grid, fields: dict[str, Field], options: ReadOptions
) -> tuple[Bools, Floats]:
    time = _take_survival(options.survival_pairs[0], fields, grid, options)
    if options.entry == time.name or options.entry not in fields:
        raise InputError(
            f"The column {options.entry!r} is named by `entry`. Give it no other role."
        )
    others = [own for name, own in fields.items() if name not in (time.name, options.entry)]
    others = [own for own in others if own.name not in grid.row_keys]
    return joined_spells(time, fields[options.entry], others)


def _data_rows(
    grid: Grid, levels: dict[str, list[str]], options: ReadOptions
) -> tuple[Grid, dict[str, Field]]:
    """The grid without rows of totals and the like, and the columns that are not ignored."""
    gap_labels = {
        name: [label for label in labels if label not in levels.get(name, ())]
        for name, labels in naming.gap_labels(options, grid.names).items()
        if name not in options.ignore
    }
    contents: dict[str, Content] = {
        **dict.fromkeys([*options.categorical, *options.ordinal, *levels], "labels"),
        **dict.fromkeys([*options.continuous, *options.survival[::2]], "numbers"),
    }
    gaps = split_values(options.missing_values)
    while True:
        fields = list(fields_of(grid, gap_labels, options.decimal, contents))
        if options.keep_rows or not (summaries := summary_rows(grid, fields, gaps)).any():
            return grid, {field.name: field for field in fields}
        grid = grid.passing_over(summaries, f"totals or other statistics. {margins.KEEP}")


def _set_aside_unnamed(field: Field) -> str:
    if field.name == field.grid.names[0] and np.count_nonzero(field.counts) == field.grid.rows:
        return "it has no name, like an index"
    if field.present:
        field.grid.warnings.append(
            f"Set aside {field.name!r}, which has cells but no name. To use it, give it one."
        )
    return "it has no name"


def _is_constant(column: Column, options: ReadOptions) -> bool:
    if column.is_continuous:
        return not np.fmin.reduce(column.values) < np.fmax.reduce(column.values)
    gaps_count = options.missing == "category" and bool(column.gaps.any())
    return len(column.levels) + gaps_count < 2


def _without_constants(dataset: Dataset, options: ReadOptions) -> Dataset:
    constant = {
        column.name: "it is constant"
        + (", but for gaps, which `missing='category'` would count" if column.gaps.any() else "")
        for column in dataset.all_columns
        if _is_constant(column, options)
    }
    dataset = replace(dataset.without(constant), set_aside=dataset.set_aside | constant)
    if len(dataset.columns) < 2:
        raise InputError(_too_few_columns(dataset))
    return dataset


def _too_few_columns(dataset: Dataset) -> str:
    has = f"only one usable column, {dataset.names[0]!r}" if dataset.names else "no usable column"
    reasons = [f"{name!r} was set aside: {why}. " for name, why in dataset.set_aside.items()]
    cure = "Name a column's type to keep it." if reasons else "Check the file's `separator`."
    names = [*dataset.names, *dataset.set_aside]
    if len(names) == 1 and re.search("[,;\t]", names[0]):
        cure = "Each line was read as one cell: remove any quotes round it, or give `separator`."
    return f"The table has {has}, and a network needs two. {''.join(reasons[:5])}{cure}"


def _without_unused_rows(dataset: Dataset, declared: set[str], options: ReadOptions) -> Dataset:
    """Drop the rows that weigh nothing, and those with gaps if the user asked for that."""
    keep = np.ones(dataset.rows, np.bool_) if dataset.weights is None else dataset.weights > 0
    warnings = dataset.warnings
    if options.missing == "drop" and dataset.has_gaps:
        complete = ~reduce(np.logical_or, (column.gaps for column in dataset.all_columns))
        keep &= complete
        if keep.sum() < 2:
            worst = max(dataset.missing_cells, key=dataset.missing_cells.__getitem__)
            raise InputError(
                f"`missing='drop'` leaves {keep.sum()} of {dataset.rows:,} rows. Use "
                f"`missing='impute'`, or `ignore` the columns with most gaps, such as {worst!r}."
            )
        warnings += (f"Dropped {(~complete).sum():,} of {dataset.rows:,} rows for their gaps.",)
    if keep.all():
        return dataset
    columns = (transforms.keep_rows(c, keep, c.name in declared) for c in dataset.all_columns)
    return dataset.take(keep).with_columns(columns, warnings=warnings)


def _transformed(dataset: Dataset, options: ReadOptions) -> Dataset:
    def transformed(column: Column) -> Column:
        if column.spells is not None:
            column = transforms.restarted(column, dataset.row_weights())
        if column.is_continuous and options.bins is not None:
            column = transforms.binned(column, options.bins, dataset.weights)
        elif column.is_continuous and options.transform == "rank-normal":
            column = transforms.rank_normal(column, dataset.weights)
        return transforms.with_gap_level(column) if options.missing == "category" else column

    return dataset.with_columns(map(transformed, dataset.all_columns))
