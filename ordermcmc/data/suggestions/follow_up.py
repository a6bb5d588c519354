"""A time of follow-up beside the flag that says how it ended."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ordermcmc.data.dataset import Column
from ordermcmc.data.reading.study.survival import plain_event
from ordermcmc.data.suggestions.words import answers_of, numbers_of, words_of

_TIME = "time|days|weeks|months|years|yrs|duration|tte"
_FLAG = "status|stat|event|censored|censor|cens|cnsr|delta"
_DEATH = "death|dead|died|deceased"
_FILLER = "to|of|in|until|at|fu|f|follow|up|followup|survival|surv|overall|vital|observed|indicator"
_ENDING = re.compile(rf"\d|true|false|yes|no|y|n|alive|living|{_DEATH}|{_FLAG}|relapsed?")


class SuggestedFollowUp(NamedTuple):
    """With `is_plain`, the flag's labels show which of them is the event."""

    time: str
    event: str
    is_plain: bool


def follow_ups(columns: Sequence[Column]) -> list[SuggestedFollowUp]:
    """The pairs whose names are about one thing, such as `os_time` and `os_event`."""
    flags = [(own, about) for own in columns if (about := _flag_about(own)) is not None]
    found: list[SuggestedFollowUp] = []
    for time in columns:
        if (about := _time_about(time)) is None:
            continue
        # A lone `status` serves a time such as `rfstime`, but not `reaction_time`.
        is_endpoint = re.fullmatch("(os|rfs|pfs|dfs|efs)?", about)
        own = [flag for flag, topic in flags if topic == about]
        own = own or [flag for flag, topic in flags if is_endpoint and not topic]
        if len(own) == 1 and own[0].name not in [pair.event for pair in found]:
            is_plain = bool(plain_event(own[0].name, answers_of(own[0])))
            found.append(SuggestedFollowUp(time.name, own[0].name, is_plain))
    return found


def _topic(words: Sequence[str], role: str) -> str:
    """What is left of a name without the words for its role. Death is the usual topic."""
    rest = (re.sub(f"({role})$", "", word) for word in words)
    return " ".join(own for own in rest if not re.fullmatch(f"({_FILLER}|{_DEATH}|{_FLAG})?", own))


def _time_about(column: Column) -> str | None:
    if not column.is_continuous or column.is_survival or numbers_of(column).min() < 0:
        return None
    topics = [
        _topic(words, _TIME)
        for words in map(words_of, (column.name, column.description))
        # A bare unit, such as `years`, may count anything.
        if re.search(rf"(time|days|duration|tte|follow ?up|survival| ({_TIME}))\b", " ".join(words))
    ]
    return min(topics, key=len, default=None)


def _flag_about(column: Column) -> str | None:
    levels = [level.casefold() for level in answers_of(column)]
    if not 2 <= len(levels) <= 3 or sum(not _ENDING.fullmatch(own) for own in levels) > 1:
        return None
    words = words_of(column.name)
    is_named = re.search(rf"({_FLAG}|{_DEATH}|relapse|recurrence|progression)\b", " ".join(words))
    return _topic(words, _FLAG) if is_named else None
