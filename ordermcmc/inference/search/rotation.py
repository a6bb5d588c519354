"""Hill-climbing by turning whole families, so that another member becomes the child.

Where a variable is nearly a function of its parents, any member of the family can pass for the
child. Moves of one variable or one edge do not lead from one such mode to another.
"""

import numpy as np

from ordermcmc.core.arrays import Ints, unpack_parents
from ordermcmc.families.table import FamilyTable


def with_families_turned(table: FamilyTable, dag: Ints) -> Ints:
    """From each variable's row of the table to the rows of a DAG that is at least as heavy."""
    climb = _Climb(table, dag)
    for child in range(table.variables):
        parents = climb.sets[climb.rows[child]]
        for first in parents if len(parents) > 1 else ():
            if climb.tries([first, child, *(own for own in parents if own != first)]):
                break
    return np.array(climb.rows)


class _Climb:
    def __init__(self, table: FamilyTable, dag: Ints) -> None:
        self.start, self.weights = table.start.tolist(), table.log_weight.tolist()
        self.sets, self.rows = unpack_parents(table.parents), dag.tolist()
        self.children: list[set[int]] = [set() for _ in self.rows]
        self._join(dict(enumerate(self.rows)))

    def tries(self, family: list[int]) -> bool:
        """The members lose their parents, and take in turn the best that close no cycle."""
        old, new = {member: self.rows[member] for member in family}, {}
        self._cut(old)
        for member in family:
            below = self._descendants(member)
            rows = range(self.start[member], self.start[member + 1])
            if (row := next((r for r in rows if below.isdisjoint(self.sets[r])), None)) is None:
                break
            new[member] = row
            self._join({member: row})
        gain = sum(self.weights[new[own]] - self.weights[old[own]] for own in new)
        if not (is_better := len(new) == len(old) and gain > 1e-6):
            self._cut(new)
            self._join(old)
        return is_better

    def _join(self, rows: dict[int, int]) -> None:
        for child, row in rows.items():
            self.rows[child] = row
            for parent in self.sets[row]:
                self.children[parent].add(child)

    def _cut(self, rows: dict[int, int]) -> None:
        for child, row in rows.items():
            for parent in self.sets[row]:
                self.children[parent].remove(child)

    def _descendants(self, variable: int) -> set[int]:
        found, newest = set(), {variable}
        while newest:
            found |= newest
            newest = {child for own in newest for child in self.children[own]} - found
        return found
