"""d-separation, for many DAGs at once."""

from collections.abc import Iterable

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Ints, Parents
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.graphs.ancestry import kernel_ready

OTHER, LEFT, RIGHT, GIVEN = 0, 1, 2, 3


def d_separated(
    dags: Parents, left: Iterable[int], right: Iterable[int], given: Iterable[int]
) -> Bools:
    """For each DAG of (draws, variables, width): does `given` separate two disjoint sets?"""
    roles = np.full(dags.shape[1], OTHER, np.int64)
    for role, members in ((LEFT, left), (RIGHT, right), (GIVEN, given)):
        roles[list(members)] = role
    separated = np.empty(len(dags), bool)
    _separate(kernel_ready(dags), roles, np.empty((2, len(roles) + 2), np.int64), separated)
    return separated


@kernel
def _separate(dags: Parents, roles: Ints, scratch: Ints, separated: Bools) -> None:
    """Sets are separated if no path avoids `given` in the moral graph of everyone's ancestors.

    Each family is a clique of that graph, so union-find over families gives its components.
    `leader` is -1 outside the ancestors. Its last two places stand for the two sets.
    """
    draws, variables, width = dags.shape
    leader, waiting = scratch[0], scratch[1]
    for draw in range(draws):
        count = 0
        leader[variables], leader[variables + 1] = variables, variables + 1
        for variable in range(variables):
            role = roles[variable]
            leader[variable] = -1
            if role != OTHER:
                leader[variable] = variable if role == GIVEN else variables + role - LEFT
                waiting[count] = variable
                count += 1
        while count:
            count -= 1
            child = waiting[count]
            anchor = -1 if roles[child] == GIVEN else child
            for slot in range(width):
                parent = dags[draw, child, slot]
                if parent == NO_PARENT or roles[parent] == GIVEN:
                    continue
                if leader[parent] < 0:
                    leader[parent] = parent
                    waiting[count] = parent
                    count += 1
                if anchor < 0:
                    anchor = parent
                root = _root(leader, anchor)
                leader[_root(leader, parent)] = root
        separated[draw] = _root(leader, variables) != _root(leader, variables + 1)


@inner
def _root(leader: Ints, member: int) -> int:
    while leader[member] != member:
        leader[member] = leader[leader[member]]
        member = leader[member]
    return member
