"""Columns that give a row's place in the calendar."""

import re
from collections.abc import Sequence

from ordermcmc.data.dataset import Column
from ordermcmc.data.suggestions.words import answers_of, numbers_of, words_of

# Each part's names, the range of its numbers, and how its labels start.
_PARTS = {
    "year": ("year|yr", 1500, 2100, None),
    "quarter": ("quarter|qtr", 1, 4, r"q[1-4]"),
    "season": ("season", 0, 4, "spring|summer|autumn|fall|winter|wet|dry"),
    "month": ("month|mnth", 1, 12, "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"),
    "week": ("week", 1, 53, None),
    "day": ("day|day month", 1, 31, None),
    "weekday": ("weekday|dow|day week|dayofweek|day", 0, 7, "mon|tue|wed|thu|fri|sat|sun"),
    "hour": ("hour|hour day|hr", 0, 24, None),
}
_NEUTRAL = {"calendar", "fiscal", "survey", "interview", "sample", "study", "of", "the"}


def calendar_parts(columns: Sequence[Column]) -> dict[str, str]:
    """Each such column, with the part of a date that it holds."""
    found = {column.name: part for column in columns if (part := _part_of(column))}
    if {"year", "month", "season"}.isdisjoint(found.values()):  # Alone, these may be durations.
        return {c.name: found[c.name] for c in columns if c.name in found and _is_worded(c)}
    return found


def _is_worded(column: Column) -> bool:
    return not len(numbers_of(column)) or column.name.casefold() in ("weekday", "dow")


def _part_of(column: Column) -> str | None:
    words = words_of(column.description or column.name)
    text = " ".join(word for word in words if word not in _NEUTRAL)
    for part, (names, least, most, labels) in _PARTS.items():
        if not re.fullmatch(names, text):
            continue
        if len(numbers := numbers_of(column)):
            if least <= numbers.min() and numbers.max() <= most and not (numbers % 1).any():
                return part
        elif labels and all(re.match(labels, own.casefold()) for own in answers_of(column)):
            return part
    return None
