"""The adjusted curves of each survival time, for the page's script to draw."""

from itertools import cycle
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.core.text import printable
from ordermcmc.effects.curves import survival_curves
from ordermcmc.queries.sizes.links import PROBABLE
from ordermcmc.result import Result
from ordermcmc.views import findings
from ordermcmc.views.diagram.shapes import PALETTE


def survival_charts(post: Result, effects: list[Any]) -> list[dict[str, Any]]:
    """By the treatment, or else by the probable cause with the largest identified effect."""
    charts, treatments = [], post.options.model.treatment
    times = [column for column in post.dataset.columns if column.is_survival]
    for column in times[: findings.OUTCOMES_TOLD]:
        rows = [
            row
            for row in effects
            if row.target == column.label
            and (str(row.source) in treatments or row.probability >= PROBABLE)
        ]
        if not rows:
            continue
        row = max(
            rows, key=lambda own: (str(own.source) in treatments, own.identified, abs(own.mean))
        )
        is_incidence = column.competing is not None
        try:
            table = survival_curves(post, row.source, row.target, incidence=is_incidence)
        except InputError:  # No network lets the treatment act.
            continue
        curves = [
            {"label": printable(f"{row.source} = {findings.value_text(value)}"), "colour": colour}
            | own.drop(columns="value").to_dict("list")
            for (value, own), colour in zip(table.groupby("value", sort=False), cycle(PALETTE))
        ]
        measure = "cumulative incidence" if is_incidence else "probability of no event"
        source, target = printable(row.source), printable(row.target)
        charts.append(
            {"source": source, "target": target, "measure": measure, "curves": curves}
            | {"doubt": "" if row.identified else printable(findings.advice(post, row))}
        )
    return charts
