"""Dynamic networks. A child chooses among lagged columns too, and those choices are summed out.

Lagged edges cannot close a cycle, so the weight of a set of same-time parents is the sum over
every set of lagged parents beside it. Any method then runs on the same-time table alone.
"""

from dataclasses import replace

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Parents, unpack_parents
from ordermcmc.data.design import Design
from ordermcmc.families.model import Model
from ordermcmc.families.prior import set_sizes
from ordermcmc.families.sets import Index, keys_of, tidy
from ordermcmc.families.table import FamilyTable, WithPast


def unrolled(model: Model) -> Model:
    """The model in which each lagged column is a node without parents, after the variables.

    A variable's own past has even odds, so that it does not compete with its other parents.
    """
    dataset, now = model.dataset, model.design.nodes
    past = dataset.lagged
    forbidden, required = (np.pad(own, (0, len(past))) for own in (model.forbidden, model.required))
    edge_prior = np.pad(model.edge_prior, (0, len(past)))
    forbidden[:, now:] = True
    forbidden[:, [dataset.index(name) for name in model.options.root]] = True
    inputs = {column.name: place for place, column in enumerate(dataset.unrolled().columns)}
    for edge in model.options.forbid:
        source, target = (inputs.get(name) for name in edge)
        if source is not None and target is not None:
            forbidden[source, target] = True
    if dataset.subjects is not None:  # What never changes cannot follow from the past.
        forbidden[now:, :now] |= ~np.isin(dataset.names, [own.past[0] for own in past])
    size_prior = set_sizes.size_prior(model.options.prior, len(forbidden))
    for place, column in enumerate(past, now):
        edge_prior[place, dataset.index(column.past[0])] = size_prior[0] - size_prior[1]
    design = Design.of(dataset.unrolled(), forbidden)
    return replace(
        model,
        design=design,
        bound=model.scorer.with_design(design),
        required=required,
        size_prior=size_prior,
        edge_prior=edge_prior,
    )


def given_past(model: Model, is_parent: Bools) -> Model:
    """The model whose fits always have the lagged parents so marked, by [lagged column, node]."""
    always = model.design.always.copy()
    always[model.design.nodes :][: len(is_parent)] = is_parent
    return model.scored_by(model.scorer.with_design(replace(model.design, always=always)))


def summed_over_past(table: FamilyTable, variables: int) -> FamilyTable:
    every, with_past = [], []
    for child in range(variables):
        rows = table.rows_of(child)
        parents, log_weight = table.parents[rows], table.log_weight[rows]
        now = tidy(np.where(parents < variables, parents, NO_PARENT).astype(np.int16))
        _, heaviest, group = np.unique(keys_of(now), return_index=True, return_inverse=True)
        top, sets = log_weight[heaviest], now[heaviest]
        totals = top + np.log(np.bincount(group, np.exp(log_weight - top[group])))
        every.append(dict(zip(unpack_parents(sets), totals.tolist(), strict=True)))
        with_past.append(WithPast(parents, np.exp(log_weight - totals[group]), group, sets))
    return replace(
        FamilyTable.from_sets(every),
        max_parents=table.max_parents,
        pruned_mass=table.pruned_mass,
        account=table.account,
        warnings=table.warnings,
        with_past=tuple(with_past),
        coarse=table.coarse and summed_over_past(table.coarse, variables),
    )


def input_chances(sets: WithPast, inputs: int, drawn: Parents) -> Floats:
    """By [draw, input]: its probability as a parent, given the drawn same-time ones."""
    found, place = np.unique(Index(sets.same_time).find(keys_of(drawn)), return_inverse=True)
    used, width = np.flatnonzero(np.isin(sets.group, found)), inputs + 1
    cells = found.searchsorted(sets.group[used])[:, None] * width + sets.parents[used] + 1
    shares = sets.shares[used].repeat(cells.shape[1])
    chances = np.bincount(cells.ravel(), shares, len(found) * width).reshape(-1, width)
    return chances[:, 1:].clip(0, 1)[place]
