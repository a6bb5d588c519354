"""Whether a table shows hidden causes, clearly enough for the default."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bools, Ints
from ordermcmc.core.errors import InputError
from ordermcmc.data.canonical import canonical_columns
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.data.design import Design
from ordermcmc.data.stacking import with_gaps_from
from ordermcmc.data.suggestions.traits import birth_traits
from ordermcmc.data.suggestions.words import words_of
from ordermcmc.families.model import Model
from ordermcmc.hidden.linear import Evidence, Linear
from ordermcmc.hidden.scores import Scores, linear_scores, straightened
from ordermcmc.hidden.search import CauseSearch, Found

MOST_CAUSES, FEWEST_COLUMNS, MOST_COLUMNS, FEWEST_ROWS = 10, 4, 1000, 50
MOST_ROWS = 2000
"""Rows count as 1 / (1/N + 1/MOST_ROWS), so that no number of them makes faint effects a cause."""

SCREENED_ROWS = 20_000
"""A long table is searched only if some cause gains in so many of its rows."""

CLEAR_GAIN = 3.0
"""In nats. Causes that explain none of their children's dependence need one more a column."""

FAINT_GAIN = 0.005
"""In nats a row. A cause can gain about that much by standing for faint effects that add up."""

DOUBTFUL_MARGINS, STEPS = (-1.5, 1.0), 8
"""Between these margins over what they need, causes go from absent to sure, in so many steps."""

RELIABLE = 0.66, 0.74
"""The share of its variance that the columns must reveal of the causes: too little, and enough."""

ALIKE, CLEAN = 0.85, 0.8
"""In a study of people, the first share of the causes' children must be columns of one kind, or
the causes must explain the second share of their dependence."""

_OF_A_TRIAL = re.compile("arm|allocat.*|assign.*|randomi[sz].*|placebo|sham|waitlist")


def check_hidden(model: Model) -> None:
    """Refuse a number of hidden causes that was asked for, but cannot be had."""
    if model.options.hidden not in (0, "auto") and (obstacle := _obstacle(model)):
        raise InputError(f"Hidden causes cannot be added {obstacle}. Leave out `hidden`.")


def _obstacle(model: Model) -> str:
    if model.dataset.lags:
        return "to a table with lags"
    if model.dataset.intervened is not None:
        return "to a table with interventions"
    is_free = model.options.score == "auto" and not model.options.implies_score
    if not model.rebuildable or not (is_free or model.score in ("mixed", "bge")):
        return f"under the score {model.score}"
    return "with `max_parents=0`" * (model.options.max_parents == 0)


class Causes(NamedTuple):
    """What was `found` in the `scores`, of at `most` so many causes, and how clearly, up to 1.

    The scores hold the table's `columns` in that order.
    """

    found: Found
    scores: Scores
    most: int
    clearness: float
    columns: Ints

    @property
    def are_probable(self) -> bool:
        return self.clearness > 0.5


def clear_causes(model: Model, scored: Model, faint_gain: float = FAINT_GAIN) -> Causes | None:
    """Where a number was asked for, they need only beat the best DAG."""
    dataset, is_auto = model.dataset, model.options.hidden == "auto"
    is_suitable = len(dataset.columns) <= MOST_COLUMNS and dataset.rows >= FEWEST_ROWS
    if _obstacle(model) or (is_auto and not is_suitable) or len(dataset.columns) < FEWEST_COLUMNS:
        return None
    table = scored.scorer.tables()[0]  # It has no outliers, which would make a hub look hidden.
    table = with_gaps_from(dataset, table) if dataset.has_gaps else table
    columns, rng = canonical_columns(dataset.columns, dataset.gaps), np.random.default_rng(0)
    model, table = _with_columns(model, columns), _sorted(table, columns)
    most = MOST_CAUSES if is_auto else int(model.options.hidden)
    is_long = table.rows > 2 * SCREENED_ROWS and table.subjects is None
    if is_long and not _gains_in_a_sample(model, table, most, rng):
        return None
    scores = linear_scores(table)
    if scores.freedom < FEWEST_ROWS / 2:
        return None

    def search(own: Scores, is_first: Bools) -> tuple[Found, float]:
        found = CauseSearch(_evidence(model, own, is_first), most, rng).run()
        if not (found.best.causes and found.gain > 0):
            return found, 0.0
        return found, _clearness(found, model, faint_gain) if is_auto else 1.0

    found, clearness = search(scores, is_first := np.zeros(len(dataset.columns), bool))
    if clearness and (is_first := _may_act_through(found.best, model)).any():
        found, clearness = search(scores, is_first)
    if clearness and (nearer := _with_hubs_straightened(scores, table, found.best)) is not scores:
        clearness = min(clearness, search(nearer, is_first)[1])
    return Causes(found, scores, most, clearness, columns) if clearness else None


