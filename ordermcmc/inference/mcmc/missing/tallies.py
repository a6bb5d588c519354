"""The counts of a few families, kept up to date while single rows change."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bools, Floats, Ints, Whole
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.models.dirichlet.counting.terms import log_gamma

EMPTY = -1
TINY = 1e-100
"""Stands for a pseudo-count of 0, which a first completion may run into."""
MULTIPLIER = 0x61C8864680B583EB


class Codes(NamedTuple):
    """The codes by [row, column], and what `Gaps` says of them. A last column pads families."""

    codes: NDArray[np.int16]
    arity: Ints
    weights: Floats
    is_gap: Bools
    is_outside: Bools
    gappy_rows: Ints
    gappy_columns: Ints
    background: Floats
    is_likelihood: bool


class Tallies(NamedTuple):
    """By family, whose child is the last member.

    A row's key is the sum of the parents' codes times their strides. A family has `room` places
    for keys, found by hashing if it has `keys`. A place's counts start at `base` + (levels + 1) ×
    the place, and end with their total. Each count starts from its `pseudo_counts`.
    """

    members: Ints
    stride: Ints
    room: Ints
    first_key: Ints
    keys: Ints
    base: Ints
    counts: Floats
    pseudo_counts: Floats


@inlined
def child_of(tallies: Tallies, family: Whole) -> int:
    return tallies.members[np.uint64(family), np.uint64(tallies.members.shape[1] - 1)]


@inner
def count_rows(table: Codes, tallies: Tallies, family: int) -> None:
    for at in range(tallies.base[family], tallies.base[family + 1]):
        tallies.counts[at] = 0
    for at in range(tallies.first_key[family], tallies.first_key[family + 1]):
        tallies.keys[at] = EMPTY
    for row in range(len(table.weights)):
        add(table, tallies, family, row, 1.0)


@inlined
def add(table: Codes, tallies: Tallies, family: Whole, row: int, sign: float) -> None:
    """Count a row, or take it out. A hashed key keeps its place until the next full count."""
    if not table.is_outside[np.uint64(row), np.uint64(child_of(tallies, family))]:
        key, place, entry, total = _find(table, tallies, family, row)
        if tallies.first_key[family + 1] > tallies.first_key[family]:
            tallies.keys[tallies.first_key[family] + place] = key
        tallies.counts[entry] += sign * table.weights[np.uint64(row)]
        tallies.counts[total] += sign * table.weights[np.uint64(row)]


@inlined
def predict(table: Codes, tallies: Tallies, family: Whole, row: int) -> float:
    """The factor by which a row that is not counted would change the family's score."""
    if table.is_outside[np.uint64(row), np.uint64(child_of(tallies, family))]:
        return 1.0
    _, _, entry, total = _find(table, tallies, family, row)
    part = max(tallies.counts[entry], 0.0) + tallies.pseudo_counts[entry]
    whole = max(tallies.counts[total], 0.0) + tallies.pseudo_counts[total]
    return _rise(part) / _rise(whole) if table.is_likelihood else part / whole


@inner
def log_evidence(table: Codes, tallies: Tallies, family: int) -> float:
    """The Dirichlet marginal likelihood of the rows that are counted."""
    width, total = table.arity[child_of(tallies, family)] + 1, 0.0
    for at in range(tallies.base[family], tallies.base[family + 1]):
        if tallies.counts[at] > 1e-9:
            alpha = tallies.pseudo_counts[at]
            term = log_gamma(alpha + tallies.counts[at]) - log_gamma(alpha)
            total += term if (at + 1 - tallies.base[family]) % width else -term
    return total


@inlined
def _find(table: Codes, tallies: Tallies, family: Whole, row: int) -> tuple[int, int, Whole, Whole]:
    """The row's key, its place, and where its entry and its total are counted."""
    own, line, key = np.uint64(family), np.uint64(row), 0
    for slot in range(tallies.members.shape[1] - 1):
        key += tallies.stride[own, slot] * table.codes[line, np.uint64(tallies.members[own, slot])]
    place, first = key, tallies.first_key[own]
    if tallies.first_key[family + 1] > first:
        place = (((key * MULTIPLIER) >> 32 & 0xFFFFFFFF) * tallies.room[own]) >> 32
        while tallies.keys[first + place] != key and tallies.keys[first + place] != EMPTY:
            place = place + 1 if place + 1 < tallies.room[own] else 0
    child = np.uint64(child_of(tallies, family))
    at = tallies.base[own] + (table.arity[child] + 1) * place
    return key, place, np.uint64(at + table.codes[line, child]), np.uint64(at + table.arity[child])


@inner
def _rise(count: float) -> float:
    """The factor by which one more row raises count ** count."""
    return (count + 1) * math.exp(count * math.log1p(1 / count))
