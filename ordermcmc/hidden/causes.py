"""From a model of the measured columns to one that has their hidden causes as further columns."""

from dataclasses import replace
from itertools import count, islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.core.deadline import has_spent
from ordermcmc.core.errors import InputError
from ordermcmc.data.dataset import Column, Dataset, tidy
from ordermcmc.data.stacking import with_gaps_from
from ordermcmc.data.suggestions.traits import birth_traits
from ordermcmc.families.model import Model, build_model
from ordermcmc.hidden.linear import Evidence, Linear
from ordermcmc.hidden.moves import with_general_cause
from ordermcmc.hidden.rivals import aligned, rival
from ordermcmc.hidden.scores import Scores, linear_scores
from ordermcmc.hidden.search import TIME_SHARE, Found, Search
from ordermcmc.hidden.values import completed_values, imputed_values

MOST_CAUSES, FEWEST_COLUMNS, MOST_COLUMNS, FEWEST_ROWS = 10, 4, 1000, 50
MOST_ROWS = 2000
"""Rows count as 1 / (1/N + 1/MOST_ROWS), so that no number of them makes faint effects a cause."""

CLEAR_GAINS = (15.0, 3.0)
"""In nats, for causes that explain none of their children's dependence, and all of it."""

RELIABLE = 0.7
"""The share of its variance that the columns must reveal of at least one cause."""

ALIKE = 0.85
"""In a study of people, one kind of column must hold this share of the squared loadings."""

RIVALS, MOST_COLUMNS_WITH_RIVALS = 7, 20
"""Each rival costs a run. Many columns pin a broad cause down, so they need none."""

IMPUTATIONS, MOST_CELLS = 16, 5e6

SEARCHES_DISAGREE = (
    "No two of the {} searches for hidden causes ended at the same ones, so their number and "
    "columns are in doubt. The probabilities take the best as given. Compare with `hidden=0`."
)


class Explanation(NamedTuple):
    """Its `model` has the causes as last columns. `imputations` is by [imputation, cause, row]."""

    model: Model
    share: float
    imputations: Floats


class Hidden(NamedTuple):
    """The explanations of a `model`'s table. `expected` is by [cause, row], `record` for JSON."""

    model: Model
    explanations: list[Explanation]
    expected: Floats
    record: dict[str, Any]
    warnings: tuple[str, ...]
    is_cut_short: bool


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


def hidden_causes(model: Model, scored: Model, may_pool: bool = True) -> Hidden | None:
    """None if the table shows none. `scored` is the model with any gaps filled.

    The draws have a fixed seed, so that the causes are a function of the table.
    """
    dataset, asked = model.dataset, model.options.hidden
    is_suitable = len(dataset.columns) <= MOST_COLUMNS and dataset.rows >= FEWEST_ROWS
    if not asked or _obstacle(model) or (asked == "auto" and not is_suitable):
        return None
    if len(dataset.columns) < FEWEST_COLUMNS:
        return None
    table = with_gaps_from(dataset, scored.scorer.tables()[0]) if dataset.has_gaps else dataset
    rng, most = np.random.default_rng(0), MOST_CAUSES if asked == "auto" else int(asked)
    with threadpool_limits(1):  # Thousands of small products stall if a thread lacks a core.
        scores = linear_scores(table)
        if scores.freedom < FEWEST_ROWS / 2:
            return None
        found = Search(_evidence(model, scores), most, rng).run()
        if not found.best.causes or not (
            _is_clear(found, model) if asked == "auto" else found.gain > 0
        ):
            return None
        rivals = RIVALS * (may_pool and len(dataset.columns) <= MOST_COLUMNS_WITH_RIVALS)
        models = [found.best, *(rival(found, scores, most, rng) for _ in range(rivals))]
        models = [with_general_cause(own) if own.causes < most else own for own in models]
        groups = aligned(models)
        explanations = [_explanation(model, own, len(models), scores, rng) for own in groups]
    labelled = [own for group in groups for own in group]
    counts = np.sum([own.loadings.any(axis=0) for own in labelled], axis=0)
    record = {
        "gain": found.gain,
        "searches": len(found.ends),
        "agreeing": found.agreeing,
        "explanations": len(groups),
        "number": (np.bincount([own.causes for own in models]) / len(models)).tolist(),
        "reliability": (sum(1 - np.diag(own.spread) for own in labelled) / counts).tolist(),
        "has_sizes": labelled[0].loadings.any(axis=0).tolist(),
    }
    expected = sum(own.weights for own in labelled) / counts[:, None] @ scores.values
    warnings = (SEARCHES_DISAGREE.format(len(found.ends)),) * (found.agreeing < 2 and not rivals)
    return Hidden(model, explanations, expected, record, warnings, has_spent(TIME_SHARE))


