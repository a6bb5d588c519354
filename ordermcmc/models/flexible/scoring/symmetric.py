"""g(S): the evidence that a set of columns depend on one another, in no particular direction.

A family scores g(parents and child) - g(parents), so equivalent DAGs tie. For a pair i, j of S with
the others Z, and e the evidence of their link given Z, from whichever end shows it,

    g(S) ≈ g(Z + i) + g(Z + j) - g(Z) + e.

In a linear Gaussian table every pair gives one value. Otherwise they disagree, and the pairs of
least evidence count most, because an independence must come out exactly. Where all are linked, the
value is that of the orders in which the regressions fit best.
"""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.compiled import inlined, inner, lowest_bit, popcount
from ordermcmc.core.memo import ABSENT, Memo, recall, remember
from ordermcmc.models.flexible.scoring.conditional import EVIDENCE, GrowingFit, TermTable, regress

_MIXER = np.uint64(0x9E3779B97F4A7C15)


class SetFunction(NamedTuple):
    """A pair weighs 1 / (1 + e / `scale`)², and the best orders weigh `best_orders` together.

    `values[mask]` has g of those of the `members`, and then each one's s given the rest of them.
    """

    scale: Floats
    best_orders: float
    least_left: float
    memo: Memo
    members: Ints
    values: Floats
    given: Ints
    fit: GrowingFit


@inlined
def difference(
    model: TermTable, g: SetFunction, child: int, parents: Ints, count: int
) -> tuple[float, float]:
    """With P the first so many parents, s, and how far g(P and the child) - g(P) exceeds it."""
    own = 0
    for place in range(count):  # Sorted, so that a set's values have one arrangement.
        smaller = int(child < parents[place])
        for other in range(count):
            smaller += parents[other] < parents[place]
        g.members[smaller] = parents[place]
        own += parents[place] < child
    g.members[own], whole = child, (2 << count) - 1
    if not (_is_recalled(g, whole) and _is_recalled(g, whole ^ 1 << own)):
        _work_out(model, g, whole)
    evidence = g.values[whole, own + 1]
    return evidence, g.values[whole, 0] - g.values[whole ^ 1 << own, 0] - evidence


@inner
def _work_out(model: TermTable, g: SetFunction, whole: int) -> None:
    for mask in range(1, whole + 1):
        if not _is_recalled(g, mask):
            _evaluate(model, g, mask)
            remember(g.memo, _key(g, mask), g.values[mask], _size(mask) + 1)


@inlined
def _evaluate(model: TermTable, g: SetFunction, mask: int) -> None:
    """Its subsets have their values. A lagged column is never regressed on the others."""
    values, size = g.values, _size(mask)
    best, orders, weights, weighted = -np.inf, 0, g.best_orders, 0.0
    for later in range(size):
        j = _bit(mask, later)
        child, values[mask, later + 1] = _member(g, j), 0.0
        if not model.is_past[child]:
            for other in range(size - 1):
                g.given[other] = _member(g, _bit(mask ^ j, other))
            regress(model, g.fit, child, g.given, size - 1)
            values[mask, later + 1] = g.fit.steps[size - 1, EVIDENCE]
            best = _log_add(best, values[mask ^ j, 0] + values[mask, later + 1])
            orders += 1
        for earlier in range(later):
            i = _bit(mask, earlier)
            if model.is_past[child] and model.is_past[_member(g, i)]:
                continue
            link = _link(model, g, mask, earlier, later)
            weight = (1 + max(link, 0.0) / g.scale[child, _member(g, i)]) ** -2
            rest = values[mask ^ i, 0] + values[mask ^ j, 0] - values[mask ^ i ^ j, 0]
            weights, weighted = weights + weight, weighted + weight * (rest + link)
    best = best - math.log(orders) if orders else 0.0
    values[mask, 0] = (weighted + g.best_orders * best) / weights


@inlined
def _link(model: TermTable, g: SetFunction, mask: int, earlier: int, later: int) -> float:
    """The evidence of a link between the set's members at two places, given the others."""
    i, j = _bit(mask, earlier), _bit(mask, later)
    i_alone, j_alone = g.values[mask ^ j, earlier + 1], g.values[mask ^ i, later]
    of_i, of_j = g.values[mask, earlier + 1] - i_alone, g.values[mask, later + 1] - j_alone
    if model.is_past[_member(g, i)] or model.is_past[_member(g, j)]:
        return of_j if model.is_past[_member(g, i)] else of_i
    # The curves of a column that the others nearly fix would stand in for their interactions.
    left = math.exp(-2 * max(i_alone if of_j > of_i else j_alone, 0.0) / (model.rows + 1))
    excess = abs(of_i - of_j) * left**2 / (left**2 + g.least_left**2)
    return min(of_i, of_j) + _log_add(0.0, excess) - math.log(2)


@inlined
def _is_recalled(g: SetFunction, mask: int) -> bool:
    at = recall(g.memo, _key(g, mask))
    for place in range((_size(mask) + 1) * (at != ABSENT)):
        g.values[mask, place] = g.memo.values[at + place]
    return at != ABSENT or mask == 0


@inlined
def _key(g: SetFunction, mask: int) -> np.uint64:
    key = np.uint64(0)
    while mask:
        key = (key + np.uint64(_member(g, mask) + 1)) * _MIXER
        key ^= key >> np.uint64(32)
        mask &= mask - 1
    return key


@inlined
def _member(g: SetFunction, mask: int) -> int:
    return g.members[lowest_bit(np.uint64(mask))]


@inner
def _size(mask: int) -> int:
    return popcount(np.uint64(mask))


@inner
def _bit(mask: int, place: int) -> int:
    for _ in range(place):
        mask &= mask - 1
    return mask & -mask


@inner
def _log_add(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))
