"""How often each parent set of a pooled table is worth scoring again."""

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.workers import Workers
from ordermcmc.families import FamilyTable
from ordermcmc.families.plausible import plausible_positions

UNDOMINATED = 0.1
MOST_SURE_PER_CHILD, AFFORDABLE_SURE = 150, 20_000
FEWEST_EXTRAS = 300
POWERS = np.linspace(0.5, 1, 6)
ORDER_SPACING = 4


def log_chances(table: FamilyTable, workers: Workers) -> Floats:
    """A set that weighs `UNDOMINATED` times its best subset is always scored.

    Another completion moves that ratio by several nats, so the others get a power of theirs: the
    flattest that no more than doubles the work.
    """
    shortfall = np.minimum(table.log_ratio - np.log(UNDOMINATED), 0)
    undominated, dominated = np.flatnonzero(shortfall == 0), shortfall[shortfall < 0]
    if len(dominated) <= FEWEST_EXTRAS and len(undominated) <= FEWEST_EXTRAS:
        return np.zeros(len(shortfall))
    extras = max(FEWEST_EXTRAS, len(undominated))
    log_chance = shortfall * next((p for p in POWERS if np.exp(p * dominated).sum() <= extras), 1.0)
    most = MOST_SURE_PER_CHILD * table.variables
    if len(undominated) > max(2 * most, AFFORDABLE_SURE):
        log_chance += np.log(most / np.exp(log_chance).sum())
        log_chance[
            undominated[np.argsort(-_leads(table, undominated, workers), kind="stable")[:most]]
        ] = 0
        log_chance[np.isposinf(table.log_ratio)] = 0
    return log_chance


def _leads(table: FamilyTable, rows: Ints, workers: Workers) -> Floats:
    """Each set's log ratio to the best that fits as early as it does, in its most favourable order.

    The orders are plausible ones, in which the child may stand anywhere.
    """
    n, child = table.variables, table.children[rows]
    sets, leads = table.sets.pick(rows), np.full(len(rows), -np.inf)
    for position in plausible_positions(table, workers)[::ORDER_SPACING]:
        places = np.append(position + 1, 0).astype(np.int16)
        slots = child * (n + 1) + np.maximum.reduce([places[own] for own in sets.parents.T])
        best = np.full(n * (n + 1), -np.inf)
        np.maximum.at(best, slots, sets.log_weight)
        best = np.maximum.accumulate(best.reshape(n, n + 1), axis=1).ravel()
        leads = np.maximum(leads, sets.log_weight - best[slots])
    return leads
