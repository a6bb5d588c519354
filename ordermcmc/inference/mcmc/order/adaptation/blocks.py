"""Blocks of variables that are worth moving together."""

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.inference.mcmc.order.settings import BLOCK_SIZE, WIDEST_GLOBAL_JUMP
from ordermcmc.orders.sets import Rows


def grow(core: Rows, affinity: Floats, size: int) -> Rows:
    """Add, one at a time, the variable most tied to the block, and above all to its core."""
    block = core.tolist()
    pull = affinity[core].sum(axis=0)
    pull[core] = -np.inf
    while len(block) < min(size, len(affinity)):
        newcomer = int(pull.argmax())
        block.append(newcomer)
        pull += affinity[newcomer] * len(core) / len(block)
        pull[newcomer] = -np.inf
    return np.array(block)


def cover(affinity: Floats, rng: np.random.Generator) -> list[Rows]:
    """All variables if they are few enough, and overlapping neighbourhoods if they are many."""
    n = len(affinity)
    is_covered, blocks = np.full(n, n < 2 * BLOCK_SIZE), [np.arange(n)] * (n <= WIDEST_GLOBAL_JUMP)
    # Among variables with no ties left, those that no block holds yet come first.
    nudged = affinity + 1e-3
    for centre in rng.permutation(n):
        if not is_covered[centre]:
            blocks.append(grow(np.array([centre]), nudged, BLOCK_SIZE))
            is_covered[blocks[-1]] = True
            nudged[:, blocks[-1]] *= 0.5
    return blocks


def clusters(pairs: Rows, difficulty: Floats) -> list[tuple[Rows, int]]:
    """Join pairs that share a variable and are about as difficult, as one mode makes them.

    Pairs come hardest first. Each cluster is its variables and the number of its hardest pair.
    """
    found = []
    is_free = np.ones(len(pairs), bool)
    while is_free.any():
        hardest = int(is_free.argmax())
        alike = is_free & (difficulty >= difficulty[hardest] / 4)
        members = np.unique(pairs[hardest])
        while True:
            joined = np.unique(pairs[alike & np.isin(pairs, members).any(axis=1)])
            if len(joined) == len(members):
                break
            members = joined
        is_free &= ~np.isin(pairs, members).all(axis=1)
        found.append((members, hardest))
    return found
