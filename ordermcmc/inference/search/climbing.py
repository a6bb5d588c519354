"""Tabu search over DAGs: steepest ascent by adding, deleting and reversing edges.

The climb never returns to a DAG, and goes on past a peak. That carries it across the plateaus of
equivalent DAGs, where a plain climb stops, and makes it list the good DAGs around each peak.
"""

from typing import Any, NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Ints, Parents
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.search.neighbours import (
    NO_ROW,
    NeighbouringDags,
    Trail,
    index,
    leads_to,
    link_families,
    new_trail,
    toggle,
)
from ordermcmc.inference.search.starts import HEAVIEST, starting_dag

# A climb ends after this many moves without a new best DAG.
PATIENCE = 300

# Equivalent DAGs differ by rounding, which is no progress.
LEAST_GAIN = 1e-6


class Landscape(NamedTuple):
    """By row: the most that one move can gain, and a random key. A DAG's key is the XOR of its
    rows' keys."""

    links: NeighbouringDags
    most_gain: Floats
    key: Bits


class Walk(NamedTuple):
    """The DAGs that a climb visited last, in no order, with their log weights and keys."""

    dags: Ints
    log_weight: Floats
    key: Bits


def new_landscape(links: NeighbouringDags) -> Landscape:
    linked = np.flatnonzero(np.diff(links.first))
    heaviest = np.full(len(links.size), -np.inf)
    heaviest[linked] = np.maximum.reduceat(links.log_weight[links.target], links.first[linked])
    keys = np.random.default_rng(0).integers(2**64, size=len(links.size), dtype=np.uint64)
    return Landscape(links, heaviest - links.log_weight, keys)


def greedy_dag(table: FamilyTable, stream: Bits) -> Parents:
    """The best DAG of one climb from a random order."""
    return table.parents[greedy_rows(link_families(table), stream)]


def greedy_rows(links: NeighbouringDags, stream: Bits) -> Ints:
    walk = climb(new_landscape(links), starting_dag(links, HEAVIEST, stream))
    return walk.dags[walk.log_weight.argmax()]


def climb(landscape: Landscape, dag: Ints) -> Walk:
    room = 2 * PATIENCE
    walk = Walk(np.empty((room, len(dag)), np.int64), np.empty(room), np.zeros(room, np.uint64))
    visited = np.zeros(1 << (8 * (room + 8 * len(dag))).bit_length(), np.uint64)
    count = _climb(landscape, dag.copy(), visited, new_trail(len(dag)), walk)
    return Walk(walk.dags[:count], walk.log_weight[:count], walk.key[:count])


@kernel
def _climb(landscape: Landscape, dag: Ints, visited: Bits, trail: Trail, walk: Walk) -> int:
    """`visited` is a hash set of keys. The walk is written round and round."""
    best, best_at, count = -np.inf, 0, 0
    while count - best_at < PATIENCE and 2 * count < len(visited):
        place, key, log_weight = count % len(walk.key), np.uint64(0), 0.0
        for child in range(len(dag)):
            walk.dags[place, child] = dag[child]
            key ^= landscape.key[dag[child]]
            log_weight += landscape.links.log_weight[dag[child]]
        walk.key[place], walk.log_weight[place] = key, log_weight
        visited[_slot(visited, key)] = key
        if log_weight > best + LEAST_GAIN:
            best, best_at = log_weight, count
        count += 1
        if not _take_best_move(landscape, dag, key, visited, trail):
            break
    return min(count, len(walk.key))


@inner
def _slot(visited: Bits, key: np.uint64) -> int:
    """Where the key is, or else the empty place where it belongs."""
    slot: Any = np.int64(key >> np.uint64(1)) % len(visited)
    while visited[slot] and visited[slot] != key:
        slot = (slot + 1) % len(visited)
    return slot


@inner
def _take_best_move(
    landscape: Landscape, dag: Ints, key: np.uint64, visited: Bits, trail: Trail
) -> bool:
    """A move gives two variables new rows. Adding or deleting names the same one twice."""
    links, weight = landscape.links, landscape.links.log_weight
    best, move = -np.inf, (0, NO_ROW, 0, NO_ROW)
    for child in range(len(dag)):
        row = dag[child]
        others = key ^ landscape.key[row]
        for link in range(links.first[row], links.first[row + 1]):
            if landscape.most_gain[row] <= best:
                break
            new = index(links.target[link])
            gain = weight[new] - weight[row]
            if (
                gain > best
                and not visited[_slot(visited, others ^ landscape.key[new])]
                and not leads_to(links, dag, child, new, trail)
            ):
                best, move = gain, (child, new, child, new)
        for slot in range(links.size[row]):
            parent = index(links.parents[row, slot])
            smaller, larger = toggle(links, row, parent), toggle(links, dag[parent], child)
            if smaller == NO_ROW or larger == NO_ROW:
                continue
            gain = (weight[smaller] - weight[row]) + (weight[larger] - weight[dag[parent]])
            changed = landscape.key[smaller] ^ landscape.key[larger] ^ landscape.key[dag[parent]]
            if (
                gain > best
                and not visited[_slot(visited, others ^ changed)]
                and not leads_to(links, dag, parent, smaller, trail)
            ):
                best, move = gain, (child, smaller, parent, larger)
    if best == -np.inf:
        return False
    dag[move[0]], dag[move[2]] = move[1], move[3]
    return True
