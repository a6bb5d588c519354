"""The names of a table's columns, and the options that refer to them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.data.cells import Grid
from ordermcmc.data.dataset import spelling_hint, tidy
from ordermcmc.options.fields import flag
from ordermcmc.options.reading import COLUMN_LISTS, ReadOptions, split_values, values_by_column


def name_the_unnamed(grid: Grid) -> list[str]:
    """Call each column without a name by its place, and return those names."""
    unnamed = []
    for place, name in enumerate(grid.names):
        if not name or re.fullmatch(r"Unnamed: \d+(\.\d+)?|\.\.\.\d+", name):
            grid.names[place] = name or f"column {place + 1}"
            unnamed.append(grid.names[place])
    return unnamed


def refuse_repeats(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"The column name {name!r} is repeated: it stands {count} times in the header. "
                "Give each column its own name; or, if that row is data, use --header no."
            )


def checked_options(options: ReadOptions, names: Sequence[str]) -> ReadOptions:
    """The options with their column names spelt as in the table, which must have them all."""
    changes: dict[str, Any] = {}
    for option in COLUMN_LISTS:
        changes[option] = [_known(option, name, names) for name in getattr(options, option)]
    for option in ("weights", "interventions"):
        if (name := getattr(options, option)) is not None:
            changes[option] = _known(option, name, names)
    return replace(options, **changes)


def listed_levels(options: ReadOptions, names: Sequence[str]) -> dict[str, list[str]]:
    found = {}
    for column, levels in values_by_column(options.levels, names).items():
        if column is None or len(set(levels)) < max(2, len(levels)) or not all(levels):
            raise InputError(
                "--levels needs a column and two or more different labels, as in "
                "--levels size=small,medium,large."
            )
        name = _known("levels", column, names)
        if name in options.continuous:
            raise InputError(f"The column {name!r} has --levels, so it cannot be --continuous.")
        found[name] = levels
    return found


def gap_labels(options: ReadOptions, names: Sequence[str]) -> dict[str, list[str]]:
    """For each column, the labels that mean a missing cell."""
    codes = values_by_column(options.missing_code, names)
    common = split_values(options.missing_values) + codes.pop(None, [])
    own = {_known("missing_code", str(name), names): labels for name, labels in codes.items()}
    return {name: common + own.get(name, []) for name in names}


def _known(option: str, name: str, names: Sequence[str]) -> str:
    if tidy(name) not in names:
        raise InputError(
            f"{flag(option)} names the column {name!r}, which the table does not have. "
            f"{spelling_hint(name, names)}"
        )
    return tidy(name)