def _evidence(model: Model, scores: Scores) -> Evidence:
    """A pair that knowledge keeps apart may still be linked here, lest that invent a cause."""
    dataset = model.dataset
    is_root = np.isin(dataset.names, [tidy(name) for name in model.options.root])
    return Evidence(
        scores.correlation(dataset.row_weights()),
        1 / (1 / scores.freedom + 1 / MOST_ROWS),
        forbidden=model.forbidden & ~model.forbidden.T,
        required=model.required,
        may_be_driven=scores.is_regular & ~is_root & ~_is_innate(dataset),
    )


def _is_innate(dataset: Dataset) -> Bools:
    return np.isin(dataset.names, [*birth_traits(dataset.columns)])


def _is_clear(found: Found, model: Model) -> bool:
    best, dataset = found.best, model.dataset
    if found.gain < np.interp(best.explained.mean(), (0, 1), CLEAR_GAINS):
        return False
    if 1 - np.diag(best.spread).min() < RELIABLE:
        return False
    # A cohort's measures, diagnoses and outcomes share a "severity" that would hide their links.
    has_survival = any(column.is_survival for column in dataset.columns)
    is_cohort = _is_innate(dataset).any() or has_survival or bool(model.options.treatment)
    kinds = [min(len(column.levels), 3) + 4 * column.is_survival for column in dataset.columns]
    shares = np.bincount(kinds, (best.loadings**2).sum(axis=1))
    return not is_cohort or bool(shares.max() >= ALIKE * shares.sum())


def _explanation(
    model: Model, group: list[Linear], total: int, scores: Scores, rng: Generator
) -> Explanation:
    """Of a `total` of models, the `group` have the same structure."""
    dataset, values = model.dataset, completed_values(group[0], scores, rng)
    affordable = MOST_CELLS / max(values.size, len(dataset.columns) ** 2)
    each = max(int(np.clip(affordable, 3, IMPUTATIONS)) // total, 1)
    imputations = np.array([imputed_values(own, scores, rng) for own in group * each])
    # A filled cell follows the values in the run's own table, so its row keeps those.
    has_gap = np.any([column.gaps for column in dataset.all_columns], axis=0)
    extended = _extended(model, values, _is_innate(dataset))
    return Explanation(extended, len(group) / total, np.where(has_gap, values, imputations))


def _extended(model: Model, values: Floats, is_innate: Bools) -> Model:
    """No measured column is a parent of a hidden cause. Lists of allowed edges admit its own."""
    dataset, options = model.dataset, model.options
    taken = {
        name.casefold() for name in (*(c.name for c in dataset.all_columns), *dataset.set_aside)
    }
    free = (name for number in count(1) if (name := f"hidden {number}") not in taken)
    names = [*islice(free, len(values))]
    causes = [
        Column(name, "continuous", own.copy(), is_hidden=True)
        for name, own in zip(names, values, strict=True)
    ]
    innate = [name for name, own in zip(dataset.names, is_innate, strict=True) if own]
    edges = [pair for pair in product(names, [*dataset.names, *names]) if pair[0] != pair[1]]
    options = replace(
        options,
        hidden=0,
        score="bge" if model.score == "bge" else "mixed",
        forbid=(*options.forbid, *product(dataset.names, names), *product(names, innate)),
        allow=options.allow and (*options.allow, *edges),
    )
    return build_model(replace(dataset, columns=(*dataset.columns, *causes)), options)
