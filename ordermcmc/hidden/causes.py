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
from ordermcmc.data.clusters import Clusters
from ordermcmc.data.dataset import Column, Dataset, tidy
from ordermcmc.data.stacking import with_gaps_from
from ordermcmc.data.suggestions.traits import birth_traits
from ordermcmc.families.model import Model, build_model
from ordermcmc.hidden.linear import Evidence, Linear
from ordermcmc.hidden.moves import with_general_cause
from ordermcmc.hidden.scores import Scores, linear_scores
from ordermcmc.hidden.search import TIME_SHARE, Found, Search
from ordermcmc.hidden.values import completed_values, imputed_values

MOST_CAUSES, FEWEST_COLUMNS, MOST_COLUMNS, FEWEST_ROWS = 10, 4, 1000, 50
MOST_ROWS = 2000
"""Rows count as 1 / (1/N + 1/MOST_ROWS), so that no number of them makes faint effects a cause."""

CLEAR_GAIN = 15.0
"""In nats, for causes that explain none of their children's dependence. For all of it, none."""

RELIABLE = 0.7
"""The share of its variance that the columns must reveal of at least one cause."""

ALIKE = 0.85
"""In a study of people, one kind of column must hold this share of the squared loadings."""

SEARCHES_DISAGREE = (
    "No two of the {} searches for hidden causes ended at the same ones, so their number and "
    "columns are in doubt. The standard errors take the best as given. Compare with `hidden=0`."
)


class Hidden(NamedTuple):
    """`values` is by [expected and then each imputation, cause, row]. `record` is for JSON."""

    model: Model
    values: Floats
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


def hidden_causes(model: Model, scored: Model) -> Hidden | None:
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
    rng = np.random.default_rng(0)
    with threadpool_limits(1):  # Thousands of small products stall if a thread lacks a core.
        scores = linear_scores(table)
        if scores.freedom < FEWEST_ROWS / 2:
            return None
        evidence = _evidence(model, scores)
        found = Search(evidence, MOST_CAUSES if asked == "auto" else int(asked), rng).run()
        if not found.best.causes or (asked == "auto" and not _is_clear(found, model)):
            return None
        has_room = asked == "auto" or found.best.causes < int(asked)
        best = _labelled(with_general_cause(found.best) if has_room else found.best)
        values = _values(best, scores, table, rng)
    record = {
        "gain": found.gain,
        "searches": found.chains,
        "agreeing": found.agreeing,
        "reliability": (1 - np.diag(best.spread)).tolist(),
    }
    warnings = (SEARCHES_DISAGREE.format(found.chains),) * (found.agreeing < 2)
    extended = _extended(model, values[0], _is_innate(dataset))
    values[0] = best.weights @ scores.values
    return Hidden(extended, values, record, warnings, has_spent(TIME_SHARE))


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
    if found.gain < CLEAR_GAIN * (1 - best.explained.clip(0, 1).mean()):
        return False
    if 1 - np.diag(best.spread).min() < RELIABLE:
        return False
    # A cohort's measures, diagnoses and outcomes share a "severity" that would hide their links.
    has_survival = any(column.is_survival for column in dataset.columns)
    is_cohort = _is_innate(dataset).any() or has_survival or bool(model.options.treatment)
    kinds = [min(len(column.levels), 3) + 4 * column.is_survival for column in dataset.columns]
    shares = np.bincount(kinds, (best.loadings**2).sum(axis=1))
    return not is_cohort or bool(shares.max() >= ALIKE * shares.sum())


def _labelled(model: Linear) -> Linear:
    """The strongest cause comes first, and each rises with most of its children."""
    model = model.keeping(np.argsort(-(model.loadings**2).sum(axis=0), kind="stable"))
    signs = np.where(model.loadings.sum(axis=0) < 0, -1.0, 1.0)
    return model.with_causes(model.loadings * signs, model.between * np.outer(signs, signs))


def _values(best: Linear, scores: Scores, table: Dataset, rng: Generator) -> Floats:
    weights = table.row_weights()
    units = Clusters(np.arange(table.rows) if table.subjects is None else table.subjects, weights)
    imputed = imputed_values(best, scores, units, rng)
    return np.array([completed_values(best, scores, weights, rng), *imputed])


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
