"""The counts of a few families, kept up to date while single cells change."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Whole
from ordermcmc.core.compiled import inner
from ordermcmc.models.dirichlet.counting.terms import log_gamma

EMPTY = -1
TINY = 1e-100
"""Stands for a pseudo-count of 0, which a first completion may run into."""
MULTIPLIER = 0x61C8864680B583EB

# A family's score is the log evidence of its entries, less that of its configurations' totals.
ENTRIES, TOTALS = 0, 1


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


class Priors(NamedTuple):
    """The pseudo-counts of each family: a share, times a strength that the counts weigh.

    `share` is by [family, side], unless `shares` lists one for every count. `evidence` is by
    [family, side, strength], in units of exp(`log_unit`). `total` is its sum over the strengths,
    and `moment` that of its products with them.
    """

    strengths: Floats
    share: Floats
    shares: Floats
    evidence: Floats
    log_unit: Floats
    total: Floats
    moment: Floats


class Tallies(NamedTuple):
    """By family, whose child is the last member. Those `in_dag` are the DAG's; others are rivals.

    `cell[family, row]` is the sum of the parents' codes times their strides. A family has `room`
    places for cells, found by hashing if it has `keys`. A cell's counts start at `base` +
    (levels + 1) × its place, and end with their total.
    """

    members: Ints
    in_dag: Bools
    stride: Ints
    room: Ints
    first_key: Ints
    keys: Ints
    base: Ints
    counts: Floats
    priors: Priors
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
        if not table.is_outside[child, row]:
            at = _claim(table, tallies, family, cell[row])
            tallies.counts[at + code_at(table, child, row)] += table.weights[row]
            tallies.counts[at + table.arity[child]] += table.weights[row]
    for side in range(2):
        _weigh(table, tallies, family, side)


@inner
def add(table: Table, tallies: Tallies, family: int, row: int, code: int, weight: float) -> None:
    """Count a row with a gap, or with a negative weight take it out."""
    child, priors = child_of(tallies, family), tallies.priors
    if table.is_outside[child, row]:
        return
    first = _claim(table, tallies, family, tallies.cell[family, row])
    for side in range(2):
        at = first + (code if side == ENTRIES else table.arity[child])
        others = max(tallies.counts[at] + min(weight, 0.0), 0.0)
        tallies.counts[at] += weight
        if table.is_counted and not table.is_likelihood:
            share = _share(priors, family, side, at)
            for each in range(len(priors.strengths)):
                factor = max(others + share * priors.strengths[each], TINY)
                priors.evidence[family, side, each] *= factor if weight > 0 else 1 / factor
            _sum_up(priors, family, side)


@inner
def predict(table: Table, tallies: Tallies, family: int, key: int, code: int) -> float:
    """The factor by which one more row, in this cell and with this level, changes the score."""
    levels = table.arity[child_of(tallies, family)]
    first = tallies.base[family] + (levels + 1) * _place(tallies, family, key)
    own = _with_pseudo_count(tallies, family, np.int64(ENTRIES), first + code)
    total = _with_pseudo_count(tallies, family, np.int64(TOTALS), first + levels)
    return _rise(own) / _rise(total) if table.is_likelihood else own / max(total, 1e-300)


@inner
def dirichlet_score(tallies: Tallies, family: int) -> float:
    total, log_unit = tallies.priors.total[family], tallies.priors.log_unit[family]
    return math.log(total[ENTRIES] / total[TOTALS]) + log_unit[ENTRIES] - log_unit[TOTALS]


@inner
def _with_pseudo_count(tallies: Tallies, family: int, side: Whole, at: int) -> float:
    """One more row changes a sum over strengths just as it would under their posterior mean."""
    priors = tallies.priors
    mean = priors.moment[family, side] / priors.total[family, side]
    return max(tallies.counts[at], 0.0) + _share(priors, family, side, at) * mean


@inner
def _weigh(table: Table, tallies: Tallies, family: int, side: int) -> None:
    """Turn the strengths' log weights, which `evidence` holds at first, into their evidence."""
    priors, levels = tallies.priors, table.arity[child_of(tallies, family)]
    evidence, top = priors.evidence[family, side], -np.inf
    for each in range(len(evidence)):
        alpha = empty = 0.0
        for first in range(tallies.base[family], tallies.base[family + 1], levels + 1):
            for at in range(first + levels * side, first + levels + side):
                if tallies.counts[at] > 0 and not table.is_likelihood:
                    own = max(_share(priors, family, side, at) * priors.strengths[each], TINY)
                    if own != alpha:
                        alpha, empty = own, log_gamma(own)
                    evidence[each] += log_gamma(alpha + tallies.counts[at]) - empty
        top = max(top, evidence[each])
    priors.log_unit[family, side] = top
    for each in range(len(evidence)):
        evidence[each] = math.exp(evidence[each] - top) if evidence[each] - top > -400 else 0.0
    _sum_up(priors, family, side)


@inner
def _sum_up(priors: Priors, family: int, side: int) -> None:
    evidence, total, moment = priors.evidence[family, side], 0.0, 0.0
    for each in range(len(evidence)):
        total += evidence[each]
        moment += evidence[each] * priors.strengths[each]
    if not 1e-50 < total < 1e50:
        for each in range(len(evidence)):
            evidence[each] /= total
        priors.log_unit[family, side] += math.log(total)
        total, moment = 1.0, moment / total
    priors.total[family, side], priors.moment[family, side] = total, moment


@inner
def _share(priors: Priors, family: int, side: Whole, at: int) -> float:
    return priors.shares[at] if len(priors.shares) else priors.share[family, side]


@inner
def _claim(table: Table, tallies: Tallies, family: int, key: int) -> int:
    """Where a cell's counts start. A hashed cell keeps its place from now on."""
    place = _place(tallies, family, key)
    if tallies.first_key[family + 1] > tallies.first_key[family]:
        tallies.keys[tallies.first_key[family] + place] = key
    return tallies.base[family] + (table.arity[child_of(tallies, family)] + 1) * place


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
