"""What a run found, in sentences: what acts on each outcome, or else the main links."""

from collections.abc import Hashable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordermcmc.data.dataset import Column
from ordermcmc.effects.questions import usual_horizon
from ordermcmc.effects.tables import outcomes_of
from ordermcmc.effects.wording import NO_OVERLAP
from ordermcmc.queries.hidden import causes_of
from ordermcmc.queries.sizes.links import CERTAIN, PROBABLE, SizedLink, association, sized_links
from ordermcmc.queries.tables import lagged_table, link_strengths
from ordermcmc.result import Result
from ordermcmc.result.lagged import by_lagged_column
from ordermcmc.views import treatments
from ordermcmc.views.adjusting import adviser
from ordermcmc.views.effect_table import effect_rows, treatments_told
from ordermcmc.views.lagged import lagged_edges
from ordermcmc.views.names import counted, distinct_labels, size_text, some

DOUBTFUL = 0.1 - 1e-9
OUTCOMES_TOLD, EFFECTS_TOLD, LINKS_TOLD, PARTNERS_TOLD = 3, 6, 4, 3
NO_TIME_FOR_EFFECTS = (
    "There was no time for the table of effects. For one effect, run ordermcmc effect on the "
    "run's folder; for all, call post.total_effects()."
)


class Finding(NamedTuple):
    lead: str
    details: tuple[tuple[str, str], ...] = ()
    """Each is a statement, and any advice that goes with it."""


def findings(post: Result) -> list[Finding]:
    labels, sized, outcomes = _labels(post), sized_links(post), outcomes_of(post)
    said = [_on_treatment(post, *own) for own in treatments_told(post).items()]
    said += [_on_outcome(post, outcome, labels) for outcome in outcomes[:OUTCOMES_TOLD]]
    said += _on_hidden(post, labels)
    said += [Finding(NO_TIME_FOR_EFFECTS)] * post.annex.lacks_effects
    if not outcomes:
        probable = [link for link in sized.links if link.probability >= PROBABLE]
        lead = f"{tally(post)}{' The largest:' * bool(probable)}"
        said.append(Finding(lead, _largest(post, probable, labels)))
        doubts = [
            f"{labels[link.source]} with {labels[link.target]} ({link.probability:.2f})"
            for link in sorted(sized.links, key=lambda link: abs(link.probability - 0.5))
            if 0.25 <= link.probability <= 0.75
        ]
        said += [Finding(f"Closest to even odds: {', '.join(doubts[:LINKS_TOLD])}.")] * bool(doubts)
    if own := _own_pasts(post, labels):
        said.append(Finding(f"Edges from a variable's own past, with their probabilities: {own}."))
    if sized.lagged:
        lead = f"{counted(len(sized.lagged), 'probable edge')} from another variable's past:"
        said.append(Finding(lead, _largest(post, sized.lagged, labels)))
    elif post.dataset.lags:
        said.append(Finding("No edge from another variable's past is probable."))
    return said


def _on_hidden(post: Result, labels: list[str]) -> list[Finding]:
    details = []
    for name, variables, sizes, reliability, related in causes_of(post):
        named = [
            labels[post.dataset.index(variable)] + f" ({size:+.2f})" * (not np.isnan(size))
            for variable, size in zip(variables, sizes, strict=True)
        ]
        lead = f"These {len(named)} columns share" if len(named) > 1 else "This column has"
        more = f" The table reveals {reliability:.0%} of its variance."
        more += f" It is correlated with {some(related)}." * bool(related)
        details.append((f"{lead} an unmeasured cause, {name}: {some(named)}.", more))
    number = post.diagnostics.get("hidden", {}).get("number", [1])
    if not details:
        doubt = f"A cause may be hidden (probability {1 - number[0]:.2f}). The links allow for it."
        return [Finding(doubt, ())] * (0 < number[0] < 1)
    odds = [f"{count} ({chance:.2f})" for count, chance in enumerate(number) if chance]
    shows = f"{'hints at' if number[0] else 'shows'} {counted(len(details), 'hidden cause')}"
    lead = f"The table {shows}, which all links and effects allow for."
    lead += f" The number may be {some(odds)}." * (len(odds) > 1)
    return [Finding(lead, tuple(details))]


