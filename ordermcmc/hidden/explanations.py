"""From the causes that were found to models that have their values as further columns."""

from dataclasses import replace
from itertools import count, islice, product
from typing import Any, NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Bools, Floats
from ordermcmc.core.deadline import has_spent
from ordermcmc.data.canonical import row_keys, salted
from ordermcmc.data.dataset import Column
from ordermcmc.families.model import Model, build_model
from ordermcmc.hidden.bootstrap import aligned, bootstrapped
from ordermcmc.hidden.finding import STEPS, Causes, clear_causes, is_exogenous
from ordermcmc.hidden.linear import Linear
from ordermcmc.hidden.loadings import with_all_loadings
from ordermcmc.hidden.search import TIME_SHARE
from ordermcmc.hidden.values import completed_values, imputed_values

MOST_BOOTSTRAPPED_COLUMNS = 20
"""Each resample costs a run. Many columns pin a broad cause down, and gain little from them."""

IMPUTATIONS, MOST_CELLS = 16, 5e6

SEARCHES_DISAGREE = (
    "No two of the {} searches for hidden causes ended at the same ones, so their number and "
    "columns are in doubt. The probabilities take the best as given. Compare with `hidden=0`."
)


class Explanation(NamedTuple):
    """Its `model` has the causes as last columns. `imputations` is by [imputation, cause, row].

    So many `resamples` led to it. The plain DAG counts none.
    """

    model: Model
    share: float
    imputations: Floats
    resamples: int


class Hidden(NamedTuple):
    """The explanations of a `model`'s table. `expected` is by [cause, row], `record` for JSON.

    Where one search's end stands for all, the `link_errors` say how far the others differ.
    """

    model: Model
    explanations: list[Explanation]
    expected: Floats
    record: dict[str, Any]
    warnings: tuple[str, ...]
    is_cut_short: bool
    link_errors: Floats | None


def hidden_causes(model: Model, scored: Model, with_bootstrap: bool = True) -> Hidden | None:
    """None if the table shows none. `scored` is the model with any gaps filled."""
    clear = clear_causes(model, scored) if model.options.hidden else None
    if clear and not with_bootstrap:  # One run must decide.
        clear = clear._replace(clearness=1.0) if clear.are_probable else None
    if not clear:
        return None
    found, scores, dataset = clear.found, clear.scores, model.dataset
    keys = row_keys(dataset.columns, clear.columns, dataset.gaps, dataset.row_weights())
    resamples = with_bootstrap and len(dataset.columns) <= MOST_BOOTSTRAPPED_COLUMNS
    models = _linear_models(clear, keys if resamples else None)
    groups = aligned(models)
    explanations = [
        _explanation(model, own, len(models), clear, salted(keys, STEPS + number))
        for number, own in enumerate(groups)
    ]
    labelled = [own for group in groups for own in group]
    counts = np.sum([own.loadings.any(axis=0) for own in labelled], axis=0).clip(1)
    record = {
        "gain": found.gain,
        "searches": len(found.ends),
        "agreeing": found.agreeing,
        "explanations": len(groups),
        "number": (np.bincount([own.causes for own in models]) / len(models)).tolist(),
        "reliability": (sum(1 - np.diag(own.row_covariance) for own in labelled) / counts).tolist(),
        "has_sizes": labelled[0].loadings.any(axis=0).tolist(),
    }
    expected = sum(own.weights for own in labelled) / counts[:, None] @ scores.values
    warnings = (SEARCHES_DISAGREE.format(len(found.ends)),) * (found.agreeing < 2 and not resamples)
    places = clear.columns.argsort()
    errors = None if resamples else found.link_errors[np.ix_(places, places)]
    return Hidden(model, explanations, expected, record, warnings, has_spent(TIME_SHARE), errors)


def _linear_models(clear: Causes, keys: Bits | None) -> list[Linear]:
    """Equally likely ones: the best, bootstraps of it if there are `keys`, and the plain DAG."""
    found, count = clear.found, STEPS if keys is not None or clear.clearness < 1 else 1
    models = [
        bootstrapped(found, clear.scores, clear.most, salted(keys, number))
        if number and keys is not None
        else found.best
        for number in range(round(count * clear.clearness))
    ]
    models = [with_all_loadings(own, clear.most) for own in models]
    return models + [found.dag] * (count - len(models))


def _explanation(
    model: Model, group: list[Linear], total: int, clear: Causes, keys: Bits
) -> Explanation:
    """Of a `total` of linear models, the `group` have the same structure."""
    dataset, scores = model.dataset, clear.scores
    values = completed_values(group[0], scores, keys)
    affordable = MOST_CELLS / max(values.size, len(dataset.columns) ** 2)
    each = max(int(np.clip(affordable, 3, IMPUTATIONS)) // total, 1)
    imputations = np.array(
        [imputed_values(own, scores, salted(keys, k)) for k, own in enumerate(group * each)]
    )
    # A filled cell follows the values in the run's own table, so its row keeps those.
    has_gap = np.any([column.gaps for column in dataset.all_columns], axis=0)
    imputations = np.where(has_gap, values, imputations)
    is_fixed = is_exogenous(model)
    undriven = is_fixed.copy()
    undriven[clear.columns] |= scores.is_regular & ~group[0].evidence.may_be_driven
    resamples = len(group) * bool(group[0].loadings.any())
    return Explanation(
        _extended(model, values, is_fixed, undriven), len(group) / total, imputations, resamples
    )


def _extended(model: Model, values: Floats, is_fixed: Bools, undriven: Bools) -> Model:
    """No measured column is a parent of a hidden cause. Lists of allowed edges admit its own.

    Nor is one a parent of a column that `is_fixed`, where it would stand in for the cause.
    """
    dataset, options = model.dataset, model.options
    taken = {own.casefold() for own in (*(c.name for c in dataset.all_columns), *dataset.set_aside)}
    free = (name for number in count(1) if (name := f"hidden {number}") not in taken)
    names = [*islice(free, len(values))]
    causes = [
        Column(name, "continuous", own.copy(), is_hidden=True)
        for name, own in zip(names, values, strict=True)
    ]
    free_of = np.compress(undriven, dataset.names).tolist()
    edges = [pair for pair in product(names, [*dataset.names, *names]) if pair[0] != pair[1]]
    is_backward = np.outer(~is_fixed, is_fixed) & ~model.required & ~model.forbidden.T
    backward = [(dataset.names[a], dataset.names[b]) for a, b in np.argwhere(is_backward)]
    into_causes = product(dataset.names, names)
    options = replace(
        options,
        hidden=0,
        score="bge" if model.score == "bge" else "mixed",
        forbid=(*options.forbid, *backward, *into_causes, *product(names, free_of)),
        allow=options.allow and (*options.allow, *edges),
    )
    return build_model(replace(dataset, columns=(*dataset.columns, *causes)), options)
