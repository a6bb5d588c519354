"""Transitive closure of DAGs, in bitsets."""

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bits, Ints, Parents
from ordermcmc.core.compiled import inner, kernel


def kernel_ready(dags: Parents) -> Parents:
    """DAGs in the one layout for which the graph kernels are compiled."""
    return np.require(dags, np.int16, ["C", "W"])


@inner
def add_member(bitset: Bits, member: int) -> None:
    bitset[member >> 6] |= np.uint64(1) << np.uint64(member & 63)


def mark_ancestors(dags: Parents, ancestors: Bits) -> None:
    """Add each variable's ancestors to the bitset `ancestors[draw, variable]`."""
    _mark_ancestors(dags, ancestors, *np.full((2, dags.shape[1]), -1))


@kernel
def _mark_ancestors(dags: Parents, ancestors: Bits, finished_in: Ints, trail: Ints) -> None:
    draws, variables, width = dags.shape
    for draw in range(draws):
        for start in range(variables):
            trail[0] = start
            depth = 0 if finished_in[start] != draw else -1
            while depth >= 0:
                child = trail[depth]
                waiting = _unfinished_parent(dags[draw, child], finished_in, draw)
                if waiting != NO_PARENT and depth + 1 < variables:
                    depth += 1
                    trail[depth] = waiting
                    continue
                for slot in range(width):
                    parent = dags[draw, child, slot]
                    if parent != NO_PARENT:
                        add_member(ancestors[draw, child], parent)
                        for word in range(ancestors.shape[2]):
                            ancestors[draw, child, word] |= ancestors[draw, parent, word]
                finished_in[child] = draw
                depth -= 1


@inner
def _unfinished_parent(parents: Parents, finished_in: Ints, draw: int) -> int:
    for slot in range(len(parents)):
        if parents[slot] != NO_PARENT and finished_in[parents[slot]] != draw:
            return parents[slot]
    return NO_PARENT