def proviso(post: Result) -> str:
    """What the size of an effect takes for granted."""
    return f"if no {'further ' * bool(post.with_hidden)}cause is hidden"


def _own_pasts(post: Result, labels: list[str]) -> str:
    if not post.dataset.lags:
        return ""
    table = lagged_table(post)
    own = table[(table.source == table.target) & (table.probability >= PROBABLE)]
    links = lagged_edges(post, own)
    return some([f"{labels[link.source]} ({link.probability:.2f})" for link in links])


def tally(post: Result) -> str:
    strengths = link_strengths(post)
    sure, likely, possible = (int((strengths >= p).sum()) for p in (CERTAIN, PROBABLE, DOUBTFUL))
    pairs = counted(len(strengths), "possible link") + " within one step" * bool(post.dataset.lags)
    return (
        f"Of {pairs}: {sure:,} nearly certain (probability 0.95 "
        f"or more), {likely - sure:,} likely (0.5 to 0.95) and {possible - likely:,} in doubt "
        "(0.1 to 0.5)."
    )


def effect_parts(row: Any) -> tuple[str, str]:
    """The change in the source, and what is measured of the target."""
    sign = "=" if isinstance(row.level, str) else ">"
    measure = (
        row.target if pd.isna(row.level) else f"P({row.target} {sign} {value_text(row.level)})"
    )
    return f"from {value_text(row.before)} to {value_text(row.after)}", str(measure)


def effect_sentence(post: Result, row: Any) -> str:
    """An effect that hangs on open directions is told as the association that it is known to be."""
    if not row.identified:
        return _association_sentence(post, *map(post.dataset.index, (row.source, row.target)))
    (change, measure), (mean, lower, upper) = effect_parts(row), amounts(row)
    if (column := post.dataset.columns[target := post.dataset.index(row.target)]).is_survival:
        if getattr(row, "scale", "") == "incidence":
            measure = f"the cumulative incidence by {row.target} = {value_text(row.level)}"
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
    size = "" if np.isnan(link.size) else f" (unadjusted correlation {size_text(link)})"
    told = _goes_with(post, link, labels, "is associated with")
    if link.size < 2 * link.error:
        told = f"By itself, {labels[source]} hardly goes with {labels[target]}"
    return f"{told}{size}. Its effect is open: {_question(post, source, target, labels)}"


def _question(post: Result, source: int, target: int, labels: list[str]) -> str:
    """The knowledge that would settle an open effect."""
    end = target if _open_partners(post, target) and not _open_partners(post, source) else source
    partners = some([labels[own] for own in _open_partners(post, end)], PARTNERS_TOLD)
    return f"say whether {labels[end]} comes before or after {partners or 'its neighbours'}."


def advice(post: Result, row: Any) -> str:
    """What to adjust for, or else why that cannot be said yet."""
    source, target = map(post.dataset.index, (row.source, row.target))
    if row.identified:
        return adviser(post)(source, target)
    return f"Not identified: {_question(post, source, target, _labels(post))}"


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


def value_text(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.{6 if abs(value) >= 1000 else 4}g}"


def _on_treatment(post: Result, name: Hashable, told: list[treatments.Told]) -> Finding:
    if not told:
        return Finding(f"{name} probably leads to no column. Name an outcome to size its effect.")
    details = []
    for found, hazard in told:
        row = SimpleNamespace(**treatments.as_row(found))
        plain = found.unadjusted and amounts(found.unadjusted)
        ratio = treatments.hazard_ratio(hazard) * found.identified
        grounds = treatments.grounds(found, effect_parts(row)[1], plain)
        details.append((effect_sentence(post, row) + ratio + grounds, ""))
    is_randomised = str(name) in post.options.model.root
    condition = "which was randomised" if is_randomised else proviso(post)
    return Finding(f"Effects of {name}, {condition}:", tuple(details))


