"""DAGs from which to start a search or a chain."""

import numpy as np

from ordermcmc.core.arrays import Bits, Bools, Ints
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.streams import below
from ordermcmc.families.sets import require_a_dag
from ordermcmc.inference.search.neighbours import NO_ROW, NeighbouringDags

HEAVIEST, SMALLEST, ANY = range(3)


def starting_dag(
    links: NeighbouringDags, choice: int, stream: Bits, kept: Ints | None = None
) -> Ints:
    """Take the variables in random order, and give each the heaviest, the smallest or any one of
    its parent sets among those before it. The smallest set holds just the required parents.

    A variable keeps its row in `kept`, unless that is `NO_ROW`.
    """
    n = len(links.start) - 1
    dag = np.full(n, NO_ROW, np.int64) if kept is None else kept.copy()
    require_a_dag(_fill(links, choice, stream, dag, np.arange(n), np.zeros(n, bool)))
    return dag


@kernel
def _fill(
    links: NeighbouringDags, choice: int, stream: Bits, dag: Ints, waiting: Ints, placed: Bools
) -> bool:
    left = untried = len(dag)
    while untried:
        place = below(stream, untried)
        child = waiting[place]
        untried -= 1
        waiting[place], waiting[untried] = waiting[untried], child
        if dag[child] == NO_ROW:
            dag[child] = _choose(links, child, placed, choice, stream)
        if dag[child] != NO_ROW and _fits(links, dag[child], placed):  # Or it waits for a parent.
            placed[child] = True
            left -= 1
            waiting[untried] = waiting[left]
            untried = left
    return left == 0


@inner
def _fits(links: NeighbouringDags, row: int, placed: Bools) -> bool:
    fits = True
    for slot in range(links.size[row]):
        fits &= placed[links.parents[row, slot]]
    return fits


@inner
def _choose(links: NeighbouringDags, child: int, placed: Bools, choice: int, stream: Bits) -> int:
    chosen, fitting = NO_ROW, 0
    for row in range(links.start[child], links.start[child + 1]):
        if not _fits(links, row, placed):
            continue
        if choice == HEAVIEST:
            return row
        fitting += 1
        if choice == ANY:
            chosen = row if below(stream, fitting) == 0 else chosen
        elif chosen == NO_ROW or links.size[row] < links.size[chosen]:
            chosen = row
    return chosen
