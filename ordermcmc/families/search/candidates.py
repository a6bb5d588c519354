"""Parent sets too many to score in full: the likely ones, each with any one candidate added.

A child's *bases* are its likely sets and all their subsets. Every base is tried with every other
variable, and the variables that gain most become the child's *candidates*. As the bases hold all
their subsets, so do the sets that come out, and each one's ratio to its best subset is exact.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Ints, Parents
from ordermcmc.families.model import Model
from ordermcmc.families.search.choices import Choices
from ordermcmc.families.sets import MEMBER_KEYS, Index, Sets, join, keys_of, tidy, with_members

Members = tuple[int, ...]


class Widening(NamedTuple):
    """One child's task. `bases[k]` lists the bases with k members that are not required.

    Sets of at most `full_size` parents are in the table already.
    """

    choices: Choices
    bases: list[list[Members]]
    full_size: int
    candidates: int
    floor: float


class Widened(NamedTuple):
    sets: Sets
    dropped: float
    scored: int
    candidates: int


def choose_bases(
    likely: dict[Members, float], most_members: int, most_bases: int, candidates: int | None
) -> list[list[Members]]:
    """The subsets of the likeliest sets, by size, within the limits."""
    bases: set[Members] = {()}
    used: set[int] = set()
    for members in sorted(likely, key=lambda members: -round(likely[members], 6)):
        if candidates is not None and len(used.union(members)) > candidates:
            continue
        sizes = range(min(len(members), most_members) + 1)
        new = {subset for size in sizes for subset in combinations(members, size)} - bases
        if len(bases) + len(new) <= most_bases:
            bases |= new
            used.update(members)
    by_size: list[list[Members]] = [[] for _ in range(max(map(len, bases)) + 1)]
    for base in sorted(bases):
        by_size[len(base)].append(base)
    return by_size


def widen(model: Model, task: Widening) -> Widened:
    """Score each base with each other variable, and keep the sets that add a candidate."""
    own = task.choices
    column_of = np.zeros(len(model.required), np.intp)
    column_of[own.pool] = np.arange(len(own.pool))
    best = model.log_weight(np.array([own.child]), tidy(np.append(own.required, NO_PARENT)[None]))
    blocks, gain, scored = [], np.full(len(own.pool), -np.inf), 0
    smaller = Index(np.empty((0, 0), np.int16))
    for members, listed in enumerate(task.bases):
        bases = np.array(listed, np.int16).reshape(len(listed), members)
        columns = column_of[bases]
        weights = own.log_weights(model, bases)
        subsets = smaller.find(keys_of(bases)[:, None] - MEMBER_KEYS[bases])
        of_base = best[subsets[:, 0], columns[:, 0]] if members else best
        below = np.repeat(of_base[:, None], len(own.pool), axis=1)
        for place in range(members):
            np.maximum(below, best[subsets[:, place]], out=below)
        if len(own.required) + members >= task.full_size:
            is_new = (weights > -np.inf) & _first_spelling(subsets, columns, best.shape, own.pool)
            with np.errstate(invalid="ignore"):
                ratios = np.where(is_new, weights - below, -np.inf)
            blocks.append((bases, weights, ratios))
            gain = np.maximum(gain, ratios.max(axis=0))
            scored += weights.size
        best, smaller = np.maximum(weights, below), Index(bases)

    gain[column_of[[single for level in task.bases[1:2] for (single,) in level]]] = np.inf
    is_candidate = np.zeros(len(gain), bool)
    is_candidate[np.argsort(-gain, kind="stable")[: task.candidates]] = True
    parts, dropped = [Sets(np.empty((0, 1), np.int16), np.empty(0), np.empty(0))], 0.0
    for bases, weights, ratios in blocks:
        is_kept = ratios > task.floor
        dropped += np.exp(ratios[~is_kept & is_candidate]).sum()
        rows, extras = np.nonzero(is_kept & is_candidate)
        parents = with_members(tidy(np.column_stack([bases[rows], own.pool[extras]])), own.required)
        parts.append(Sets(parents, weights[rows, extras], ratios[rows, extras]))
    return Widened(join(parts), float(dropped), scored, int(is_candidate.sum()))


def _first_spelling(subsets: Ints, columns: Ints, shape: tuple[int, ...], pool: Parents) -> Bools:
    """A set may be several bases plus an extra. Mark the one whose extra is the smallest."""
    is_first = np.ones((len(columns), len(pool)), bool)
    is_base = np.zeros(shape, bool)
    if columns.shape[1]:
        is_base[subsets, columns] = True
    for subset, column in zip(subsets.T, columns.T, strict=True):
        is_first &= ~is_base[subset] | (np.arange(len(pool)) < column[:, None])
    return is_first
