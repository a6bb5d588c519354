"""How an order's weight depends on the place of one variable, the mover.

The weight changes only where the mover passes one of its possible parents or children. Those
places are marked, and the insertion intervals between the marks are weighed. A mark is the place
of another variable plus 1, and 0 is the very front. Throughout, the mover's position is set to -1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inlined, inner, lowest_bit
from ordermcmc.core.orders.ordering import Ordering
from ordermcmc.core.orders.sets import (
    InvertedIndex,
    Positions,
    Rows,
    Sets,
    fits_before,
    last_place,
    sum_down_to,
    sum_fitting,
)
from ordermcmc.core.orders.weights import (
    DOUBLING,
    NEGLIGIBLE,
    ZERO,
    Weight,
    Weights,
    add,
    from_units,
    in_units,
    log2,
    scale_of,
    subtract,
)

# Few sets this much heavier than a child's total fit, and the first that does sets the scale.
FAR_HEAVIER = 16 * DOUBLING
MOST_CANCELLATION = 6 * DOUBLING

CHILDREN, OWN_SETS, INTERVALS = range(3)


class Marks(NamedTuple):
    """By mark: the mover's sets that end there, as `own_sum` in units of `own_scale`; the bits
    that the child there loses if the mover passes it; and the interval that begins there."""

    is_marked: Bits
    own_scale: Weights
    own_sum: Floats
    loss: Floats
    interval: Rows


class Intervals(NamedTuple):
    """Scratch space: three lists, whose lengths are in `counts`.

    For each child that the mover matters to: its mark, its loss, and its total with the mover on
    its other side. For each of the mover's sets that matters: its row, mark and probability.
    For each interval: its first place, the mover's total there, the log2 weight, and the mass of
    those before it.
    """

    marks: Marks
    counts: Rows
    child: NDArray[np.int32]
    child_mark: Rows
    child_loss: Floats
    other_total: Weights
    own_row: Rows
    own_mark: Rows
    own_probability: Floats
    first_place: Rows
    own_total: Weights
    log_weight: Floats
    mass: Floats


def new_intervals(sets: Sets) -> Intervals:
    size, most_sets = len(sets.start) + 1, np.diff(sets.start).max()
    return Intervals(
        Marks(
            is_marked=np.zeros(size // 64 + 1, np.uint64),
            own_scale=np.full(size, ZERO),
            own_sum=np.zeros(size),
            loss=np.zeros(size),
            interval=np.zeros(size, np.int64),
        ),
        counts=np.zeros(3, np.int64),
        child=np.zeros(size, np.int32),
        child_mark=np.zeros(size, np.int64),
        child_loss=np.zeros(size),
        other_total=np.zeros(size, np.int64),
        own_row=np.zeros(most_sets, np.int64),
        own_mark=np.zeros(most_sets, np.int64),
        own_probability=np.zeros(most_sets),
        first_place=np.zeros(size, np.int64),
        own_total=np.zeros(size, np.int64),
        log_weight=np.zeros(size),
        mass=np.zeros(size),
    )


@inner
def _mark(marks: Marks, mark: int) -> None:
    marks.is_marked[np.uint64(mark >> 6)] |= np.uint64(1) << np.uint64(mark & 63)


@inlined
def weigh_children(
    sets: Sets, inverted: InvertedIndex, ordering: Ordering, work: Intervals, mover: int, home: int
) -> float:
    """Find each child's total with and without the mover. Return the bits lost at its home."""
    position, total, peak = ordering.position, ordering.total, ordering.peak
    members, weight = inverted.members, inverted.weight
    count, lost = 0, 0.0
    end = inverted.start[mover]
    while end < inverted.start[mover + 1]:
        row = end
        child, end = np.uint32(inverted.child[np.uint64(row)]), inverted.run_end[np.uint64(row)]
        now, place = total[child], position[child]
        if weight[np.uint64(row)] < now - NEGLIGIBLE:
            continue
        reference = now
        while row < end and weight[np.uint64(row)] > now + FAR_HEAVIER:
            if fits_before(members, row, position, place):
                reference = weight[row]
                break
            row += 1
        holding = sum_down_to(members, weight, row, end, position, place, reference)
        if holding == ZERO:
            continue
        if place < home:
            other = add(now, holding)
        else:
            other = subtract(now, holding)
            if other < peak[child] - MOST_CANCELLATION:
                position[mover] = len(position)
                other = sum_fitting(sets, child, position)
                position[mover] = -1
                now = total[child] = peak[child] = add(other, holding)
        at, loss = np.uint64(count), abs(log2(now) - log2(other))
        work.child[at], work.child_mark[at], work.other_total[at] = child, place + 1, other
        work.marks.loss[np.uint64(place + 1)] = work.child_loss[at] = loss
        _mark(work.marks, place + 1)
        lost += loss * (place < home)
        count += 1
    work.counts[CHILDREN] = count
    return lost


@inner
def weigh_own_sets(
    sets: Sets, position: Positions, work: Intervals, mover: int, floor: Weight
) -> None:
    """Add up the mover's sets by mark, down to a weight that matters nowhere."""
    marks, weights = work.marks, sets.weight
    _mark(marks, 0)
    # From the mark `outweighed` on, a far heavier set fits: one of the first `heavier` listed.
    count, heavier, outweighed = 0, 0, len(position)
    for row in range(sets.start[mover], sets.start[mover + 1]):
        weight = weights[np.uint64(row)]
        if weight < floor:
            break
        if not fits_before(sets.members, row, position, outweighed - 1):
            continue
        mark = last_place(sets.members, row, position) + 1
        while heavier < count and weights[work.own_row[heavier]] > weight + NEGLIGIBLE:
            outweighed = min(outweighed, work.own_mark[heavier])
            heavier += 1
        # The first set to arrive is the heaviest, so the scale is set once.
        at = np.uint64(mark)
        scale = marks.own_scale[at] = max(marks.own_scale[at], scale_of(weight))
        marks.own_sum[at] += in_units(weight, scale)
        _mark(marks, mark)
        work.own_row[np.uint64(count)], work.own_mark[np.uint64(count)] = row, mark
        count += 1
    work.counts[OWN_SETS] = count


@inner
def join_intervals(work: Intervals, home: int, variables: int) -> int:
    """Turn the marks into intervals and clear them. Return the interval that holds the home."""
    marks = work.marks
    count, home_interval, own, lost = 0, -1, ZERO, 0.0
    for word in range(len(marks.is_marked)):
        bits, marks.is_marked[word] = marks.is_marked[word], 0
        while bits:
            mark = 64 * word + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            at, interval = np.uint64(mark), np.uint64(count)
            own = add(own, from_units(marks.own_sum[at], marks.own_scale[at]))
            lost += marks.loss[at]
            marks.own_scale[at], marks.own_sum[at], marks.loss[at] = ZERO, 0.0, 0.0
            marks.interval[at] = count
            work.first_place[interval] = mark - (mark > home)
            work.own_total[interval], work.log_weight[interval] = own, log2(own) - lost
            home_interval += mark <= home
            count += 1
    work.first_place[count], work.counts[INTERVALS] = variables, count
    return home_interval
