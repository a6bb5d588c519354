"""A treatment's effects in sentences, as a trial's report would give them."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ordermcmc.effects import questions as ask
from ordermcmc.effects.tables import outcomes_of
from ordermcmc.effects.total import Effect, effect
from ordermcmc.queries.sizes.links import PROBABLE
from ordermcmc.result import Result
from ordermcmc.views.names import some

TARGETS_TOLD, CONTRASTS_TOLD = 4, 3


class Told(NamedTuple):
    """An effect on the usual scale and, for a survival time, as a hazard ratio."""

    difference: Effect
    hazard: Effect | None


def treatment_effects(post: Result) -> dict[Hashable, list[Told]]:
    """By treatment, its effects on the outcomes or else on what it most probably leads to."""
    sources = map(post.dataset.index, post.options.model.treatment)
    return {post.labels[source]: _effects_of(post, source) for source in sources}


def _effects_of(post: Result, source: int) -> list[Told]:
    dataset, path = post.dataset, post.feature("path").probability[source]
    likely = [own for own in np.argsort(-path, kind="stable").tolist() if path[own] >= PROBABLE]
    changes, told = ask.usual_changes(dataset, source), []
    if len(changes) == 2:  # Of three arms, any may be the control.
        changes.append(ask.Change(source, changes[0].after, changes[1].after))
    for target in (outcomes_of(post) or likely)[:TARGETS_TOLD]:
        for change in changes[:CONTRASTS_TOLD]:
            asked = post.labels[source], post.labels[target], ask.spelt_change(dataset, change)
            is_survival = dataset.columns[target].is_survival
            hazard = effect(post, *asked, scale="hazard") if is_survival else None
            scale = "difference" if dataset.columns[target].competing is None else "incidence"
            told.append(Told(effect(post, *asked, scale=scale), hazard))
    return told


def hazard_ratio(hazard: Effect | None) -> str:
    if hazard is None:
        return ""
    return f" The hazard ratio is {hazard.mean:.2f} ({hazard.lower:.2f} to {hazard.upper:.2f})."


def grounds(found: Effect, measure: str, unadjusted: list[str] | None) -> str:
    """What it was adjusted for, its overlap, and the plain difference in the measure."""
    adjusted = some([str(name) for name in found.adjusted_for]) or "nothing"
    said = f" Adjusted for {adjusted}; overlap {found.overlap:.0%}." * found.identified
    if unadjusted is None:
        return said
    mean, lower, upper = unadjusted
    of = f" in {measure}" * (not found.identified)
    return f"{said} Unadjusted difference{of}: {mean} ({lower} to {upper})."


def as_row(found: Effect) -> dict[str, Any]:
    """With the names of a row of the table of effects."""
    [(source, (before, after))] = found.contrast.items()
    ends = {"source": source, "before": before, "after": after}
    return vars(found) | ends | {"identified": found.identified}
