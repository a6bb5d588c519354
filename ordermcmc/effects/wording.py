"""An `Effect` in plain words."""

import textwrap
from math import isclose
from typing import Any

from ordermcmc.core.text import printable

LEAST_OVERLAP, NO_OVERLAP = 0.75, 0.1
LINE_WIDTH = 100
OF_SURVIVAL = {
    "hazard": "Hazard ratio",
    "restricted_mean": "Difference of mean survival times",
    "incidence": "Difference of cumulative incidences",
}


def described(effect: Any) -> str:
    changes = " and ".join(
        f"{name} from {_value(before)} to {_value(after)}"
        for name, (before, after) in effect.contrast.items()
    )
    subgroup = " and ".join(f"{name} is {value}" for name, value in effect.given.items())
    lines = [
        f"Effect of {changes} on {effect.target}{', where ' * bool(subgroup)}{subgroup}",
        f"  {_measure(effect)}: {effect.mean:.4g}, with a {100 * effect.interval:g}% credible "
        f"interval of {effect.lower:.4g} to {effect.upper:.4g} (mcse {effect.mcse:.2g})",
        f"  Probability of a directed path: {effect.probability:.3f}",
    ]
    if 0 < effect.probability < 0.9995 and not isclose(effect.given_path.mean, effect.mean):
        lines.append(f"  If the source can act on the target: {_size(*effect.given_path)}")
    lines += [
        f"  If {parent} -> {child}: {_size(*size)}"
        for parent, child, *size in effect.readings.itertuples(index=False)
    ]
    if effect.horizon:
        lines.append(f"  Time {_value(effect.level)} is {effect.horizon}.")
    if effect.competing and effect.scale not in ("hazard", "incidence"):
        lines.append(
            f"  This is as if the events labelled {', '.join(effect.competing)} could not happen. "
            "The scale 'incidence' lets them compete."
        )
    if effect.adjusted_for and effect.lower < effect.upper:
        lines.append(f"  Adjusted for: {', '.join(map(str, effect.adjusted_for))}")
    if effect.unadjusted is not None:
        lines.append(f"  Unadjusted: {_size(*effect.unadjusted)}")
    if not effect.assumes_nothing_hidden:
        lines.append("  The source is a root or was set, so no hidden cause can bias this.")
    elif effect.lower < effect.upper:
        lines.append(
            "  The size assumes no further hidden cause. Without that assumption, a path has "
            f"probability {effect.cause_probability:.3f} or more."
        )
    if effect.e_value_of_interval > 1:
        lines.append(
            f"  E-value: to explain it away, a hidden confounder needs a risk ratio of "
            f"{effect.e_value:.3g} with both the source and the target, or of "
            f"{effect.e_value_of_interval:.3g} to bring the interval to no effect."
        )
    lines += [f"Warning: {warning}" for warning in effect.warnings]
    wrapper = textwrap.TextWrapper(LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(printable(line)) for line in lines)


def warnings_on(effect: Any) -> list[str]:
    warnings = []
    if effect.unsettled:
        pairs = "; ".join(f"{one!r} and {other!r}" for one, other in effect.unsettled)
        warnings.append(
            f"Not identified: the data do not settle the direction between {pairs}. The average "
            "weighs the directions largely by counting equivalent networks, which is no evidence. "
            "Say which comes first, with tiers or a forbidden edge, or set one in an experiment."
        )
    warnings += [
        f"{name!r} at {_value(value)} lies outside the table, so the effect is an extrapolation."
        for name, value in effect.outside
    ]
    if effect.overlap < LEAST_OVERLAP and effect.lower < effect.upper and not effect.outside:
        warnings.append(
            "Other columns nearly fix the source, so to set it alone lies outside the data. "
            * (effect.overlap < NO_OVERLAP)
            + f"The groups overlap poorly: only {effect.overlap:.0%} of the rows might have had "
            "either value. For the others the effect is an extrapolation. Consider a subgroup, "
            "such as the treated, or a smaller contrast."
        )
    if effect.subgroup_probability < 0.9:
        warnings.append(
            "The subgroup was taken not to be a result of the source. The networks give that "
            f"probability {effect.subgroup_probability:.2f}."
        )
    if not effect.converged:
        warnings.append("The run has not converged, or makes no claim to.")
    return warnings


def _measure(effect: Any) -> str:
    if kind := OF_SURVIVAL.get(effect.scale):
        return kind if effect.level is None else f"{kind} up to time {_value(effect.level)}"
    kind = {"difference": "Difference", "ratio": "Ratio", "odds": "Odds ratio"}[effect.scale]
    if effect.level is None:
        return f"{kind} of means"
    sign = "=" if isinstance(effect.level, str) else ">"
    return f"{kind} of P({effect.target} {sign} {_value(effect.level)})"


def _size(mean: float, lower: float, upper: float) -> str:
    return f"{mean:.4g} ({lower:.4g} to {upper:.4g})"


def _value(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.6g}"