def _on_outcome(post: Result, outcome: int, labels: list[str]) -> Finding:
    name, edge = labels[outcome], post.feature("edge").probability[:, outcome]
    if post.dataset.lags:  # The lagged columns are numbered after the variables.
        edge = np.append(
            edge, by_lagged_column(post.dataset, post.estimates.features)[0, :, outcome]
        )

    def parents(least: float, below: float) -> str:
        ranked = [v for v in np.argsort(-edge, kind="stable") if least <= edge[v] < below]
        return some([f"{labels[v]} ({edge[v]:.2f})" for v in ranked])

    def is_asked(row: Any) -> bool:
        return [str(row.source)] == list(post.options.model.root) and row.lower < row.upper

    def is_unsigned(row: Any) -> bool:
        return row.lower <= 0 <= row.upper and not is_asked(row)

    lead = f"No variable is a probable direct cause of {name}."
    if probable := parents(PROBABLE, np.inf):
        lead = f"Acting directly on {name}, with their probabilities: {probable}."
    if doubtful := parents(DOUBTFUL, PROBABLE):
        lead += f" In doubt: {doubtful}."
    largest: dict[Hashable, Any] = {}  # Of a source's contrasts and the outcome's labels.
    for row in sorted(effect_rows(post), key=lambda row: -abs(row.mean)):
        if row.target == post.labels[outcome] and (row.probability >= PROBABLE or is_asked(row)):
            largest.setdefault(row.source, row)
    told = treatments_told(post)
    rows = [row for row in largest.values() if row.source not in told]
    # The size of an open effect means little, and that of one with no clear sign still less.
    rows.sort(key=lambda row: (is_unsigned(row), not row.identified))
    details = [
        (effect_sentence(post, row), f" {advice(post, row)}" if row.identified else "")
        for row in rows[:EFFECTS_TOLD]
    ]
    if rest := [str(row.source) for row in rows[EFFECTS_TOLD:]]:
        details.append((f"Smaller, doubtful or open effects come from {some(rest)}.", ""))
    has_effect = any(row.identified for row in rows[:EFFECTS_TOLD])
    return Finding(
        lead + f" Total effects, clear and large ones first, {proviso(post)}:" * has_effect,
        tuple(details),
    )


def _largest(
    post: Result, links: list[SizedLink], labels: list[str]
) -> tuple[tuple[str, str], ...]:
    sentences = []
    for link in sorted(links, key=lambda link: -np.nan_to_num(link.size))[:LINKS_TOLD]:
        text, target = _goes_with(post, link, labels, "is linked with"), labels[link.target]
        size = "" if np.isnan(link.size) else f"size {size_text(link)}, "
        arrow = f"; the edge leads to {target}" * (link.directed and not link.lag)
        sentences.append(f"{text} ({size}probability {link.probability:.2f}){arrow}.")
    return tuple((sentence, "") for sentence in sentences)


def _goes_with(post: Result, link: SizedLink, labels: list[str], unsigned: str) -> str:
    source, target = labels[link.source], labels[link.target]
    first, second = (post.dataset.all_columns[end] for end in link[:2])
    said = f"{source} {unsigned} {target}"
    if link.sign:
        said = f"{_end(first, source, 1, 'Higher')} goes with {_end(second, target, link.sign)}"
    if post.dataset.subjects is not None and not np.isnan(link.size):
        is_within = all(map(sized_links(post).terms.varies, link[:2]))
        said += (
            f" {'within each' if is_within else 'across the means of each'} {post.dataset.cluster}"
        )
    held = some([labels[own] for own in link.given], PARTNERS_TOLD)
    return f"{said}, at equal {held}" if held else said


def _end(column: Column, label: str, sign: int, higher: str = "higher") -> str:
    if len(column.levels) == 2:
        return f"{label} = {column.levels[sign > 0]}"
    return f"{higher if sign > 0 else 'lower'} {label}"
