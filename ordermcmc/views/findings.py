"""What a run found, in sentences: what acts on each outcome, or else the main links."""

from collections.abc import Hashable
from types import SimpleNamespace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ordermcmc.checks.sizes import CERTAIN, PROBABLE, Link, association, sized_links
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column
from ordermcmc.effects.adjustment import adjustment_sets
from ordermcmc.effects.questions import usual_horizon
from ordermcmc.effects.tables import is_worth_writing, outcomes_of, total_effects
from ordermcmc.effects.wording import NO_OVERLAP
from ordermcmc.queries.tables import link_strengths
from ordermcmc.result import Result
from ordermcmc.views import treatments
from ordermcmc.views.names import counted, distinct_labels, some

DOUBTFUL = 0.1 - 1e-9
OUTCOMES_TOLD, EFFECTS_TOLD, LINKS_TOLD, PARTNERS_TOLD = 3, 6, 4, 3


class Finding(NamedTuple):
    lead: str
    details: tuple[tuple[str, str], ...] = ()
    """Each is a statement, and any advice that goes with it."""


EFFECTS: WeakKeyDictionary[Result, pd.DataFrame] = WeakKeyDictionary()


def effect_table(post: Result) -> pd.DataFrame:
    """The table of `effect.csv`, simulated once and then stored with the run."""
    if post not in EFFECTS:
        EFFECTS[post] = total_effects(post)
    return EFFECTS[post]


def cheap_effects(post: Result) -> list[Any]:
    """That table's rows, if a run folder would hold it and the run's own model can give it."""
    if post.account.score_has_changed or not (post in EFFECTS or is_worth_writing(post)):
        return []
    try:
        table = effect_table(post)
    except InputError:  # A score of the user's own, with missing cells.
        return []
    return list(table.astype(object).rename(columns={"from": "before", "to": "after"}).itertuples())


def findings(post: Result) -> list[Finding]:
    labels, sized, outcomes = _labels(post), sized_links(post), outcomes_of(post)
    said = [_on_treatment(post, *own) for own in treatments.treatment_effects(post).items()]
    said += [_on_outcome(post, outcome, labels) for outcome in outcomes[:OUTCOMES_TOLD]]
    if not outcomes:
        probable = [link for link in sized.links if link.probability >= PROBABLE]
        lead = f"{tally(post)}{' The largest:' * bool(probable)}"
        said.append(Finding(lead, _largest(post, probable, labels)))
        doubts = [
            f"{labels[link.source]} with {labels[link.target]} ({link.probability:.2f})"
            for link in sorted(sized.links, key=lambda link: abs(link.probability - 0.5))
            if 0.25 <= link.probability <= 0.75
        ]
        said += [Finding(f"Closest to even odds: {some(doubts, LINKS_TOLD)}.")] * bool(doubts)
    if sized.lagged:
        lead = f"{counted(len(sized.lagged), 'probable edge')} from another variable's past:"
        said.append(Finding(lead, _largest(post, sized.lagged, labels)))
    elif post.dataset.lags:
        said.append(Finding("No edge from another variable's past is probable."))
    return said


def tally(post: Result) -> str:
    strengths = link_strengths(post)
    sure, likely, possible = (int((strengths >= p).sum()) for p in (CERTAIN, PROBABLE, DOUBTFUL))
    return (
        f"Of {counted(len(strengths), 'possible link')}: {sure:,} nearly certain (probability 0.95 "
        f"or more), {likely - sure:,} likely (0.5 to 0.95) and {possible - likely:,} in doubt "
        "(0.1 to 0.5)."
    )


def effect_parts(row: Any) -> tuple[str, str]:
    """The change in the source, and what is measured of the target."""
    sign = "=" if isinstance(row.level, str) else ">"
    measure = row.target if pd.isna(row.level) else f"P({row.target} {sign} {_value(row.level)})"
    return f"from {_value(row.before)} to {_value(row.after)}", str(measure)


def effect_sentence(post: Result, row: Any) -> str:
    """An effect that hangs on open directions is told as the association that it is known to be."""
    if not row.identified:
        return _association_sentence(post, *map(post.dataset.index, (row.source, row.target)))
    (change, measure), (mean, lower, upper) = effect_parts(row), amounts(row)
    if (column := post.dataset.columns[target := post.dataset.index(row.target)]).is_survival:
        if getattr(row, "scale", "") == "incidence":
            measure = f"the cumulative incidence by {row.target} = {_value(row.level)}"
        elif column.competing is not None:
            measure += " without competing events"
        measure += f", at {usual_horizon(post.dataset, target)[1]},"
    is_outside = getattr(row, "overlap", 1) < NO_OVERLAP  # A stored table may lack the column.
    return (
        f"Moving {row.source} {change} changes {measure} by {mean} "
        f"(95% interval {lower} to {upper})."
        f"{' This lies outside the data, since other columns nearly fix it.' * is_outside}"
    )


def _association_sentence(post: Result, source: int, target: int) -> str:
    labels, link = _labels(post), association(post, source, target)
    size = "" if np.isnan(link.size) else f" (unadjusted correlation {link.size:.2f})"
    end = target if _open_partners(post, target) and not _open_partners(post, source) else source
    partners = some([labels[own] for own in _open_partners(post, end)], PARTNERS_TOLD)
    told = _goes_with(post, link, labels, "is associated with")
    if link.size < 2 * link.error:
        told = f"By itself, {labels[source]} hardly goes with {labels[target]}"
    return (
        f"{told}{size}. Its effect is open: say whether {labels[end]} comes before or after "
        f"{partners or 'its neighbours'}."
    )


