"""What is set, and what is measured."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import as_names
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.data.values import as_number, decoded, encoded
from ordermcmc.models.gaussian.terms import spelled_numbers

SURVIVAL_SCALES = ("hazard", "restricted_mean", "incidence")
MOST_LEVELS = 12
"""A table of effects keeps to this many of a column's levels: the commonest."""


class Change(NamedTuple):
    """A variable's stored value in the two arms of an experiment."""

    variable: int
    before: float
    after: float


class Experiment(NamedTuple):
    """The variable `shown_to` alone sees the values `shown`: an intervention on its edges.

    The variables `held` keep, in both arms, the values that they take in the first.
    """

    changes: tuple[Change, ...]
    shown: tuple[Change, ...] = ()
    shown_to: int = -1
    held: tuple[int, ...] = ()


class Outcome(NamedTuple):
    """The variable's mean or, with a `level`, the probability that it takes or exceeds that.

    A survival time's `measure` may be its "hazard", "restricted_mean", "incidence" or "survival"
    up to the level, each from a regression of hazards.
    """

    variable: int
    level: float | None = None
    measure: str = ""


class Question(NamedTuple):
    experiment: Experiment
    outcome: Outcome

    @property
    def sources(self) -> tuple[int, ...]:
        changes, shown, *_ = self.experiment
        return tuple(change.variable for change in changes or shown)

    @property
    def edges(self) -> list[tuple[int, int]]:
        """Those that it asks about: to the target, and on the way through any mediators."""
        target, held = self.outcome.variable, self.experiment.held
        from_sources = [(source, end) for source in self.sources for end in (target, *held)]
        return from_sources + [(mediator, target) for mediator in held]


def question_of(
    dataset: Dataset, source: Any, target: Any, contrast: Any, level: Any, scale: str = ""
) -> Question:
    """From the user's words. Several sources take a mapping from each to its two values."""
    sources, measured = sources_and_target(dataset, source, target)
    if isinstance(contrast, Mapping):
        pairs = {dataset.index(name): pair for name, pair in contrast.items()}
    else:
        pairs = {} if contrast is None else {sources[0]: contrast}
    if pairs.keys() - sources or (len(sources) > 1 and pairs and not isinstance(contrast, Mapping)):
        raise InputError("Give the contrast as {source: (from, to)}, for the sources only.")
    changes = tuple(_change(dataset, variable, pairs.get(variable)) for variable in sources)
    return Question(Experiment(changes), outcome_of(dataset, measured, level, scale))


def sources_and_target(dataset: Dataset, source: Any, target: Any) -> tuple[tuple[int, ...], int]:
    sources, measured = tuple(map(dataset.index, as_names(source))), dataset.index(target)
    if not sources or len({*sources, measured}) <= len(sources):
        raise InputError("The source and the target must be different variables.")
    return sources, measured


def outcome_of(dataset: Dataset, variable: int, level: Any, scale: str = "") -> Outcome:
    """Without a level: the last of the usual outcomes, or the hazard over all of follow-up."""
    column, measure = dataset.columns[variable], scale if scale in SURVIVAL_SCALES else ""
    if measure and not column.is_survival:
        raise InputError(
            f"The scale {scale!r} is for a survival time, and {column.name!r} is none. "
            "Name its time and its event with `survival`."
        )
    if level is None:
        usual = Outcome(variable) if measure == "hazard" else usual_outcomes(dataset, variable)[-1]
        return usual._replace(measure=measure)
    stored = encoded(column, level)
    if column.is_survival and column.censored is not None:
        last = np.nanmax(column.follow_up(dataset.row_weights()).exits)
        if as_number(column, level) > last:
            raise InputError(
                f"The time {level} lies past all follow-up of {column.name!r}, which ends at "
                f"{last:g}. The table says nothing of survival beyond that."
            )
    return Outcome(variable, stored, measure)


def usual_outcomes(dataset: Dataset, variable: int) -> list[Outcome]:
    """A mean; survival past the median follow-up; the second of two labels; or each label."""
    column = dataset.columns[variable]
    if column.is_survival:
        return [Outcome(variable, usual_horizon(dataset, variable)[0])]
    if has_mean(column):
        return [Outcome(variable)]
    levels = [1] if len(column.levels) == 2 else _commonest(column)
    return [Outcome(variable, level) for level in levels]


def usual_horizon(dataset: Dataset, variable: int) -> tuple[float, str]:
    """A time within follow-up, and what it is. Most rows may be followed to the very end."""
    column, [middle] = dataset.columns[variable], quantiles(dataset, variable, [0.5])
    events = _as_seen(column)[~column.gaps & (column.sides <= 0)]
    if middle < np.nanmax(_as_seen(column)) or not len(events):
        return middle, "the median follow-up"
    return float(np.median(events)), "the median time of the events seen"


def usual_changes(dataset: Dataset, variable: int) -> list[Change]:
    """From the lower quartile to the upper, or from the first level to each other."""
    column = dataset.columns[variable]
    if not has_mean(column):
        first, *others = _commonest(column)
        return [Change(variable, first, other) for other in others]
    low, high = quantiles(dataset, variable, [0.25, 0.75])
    if low == high:  # One value fills the middle half, so it is set against the typical other.
        rest = np.sort(column.values[~column.gaps & (column.values != low)])
        low, high = sorted([low, float(rest[len(rest) // 2]) if len(rest) else low])
    return [Change(variable, low, high)]


def has_mean(column: Column) -> bool:
    return column.is_continuous or (
        column.kind != "categorical" and spelled_numbers(column) is not None
    )


def quantiles(dataset: Dataset, variable: int, shares: Sequence[float] | Floats) -> list[float]:
    """Stored values that occur in the table, if the column is discrete or the rows are weighted."""
    column = dataset.columns[variable]
    values = _as_seen(column)[~column.gaps]
    if column.is_continuous and dataset.weights is None:
        return np.quantile(values, shares).tolist()
    weights = dataset.row_weights()[~column.gaps]
    return np.quantile(values, shares, weights=weights, method="inverted_cdf").tolist()


def _as_seen(column: Column) -> Floats:
    """The stored values; but under delayed entry, the times at which the rows really ended."""
    if column.spells is None:
        return column.values
    return column.spells[1] if column.knots is None else np.interp(column.spells[1], *column.knots)


def spelt_change(dataset: Dataset, change: Change) -> tuple[Any, Any]:
    column = dataset.columns[change.variable]
    return decoded(column, change.before), decoded(column, change.after)


def spelt_level(dataset: Dataset, outcome: Outcome) -> Any:
    if outcome.level is None:
        return None
    return decoded(dataset.columns[outcome.variable], outcome.level)


def _change(dataset: Dataset, variable: int, pair: Any) -> Change:
    if pair is None:
        return usual_changes(dataset, variable)[0]
    column = dataset.columns[variable]
    if len(values := as_names(pair)) != 2:
        raise InputError(f"The contrast of {column.name!r} is {pair!r}. Give two values: from, to.")
    return Change(variable, *(encoded(column, value) for value in values))


def _commonest(column: Column) -> list[int]:
    counts = np.bincount(column.values[~column.gaps], minlength=len(column.levels))
    return sorted(np.argsort(-counts, kind="stable")[:MOST_LEVELS].tolist())
