"""The counts of a few families, kept up to date while single cells change."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints
from ordermcmc.core.compiled import inner

EMPTY = -1
MULTIPLIER = 0x61C8864680B583EB


class Table(NamedTuple):
    """The codes by [column, row], and what `Gaps` says of them.

    If `is_counted`, every row with a gap is one case.
    """

    codes: NDArray[np.int16]
    arity: Ints
    weights: Floats
    is_outside: Bools
    start: Ints
    rows: Ints
    background: Floats
    is_likelihood: bool
    is_counted: bool


class Tallies(NamedTuple):
    """By family, whose child is the last member. Those `in_dag` are the DAG's; others are rivals.

    `cell[family, row]` is the sum of the parents' codes times their strides. A family has `room`
    places for cells, found by hashing if it has `keys`. A cell's counts start at `base` +
    (levels + 1) × its place, and end with their total. Each count lacks `prior`.
    """

    members: Ints
    in_dag: Bools
    stride: Ints
    room: Ints
    first_key: Ints
    keys: Ints
    base: Ints
    counts: Floats
    prior: Floats
    cell: Ints


@inner
def code_at(table: Table, column: int, row: int) -> int:
    """Widened, so that each step is compiled for one type only."""
    return table.codes[column, row] + 0


@inner
def child_of(tallies: Tallies, family: int) -> int:
    return tallies.members[family, tallies.members.shape[1] - 1]


@inner
def count_rows(table: Table, tallies: Tallies, family: int) -> None:
    cell = tallies.cell[family]
    for row in range(len(cell)):
        cell[row] = 0
    for slot in range(tallies.members.shape[1] - 1):
        if tallies.members[family, slot] != NO_PARENT:
            codes, stride = table.codes[tallies.members[family, slot]], tallies.stride[family, slot]
            for row in range(len(cell)):
                cell[row] += stride * codes[row]
    child = child_of(tallies, family)
    for row in range(len(cell)):
        add(table, tallies, family, row, code_at(table, child, row), table.weights[row])


@inner
def add(table: Table, tallies: Tallies, family: int, row: int, code: int, weight: float) -> None:
    child = child_of(tallies, family)
    if not table.is_outside[child, row]:
        levels, key = table.arity[child], tallies.cell[family, row]
        place = _place(tallies, family, key)
        if tallies.first_key[family + 1] > tallies.first_key[family]:
            tallies.keys[tallies.first_key[family] + place] = key
        at = tallies.base[family] + (levels + 1) * place
        tallies.counts[at + code] += weight
        tallies.counts[at + levels] += weight


@inner
def predict(table: Table, tallies: Tallies, family: int, key: int, code: int) -> float:
    """The factor by which one more row, in this cell and with this level, changes the score."""
    levels, prior = table.arity[child_of(tallies, family)], tallies.prior[family]
    at = tallies.base[family] + (levels + 1) * _place(tallies, family, key)
    own = max(tallies.counts[at + code], 0.0) + prior
    total = max(tallies.counts[at + levels], 0.0) + prior * levels
    return _rise(own) / _rise(total) if table.is_likelihood else own / max(total, 1e-300)


@inner
def dirichlet_score(table: Table, tallies: Tallies, family: int) -> float:
    levels, prior, score = table.arity[child_of(tallies, family)], tallies.prior[family], 0.0
    empty, empty_total = math.lgamma(prior), math.lgamma(prior * levels)
    for at in range(tallies.base[family], tallies.base[family + 1], levels + 1):
        if tallies.counts[at + levels] > 1e-9:
            score -= math.lgamma(prior * levels + tallies.counts[at + levels]) - empty_total
            for level in range(levels):
                if tallies.counts[at + level] > 1e-9:
                    score += math.lgamma(prior + tallies.counts[at + level]) - empty
    return score


@inner
def _place(tallies: Tallies, family: int, key: int) -> int:
    """A cell that no row has been in gets an empty place."""
    first, room = tallies.first_key[family], tallies.room[family]
    if tallies.first_key[family + 1] == first:
        return key
    place = (((key * MULTIPLIER) >> 32 & 0xFFFFFFFF) * room) >> 32
    while tallies.keys[first + place] != key and tallies.keys[first + place] != EMPTY:
        place = place + 1 if place + 1 < room else 0
    return place


@inner
def _rise(count: float) -> float:
    """The factor by which one more row raises count ** count."""
    return (count + 1) * math.exp(count * math.log1p(1 / max(count, 1e-300)))
