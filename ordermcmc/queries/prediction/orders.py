"""Predictions in closed form given each order.

Given an order the parent sets are independent, so the sum over all DAGs that fit it is

    P(x | order, D) = Π_j Σ_S P(S | order, D) · P(x_j | x_S, D).
"""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Parents, distinct, unpack_parents
from ordermcmc.families.plausible import preceding
from ordermcmc.families.table import FamilyTable
from ordermcmc.models.interface import Conditional, Values
from ordermcmc.networks.inference.mixture import log_sum
from ordermcmc.networks.inference.summing import Rows

SETS_PER_ORDER = 64
_SMALLEST_SAFE = 1e-280


class _Child(NamedTuple):
    """`log_shares` is by [view, family]. Orders that allow the same sets share a `view`."""

    families: list[Conditional]
    log_shares: Floats
    view: Ints


class OrderMixture:
    """Without `weights`, the orders are all that there are, and each weighs what its DAGs do.

    Sets with less than the share `negligible` of an order's weight are left out.
    """

    def __init__(
        self,
        table: FamilyTable,
        orders: Ints,
        weights: Floats | None,
        fit: Callable[[int, tuple[int, ...]], Conditional],
        negligible: float,
    ) -> None:
        positions, rng = np.argsort(orders, axis=1), np.random.default_rng(0)
        log_totals, self._children = np.zeros(len(orders)), []
        for child in range(table.variables):
            sets, log_weight, _ = table.sets_of(child)
            used, logs = _priority_sample(sets, log_weight, preceding(positions, child), rng)
            log_total = log_sum(logs, axis=1)
            log_totals += log_total
            logs -= np.nan_to_num(log_total, neginf=0)[:, None]
            logs[np.exp(logs) < negligible] = -np.inf
            needed = np.isfinite(logs).any(axis=0)
            first, view = distinct(logs)
            families = [fit(child, parents) for parents in unpack_parents(sets[used[needed]])]
            self._children.append(_Child(families, logs[first][:, needed], view))
        log_weights = log_totals if weights is None else np.log(weights)
        self._log_weights = log_weights - log_sum(log_weights, axis=0)

    def log_joint(self, rows: Rows, target: int | None) -> Floats:
        """log P(row, target's level) by [level, row], for rows with no other gap."""
        values = [column[:, 0] for column in rows.values]
        levels = 1 if target is None else rows.levels[target]
        if target is not None:
            values[target] = np.arange(levels)[:, None]
        total = np.zeros((len(self._log_weights), levels, len(rows)))
        common = self._log_weights[:, None, None] + np.zeros(len(rows))
        for child in self._children:
            logs = _log_average(child, values, target, (levels, len(rows)))[child.view]
            if logs.shape[1] == 1:
                common += logs
            else:
                total += logs
        return log_sum(total + common, axis=0)


def order_probabilities(table: FamilyTable, orders: Ints) -> Floats:
    """Of all the orders that there are."""
    positions, logs = np.argsort(orders, axis=1), np.zeros(len(orders))
    for child in range(table.variables):
        sets, log_weight, _ = table.sets_of(child)
        fits = preceding(positions, child)[:, sets].all(axis=2)
        logs += log_sum(np.where(fits, log_weight, -np.inf), axis=1)
    return np.exp(logs - log_sum(logs, axis=0))


def _priority_sample(
    sets: Parents, log_weight: Floats, before: np.ndarray, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The sets in use, and their log weights by [order, set], unbiased for any sum over sets.

    A set's priority is its weight over a uniform draw. Each order takes the first that fit it, and
    raises their weights to the next one's priority (Duffield, Lund and Thorup). So a long tail of
    light sets is still there for a row that the heavy ones find unlikely.
    """
    priority = log_weight + rng.exponential(size=len(sets))
    ranked = np.argsort(-priority)
    members = sets[ranked].T.copy()
    taken, floors = [], []
    for allowed in before:
        fitting, reach = ranked[:0], 0
        while len(fitting) <= SETS_PER_ORDER and reach < len(sets):
            part = slice(reach, reach := 4 * reach + 8 * SETS_PER_ORDER)
            fitting = np.append(fitting, ranked[part][allowed[members[:, part]].all(axis=0)])
        taken.append(fitting[:SETS_PER_ORDER])
        floors.append(priority[fitting[SETS_PER_ORDER:]].max(initial=-np.inf))
    used = np.unique(np.concatenate(taken))
    logs = np.full((len(before), len(used)), -np.inf)
    for line, own, floor in zip(logs, taken, floors, strict=True):
        line[np.searchsorted(used, own)] = np.maximum(log_weight[own], floor)
    return used, logs


def _log_average(child: _Child, values: Values, target: int | None, shape: Sequence[int]) -> Floats:
    """log Σ_S share × density, by [view, level, row]. It has one level if they are all alike."""
    holds_target = np.array([target in (f.child, *f.parents) for f in child.families])
    peak, sums, groups = np.full(shape[1], -np.inf), np.zeros(()), []
    for group, levels in ((~holds_target, 1), (holds_target, shape[0])):
        if group.any():
            stack = np.empty((group.sum(), levels, shape[1]))
            for logs, family in zip(stack, compress(child.families, group), strict=True):
                logs[:] = family.log_density(values)
            groups.append((child.log_shares[:, group], stack))
            peak = np.maximum(peak, stack.max(axis=(0, 1)))
    peak = np.nan_to_num(peak, neginf=0)
    for log_shares, stack in groups:
        sums = sums + np.tensordot(np.exp(log_shares), np.exp(stack - peak), 1)
    averages = np.log(np.maximum(sums, _SMALLEST_SAFE)) + peak
    # A row far out in the tails can underflow under some orders. Sum those again, in logs.
    for view in np.flatnonzero(sums.min(axis=(1, 2)) < _SMALLEST_SAFE):
        far = sums[view].min(axis=0) < _SMALLEST_SAFE
        again = np.full((1, far.sum()), -np.inf)
        for log_shares, stack in groups:
            part = log_sum(log_shares[view, :, None, None] + stack[..., far], axis=0)
            again = np.logaddexp(again, part)
        averages[view][:, far] = again
    return averages
