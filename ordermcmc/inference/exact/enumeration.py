"""Every DAG, one by one. It shares no arithmetic with the recursion, so each checks the other."""

from itertools import permutations

import numpy as np
from scipy.special import log_softmax, logsumexp

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.exact.lattice import SubsetLattice
from ordermcmc.orders.extensions import log_chances

DAGS_AT_ONCE = 2**16


def every_dag(lattice: SubsetLattice) -> tuple[Ints, Floats]:
    """Rows of the table by [DAG, variable], and each DAG's log weight under the weighting."""
    members = lattice.members.astype(np.uint8)
    rows = _acyclic_choices(lattice.start, members)
    log_weight = np.empty(len(rows))
    for first in range(0, len(rows), DAGS_AT_ONCE):
        part = slice(first, first + DAGS_AT_ONCE)
        log_weight[part] = lattice.log_weight[rows[part]].sum(axis=1)
        if not lattice.dag_weighting:
            log_weight[part] += np.log(count_orders(members[rows[part]]))
    return rows, log_weight


def every_dag_by_orders(table: FamilyTable, dag_weighting: bool) -> tuple[Ints, Floats]:
    """The same with log probabilities, where the orders follow the table's `coarse` one."""
    assert table.coarse
    coarse, orders, log_orders = table.coarse, [], []
    for order in np.array([*permutations(range(table.variables))], np.int16):
        if len(rows := _dags_that_fit(coarse, order)):
            chances = log_chances(coarse.parents[rows], order) if dag_weighting else 0
            log_orders.append(logsumexp(coarse.log_weight[rows].sum(axis=1) + chances))
            orders.append(order)
    keys, logs, shape = [], [], [*np.diff(table.start)]
    for order, log_order in zip(orders, log_softmax(log_orders), strict=True):
        rows = _dags_that_fit(table, order)
        keys.append(np.ravel_multi_index(tuple((rows - table.start[:-1]).T), shape))
        logs.append(log_order + log_softmax(table.log_weight[rows].sum(axis=1)))
    distinct, dag = np.unique(np.concatenate(keys), return_inverse=True)
    with np.errstate(divide="ignore"):
        log_probability = np.log(np.bincount(dag, np.exp(np.concatenate(logs))))
    return np.column_stack(np.unravel_index(distinct, shape)) + table.start[:-1], log_probability


def _dags_that_fit(table: FamilyTable, order: Ints) -> Ints:
    position = np.append(np.argsort(order), -1)
    fits = (position[table.parents] < position[table.children, None]).all(axis=1)
    choices = np.split(rows := np.flatnonzero(fits), rows.searchsorted(table.start[1:-1]))
    return np.stack(np.meshgrid(*choices), axis=-1).reshape(-1, table.variables)


def _acyclic_choices(start: Ints, members: Ints) -> Ints:
    """Give each child in turn every parent set that holds none of its descendants."""
    n = len(start) - 1
    rows = np.zeros((1, n), np.uint8)
    reach = (1 << np.arange(n, dtype=np.uint8))[None]  # Each variable and its descendants.
    for child in range(n):
        grown_rows, grown_reach = [], []
        for row in range(start[child], start[child + 1]):
            fits = reach[:, child] & members[row] == 0
            longer, before = rows[fits], reach[fits]
            longer[:, child] = row
            grown_rows.append(longer)
            grown_reach.append(before | (before & members[row] != 0) * before[:, child, None])
        rows, reach = np.concatenate(grown_rows), np.concatenate(grown_reach)
    return rows


def count_orders(parent_masks: Ints) -> Ints:
    """How many orders each DAG fits, from masks by [DAG, variable]."""
    parents = np.ascontiguousarray(parent_masks.T)
    ways = np.zeros((1 << len(parents), len(parent_masks)), np.uint16)
    ways[0] = 1
    for placed in range(len(ways)):
        for child, own in enumerate(parents):
            if not placed >> child & 1:
                ways[placed | 1 << child] += ways[placed] * (own | placed == placed)
    return ways[-1].astype(np.int64)
