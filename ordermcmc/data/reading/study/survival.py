"""A time and an event column as one censored variable."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import Column, Event
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.data.reading.columns.kinds import (
    as_categories,
    of_measurements,
    place_among,
    with_levels,
)
from ordermcmc.options.reading import ReadOptions

_PLAIN_CODINGS = (
    ("1", "0"),
    ("true", "false"),
    ("t", "f"),
    ("yes", "no"),
    ("y", "n"),
    ("dead", "alive"),
    ("event", "censored"),
)
# Under such a name, 1 may well mean that nothing happened.
_NAMED_FOR_NO_EVENT = re.compile("cens|cnsr|alive|survived", re.IGNORECASE)
_NO_EVENT = re.compile(r"0|no|none|false|c|(alive|cens|lost|withdr).*", re.IGNORECASE)


def plain_event(name: str, levels: Sequence[str]) -> list[str]:
    """The label that means an event, or none if the user has to say."""
    folded = {level.casefold() for level in levels}
    coding = next((pair for pair in _PLAIN_CODINGS if folded <= set(pair)), ())
    return [own for own in coding[:1] if own in folded and not _NAMED_FOR_NO_EVENT.search(name)]


def read_event(field: Field, labels: Sequence[str], options: ReadOptions) -> Event:
    """The event column's levels, and which of them are events: `labels`, if the user gave any."""
    levels = as_categories(field, options).levels
    places = [place_among(levels)(label) for label in labels or plain_event(field.name, levels)]
    if not places or min(places) < 0:
        raise InputError(
            f"The column {field.name!r} has the labels {listed(levels) or 'none'}. Say which of "
            f"them is the event, as in `survival={('TIME', field.name + '=LABEL')}`."
        )
    return Event(field.name, levels, tuple(levels[place] for place in places))


def survival_times(time: Field, event: Event, outcomes: Field | None) -> Column:
    """Without `outcomes`, each time is that of an event unless it is written as >400."""
    time.check_numbers("Give each row's time as a number, or leave the cell empty.")
    if (negative := time.numbers < 0).any():
        raise InputError(f"{time.first(negative)}, which is not a time. Give 0 or more.")
    column = of_measurements(time)
    values, sides, competing = column.values, column.sides, None
    if outcomes is not None:
        coded = with_levels(outcomes, "categorical", event.levels, "Correct it.")
        happened = np.isin(event.levels, event.labels)[coded.values]
        values, sides = np.where(coded.gaps, np.nan, values), np.where(happened, sides, 1)
        is_other = np.isin(event.levels, competing_labels(event))[coded.values] & ~np.isnan(values)
        competing = is_other if is_other.any() else None
    column = column.with_values(values, sides)
    return replace(column, is_survival=True, event=event, competing=competing)


def competing_labels(event: Event) -> list[str]:
    """Where some labels plainly mean that nothing happened, the rest are other kinds of event."""
    others = [level for level in event.levels if level not in event.labels]
    competing = [level for level in others if not _NO_EVENT.fullmatch(level)]
    return competing if len(competing) < len(others) else []
