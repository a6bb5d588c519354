"""From a model to its table."""

from dataclasses import replace
from functools import partial

import numpy as np

from ordermcmc.core.deadline import OutOfTimeError, cut_off
from ordermcmc.core.errors import InputError
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.families.model import Model
from ordermcmc.families.past import summed_over_past, unrolled
from ordermcmc.families.plus_one import scored_by
from ordermcmc.families.robust import coarse_table
from ordermcmc.families.search.account import account_of
from ordermcmc.families.search.budget import WEIGHTY, Budget
from ordermcmc.families.search.by_size import ParentSetSearch
from ordermcmc.families.search.outside import suits_its_orders
from ordermcmc.families.search.pruning import prune_weakest, with_subsets
from ordermcmc.families.search.rounds import Rounds
from ordermcmc.families.sets import Sets, join
from ordermcmc.families.table import FamilyTable

BUDGET = Budget()
SCREENING_BUDGET = Budget(
    larger=5e5, asked_for=5e6, widening=1e5, probing=1e4, kept_by_candidates=1e5, rounds=3
)
COARSE_BUDGET = replace(SCREENING_BUDGET, larger=1e5, kept=3e5)
"""Few of a coarse table's sets are dominated, so each costs a chain much more."""

LATTICE_WIDTHS = range(14, 41)
"""A narrower table has few sets in all. A wider one would get too few candidates."""

DENSE_OUTSIDE = 0.15

LISTED_OF_A_SIZE = 2e6
"""That is all of them, up to 20 variables."""

MOST_IN_ANY_ORDER = 16
"""Parents. A coarse order may put a cause of every other variable last."""


def build_table(
    model: Model,
    *,
    prune: float | None = None,
    keep_subsets: bool = False,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    budget: Budget = BUDGET,
    time_share: float = 1.0,
    takes_plus_one: bool = False,
) -> FamilyTable:
    """Score the parent sets within the bound, and drop the weakest.

    `prune` overrides the model's option. It changes neither the bound nor the candidates. With
    `keep_subsets`, every allowed subset of a kept set is kept too. Given less than the whole
    time limit as its `time_share`, it makes do with the sets scored by then. If the method
    `takes_plus_one`, a dense table of middling width only screens the candidates of its `plus_one`.
    Under robust directions, the table may come with a `coarse` one, and then suits its orders.
    """
    nodes, has_past = model.design.nodes, bool(model.dataset.lags)
    model = unrolled(model) if has_past else model
    prune = model.options.prune if prune is None else prune
    has_lattice = not has_past and _has_lattice(model)
    only_screens = takes_plus_one and has_lattice
    if has_lattice:  # A method that needs lists gets about as many sets.
        budget = replace(budget, larger=max(budget.larger, LISTED_OF_A_SIZE * model.scorer.cost))
    searched = partial(_searched, workers, progress, keep_subsets, time_share)

    # Every method must see the same first table, or their orders would rest on different rows.
    is_rough = only_screens or (has_lattice and model.may_coarsen)
    for_parents = replace(model, bound=model.scorer.given_orders()) if model.may_coarsen else model
    table = searched(for_parents, prune, SCREENING_BUDGET if is_rough else budget)
    lacks_sets = is_rough and (not only_screens or _most_outside(table) > WEIGHTY)
    if model.may_coarsen and not table.is_cut_short:
        coarse_search = partial(searched, prune=prune - table.pruned_mass, budget=COARSE_BUDGET)
        table = replace(table, coarse=coarse_table(model, table, coarse_search, workers))
    if table.coarse:
        progress.stage("Checking the parent sets against the orders")
        model, prune = for_parents, prune - table.coarse.pruned_mass
        budget = replace(budget, most_parents=MOST_IN_ANY_ORDER)
        lacks_sets = lacks_sets or not suits_its_orders(model, table, budget, workers)
    elif for_parents.bound is not model.bound and not table.is_cut_short:
        lacks_sets = lacks_sets or not _has_weights_of(model, table)  # It chooses the orders too.
    if lacks_sets and not table.is_cut_short:
        # A chain on a lattice is slow, so that takes a dense table. Mere draws from it are quick.
        if only_screens and (table.coarse or _most_outside(table) > DENSE_OUTSIDE):
            table = _with_plus_one(model, table)
        else:
            table = searched(model, prune, budget, table.coarse)
    if table.coarse:
        table = _with_coarse_account(table, table.coarse)
    return summed_over_past(table, nodes) if has_past else table


