"""Suggested knowledge, as options to paste."""

import glob
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ordermcmc.data.dataset import Dataset, tidy
from ordermcmc.data.patterns import matches
from ordermcmc.data.suggestions.order import Suggestion, suggest_order
from ordermcmc.options.spelling import as_flags, as_keywords
from ordermcmc.result import Result
from ordermcmc.result.record import kept

LONGEST_LINE = 300
NAMES_SPELT_OUT = 6


@kept
def suggestion_for(post: Result) -> Suggestion:
    return suggest_order(post.dataset, list(map(tidy, post.options.model.outcome)))


def knowledge_to_add(post: Result, for_shell: bool) -> list[str]:
    """The last lines of the summary, if the run had no knowledge of order."""
    dataset, model = post.dataset, post.options.model
    if (
        not dataset.rows
        or model.tiers
        or model.root
        or model.forbid
        or model.require
        or model.allow
    ):
        return []
    suggestion = suggestion_for(post)
    reading = post.options.reading
    takes_survival = post.account.score == "mixed" and not reading.survival
    takes_survival &= reading.transform == "none" and reading.missing != "category"
    options = _short_options(suggestion, dataset, takes_survival, for_shell)
    line = as_flags(options) if for_shell else as_keywords(options)
    writer = "ordermcmc knowledge DATA" if for_shell else "om.knowledge(data, out=FILE)"
    lead = "Knowing what came first settles arrows."
    notes = unclear_events(suggestion) if takes_survival else []
    if not line or len(line) > LONGEST_LINE:
        return [*notes, f"{lead} To say it in a file, start with: {writer}"]
    return [
        *notes,
        f"{lead} For a file to edit: {writer}",
        "The columns suggest this, which was not applied. If it is right, add:",
        f"  {line}",
    ]


def unclear_events(suggestion: Suggestion) -> list[str]:
    return [
        f"If {time} is a time until an event, name that event's label: "
        f"`survival={(time, f'{event}=LABEL')}`."
        for time, event, is_plain in suggestion.follow_ups[:1]
        if not is_plain
    ]


def survival_option(suggestion: Suggestion) -> dict[str, Any]:
    pairs = suggestion.follow_ups
    return {"survival": (pairs[0].time, pairs[0].event)} if pairs and pairs[0].is_plain else {}


def _short_options(
    suggestion: Suggestion, dataset: Dataset, takes_survival: bool, for_shell: bool
) -> dict[str, Any]:
    options = survival_option(suggestion) if takes_survival else {}
    tiers = [tier.names for tier in suggestion.tiers]
    outcomes = {*options.get("survival", ()), *(c.name for c in dataset.columns if c.is_survival)}
    if set(tiers[-1]) <= outcomes:  # A survival time comes last as it is.
        tiers.pop()
    if len(tiers) < 2 and not suggestion.roots:
        return options
    columns = [*dataset.names, *dataset.set_aside]
    rest = "*" * (1 + max((len(name) for name in columns if set(name) == {"*"}), default=0))
    entries = [
        _entries(tier, columns, for_shell) if tier[0] in suggestion.reasons else [rest]
        for tier in tiers
    ]
    roots = _entries(suggestion.roots, columns, for_shell)
    if for_shell:
        return {"tiers": tuple(map(";".join, entries)), "root": tuple(roots)} | options
    return {"tiers": entries} | ({"root": roots} if roots else {}) | options


def _entries(names: Sequence[str], columns: Sequence[str], for_shell: bool) -> list[str]:
    """The names, with a pattern for each start or end that many of them, and no others, share."""
    left, patterns = list(names), []
    shared = Counter(form for name in names for form in _affixes(name))
    affixes = [form for form, count in shared.items() if count > 2 and len(names) > NAMES_SPELT_OUT]
    fits = {pattern: set(matches(pattern, columns)) for pattern in affixes}
    for pattern in sorted(fits, key=lambda own: (-len(fits[own]), -len(own), own)):
        if len(fits[pattern]) > 2 and fits[pattern] <= set(left):
            patterns.append(pattern)
            left = [name for name in left if name not in fits[pattern]]
    return [*(map(_typable, left) if for_shell else left), *patterns]


def _affixes(name: str) -> list[str]:
    start = re.match(r"[^\W\d_]+\d*[_.]|[^\W\d_]+", name)
    end = re.search(r"([_.][^\W\d_]*\d*|\d+)$", name)
    return [form.format(own[0]) for form, own in (("{}*", start), ("*{}", end)) if own]


def _typable(name: str) -> str:
    """A ? stands for each sign that would split a tier, or that a terminal would not show."""
    is_plain = name.isprintable() and not re.search("[;`]", name)
    signs = (sign if sign.isprintable() and sign not in ";`" else "?" for sign in glob.escape(name))
    return name if is_plain else "".join(signs)
