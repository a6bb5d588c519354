"""Rao-Blackwellised features: given an order, the children's parents are independent."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats, Whole
from ordermcmc.core.compiled import inner
from ordermcmc.core.orders.intervals import CHILDREN, INTERVALS, OWN_SETS, Intervals
from ordermcmc.core.orders.sets import Positions, Rows, Sets, holds, last_place
from ordermcmc.core.orders.weights import (
    NEGLIGIBLE,
    ZERO,
    Weight,
    exp2,
    from_units,
    in_units,
    scale_of,
)
from ordermcmc.core.streams import uniform

ANY = -1
SMALLEST_PROBABILITY = 1e-8


class Shares(NamedTuple):
    """Scratch space: a list of `length[0]` sets with their weights, whose sum is `whole[0]`.

    By flattened [lower, higher], `together` is the probability of sharing one family, and `joined`
    that of sharing any so far. Only the `pairs` in use are read or reset, so a step's cost does
    not grow with the matrix.
    """

    rows: Rows
    values: Floats
    length: Rows
    whole: Floats
    together: Floats
    joined: Floats
    pairs: Rows


def new_shares(sets: Sets) -> Shares:
    variables, width = len(sets.start) - 1, sets.members.shape[1]
    most_sets = np.diff(sets.start).max() + 1
    return Shares(
        rows=np.zeros(most_sets, np.int64),
        values=np.empty(most_sets),
        length=np.zeros(1, np.int64),
        whole=np.zeros(1),
        together=np.zeros(variables**2),
        joined=np.zeros(variables**2),
        pairs=np.empty(len(sets.weight) * width * (width + 1) // 2 + 1, np.int64),
    )


@inner
def add_family(
    sets: Sets, work: Shares, child: int, listed: int, times: float, edge: Floats
) -> int:
    """Add the listed sets to `edge` unless it is empty, and to the pairs, whose number it gives."""
    members, together, pairs = sets.members, work.together, work.pairs
    n, first_pair = len(sets.start) - 1, listed
    for index in range(work.length[0]):
        row, share = np.uint64(work.rows[index]), work.values[index] / work.whole[0]
        for slot in range(members.shape[1]):
            parent = np.int64(members[row, slot])
            if parent == n:
                break
            if len(edge):
                edge[parent, child] += times * share
            for earlier in range(slot + 1):
                other = child if earlier == slot else np.int64(members[row, earlier])
                pair = pairs[listed] = min(parent, other) * n + max(parent, other)
                listed += together[np.uint64(pair)] == 0
                together[np.uint64(pair)] += share
    for index in range(first_pair, listed):
        at = np.uint64(pairs[index])
        work.joined[at] += (1 - work.joined[at]) * together[at]
        together[at] = 0
    return listed


@inner
def add_markov(work: Shares, listed: int, times: float, markov: Floats) -> None:
    """Once every family has been added. `markov` is flattened."""
    for index in range(listed):
        at = np.uint64(work.pairs[index])
        markov[at] += times * work.joined[at]
        work.joined[at] = 0


@inner
def list_fitting(
    sets: Sets, child: Whole, position: Positions, place: Whole, needed: Whole, work: Shares
) -> Weight:
    """List the sets that fit before a place and hold the needed parent, and return their sum."""
    members, weight = sets.members, sets.weight
    row, end = sets.start[child], sets.start[child + 1]
    while row < end and not (
        last_place(members, row, position) < place
        and (needed == ANY or holds(members, row, needed))
    ):
        row += 1
    top = weight[row] if row < end else ZERO
    count, whole, scale = 0, 0.0, scale_of(top)
    while row < end and weight[np.uint64(row)] >= top - NEGLIGIBLE:
        fits = last_place(members, row, position) < place
        if needed != ANY:
            fits &= holds(members, row, needed)
        value = in_units(weight[np.uint64(row)], scale)
        work.rows[np.uint64(count)], work.values[np.uint64(count)] = row, value
        count += int(fits)
        whole += fits * value
        row += 1
    work.length[0], work.whole[0] = count, whole
    return from_units(whole, scale)


@inner
def draw_listed(work: Shares, stream: Bits) -> int:
    remaining, drawn = uniform(stream) * work.whole[0], 0
    while drawn + 1 < work.length[0] and remaining >= work.values[drawn]:
        remaining -= work.values[drawn]
        drawn += 1
    return work.rows[drawn]


@inner
def weigh_movers_sets(sets: Sets, work: Intervals) -> None:
    """Find the probability of each listed set of the last mover, over all of its places."""
    mass, own_total, count = work.mass, work.own_total, work.counts[INTERVALS]
    # The probability of a set that fits from each interval on, for each unit of its weight.
    per_unit, later, later_scale = work.log_weight, 0.0, scale_of(own_total[count - 1])
    for interval in range(count - 1, -1, -1):
        scale = scale_of(own_total[interval])
        here = (mass[interval + 1] - mass[interval]) / in_units(own_total[interval], scale)
        later = per_unit[interval] = here / mass[count] + later * in_units(scale, later_scale)
        later_scale = scale
    for index in range(work.counts[OWN_SETS]):
        weight = sets.weight[np.uint64(work.own_row[index])]
        first = np.uint64(work.marks.interval[np.uint64(work.own_mark[index])])
        work.own_probability[index] = per_unit[first] * in_units(weight, scale_of(own_total[first]))


@inner
def add_mover_edges(sets: Sets, work: Intervals, mover: int, times: float, edge: Floats) -> None:
    """Add the closed form of each edge at the last mover, once its sets have been weighed."""
    mass, members, count = work.mass, sets.members, work.counts[INTERVALS]
    for index in range(work.counts[CHILDREN]):
        ahead = mass[work.marks.interval[work.child_mark[index]]] / mass[count]
        edge[mover, work.child[index]] += times * ahead * (1 - exp2(-work.child_loss[index]))
    for index in range(work.counts[OWN_SETS]):
        row, probability = np.uint64(work.own_row[index]), work.own_probability[index]
        if probability > SMALLEST_PROBABILITY:
            for slot in range(members.shape[1]):
                if members[row, slot] == len(edge):
                    break
                edge[members[row, slot], mover] += times * probability
