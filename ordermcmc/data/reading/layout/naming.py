"""The names of a table's columns, and the options that refer to them."""

import re
from collections import Counter
from collections.abc import Sequence

from ordermcmc.core.errors import InputError
from ordermcmc.data.reading.cells import Grid
from ordermcmc.options.fields import names as as_names
from ordermcmc.options.reading import ReadOptions, split_values, values_by_column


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
                "Give each column its own name; or, if that row is data, use `header='no'`."
            )


def listed_levels(options: ReadOptions, names: Sequence[str]) -> dict[str, list[str]]:
    levels = {str(name): own for name, own in values_by_column(options.levels, names).items()}
    if both := set(levels) & set(options.continuous):
        raise InputError(f"The column {min(both)!r} has `levels`, so it cannot be `continuous`.")
    return levels


def survival_columns(
    time: str, event: str, options: ReadOptions, names: Sequence[str]
) -> tuple[str, str, list[str]]:
    """The columns of the time and the event, and the labels given for an event."""
    labels: list[str] = []
    if event not in names:
        [(named, labels)] = values_by_column((event,), names).items()
        event = str(named)
    for option in ("categorical", "ordinal", "ignore", "covariate", "weights", "interventions"):
        if time in as_names(getattr(options, option)) or time == event:
            other = "as its own event" if time == event else f"by `{option}`"
            raise InputError(f"The survival time {time!r} is also named {other}. Keep one use.")
    if event in (*options.ignore, *options.covariate, options.weights, options.interventions):
        raise InputError(f"The column {event!r} is the event of `survival`. Give it no other role.")
    return time, event, labels


def gap_labels(options: ReadOptions, names: Sequence[str]) -> dict[str, list[str]]:
    """For each column, the labels that mean a missing cell."""
    codes = values_by_column(options.missing_code, names)
    common = split_values(options.missing_values) + codes.pop(None, [])
    return {name: common + codes.get(name, []) for name in names}
