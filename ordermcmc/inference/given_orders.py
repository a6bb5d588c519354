"""Parent sets given orders that come from elsewhere: closed-form edges, and an exact draw.

A child's sets are read heaviest first, for 64 orders at once. Where the unread sets weigh little
beside those that fit an order, reading stops, and rejection sampling among the unread ones keeps
the draw exact. A draw that falls among the sets read is replaced by its expectation.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Floats, Ints, Parents
from ordermcmc.core.compiled import inlined, inner, kernel, lowest_bit
from ordermcmc.core.streams import uniform
from ordermcmc.families.table import FamilyTable
from ordermcmc.orders.weights import Weights, in_units, scale_of, weights_from_logs

AT_ONCE = 64
FIRST_STOP = 16
SETS_A_TRIAL = 256
"""Reading stops once it has cost this many sets for each rejection that it could still save."""

MICROSECONDS_A_CHILD = 0.3


class Lists(NamedTuple):
    """The rows of a `FamilyTable`. `onward` sums a child's weights from each row to its last."""

    start: Ints
    parents: Parents
    weight: Weights
    onward: Weights


class Reading(NamedTuple):
    """One child's progress in up to 64 orders, each a bit of a mask.

    `before[v]` masks the orders in which v precedes the child, once `known[v]` is that child.
    The rows `met` fit the orders in `masks`. By order, their `total` weight is in units of `scale`,
    reading ended before the row `stop`, and `point` is what a draw has yet to pass.
    """

    before: Bits
    known: Ints
    met: Ints
    masks: Bits
    total: Floats
    scale: Weights
    stop: Ints
    point: Floats


class GivenOrders:
    def __init__(self, table: FamilyTable) -> None:
        self.variables, self.width = table.variables, table.parents.shape[1]
        self.cost = MICROSECONDS_A_CHILD * table.variables
        weight, onward = np.empty((2, len(table.parents)), np.int64)
        for child in range(table.variables):
            logs = table.log_weight[rows := table.rows_of(child)]
            weight[rows] = weights_from_logs(logs - logs[0])
            onward[rows] = weights_from_logs(np.logaddexp.accumulate(logs[::-1] - logs[0])[::-1])
        parents = np.ascontiguousarray(table.parents)
        self.lists = Lists(table.start.astype(np.int64), parents, weight, onward)

    def draw(self, orders: Ints, stream: Bits, edge: Floats) -> Parents:
        """A DAG for each order. Its edges' probabilities are added to `edge`."""
        lists, n = self.lists, self.variables
        longest, rows = np.diff(lists.start).max(), np.empty(orders.shape, np.int64)
        reading = Reading(
            *(np.empty(size, kind) for size, kind in [(n, np.uint64), (n, np.int64)]),
            *(np.empty(longest, kind) for kind in (np.int64, np.uint64)),
            *(np.empty(AT_ONCE, kind) for kind in (float, np.int64, np.int64, float)),
        )
        for first in range(0, len(orders), AT_ONCE):
            own = orders[first : first + AT_ONCE]
            positions = np.zeros((n, AT_ONCE), np.int64)
            positions[own, np.arange(len(own))[:, None]] = np.arange(n)
            reading.known[:] = -1
            _draw_parents(lists, positions, reading, stream, edge, rows[first : first + AT_ONCE])
        return lists.parents[rows]


@kernel
def _draw_parents(
    lists: Lists, positions: Ints, reading: Reading, stream: Bits, edge: Floats, rows: Ints
) -> None:
    for child in range(len(positions)):
        met = _read(lists, positions, reading, child, len(rows))
        among_read = np.uint64(0)
        for order in range(len(rows)):
            rows[order, child] = row = _draw_unread(lists, positions, reading, child, order, stream)
            if row < 0:
                among_read |= np.uint64(1) << np.uint64(order)
            else:
                _credit(lists, row, child, 1.0, edge)
        for place in range(met):
            row, orders, share = reading.met[place], reading.masks[place] & among_read, 0.0
            while orders:
                order = lowest_bit(orders)
                orders &= orders - np.uint64(1)
                weight = in_units(lists.weight[row], reading.scale[order])
                share += weight / reading.total[order]
                rows[order, child] = row if reading.point[order] >= 0 else rows[order, child]
                reading.point[order] -= weight
            _credit(lists, row, child, share, edge)


@inner
def _read(lists: Lists, positions: Ints, reading: Reading, child: int, count: int) -> int:
    """Sum the sets that fit each order until it may stop. Return how many rows were met."""
    first, last = lists.start[child], lists.start[child + 1]
    for order in range(count):
        reading.total[order], reading.stop[order] = 0.0, last
    pending, met, next_stop = ~np.uint64(0) >> np.uint64(AT_ONCE - count), 0, first + FIRST_STOP
    for row in range(first, last):
        if row == next_stop:
            next_stop += (row - first) // 2
            for order in range(count):
                if reading.stop[order] == last and reading.total[order] > 0:
                    unread = in_units(lists.onward[row], reading.scale[order])
                    if unread * SETS_A_TRIAL <= reading.total[order] * (row - first):
                        reading.stop[order] = row
                        pending ^= np.uint64(1) << np.uint64(order)
            if not pending:
                break
        orders = pending & _fitting(lists, positions, reading, child, row)
        reading.met[met], reading.masks[met] = row, orders
        met += orders != 0
        while orders:
            order = lowest_bit(orders)
            orders &= orders - np.uint64(1)
            if reading.total[order] == 0:
                reading.scale[order] = scale_of(lists.weight[row])
            reading.total[order] += in_units(lists.weight[row], reading.scale[order])
    return met


@inner
def _draw_unread(
    lists: Lists, positions: Ints, reading: Reading, child: int, order: int, stream: Bits
) -> int:
    """The row drawn, or -1 if the draw falls at the order's `point` among the sets read."""
    stop, last, scale = reading.stop[order], lists.start[child + 1], reading.scale[order]
    unread = in_units(lists.onward[stop], scale) if stop < last else 0.0
    while True:
        reading.point[order] = point = uniform(stream) * (reading.total[order] + unread)
        beyond, low, high = point - reading.total[order], stop, last
        if beyond < 0 or stop == last:
            return -1
        while high - low > 1:
            middle = (low + high) // 2
            if in_units(lists.onward[middle], scale) > beyond:
                low = middle
            else:
                high = middle
        if _fitting(lists, positions, reading, child, low) >> np.uint64(order) & np.uint64(1):
            return low


@inlined
def _fitting(lists: Lists, positions: Ints, reading: Reading, child: int, row: int) -> np.uint64:
    """The orders in which the row's set precedes the child."""
    orders = ~np.uint64(0)
    for parent in lists.parents[row]:
        if parent == NO_PARENT:
            break
        if reading.known[parent] != child:
            before = np.uint64(0)
            for order in range(AT_ONCE):
                is_before = positions[parent, order] < positions[child, order]
                before |= np.uint64(is_before) << np.uint64(order)
            reading.known[parent], reading.before[parent] = child, before
        orders &= reading.before[parent]
    return orders


@inlined
def _credit(lists: Lists, row: int, child: int, share: float, edge: Floats) -> None:
    for parent in lists.parents[row]:
        if parent == NO_PARENT:
            break
        edge[parent, child] += share
