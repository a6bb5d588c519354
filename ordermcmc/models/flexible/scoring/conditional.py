"""s(j | P): the log Bayes factor of a child's regression on its parents, against no parents.

The parents enter one by one, each with its main terms, its curve, and its products with those
before it. A Cholesky factor grows by a row a term, and is kept for a family that begins alike.
"""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints
from ordermcmc.core.compiled import inlined


class Blocks(NamedTuple):
    """A parent offers a child the blocks from `start[child, parent]` to the next parent's.

    A block has a prior `chance`, and needs its `partners` among the parents. It holds the `terms`
    from its `begin` to the next block's, whose prior precisions are `ridges`.
    """

    start: Ints
    chance: Floats
    partners: Ints
    begin: Ints
    terms: Ints
    ridges: Floats


class TermTable(NamedTuple):
    """The terms' covariances in so many `rows`. Tables are by [child, parent].

    A child's `width` responses begin at its `first` term. Their noise is at least the `floor`, and
    a row gains under the `ceiling`. Parents enter by `rank`, and each pays its `penalty`.
    """

    gram: Floats
    rows: float
    first: Ints
    width: Ints
    floor: Floats
    ceiling: Floats
    is_past: Bools
    rank: Ints
    penalty: Floats
    blocks: Blocks


class GrowingFit(NamedTuple):
    """`members` has the child, its parents, and padding. `steps` is by the number of parents.

    `lower` has a row for each term of the table, of which the first `known` entries were worked out
    when the clock said `solved_at`. The factor's own `terms` joined it at the times `joined_at`.
    """

    members: Ints
    steps: Floats
    terms: Ints
    joined_at: Ints
    scales: Floats
    lower: Floats
    known: Ints
    solved_at: Ints
    clock: Ints

    @classmethod
    def of(cls, model: TermTable, parents: int, most_terms: int) -> "GrowingFit":
        terms, joined_at = np.zeros((2, most_terms), np.int64)
        known, solved_at = np.zeros((2, len(model.gram)), np.int64)
        return cls(
            np.full(parents + 2, NO_PARENT),
            np.zeros((parents + 1, EVIDENCE + 1)),
            terms,
            joined_at,
            np.empty(most_terms),
            np.empty((len(model.gram), most_terms)),
            known,
            solved_at,
            np.zeros(1, np.int64),
        )


TERMS, FREEDOM, NOISE, RATIO, EVIDENCE = range(5)
"""Of a step: the terms so far, the degrees of freedom left, the child's log variance without
parents, the log likelihood ratio, and s."""


@inlined
def regress(model: TermTable, fit: GrowingFit, child: int, parents: Ints, count: int) -> int:
    """Fit the first so many parents, sorted by rank. Return how many were in place already."""
    for place in range(1, count):
        parent = parents[place]
        while place and model.rank[child, parents[place - 1]] > model.rank[child, parent]:
            parents[place] = parents[place - 1]
            place -= 1
        parents[place] = parent
    if fit.members[0] != child:
        fit.members[0], fit.members[1] = child, NO_PARENT
        fit.steps[0, FREEDOM] = model.rows
        fit.steps[0, NOISE] = _log_noise(model, fit, child, 0)
    kept = 0
    while kept < count and fit.members[kept + 1] == parents[kept]:
        kept += 1
    for place in range(kept, count):
        fit.members[place + 1], fit.members[place + 2] = parents[place], NO_PARENT
        _add_parent(model, fit, child, place)
    return kept


@inlined
def _add_parent(model: TermTable, fit: GrowingFit, child: int, place: int) -> None:
    blocks, steps, parent = model.blocks, fit.steps, fit.members[place + 1]
    end, freedom, ratio = int(steps[place, TERMS]), steps[place, FREEDOM], steps[place, RATIO]
    evidence, ceiling = steps[place, EVIDENCE] - model.penalty[child, parent], model.ceiling[child]
    for block in range(blocks.start[child, parent], blocks.start[child, parent + 1]):
        one, other = blocks.partners[block, 0], blocks.partners[block, 1]
        lacking = (one != NO_PARENT) + (other != NO_PARENT)
        for earlier in range(1, 1 + place * (lacking > 0)):
            lacking -= fit.members[earlier] == one or fit.members[earlier] == other
        if lacking:
            continue
        chance, volume = blocks.chance[block], 1.0
        for entry in range(blocks.begin[block], blocks.begin[block + 1]):
            term, ridge = blocks.terms[entry], blocks.ridges[entry]
            _solve(model, fit, term, end)
            pivot = max(_left(model, fit, term, term, end), 0.0) + ridge
            fit.clock[0] += 1
            fit.terms[end], fit.joined_at[end], fit.scales[end] = term, fit.clock[0], pivot**-0.5
            end += 1
            if chance < 1:
                volume *= pivot / ridge
            else:
                freedom -= 1 - ridge / pivot
        a_row = (steps[0, NOISE] - _log_noise(model, fit, child, end)) / 2
        a_row = ceiling * math.tanh(a_row / ceiling) if ceiling < np.inf else a_row
        gain, ratio = max(freedom, 0.0) * a_row - ratio, max(freedom, 0.0) * a_row
        if chance < 1:  # The block is there with that chance.
            gain -= model.width[child] * math.log(volume) / 2
            top, odds = max(gain, 0.0), math.exp(-abs(gain))
            gain = top + math.log(
                chance + (1 - chance) * odds if top else 1 - chance + chance * odds
            )
        evidence += gain
    steps[place + 1, TERMS], steps[place + 1, FREEDOM] = end, freedom
    steps[place + 1, RATIO], steps[place + 1, EVIDENCE] = ratio, evidence


@inlined
def _log_noise(model: TermTable, fit: GrowingFit, child: int, end: int) -> float:
    """The log of the responses' total variance, once for each of them."""
    total, width = 0.0, model.width[child]
    for response in range(model.first[child], model.first[child] + width):
        _solve(model, fit, response, end)
        total += max(_left(model, fit, response, response, end), 0.0) + model.floor[child]
    return width * math.log(total) if width else 0.0


@inlined
def _solve(model: TermTable, fit: GrowingFit, term: int, end: int) -> None:
    """Bring the term's row up to date with the first so many of the factor."""
    known = min(fit.known[term], end)
    while known and fit.joined_at[known - 1] > fit.solved_at[term]:
        known -= 1
    for place in range(known, end):
        fit.lower[term, place] = (
            _left(model, fit, term, fit.terms[place], place) * fit.scales[place]
        )
    fit.known[term], fit.solved_at[term] = end, fit.clock[0]


@inlined
def _left(model: TermTable, fit: GrowingFit, one: int, other: int, end: int) -> float:
    """The covariance of two terms, given the first so many of the factor."""
    first, second, shared = fit.lower[one], fit.lower[other], 0.0
    for place in range(np.uint64(end)):
        shared += first[place] * second[place]
    return model.gram[one, other] - shared