def _gains_in_a_sample(model: Model, table: Dataset, most: int, rng: np.random.Generator) -> bool:
    scores = linear_scores(table.take(rng.choice(table.rows, SCREENED_ROWS, replace=False)))
    evidence = _evidence(model, scores, np.zeros_like(scores.varies))
    return CauseSearch(evidence, most, rng).run().gain > 0


def _with_columns(model: Model, columns: Ints) -> Model:
    """With the table and the knowledge in that order. It no longer serves to score."""
    pairs = np.ix_(columns, columns)
    design = Design.of(_sorted(model.dataset, columns), model.forbidden[pairs])
    return replace(model, design=design, required=model.required[pairs], bound=None)


def _sorted(dataset: Dataset, columns: Ints) -> Dataset:
    return replace(dataset, columns=tuple(dataset.columns[own] for own in columns))


def _with_hubs_straightened(scores: Scores, table: Dataset, best: Linear) -> Scores:
    """A cause may be a function of its closest child that the child's score only resembles."""
    within = scores.within
    for weights, loadings in zip(best.weights, best.loadings.T, strict=True):
        closest = int(np.argmax(loadings**2 / best.noise))
        from_others = weights @ within - weights[closest] * within[closest]
        scores = straightened(scores, table, closest, from_others)
    return scores


def _evidence(model: Model, scores: Scores, is_first: Bools) -> Evidence:
    """A pair that knowledge keeps apart may still be linked here, lest that invent a cause."""
    dataset = model.dataset
    # A cause shows in sets of four columns, and a filled cell is no evidence of it.
    seen = (1 - dataset.gaps.mean()) ** 4
    return Evidence(
        scores.correlation(scores.units.weights),
        cases := max(seen * scores.freedom, 2),
        1 / (1 / cases + 1 / MOST_ROWS),
        forbidden=model.forbidden & ~model.forbidden.T,
        required=model.required,
        may_be_driven=scores.is_regular & ~is_exogenous(model) & ~is_first,
    )


def is_exogenous(model: Model) -> Bools:
    """By column: it is a root, a trait fixed at birth or a trial's arm, so no cause drives it."""
    columns = model.dataset.columns
    traits = birth_traits(columns)
    is_fixed = np.array([own.name in traits or _is_arm(own) for own in columns])
    return model.dataset.is_named(model.options.root) | is_fixed


def _is_arm(column: Column) -> bool:
    words = words_of(" ".join([column.name, *column.levels]))
    return 2 <= len(column.levels) <= 4 and any(map(_OF_A_TRIAL.fullmatch, words))


def _may_act_through(best: Linear, model: Model) -> Bools:
    """By column: it is a treatment, and known to precede most of its cause's other children.

    That cause may as well be its result, and would then take away its whole effect.
    """
    is_child = (best.loadings != 0).astype(float)
    later = best.evidence.forbidden.T @ is_child / (is_child.sum(axis=0) - 1)
    is_treatment = model.dataset.is_named(model.options.treatment)
    return np.asarray(is_treatment & (is_child * later > 0.5).any(axis=1))


def _clearness(found: Found, model: Model, faint_gain: float) -> float:
    """It rises by degrees, so that no single row decides between all the links and none."""
    best, dataset = found.best, model.dataset
    unexplained = len(dataset.columns) * (1 - best.explained.clip(0, 1).mean())
    margin = found.gain - CLEAR_GAIN - faint_gain * best.evidence.rows - unexplained
    by_gain = np.interp(margin, DOUBTFUL_MARGINS, (0, 1))
    by_reliability = np.interp(best.reliability, RELIABLE, (0, 1))
    # A cohort's measures, diagnoses and outcomes share a "severity" that would hide their links.
    has_survival = any(column.is_survival for column in dataset.columns)
    is_cohort = birth_traits(dataset.columns) or has_survival
    kinds = [min(len(column.levels), 3) + 4 * column.is_survival for column in dataset.columns]
    children = np.bincount(kinds, best.loadings.any(axis=1))
    is_alike = children.max() >= ALIKE * children.sum()
    is_plausible = not is_cohort or is_alike or best.explained.mean() >= CLEAN
    return round(STEPS * by_gain * by_reliability * bool(is_plausible)) / STEPS