def _open_partners(post: Result, variable: int) -> list[int]:
    """The other ends of its probable links that have no arrowhead, the largest first."""
    links = [own for own in sized_links(post).links if own.probability >= PROBABLE]
    links = [own for own in links if variable in own[:2] and not own.directed]
    links.sort(key=lambda link: -np.nan_to_num(link.size))
    return [link.source + link.target - variable for link in links]


def _labels(post: Result) -> list[str]:
    return distinct_labels([column.name for column in post.dataset.all_columns])


def amounts(row: Any) -> list[str]:
    """The mean and the interval's ends, with signs, to the third digit of the largest."""
    values = [row.mean, row.lower, row.upper]
    largest = np.nan_to_num(np.abs(values)).max()
    form = f"+z,.{max(2 - int(np.log10(largest) // 1), 0)}f" if 1e-4 <= largest < 1e9 else "+.3g"
    return [format(value, form) if value else "0" for value in values]


def _value(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.{6 if abs(value) >= 1000 else 4}g}"


def _on_treatment(post: Result, name: Hashable, told: list[treatments.Told]) -> Finding:
    if not told:
        return Finding(f"{name} probably leads to no column. Name an outcome to size its effect.")
    details = []
    for found, hazard in told:
        sentence = effect_sentence(post, SimpleNamespace(**treatments.as_row(found)))
        plain = found.unadjusted and amounts(found.unadjusted)
        ratio = treatments.hazard_ratio(hazard) * found.identified
        details.append((sentence + ratio + treatments.grounds(found, plain), ""))
    is_randomised = str(name) in post.options.model.root
    condition = "which was randomised" if is_randomised else "if no cause is hidden"
    return Finding(f"Effects of {name}, {condition}:", tuple(details))


def _on_outcome(post: Result, outcome: int, labels: list[str]) -> Finding:
    edge, name = post.feature("edge").probability[:, outcome], labels[outcome]

    def parents(least: float, below: float) -> str:
        ranked = [v for v in np.argsort(-edge, kind="stable") if least <= edge[v] < below]
        return some([f"{labels[v]} ({edge[v]:.2f})" for v in ranked])

    lead = f"No variable is a probable direct cause of {name}."
    if probable := parents(PROBABLE, np.inf):
        lead = f"Acting directly on {name}, with their probabilities: {probable}."
    if doubtful := parents(DOUBTFUL, PROBABLE):
        lead += f" In doubt: {doubtful}."
    largest: dict[Hashable, Any] = {}  # Of a source's contrasts and the outcome's labels.
    for row in sorted(cheap_effects(post), key=lambda row: -abs(row.mean)):
        is_asked = [str(row.source)] == list(post.options.model.root) and row.lower < row.upper
        if row.target == post.labels[outcome] and (row.probability >= PROBABLE or is_asked):
            largest.setdefault(row.source, row)
    told = treatments.treatment_effects(post)
    rows = [row for row in largest.values() if row.source not in told]
    rows.sort(key=lambda row: not row.identified)  # The size of an open effect means little.
    details = [(effect_sentence(post, row), _adjustment(post, row)) for row in rows[:EFFECTS_TOLD]]
    if rest := [str(row.source) for row in rows[EFFECTS_TOLD:]]:
        details.append((f"Smaller or open effects come from {some(rest)}.", ""))
    has_effect = any(row.identified for row in rows[:EFFECTS_TOLD])
    return Finding(
        lead + " Total effects, largest first, if no cause is hidden:" * has_effect, tuple(details)
    )


def _adjustment(post: Result, row: Any) -> str:
    if not row.identified:
        return ""
    names, probability, _ = adjustment_sets(post, row.source, row.target, 1).iloc[0]
    if probability < PROBABLE:
        return " No one set to adjust for is probably valid."
    advice = f" Adjust for {', '.join(map(str, names)) or 'nothing'}"
    return (
        f"{advice}{f' (valid with probability {probability:.2f})' * bool(probability < CERTAIN)}."
    )


def _largest(post: Result, links: list[Link], labels: list[str]) -> tuple[tuple[str, str], ...]:
    sentences = []
    for link in sorted(links, key=lambda link: -np.nan_to_num(link.size))[:LINKS_TOLD]:
        text, target = _goes_with(post, link, labels, "is linked with"), labels[link.target]
        size = "" if np.isnan(link.size) else f"size {link.size:.2f}, "
        arrow = f"; the edge leads to {target}" * (link.directed and not link.lag)
        sentences.append(f"{text} ({size}probability {link.probability:.2f}){arrow}.")
    return tuple((sentence, "") for sentence in sentences)


def _goes_with(post: Result, link: Link, labels: list[str], unsigned: str) -> str:
    source, target = labels[link.source], labels[link.target]
    if not link.sign:
        return f"{source} {unsigned} {target}"
    first, second = (post.dataset.all_columns[end] for end in link[:2])
    return f"{_end(first, source, 1, 'Higher')} goes with {_end(second, target, link.sign)}"


def _end(column: Column, label: str, sign: int, higher: str = "higher") -> str:
    if len(column.levels) == 2:
        return f"{label} = {column.levels[sign > 0]}"
    return f"{higher if sign > 0 else 'lower'} {label}"
