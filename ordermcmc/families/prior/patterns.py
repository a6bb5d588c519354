"""Knowledge with its patterns replaced by the variables that they match."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Any

from ordermcmc.data.dataset import Dataset, tidy
from ordermcmc.data.patterns import columns_named, is_pattern, matches, shared_out
from ordermcmc.options.knowledge import EDGE_LISTS, NAME_LISTS, Odds
from ordermcmc.options.model import ModelOptions


def with_variables_named(options: ModelOptions, dataset: Dataset) -> ModelOptions:
    """Names that are no patterns stay as typed, so that unknown ones are all refused together."""
    variables = dict.fromkeys(dataset.names)
    time_of = {column.event.name: column.name for column in dataset.columns if column.event}
    keys = {*time_of, *dataset.time, *filter(None, [dataset.cluster])}
    keys -= {column.name for column in dataset.covariates}
    columns = dict.fromkeys(
        [*(c.name for c in dataset.all_columns), *dataset.set_aside, *sorted(keys)]
    )

    def named(option: str, entry: str) -> list[str]:
        if not is_pattern(entry, columns):
            return [entry]
        return matches(entry, variables) or columns_named(option, entry, columns)

    def found(option: str, entries: Iterable[str]) -> dict[str, list[str]]:
        return {entry: named(option, entry) for entry in entries}

    def without_keys(names: list[str]) -> list[str]:
        """One knowledge file serves whether or not these columns are given their roles."""
        return [name for name in names if tidy(name) not in keys]

    lists = shared_out([found(option, getattr(options, option)) for option in NAME_LISTS])
    changes: dict[str, Any] = dict(zip(NAME_LISTS, lists, strict=True))
    rivals = [found("treatment", options.treatment), found("outcome", options.outcome)]
    changes["treatment"], outcomes = shared_out(rivals)  # A treatment may be a root as well.
    changes["outcome"] = [name for name in changes["outcome"] if name in outcomes]
    changes["root"] = without_keys(changes["root"])
    changes["outcome"] = [time_of.get(tidy(name), name) for name in changes["outcome"]]
    tiers = shared_out([found("tiers", tier) for tier in options.tiers])
    changes["tiers"] = list(map(without_keys, tiers))
    for option in EDGE_LISTS:
        changes[option] = [
            pair
            for edge in getattr(options, option)
            for pair in product(*(named(option, end) for end in edge))
            if pair[0] != pair[1] or pair == edge
        ]
    if isinstance(options.edge_odds, tuple):
        changes["edge_odds"] = _odds_named(options.edge_odds, variables, columns)
    return replace(options, **changes)


def _odds_named(odds: Odds, variables: dict[str, None], columns: dict[str, None]) -> Odds:
    """An edge has the odds of its narrowest entry. What matches nothing is left for a warning."""

    def named(entry: str) -> list[str]:
        return (is_pattern(entry, columns) and matches(entry, variables)) or [entry]

    entries = [
        ([pair for pair in product(named(a), named(b)) if pair[0] != pair[1] or pair == (a, b)], x)
        for a, b, x in odds
    ]
    entries.sort(key=lambda entry: -len(entry[0]))
    by_edge = {pair: multiplier for pairs, multiplier in entries for pair in pairs}
    return tuple((source, target, own) for (source, target), own in by_edge.items())
