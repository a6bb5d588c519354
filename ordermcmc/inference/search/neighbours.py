"""Which parent sets of a table differ by one parent, and whether an edge would close a cycle.

A DAG is written as each variable's row of the table, so a move is a look-up and never a score.
"""

from typing import Any, NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints, Parents
from ordermcmc.core.compiled import inner
from ordermcmc.families.sets import MEMBER_KEYS, Index, keys_of
from ordermcmc.families.table import FamilyTable

NO_ROW = -1


class NeighbouringDags(NamedTuple):
    """Row r has the links `first[r]:first[r + 1]`, by ascending `toggled`. Adding that variable
    to r's parents, or deleting it if it is one of them, gives the row `target`."""

    start: Ints
    parents: Parents
    size: Ints
    log_weight: Floats
    first: Ints
    toggled: Ints
    target: Ints


def link_families(table: FamilyTable) -> NeighbouringDags:
    parents = np.require(table.parents, np.int16, ["C", "W"])
    children = range(table.variables)
    parts = [_links(parents[table.rows_of(j)], table.start[j]) for j in children]
    degree, toggled, target = map(np.concatenate, zip(*parts, strict=True))
    return NeighbouringDags(
        start=table.start.astype(np.int64),
        parents=parents,
        size=(parents != NO_PARENT).sum(axis=1, dtype=np.int16),
        log_weight=table.log_weight.astype(np.float64),
        first=np.append(0, np.cumsum(degree, dtype=np.int64)),
        toggled=toggled,
        target=target,
    )


def is_connected(links: NeighbouringDags) -> bool:
    """Whether deleting parents one by one leads from each of a child's sets to the same set."""
    source = np.repeat(np.arange(len(links.size), dtype=np.int32), np.diff(links.first))
    can_shrink = np.zeros(len(links.size), bool)
    can_shrink[source[links.size[links.target] < links.size[source]]] = True
    return np.count_nonzero(~can_shrink) == len(links.start) - 1


def _links(parents: Parents, offset: int) -> tuple[Ints, Ints, Ints]:
    larger, slot = np.nonzero(parents != NO_PARENT)
    toggled = parents[larger, slot]
    smaller = Index(parents).find(keys_of(parents)[larger] - MEMBER_KEYS[toggled])
    found = smaller >= 0
    source = np.append(larger[found], smaller[found])
    target = np.append(smaller[found], larger[found])
    toggled = np.tile(toggled[found], 2)
    order = np.argsort(source * len(MEMBER_KEYS) + toggled)
    degree = np.bincount(source, minlength=len(parents))
    return degree, toggled[order], (offset + target[order]).astype(np.int32)


@inner
def index(narrow: Any) -> int:
    """Widen a number read from the links, so that each step is compiled for one type only."""
    return narrow + 0


@inner
def toggle(links: NeighbouringDags, row: int, variable: int) -> int:
    """The row with this parent added or deleted, or `NO_ROW` if the table lacks it."""
    low, high = links.first[row], links.first[row + 1]
    while low < high:
        middle = (low + high) >> 1
        if links.toggled[middle] < variable:
            low = middle + 1
        else:
            high = middle
    if low < links.first[row + 1] and links.toggled[low] == variable:
        return links.target[low]
    return NO_ROW


class Trail(NamedTuple):
    """Room for `leads_to`: the variables met so far, as a list and as flags."""

    met: Ints
    is_met: Ints


def new_trail(variables: int) -> Trail:
    return Trail(np.zeros(variables + 1, np.int64), np.zeros(variables, np.uint8))


@inner
def leads_to(links: NeighbouringDags, dag: Ints, source: int, row: int, trail: Trail) -> bool:
    """Whether `source` is one of the row's parents, or an ancestor of one."""
    count, done, found = 0, 0, False
    while True:
        for slot in range(links.size[row]):
            parent = links.parents[row, slot]
            found |= parent == source
            trail.met[count] = parent
            count += 1 - trail.is_met[parent]
            trail.is_met[parent] = 1
        if found or done == count:
            break
        row = dag[trail.met[done]]
        done += 1
    for place in range(count):
        trail.is_met[trail.met[place]] = 0
    return found
