"""Which edges of a DAG are causal in every ancestral graph with the same independences.

Those graphs allow unmeasured common causes, but no selection. What they share is the DAG's partial
ancestral graph (PAG), whose marks follow from the rules R1 to R4 and R8 to R10 of FCI. The DAG is
one of the graphs, so a rule can only confirm that its edge a→b has a head at b, or a tail at a.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Ints, Parents
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.graphs.ancestry import kernel_ready
from ordermcmc.core.graphs.equivalence import ABSENT, Knowledge, Marks

CIRCLES, HEAD, CAUSAL = 1, 2, 3
"""The edge a→b as a o-o b, a o→ b and a → b."""


class _Graph(NamedTuple):
    """`marks` is by [parent, child]. The neighbours of v are `around[start[v]:start[v + 1]]`.

    A place in `around` stands for a step from that neighbour to v. `leads_to` holds the number of
    the last search that reached the step, and `stack` the steps that it has yet to follow.
    """

    marks: Marks
    start: Ints
    around: Ints
    leads_to: Ints
    stack: Ints


def causal_parents(dags: Parents, knowledge: Knowledge | None = None) -> Parents:
    """The DAGs, (draws, variables, width), with only the edges that their PAGs direct fully."""
    _, variables, width = dags.shape
    knowledge = knowledge or Knowledge.of(variables)
    known = np.where(knowledge.fixed, np.int8(HEAD), np.int8(CIRCLES))
    if knowledge.unconfounded is not None:
        known[knowledge.unconfounded] = CAUSAL
    steps = np.zeros((3, 2 * variables * width), np.int64)
    graph = _Graph(np.zeros_like(known), np.zeros(variables + 2, np.int64), *steps)
    causal = np.full(dags.shape, NO_PARENT, np.int16)
    _keep_causal(kernel_ready(dags), np.ascontiguousarray(known), graph, causal)
    return causal


@kernel
def _keep_causal(dags: Parents, known: Marks, graph: _Graph, causal: Parents) -> None:
    marks, start, around = graph.marks, graph.start, graph.around
    searches = 0
    for draw in range(len(dags)):
        _lay_out(dags[draw], known, graph)
        changed, has_heads = True, False
        while changed or not has_heads:
            # Heads rest on no tail that the search adds, so it waits until they are all there.
            has_heads, changed = has_heads or not changed, False
            for b in range(len(marks)):
                is_searched = False
                for place in range(start[b], start[b + 1]):
                    a = around[place]
                    if marks[a, b] == ABSENT or marks[a, b] == CAUSAL:
                        continue
                    mark = _by_neighbours(graph, a, b)
                    if has_heads and mark == HEAD and _has_fork(graph, a, 0):
                        if not is_searched:
                            searches, is_searched = searches + 1, True
                            _search_back(graph, b, searches)
                        mark = CAUSAL if _has_fork(graph, a, searches) else HEAD
                    changed |= mark != marks[a, b]
                    marks[a, b] = mark
        for b in range(len(marks)):
            kept = 0
            for place in range(start[b], start[b + 1]):
                if marks[around[place], b] == CAUSAL:
                    causal[draw, b, kept] = around[place]
                    kept += 1
                marks[around[place], b] = ABSENT


@inner
def _lay_out(dag: Parents, known: Marks, graph: _Graph) -> None:
    """A counting sort of the edges' ends."""
    start = graph.start
    for variable in range(len(start)):
        start[variable] = 0
    for is_placing in range(2):
        for child in range(len(dag)):
            for slot in range(dag.shape[1]):
                parent = np.int64(dag[child, slot])
                if parent == NO_PARENT:
                    break
                if is_placing:
                    graph.marks[parent, child] = known[parent, child]
                    graph.around[start[child + 1]] = parent
                    graph.around[start[parent + 1]] = child
                start[child + 2 - is_placing] += 1
                start[parent + 2 - is_placing] += 1
        for variable in range(0 if is_placing else len(dag)):
            start[variable + 2] += start[variable + 1]


@inner
def _by_neighbours(graph: _Graph, a: int, b: int) -> int:
    """The mark of a→b that the edges near it imply."""
    marks, start, around = graph.marks, graph.start, graph.around
    mark: int = np.int64(marks[a, b])  # type: ignore[assignment]
    for place in range(start[a], start[a + 1]):
        if marks[around[place], a] >= HEAD and _apart(marks, around[place], b):
            return CAUSAL  # R1
    for place in range(start[b], start[b + 1]):
        c = around[place]
        if c == a or marks[c, b] == ABSENT:
            continue
        if _apart(marks, a, c) or marks[a, c] + marks[c, b] >= HEAD + CAUSAL:
            mark = max(mark, HEAD)  # A v-structure, or R2
        if marks[a, c] >= HEAD and marks[c, b] == CAUSAL:
            if marks[a, c] == CAUSAL:
                return CAUSAL  # R8
            for other in range(start[c], start[c + 1]):
                if marks[around[other], c] >= HEAD and _apart(marks, around[other], b):
                    return CAUSAL  # R4: no longer path can discriminate in a DAG.
        for other in range(start[b], start[b + 1] if marks[a, c] != ABSENT else 0):
            d = around[other]
            if marks[d, b] != ABSENT and _apart(marks, c, d):
                mark = max(mark, HEAD)  # R3, unless d makes a v-structure with a itself.
    return mark


@inner
def _search_back(graph: _Graph, b: int, search: int) -> None:
    """Number the steps from which an uncovered, possibly directed walk leads to b or its causes."""
    marks, start, around = graph.marks, graph.start, graph.around
    waiting = _add_steps(graph, b, NO_PARENT, search, 0)
    for place in range(start[b], start[b + 1]):
        if marks[around[place], b] == CAUSAL:
            waiting = _add_steps(graph, around[place], NO_PARENT, search, waiting)
    while waiting:
        place, end = divmod(graph.stack[waiting - 1], len(marks))
        waiting = _add_steps(graph, around[place], end, search, waiting - 1)


@inner
def _add_steps(graph: _Graph, end: int, onward: int, search: int, waiting: int) -> int:
    for place in range(graph.start[end], graph.start[end + 1]):
        source = graph.around[place]
        is_open = graph.leads_to[place] != search and graph.marks[end, source] < HEAD
        if is_open and (onward == NO_PARENT or _apart(graph.marks, source, onward)):
            graph.leads_to[place] = search
            graph.stack[waiting] = place * len(graph.marks) + end
            waiting += 1
    return waiting


@inner
def _has_fork(graph: _Graph, a: int, search: int) -> bool:
    """R9 and R10: a causes one of any two neighbours that are apart, and no heads point at it.

    Given a search, the steps to both must be among those that it reached.
    """
    for place in range(graph.start[a], graph.start[a + 1]):
        if _may_step(graph, a, graph.around[place], search):
            for other in range(graph.start[a], place):
                c, d = graph.around[place], graph.around[other]
                if _apart(graph.marks, c, d) and _may_step(graph, a, d, search):
                    return True
    return False


@inner
def _may_step(graph: _Graph, a: int, c: int, search: int) -> bool:
    for place in range(graph.start[c], graph.start[c + 1] if search else 0):
        if graph.around[place] == a:
            return bool(graph.leads_to[place] == search)
    return bool(graph.marks[c, a] < HEAD)


@inner
def _apart(marks: Marks, a: int, b: int) -> bool:
    return a != b and marks[a, b] == ABSENT and marks[b, a] == ABSENT
