"""All the sets of one size, in colexicographic order, and the kernels that walk them.

The set a < b < c has rank C(a, 1) + C(b, 2) + C(c, 3). So the sets that add a smallest member
to one base lie together, and the sets of fewer items are the start of the same list.
"""

from functools import lru_cache
from math import comb
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Parents
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.families.sets import Sets

# Terms this far below the floor are bounded, not computed: most are, and exp is slow.
FAR_BELOW = 10.0


class Batch(NamedTuple):
    """Scored sets of one child: each base, from rank `first_rank` on, with each smaller item.

    Items are places in `pool`. A base's scores lie together from its entry of `starts`. For each
    set one smaller, `best_below` has the greatest log weight among it and its subsets.
    """

    bases: Parents
    first_rank: int
    pool: Parents
    odds: Floats
    log_prior: float
    starts: Ints
    scores: Floats
    best_below: Floats


def all_sets(items: int, size: int) -> Parents:
    sets = np.empty((1, 0), np.int16)
    for width in range(1, size + 1):
        room = items - size + width
        larger = np.empty((comb(max(room, 0), width), width), np.int16)
        for top in range(width - 1, room):
            block = larger[comb(top, width) : comb(top + 1, width)]
            block[:, :-1], block[:, -1] = sets[: len(block)], top
        sets = larger
    return sets


@lru_cache(maxsize=16)
def binomials(items: int, size: int) -> Ints:
    """[k, i] is C(i, k), for k up to `size` and i up to `items`."""
    table = np.zeros((size + 1, items + 1), np.int64)
    table[0] = 1
    for k in range(1, size + 1):
        table[k, 1:] = table[k - 1, :-1].cumsum()
    return table


@kernel
def joint_differences(
    bases: Parents,
    pool: Parents,
    child: int,
    of_parents: Floats,
    of_families: Floats,
    choose: Ints,
    starts: Ints,
    scores: Floats,
) -> None:
    """Write g(set and child) - g(set) for each base's sets, from `starts[base]` on.

    Bases are places in `pool`. g is given by rank among all the variables.
    """
    done = 0
    for base in range(len(bases)):
        starts[base] = done
        extras = bases[base, 0] if bases.shape[1] else len(pool)
        parents_rank, family_rank, child_place = 0, 0, 2
        for place in range(bases.shape[1]):
            member = pool[bases[base, place]]
            parents_rank += choose[place + 2, member]
            family_rank += choose[place + 2 + (member > child), member]
            child_place += member < child
        for extra in range(extras):
            lowest = np.int64(pool[np.uint64(extra)])
            if lowest < child:
                rank = family_rank + lowest + choose[child_place, child]
            else:
                rank = family_rank + child + (lowest * (lowest - 1) >> 1)
            parents_score = of_parents[np.uint64(parents_rank + lowest)]
            scores[np.uint64(done + extra)] = of_families[np.uint64(rank)] - parents_score
        done += extras


@inner
def _subset_ranks(bases: Parents, base: int, choose: Ints, ranks: Ints) -> None:
    """`ranks[t]` + a is the rank of the base without member t, and with a smallest member a."""
    rank = 0
    for place in range(1, len(ranks)):
        rank += choose[place + 1, bases[base, place]]
    for place in range(len(ranks)):
        ranks[place] = rank
        if place + 1 < len(ranks):
            rank += (
                choose[place + 2, bases[base, place]] - choose[place + 2, bases[base, place + 1]]
            )


@kernel
def sift(
    batch: Batch, choose: Ints, floor: float, best: Floats, room: Sets, ranks: Ints
) -> tuple[int, float]:
    """Weigh the batch's sets, and write those whose log ratio is above the floor into `room`.

    `best` receives what the next size needs as `best_below`. Returns how many were kept, and a
    bound on the sum of the others' ratios.
    """
    bases, first_rank, pool, odds, log_prior, starts, scores, best_below = batch
    parents, log_weight, log_ratio = room
    width = bases.shape[1]
    done, kept, dropped, far_below = 0, 0, 0.0, 0
    for base in range(len(bases)):
        _subset_ranks(bases, base, choose, ranks)
        of_base = log_prior
        for place in range(width):
            of_base += odds[bases[base, place]]
        extras = bases[base, 0] if width else len(pool)
        without_extra, start = best_below[first_rank + base], starts[base]
        for extra in range(extras):
            weight = scores[np.uint64(start + extra)] + odds[np.uint64(extra)] + of_base
            below = without_extra
            for place in range(width):
                below = max(below, best_below[np.uint64(ranks[place] + extra)])
            best[np.uint64(done + extra)] = max(weight, below)
            ratio = weight - below
            if not ratio > floor - FAR_BELOW:
                far_below += 1
            elif ratio <= floor:
                dropped += np.exp(ratio)
            else:
                parents[kept, 0] = pool[extra]
                for place in range(width):
                    parents[kept, place + 1] = pool[bases[base, place]]
                log_weight[kept], log_ratio[kept] = weight, ratio
                kept += 1
        done += extras
    return kept, dropped + far_below * np.exp(floor - FAR_BELOW)
