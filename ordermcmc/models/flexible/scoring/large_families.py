"""The score of a family of any size. g needs every subset, so it serves the closest parents alone.

Write d(P) for the amount by which g's score of a family exceeds s. A larger family has the d of its
`core`, and each further parent pays what it would take from d in the core's last place. The score
is s plus d, which grows only with its logarithm once it is past the `trust`.
"""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints, Parents
from ordermcmc.core.compiled import inlined, kernel
from ordermcmc.models.flexible.scoring.conditional import EVIDENCE, GrowingFit, TermTable, regress
from ordermcmc.models.flexible.scoring.symmetric import SetFunction, difference

HOPELESS, MOST_LOST = 10.0, 3.0
"""In nats, of a set and of one member. A member that loses alone may gain beside later ones."""


class Scoring(NamedTuple):
    """A link also pays for `curve_error`, by [child, parent]. With no `trust`, a score is s.

    The rest is kept from one family to the next: `totals` has d of its first so many `parents`,
    and `in_core` what each column would add to d in the core's last place, or NaN.
    """

    model: TermTable
    g: SetFunction
    curve_error: Floats
    trust: float
    core: int
    parents: Ints
    fit: GrowingFit
    totals: Floats
    in_core: Floats
    lost: Floats


@kernel
def score_families(
    scoring: Scoring, children: Ints, sets: Parents, turns: Ints, scores: Floats
) -> None:
    for row in turns:
        count = 0
        for slot in range(sets.shape[1]):
            if sets[row, slot] != NO_PARENT:
                scoring.parents[count], count = sets[row, slot], count + 1
        scores[row] = _score(scoring, children[row], count)


@kernel
def score_subsets(
    scoring: Scoring, child: int, pool: Ints, places: Ints, promise: Floats, scores: Floats
) -> None:
    """The pool's sets with at most one outsider, depth first, so that neighbours begin alike.

    The pool is sorted by rank. A set's score stands at the sum of its members' `places`, and an
    outsider's is less than a row of the scores. A set grows no further once its members have lost
    `HOPELESS` nats beyond their `promise`.
    """
    parents, rank, flat = scoring.parents, scoring.model.rank[child], scores.reshape(-1)
    count, at, step, flat[0], scoring.lost[0] = 0, 0, 0, 0.0, 0.0
    while count or step < len(pool):
        if step == len(pool) or scoring.lost[count] > HOPELESS:
            count -= 1
            at -= places[parents[count]]
            step = 0
            while rank[pool[step]] < rank[parents[count]]:
                step += 1
        elif not (at % scores.shape[1] and places[pool[step]] < scores.shape[1]):
            before, parent = flat[at], pool[step]
            parents[count], count, at = parent, count + 1, at + places[parent]
            flat[at] = _score(scoring, child, count)
            loss = min(max(before - flat[at] - promise[parent], 0.0), MOST_LOST)
            scoring.lost[count] = scoring.lost[count - 1] + loss
        step += 1


@inlined
def _score(scoring: Scoring, child: int, count: int) -> float:
    model, g, core, parents = scoring.model, scoring.g, scoring.core, scoring.parents
    totals, in_core, steps, curve_error = scoring.totals, scoring.in_core, scoring.fit.steps, 0.0
    for place in range(count):
        curve_error += scoring.curve_error[child, parents[place]]
    if count <= core:
        own, excess = difference(model, g, child, parents, count)
        return _total(scoring, own, excess, curve_error)
    kept = regress(model, scoring.fit, child, parents, count)
    if not core:
        return steps[count, EVIDENCE] - curve_error
    if kept < core - 1:
        for column in range(len(in_core)):
            in_core[column] = np.nan
    if kept < core:
        for size in range(core - 1, core + 1):
            totals[size] = difference(model, g, child, parents, size)[1]
    last = parents[core - 1]
    for place in range(max(kept, core), count):
        parent = parents[core - 1] = parents[place]
        if np.isnan(in_core[parent]):
            in_core[parent] = difference(model, g, child, parents, core)[1] - totals[core - 1]
        totals[place + 1] = totals[place] + min(in_core[parent], 0.0)
    parents[core - 1] = last
    return _total(scoring, steps[count, EVIDENCE], totals[count], curve_error)


@inlined
def _total(scoring: Scoring, evidence: float, excess: float, curve_error: float) -> float:
    trust = scoring.trust
    if trust < np.inf:  # Parents that explain little of the child leave little of it to misfit.
        curve_error *= -math.expm1(-2 * max(evidence, 0.0) / (scoring.model.rows + 1))
    if abs(excess) > trust:
        excess = math.copysign(trust * (1 + math.log(abs(excess) / trust)), excess)
    return evidence + excess - curve_error
