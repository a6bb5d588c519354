"""Columns that options name, outright or by a shell-style pattern such as `item*`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.core.text import listed
from ordermcmc.data.dataset import spelling_hint, tidy
from ordermcmc.options.fields import names
from ordermcmc.options.reading import (
    EXCLUSIVE,
    ONE_COLUMN,
    ReadOptions,
    join_values,
    values_by_column,
)


def is_pattern(entry: str, columns: Collection[str]) -> bool:
    return not set(entry).isdisjoint("*?[") and tidy(entry) not in columns


def matches(entry: str, columns: Collection[str]) -> list[str]:
    """The column of that name, or else those that fit it as a pattern, in the table's order."""
    text = tidy(entry)
    if is_pattern(text, columns):
        return [column for column in columns if fnmatchcase(column, text)]
    return [text] if text in columns else []


def columns_named(option: str, entry: str, columns: Collection[str]) -> list[str]:
    """As `matches`, but an entry that means no column is refused."""
    if found := matches(entry, columns):
        return found
    fault = (
        f"has the pattern {entry!r}, which matches no column"
        if is_pattern(entry, columns)
        else f"names the column {entry!r}, which the table does not have"
    )
    raise InputError(f"`{option}` {fault}. {spelling_hint(entry, list(columns))}")


def shared_out(rivals: Sequence[dict[str, list[str]]]) -> list[list[str]]:
    """The columns of options that exclude one another, given each one's matches by entry.

    A pattern leaves a rival the columns that it names outright or by a narrower pattern, so `*`
    means all the rest. Any other overlap stays, for the options' own checks to refuse.
    """
    claims: dict[str, list[tuple[int, frozenset[str]]]] = defaultdict(list)
    for rival, entries in enumerate(rivals):
        for entry, found in entries.items():
            reach = frozenset(found if is_pattern(entry, found) else ())
            for column in found:
                claims[column].append((rival, reach))
    won = {
        (rival, column)
        for column, own in claims.items()
        for rival, reach in own
        if not any(other < reach for _, other in own)
    }
    return [
        list(dict.fromkeys(c for found in entries.values() for c in found if (rival, c) in won))
        for rival, entries in enumerate(rivals)
    ]


def with_columns_named(options: ReadOptions, header: Iterable[str]) -> ReadOptions:
    """The reading options with each column spelt out as in the table, which must have them all."""
    columns = dict.fromkeys(header)

    def found(option: str, entries: Iterable[str]) -> dict[str, list[str]]:
        return {entry: columns_named(option, entry, columns) for entry in entries}

    changes: dict[str, Any] = {
        option: _only(option, entry, columns)
        for option in ONE_COLUMN
        if (entry := getattr(options, option)) is not None
    }
    outcome: list[str] = []
    changes["survival"] = []
    for time, event in options.survival_pairs:
        labels: list[str] = []
        if tidy(event) not in columns and "=" in event:
            [(named, labels)] = values_by_column((event,), columns).items()
            event = str(named)
        time, event = (_only("survival", entry, columns) for entry in (time, event))
        if repeated := {time, event} & set(outcome):
            raise InputError(
                f"`survival` names {min(repeated)!r} more than once. Give each outcome its own "
                "columns for the time and the event."
            )
        outcome += [time, event]
        changes["survival"] += [time, _setting(event, labels) if labels else event]
    levels = values_by_column(options.levels, columns)
    if None in levels or any(len(set(own) - {""}) < max(2, len(own)) for own in levels.values()):
        raise InputError(
            "`levels` needs a column and two or more different labels, as in "
            "`levels='size=small,medium,large'`."
        )
    scales = shared_out([found("levels", [str(entry)]) for entry in levels])
    changes["levels"] = [
        _setting(column, labels)
        for scale, labels in zip(scales, levels.values(), strict=True)
        for column in scale
    ]
    changes["missing_code"] = [
        _setting(column, codes) if column else join_values(codes)
        for entry, codes in values_by_column(options.missing_code, columns).items()
        for column in ([""] if entry is None else columns_named("missing_code", entry, columns))
    ]
    for group in EXCLUSIVE:
        rivals = [found(own, names(changes.get(own, getattr(options, own)))) for own in group]
        others = [found("survival", outcome)]
        if "continuous" in group:
            others.append(found("levels", [column for scale in scales for column in scale]))
        changes |= zip(group, shared_out([*rivals, *others]), strict=False)
    return replace(options, **changes)


def _only(option: str, entry: str, columns: Collection[str]) -> str:
    first, *others = found = columns_named(option, entry, columns)
    if others:
        raise InputError(f"`{option}` takes one column, but {entry!r} matches {listed(found)}.")
    return first


def _setting(column: str, values: Sequence[str]) -> str:
    return f"{column}={join_values(values)}"