def _has_weights_of(model: Model, table: FamilyTable) -> bool:
    return np.allclose(model.log_weight(table.children, table.parents), table.log_weight, 0, 1e-3)


def _with_coarse_account(table: FamilyTable, coarse: FamilyTable) -> FamilyTable:
    """What pruning moves of the orders, and of the parents given each, adds up."""
    moved = table.pruned_mass + coarse.pruned_mass
    account = table.account | {"order_rows": coarse.account["order_rows"], "pruned_mass": moved}
    if coarse.is_cut_short:
        account["bound_decided_by"] = "time"
    return replace(table, pruned_mass=moved, account=account)


def _searched(
    workers: Workers,
    progress: Progress,
    keep_subsets: bool,
    time_share: float,
    model: Model,
    prune: float,
    budget: Budget,
    coarse: FamilyTable | None = None,
) -> FamilyTable:
    search = ParentSetSearch(model, prune, budget, workers, progress, coarse)
    try:
        with cut_off(time_share):
            _find_sets(search)
    except OutOfTimeError:
        if time_share == 1 or not search.screened_size:
            raise
        search.cut_short()
    account, warnings = account_of(search)

    progress.stage("Pruning and sorting the parent sets")
    found = [search.release(child) for child in range(len(search.choices))]
    for name, sets in zip(model.dataset.names, found, strict=True):
        if not len(sets.parents):
            raise InputError(
                f"The score rules out every set of up to {search.bound} parents for {name!r}. "
                "Give at least one of them a finite score."
            )
    moved = search.dropped + prune_weakest(found, prune - search.dropped)
    if keep_subsets:
        found = list(workers.map(with_subsets, model, zip(search.choices, found, strict=True)))
    for child, sets in enumerate(workers.map(_heaviest_first, None, found)):
        found[child] = sets
    start = np.cumsum([0, *(len(sets.parents) for sets in found)])
    account |= {"sets_kept": int(start[-1]), "pruned_mass": moved}
    if model.scorer.is_cut_short:
        account["bound_decided_by"] = "time"
    return FamilyTable(start, *join(found), search.bound, moved, account, warnings, coarse=coarse)


def _most_outside(table: FamilyTable) -> float:
    return float(max(table.account.get("mass_outside", {}).values(), default=0.0))


def _has_lattice(model: Model) -> bool:
    is_plain = model.options.candidates == "auto" and not model.parameter_prior
    return is_plain and model.design.nodes in LATTICE_WIDTHS and model.scorer.has_subsets


def _with_plus_one(model: Model, screened: FamilyTable) -> FamilyTable:
    is_auto = model.options.max_parents == "auto"
    bound = model.design.nodes - 1 if is_auto else screened.max_parents
    space = scored_by(model, screened, bound)
    size = space.candidates.size
    account = {
        "bound_decided_by": "columns" if is_auto else "user",
        "sets_scored": model.design.nodes * 2**size * (model.design.nodes - size),
        "most_candidates": size,
    }
    bound = min(bound, size + 1)
    return replace(
        screened, max_parents=bound, pruned_mass=0.0, account=account, warnings=(), plus_one=space
    )


def _find_sets(search: ParentSetSearch) -> None:
    model = search.model
    if not search.score_in_full():
        # The likelihood never falls as parents are added, so candidates would never settle.
        is_endless = search.is_auto and model.score == "loglik" and not model.parameter_prior
        if model.options.candidates == 0 or is_endless:
            search.bound = max(search.full_size, search.most_required)
            search.look()
        else:
            Rounds(search).run()
        search.settle_bound()


def _heaviest_first(_: None, sets: Sets) -> Sets:
    return sets.pick(np.argsort(-sets.log_weight))
