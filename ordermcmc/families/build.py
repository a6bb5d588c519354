"""From a model to its table."""

import numpy as np

from ordermcmc.core.deadline import OutOfTimeError, cut_off
from ordermcmc.core.errors import InputError
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.workers import SERIAL, Workers
from ordermcmc.families.account import account_of
from ordermcmc.families.budget import Budget
from ordermcmc.families.model import Model
from ordermcmc.families.past import summed_over_past, unrolled
from ordermcmc.families.pruning import prune_weakest, with_subsets
from ordermcmc.families.rounds import Rounds
from ordermcmc.families.search import Search
from ordermcmc.families.sets import Sets, join
from ordermcmc.families.table import FamilyTable

BUDGET = Budget()


def build_table(
    model: Model,
    *,
    prune: float | None = None,
    keep_subsets: bool = False,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    budget: Budget = BUDGET,
    time_share: float = 1.0,
) -> FamilyTable:
    """Score the parent sets within the bound, and drop the weakest.

    `prune` overrides the model's option. It changes neither the bound nor the candidates. With
    `keep_subsets`, every allowed subset of a kept set is kept too. Given less than the whole
    time limit as its `time_share`, it makes do with the sets scored by then.
    """
    if model.dataset.lags:
        table = build_table(
            unrolled(model),
            prune=prune,
            keep_subsets=keep_subsets,
            workers=workers,
            progress=progress,
            budget=budget,
            time_share=time_share,
        )
        return summed_over_past(table, model.design.nodes)
    prune = model.options.prune if prune is None else prune
    search = Search(model, prune, budget, workers, progress)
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
    return FamilyTable(start, *join(found), search.bound, moved, account, warnings)


def _find_sets(search: Search) -> None:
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
