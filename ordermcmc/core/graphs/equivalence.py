"""Which edges of a DAG point the same way throughout its equivalence class.

The class holds the DAGs that the data and the user's knowledge cannot tell apart. Its directed
edges are those of v-structures, those that knowledge fixes, and all that Meek's four rules then
imply.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import NO_PARENT, Bools, Parents
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.graphs.ancestry import kernel_ready

Marks = NDArray[np.int8]
ABSENT, REVERSIBLE, COMPELLED = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What tells equivalent graphs apart.

    `fixed[a, b]`: an edge a→b cannot be turned round. `unconfounded[a, b]`: nor can an unmeasured
    cause of both take its place.
    """

    fixed: Bools
    unconfounded: Bools | None = None

    @classmethod
    def of(
        cls,
        variables: int,
        *,
        required: Bools | None = None,
        forbidden: Bools | None = None,
        intervened: Bools | None = None,
    ) -> "Knowledge":
        """From constraints by [source, target], and interventions by [variable, row].

        An intervention fixes the edges between the variables that it sets and all others.
        """
        fixed = np.zeros((variables, variables), bool)
        if required is not None:
            fixed |= required
        if forbidden is not None:
            fixed |= forbidden.T
        if intervened is not None:
            patterns: dict[bytes, int] = {}
            packed = np.packbits(intervened, axis=1)
            pattern = np.array(
                [patterns.setdefault(row.tobytes(), len(patterns)) for row in packed]
            )
            fixed |= pattern[:, None] != pattern
        return cls(fixed)


def compelled_parents(dags: Parents, knowledge: Knowledge | None = None) -> Parents:
    """The DAGs, (draws, variables, width), less the edges that their classes leave undirected."""
    variables = dags.shape[1]
    fixed = (knowledge or Knowledge.of(variables)).fixed
    compelled = np.full(dags.shape, NO_PARENT, np.int16)
    marks = np.full((variables, variables), ABSENT, np.int8)
    _keep_compelled(kernel_ready(dags), np.require(fixed, bool, ["C", "W"]), marks, compelled)
    return compelled


@kernel
def _keep_compelled(dags: Parents, fixed: Bools, marks: Marks, compelled: Parents) -> None:
    draws, variables, width = dags.shape
    for draw in range(draws):
        dag = dags[draw]
        for child in range(variables):
            for slot in range(width):
                parent = dag[child, slot]
                if parent != NO_PARENT:
                    marks[parent, child] = COMPELLED if fixed[parent, child] else REVERSIBLE
        while _compel_more(dag, marks):
            pass
        for child in range(variables):
            kept = 0
            for slot in range(width):
                parent = dag[child, slot]
                if parent == NO_PARENT:
                    break
                if marks[parent, child] == COMPELLED:
                    compelled[draw, child, kept] = parent
                    kept += 1
                marks[parent, child] = ABSENT


@inner
def _compel_more(dag: Parents, marks: Marks) -> bool:
    changed = False
    for child in range(len(dag)):
        for slot in range(dag.shape[1]):
            parent = dag[child, slot]
            if parent == NO_PARENT:
                break
            if marks[parent, child] == REVERSIBLE and _is_forced(dag, marks, parent, child):
                marks[parent, child] = COMPELLED
                changed = True
    return changed


@inner
def _is_forced(dag: Parents, marks: Marks, a: int, b: int) -> bool:
    """Would turning a→b round make a cycle, or make or break a v-structure? ⇒ is compelled."""
    width = dag.shape[1]
    for slot in range(width):
        c = dag[a, slot]
        if c != NO_PARENT and marks[c, a] == COMPELLED and marks[c, b] == ABSENT:
            return True  # Rule 1: c⇒a, and c is not next to b.
    for slot in range(width):
        c = dag[b, slot]
        if c == NO_PARENT or c == a:  # noqa: SIM109 (Numba cannot search a mixed tuple.)
            continue
        if not _adjacent(marks, a, c):
            return True  # The v-structure a→b←c.
        if marks[c, b] != COMPELLED:
            continue
        if marks[a, c] == COMPELLED:
            return True  # Rule 2: a⇒c⇒b.
        for other in range(width):
            d = dag[b, other]
            collides = d != NO_PARENT and d != a and d != c and not _adjacent(marks, c, d)
            if collides and marks[a, c] != ABSENT:
                return True  # Rule 3: c⇒b⇐d is a v-structure, and c→a←d is none.
            d = dag[c, other]
            leads_in = d != NO_PARENT and marks[d, c] == COMPELLED and marks[d, b] == ABSENT
            if leads_in and _adjacent(marks, a, d):
                return True  # Rule 4: d⇒c⇒b, and d is next to a but not to b.
    return False


@inner
def _adjacent(marks: Marks, a: int, b: int) -> bool:
    return marks[a, b] != ABSENT or marks[b, a] != ABSENT
