"""Grzegorczyk and Husmeier's (2008) move: reverse an edge, and draw new parents for both ends."""

import math

import numpy as np

from ordermcmc.core.arrays import Bits, Ints, Whole
from ordermcmc.core.compiled import inner
from ordermcmc.core.streams import below, uniform
from ordermcmc.inference.search.neighbours import NO_ROW, NeighbouringDags, index

# Flags of the variables that descend from either end once both have lost their parents.
BELOW_TAIL, BELOW_HEAD, BELOW_EITHER = 1, 2, 3
ANYONE = -1
# A set this many nats below a sum is lost in its rounding.
NEGLIGIBLE = -25.0


@inner
def reverse_with_new_parents(
    links: NeighbouringDags, dag: Ints, head: int, flags: Ints, stream: Bits
) -> None:
    """At the coldest level, for the edge from one of the head's parents."""
    choices = index(links.size[dag[head]])
    if choices == 0:
        return
    tail = index(links.parents[dag[head], below(stream, choices)])
    _flag_descendants(links, dag, tail, head, flags)
    tail_row, new_tail = _draw(links, tail, head, flags, BELOW_TAIL, stream)
    if tail_row == NO_ROW:
        return
    head_row, new_head = _draw(links, head, ANYONE, flags, BELOW_EITHER, stream)
    old_head = _draw(links, head, tail, flags, BELOW_HEAD, stream)[1]
    old_tail = _draw(links, tail, ANYONE, flags, BELOW_EITHER, stream)[1]
    odds = math.exp(new_tail + new_head - old_head - old_tail)
    if uniform(stream) * links.size[tail_row] < choices * odds:
        dag[tail], dag[head] = tail_row, head_row


@inner
def _flag_descendants(
    links: NeighbouringDags, dag: Ints, tail: int, head: int, flags: Ints
) -> None:
    for child in range(len(dag)):
        flags[child] = 0
    flags[tail], flags[head] = BELOW_TAIL, BELOW_HEAD
    has_grown = True
    while has_grown:
        has_grown = False
        for child in range(len(dag)):
            for slot in range(links.size[dag[child]] * (child != tail and child != head)):
                inherited = flags[child] | flags[links.parents[dag[child], slot]]
                has_grown |= inherited != flags[child]
                flags[child] = inherited


@inner
def _draw(
    links: NeighbouringDags, child: int, needed: Whole, flags: Ints, barred: Whole, stream: Bits
) -> tuple[int, float]:
    """One of the sets with the needed parent and no barred one, by weight, and their log sum."""
    drawn, top, total = NO_ROW, -np.inf, 0.0
    for row in range(links.start[child], links.start[child + 1]):
        weight = links.log_weight[row]
        if weight <= top + NEGLIGIBLE:
            continue
        met, has_needed = 0, needed == ANYONE
        for slot in range(links.size[row]):
            met |= flags[links.parents[row, slot]]
            has_needed |= links.parents[row, slot] == needed
        if has_needed and not met & barred:
            if weight > top:
                top, total = weight, total * math.exp(top - weight)
            share = math.exp(weight - top)
            total += share
            drawn = row if uniform(stream) * total <= share else drawn
    return drawn, top + np.log(total)
