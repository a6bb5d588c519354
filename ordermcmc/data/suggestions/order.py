"""All the suggestions for one table, as tiers."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from ordermcmc.data.dataset import Dataset
from ordermcmc.data.suggestions.calendar import calendar_parts
from ordermcmc.data.suggestions.follow_up import SuggestedFollowUp, follow_ups
from ordermcmc.data.suggestions.traits import birth_traits
from ordermcmc.data.suggestions.waves import waves_of


class Tier(NamedTuple):
    title: str
    names: list[str]


@dataclass(frozen=True)
class Suggestion:
    """Tiers from earliest to latest, and the `reasons` of the columns that have one.

    Among waves, columns that bear no time are `undated`, and stand in no tier. Tiers cannot then
    keep them from causing the first tier's columns, so those are `roots` too.
    """

    tiers: list[Tier]
    reasons: dict[str, str]
    undated: list[str]
    roots: list[str]
    follow_ups: list[SuggestedFollowUp]


def suggest_order(dataset: Dataset, outcomes: Collection[str] = ()) -> Suggestion:
    """No column among `outcomes` is put early."""
    columns = [own for own in dataset.columns if own.name not in outcomes and not own.is_survival]
    first = {name: f"the calendar: {part}" for name, part in calendar_parts(columns).items()}
    first |= {name: f"fixed at birth: {trait}" for name, trait in birth_traits(columns).items()}
    pairs = follow_ups([column for column in dataset.columns if column.name not in first])
    last = {column.name: "a survival time" for column in dataset.columns if column.is_survival}
    for time, event, _ in pairs:
        last |= {time: f"the time until {event}", event: f"how {time} ended"}
    others = [own for own in dataset.columns if own.name not in first and own.name not in last]
    waves = waves_of(others, rows_repeat=bool(dataset.cluster or dataset.time))
    dated = {name: f"wave {n} of {len(waves)}" for n, own in enumerate(waves, 1) for name in own}
    rest = [column.name for column in others if column.name not in dated]
    tiers = [
        Tier("fixed at birth or by the calendar", list(first)),
        *(Tier(f"wave {n}", own) for n, own in enumerate(waves, 1)),
        Tier("no order is suggested among these", [] if waves else rest),
        Tier("the end of follow-up", list(last)),
    ]
    undated = rest if waves else []
    return Suggestion(
        tiers=[tier for tier in tiers if tier.names],
        reasons=first | dated | last,
        undated=undated,
        roots=list(first) if undated else [],
        follow_ups=pairs,
    )
