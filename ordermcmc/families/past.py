"""Dynamic networks. A child chooses among lagged columns too, and those choices are summed out.

Lagged edges cannot close a cycle, so the weight of a set of same-time parents is the sum over
every set of lagged parents beside it. Any method then runs on the same-time table alone.
"""

from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints, Parents, unpack_parents
from ordermcmc.data.design import Design
from ordermcmc.families import priors
from ordermcmc.families.model import Model
from ordermcmc.families.sets import Index, keys_of, tidy
from ordermcmc.families.table import FamilyTable
from ordermcmc.models.registry import MODELS


def unrolled(model: Model) -> Model:
    """The model in which each lagged column is a node without parents, after the variables.

    A variable's own past has even odds, so that it does not compete with its other parents.
    """
    dataset, now = model.dataset, model.design.nodes
    past = dataset.lagged
    intervened = dataset.intervened
    flat = replace(
        dataset,
        columns=(*dataset.columns, *past),
        covariates=dataset.covariates[len(past) :],
        intervened=None if intervened is None else np.pad(intervened, [(0, len(past)), (0, 0)]),
    )
    forbidden, required = (np.pad(own, (0, len(past))) for own in (model.forbidden, model.required))
    edge_prior = np.pad(model.edge_prior, (0, len(past)))
    forbidden[:, now:] = True
    forbidden[:, [dataset.index(name) for name in model.options.root]] = True
    if dataset.subjects is not None:  # What never changes cannot follow from the past.
        forbidden[now:, :now] |= ~np.isin(dataset.names, [own.past[0] for own in past])
    size_prior = priors.size_prior(model.options.prior, len(forbidden))
    for place, column in enumerate(past, now):
        edge_prior[place, dataset.index(column.past[0])] = size_prior[0] - size_prior[1]
    design = Design.of(flat, forbidden)
    return replace(
        model,
        design=design,
        bound=MODELS[model.score].bind(design, model.options),
        required=required,
        size_prior=size_prior,
        edge_prior=edge_prior,
    )


def summed_over_past(table: FamilyTable, variables: int) -> FamilyTable:
    every = []
    for child in range(variables):
        sets, _, totals = _by_same_time(table, child, variables)
        every.append(dict(zip(unpack_parents(sets), totals.tolist(), strict=True)))
    return replace(
        FamilyTable.from_sets(every),
        max_parents=table.max_parents,
        pruned_mass=table.pruned_mass,
        account=table.account,
        warnings=table.warnings,
        with_past=table,
    )


def lagged_chances(table: FamilyTable, child: int, variables: int, drawn: Parents) -> Floats:
    """By [draw, lagged column]: its probability as a parent, given the drawn same-time ones."""
    sets, group, totals = _by_same_time(table, child, variables)
    rows, width = table.rows_of(child), table.variables + 1
    found, place = np.unique(Index(sets).find(keys_of(drawn)), return_inverse=True)
    used = np.flatnonzero(np.isin(group, found))
    shares = np.exp(table.log_weight[rows][used] - totals[group[used]])
    cells = found.searchsorted(group[used])[:, None] * width + table.parents[rows][used] + 1
    chances = np.bincount(cells.ravel(), shares.repeat(cells.shape[1]), len(found) * width)
    return chances.reshape(-1, width)[:, variables + 1 :].clip(0, 1)[place]


def _by_same_time(table: FamilyTable, child: int, variables: int) -> tuple[Parents, Ints, Floats]:
    """The distinct sets of same-time parents, which of them each row has, and their log weights."""
    rows = table.rows_of(child)
    parents, log_weight = table.parents[rows], table.log_weight[rows]
    now = tidy(np.where(parents < variables, parents, NO_PARENT).astype(np.int16))
    _, heaviest, group = np.unique(keys_of(now), return_index=True, return_inverse=True)
    top = log_weight[heaviest]
    return now[heaviest], group, top + np.log(np.bincount(group, np.exp(log_weight - top[group])))
