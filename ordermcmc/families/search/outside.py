"""Probing one step outside the table: how much probability lies there, and where."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints
from ordermcmc.core.subsampling import subsample
from ordermcmc.core.workers import Workers
from ordermcmc.families.model import Model
from ordermcmc.families.plausible import fitting_orders, plausible_positions, set_shares
from ordermcmc.families.search.budget import COUNTED, WEIGHTY, Budget
from ordermcmc.families.search.candidates import Members
from ordermcmc.families.search.choices import Choices, choices_of
from ordermcmc.families.sets import MEMBER_KEYS, Index, Sets, keys_of
from ordermcmc.families.table import FamilyTable

LOG_MASS_RANGE = -18.0, 30.0
FEWEST_PROBES = 12


class Probing(NamedTuple):
    """One child's task: extend about `probes` of its sets whose size is in `sizes`."""

    choices: Choices
    sets: Sets
    fits: Ints
    sizes: range
    probes: int


def mass_outside(model: Model, task: Probing) -> tuple[float, dict[Members, float]]:
    """Estimate the probability of the sets that the table lacks, and name the heaviest met.

    This is importance sampling. A missing set can be reached from each of its subsets in the
    table, so its mass is divided among them in proportion to their shares. Sets two or more steps
    outside go unseen. Sets are drawn in the order of their weights, so that of the columns is moot.
    """
    own, sets, fits = task.choices, task.sets.pick(np.argsort(task.sets.log_weight)), task.fits
    shares, log_totals = set_shares(sets, fits)
    sizes = sets.sizes
    shares[(sizes < task.sizes.start) | (sizes >= task.sizes.stop)] = 0
    if not shares.any() or not len(own.pool):
        return 0.0, {}
    # Roots favour light sets, which hide surprises.
    probes, chances = subsample(np.sqrt(shares), task.probes)
    index, rng = Index(sets.parents), np.random.default_rng(0)
    odds, finds = 0.0, {}
    for size in np.unique(sizes[probes]):
        rows, chance = probes[sizes[probes] == size], chances[sizes[probes] == size]
        members = sets.parents[rows, :size]
        bases = members[~np.isin(members, own.required)].reshape(len(rows), -1)
        log_mass = own.log_weights(model, bases) + _log_fit(fits, log_totals, members, own.pool)
        keys = keys_of(members)[:, None] + MEMBER_KEYS[own.pool]
        is_missing = log_mass > LOG_MASS_RANGE[0]
        is_missing[is_missing] = index.find(keys[is_missing]) < 0
        mass = np.exp(log_mass.clip(*LOG_MASS_RANGE)) * is_missing

        # One missing set per probe, drawn by mass, stands for the rest in the division.
        rising = mass.argsort(axis=1)
        cumulative = np.take_along_axis(mass, rising, axis=1).cumsum(axis=1)
        passed = (cumulative < cumulative[:, -1:] * rng.random((len(rows), 1))).sum(axis=1)
        drawn = rising[np.arange(len(rows)), passed]
        subsets = index.find(keys[np.arange(len(rows)), drawn, None] - MEMBER_KEYS[bases])
        reached_from = shares[rows] + shares[subsets].sum(axis=1, where=subsets >= 0)
        odds += (cumulative[:, -1] * shares[rows] / reached_from / chance).sum()
        heaviest = own.pool[mass.argmax(axis=1)].tolist()
        for base, extra, most in zip(bases.tolist(), heaviest, mass.max(axis=1), strict=True):
            finds[tuple(sorted([*base, extra]))] = most / (1 + most)
    return float(odds / (1 + odds)), finds


def suits_its_orders(model: Model, table: FamilyTable, budget: Budget, workers: Workers) -> bool:
    """Whether a table found for its own orders lacks little more in those of its `coarse` one."""
    positions, bound = plausible_positions(table, workers), table.max_parents
    may_grow = model.options.max_parents == "auto" and bound < model.scorer.most_parents
    sizes = range(table.account["scored_in_full_up_to"], min(bound + may_grow, table.variables - 1))
    probes = budget.per_child(budget.probing, model, FEWEST_PROBES, budget.probes)
    tasks = (
        Probing(own, table.sets_of(j).above(COUNTED), fitting_orders(positions, j), sizes, probes)
        for j, own in enumerate(choices_of(model))
    )
    # Two such estimates differ by about a half by chance.
    most = 1.5 * max(table.account.get("mass_outside", {}).values(), default=0.0) + WEIGHTY
    return all(mass <= most for mass, _ in workers.map(mass_outside, model, tasks))


def _log_fit(fits: Ints, log_totals: Floats, bases: Ints, extras: Ints) -> Floats:
    """For each base and extra, the log of the mean over orders of [they fit] / total weight."""
    orders = np.arange(len(log_totals))
    of_base = np.bitwise_and.reduce(fits[bases], axis=1, initial=fits[NO_PARENT])
    logs = np.where(of_base[:, None] >> orders & 1, -log_totals, -np.inf)
    top = logs.max(axis=1, keepdims=True)
    sums = np.exp(logs - top) @ (fits[extras] >> orders[:, None] & 1).astype(float)
    with np.errstate(divide="ignore"):
        return np.log(sums / len(orders)) + top
