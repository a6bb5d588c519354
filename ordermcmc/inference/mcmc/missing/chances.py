"""How often each parent set of a pilot table is worth scoring again."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.workers import Workers
from ordermcmc.families import FamilyTable
from ordermcmc.families.pilot import Pilot
from ordermcmc.families.sets import Sets

STRONG = 0.1
MOST_STRONG_PER_CHILD, AFFORDABLE_STRONG = 150, 20_000
FEWEST_EXTRAS = 300
POWERS = np.linspace(0.5, 1, 6)
ORDER_SPACING = 4


class Listing(NamedTuple):
    table: FamilyTable
    log_chance: Floats


def list_sets(table: FamilyTable, workers: Workers) -> Listing:
    """A set that weighs `STRONG` times its best subset is always scored.

    Another completion moves that ratio by several nats, so the others get a power of theirs: the
    flattest that no more than doubles the work.
    """
    shortfall = np.minimum(table.log_ratio - np.log(STRONG), 0)
    strong, weak = np.flatnonzero(shortfall == 0), shortfall[shortfall < 0]
    if len(weak) <= FEWEST_EXTRAS and len(strong) <= FEWEST_EXTRAS:
        return Listing(table, np.zeros(len(shortfall)))
    extras = max(FEWEST_EXTRAS, len(strong))
    log_chance = shortfall * next((p for p in POWERS if np.exp(p * weak).sum() <= extras), 1.0)
    most = MOST_STRONG_PER_CHILD * table.variables
    if len(strong) > max(2 * most, AFFORDABLE_STRONG):
        log_chance += np.log(most / np.exp(log_chance).sum())
        log_chance[strong[np.argsort(-_leads(table, strong, workers), kind="stable")[:most]]] = 0
        log_chance[np.isposinf(table.log_ratio)] = 0
    return Listing(table, log_chance)


def children_of(table: FamilyTable) -> Ints:
    return np.repeat(np.arange(table.variables), np.diff(table.start))


def _leads(table: FamilyTable, rows: Ints, workers: Workers) -> Floats:
    """Each set's log ratio to the best that fits as early as it does, in its most favourable order.

    The orders are plausible ones, in which the child may stand anywhere.
    """
    n, every = table.variables, Sets(table.parents, table.log_weight, table.log_ratio)
    sets, child = every.pick(rows), children_of(table)[rows]
    by_child = [sets.pick(child == own).above(0) for own in range(n)]
    leads = np.full(len(rows), -np.inf)
    for position in Pilot(workers).positions(by_child)[::ORDER_SPACING]:
        places = np.append(position + 1, 0).astype(np.int16)
        slots = child * (n + 1) + np.maximum.reduce([places[own] for own in sets.parents.T])
        best = np.full(n * (n + 1), -np.inf)
        np.maximum.at(best, slots, sets.log_weight)
        best = np.maximum.accumulate(best.reshape(n, n + 1), axis=1).ravel()
        leads = np.maximum(leads, sets.log_weight - best[slots])
    return leads
