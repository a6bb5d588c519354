"""The independencies of a DAG, by name."""

from collections.abc import Callable, Hashable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordermcmc.core.arrays import pack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs import separation
from ordermcmc.core.graphs.features import dag_features
from ordermcmc.core.graphs.named import NamedDag, as_named_dag, as_names, numbered, parents_first


class Independence(NamedTuple):
    left: tuple[Hashable, ...]
    right: tuple[Hashable, ...]
    given: tuple[Hashable, ...]

    def __str__(self) -> str:
        left, right, given = (", ".join(map(str, part)) for part in self)
        return f"{left} ⊥ {right} | {given}" if given else f"{left} ⊥ {right}"


def d_separated(dag: Any, left: Any, right: Any, given: Any = ()) -> bool:
    """Does `given` block every path between `left` and `right`? Each is one name or several."""
    return _Graph(dag).separates(left, right, given)


def independencies(dag: Any, *, max_given: int | None = None) -> list[Independence]:
    """Each variable's independence of its other non-descendants given its parents.

    All else that the DAG implies follows from these. With `max_given`, the list instead holds
    every separated pair, with every set of at most that size that separates it.
    """
    graph = _Graph(dag)
    if max_given is not None:
        return [claim for claim in _pairwise(list(graph.dag), max_given) if graph.separates(*claim)]
    descends = dag_features(graph.packed, "path")[0]
    claims = []
    for (child, parents), below in zip(graph.dag.items(), descends, strict=True):
        others = [name for name, is_below in zip(graph.dag, below, strict=True) if not is_below]
        if rest := tuple(name for name in others if name not in (child, *parents)):
            claims.append(Independence((child,), rest, parents))
    return claims


def is_imap(dag: Any, of: Any, *, tolerance: float = 1e-9) -> bool:
    """Does every independence of `dag` hold in another DAG, or in a joint table?

    A joint table is a Series of probabilities or counts with an index level for each variable.
    `tolerance` is the total variation allowed between it and its factorisation. A variable that
    `dag` leaves out stands alone.
    """
    dag = as_named_dag(dag)
    if isinstance(of, pd.Series):
        return _distance_from_factorising(dag, of) <= tolerance
    other = _Graph(dict.fromkeys(dag, ()) | as_named_dag(of))
    dag = dict.fromkeys(other.dag, ()) | dag
    order = parents_first(dag)
    for place, child in enumerate(order):
        earlier = [name for name in order[:place] if name not in dag[child]]
        if earlier and not other.separates([child], earlier, dag[child]):
            return False
    return True


def separation_sets(index: Callable[[Hashable], int], *groups: Any) -> list[list[int]]:
    """The variable numbers of left, right and given."""
    seen: dict[int, int] = {}
    for place, group in enumerate(groups):
        for name in as_names(group):
            if seen.setdefault(index(name), place) != place:
                raise InputError(f"{name!r} stands in two of the sets. Keep it in one.")
    sets = [[member for member in seen if seen[member] == place] for place in range(len(groups))]
    if not (sets[0] and sets[1]):
        raise InputError("One side of the question is empty. Name a variable on each side.")
    return sets


class _Graph:
    def __init__(self, dag: Any) -> None:
        self.dag = as_named_dag(dag)
        self.numbers = {name: place for place, name in enumerate(self.dag)}
        self.packed = pack_parents(numbered(self.dag, self.index, len(self.dag)))[None]

    def index(self, name: Hashable) -> int:
        if name not in self.numbers:
            raise InputError(f"The graph has no variable named {name!r}. Check the spelling.")
        return self.numbers[name]

    def separates(self, left: Any, right: Any, given: Any) -> bool:
        sets = separation_sets(self.index, left, right, given)
        return bool(separation.d_separated(self.packed, *sets)[0])


def _pairwise(names: list[Hashable], max_given: int) -> Iterator[Independence]:
    for size in range(max_given + 1):
        for left, right in combinations(names, 2):
            for given in combinations([name for name in names if name not in (left, right)], size):
                yield Independence((left,), (right,), given)


def _distance_from_factorising(dag: NamedDag, joint: pd.Series) -> float:
    names = list(joint.index.names)
    if unknown := [name for name in dag if name not in names]:
        raise InputError(f"The joint table has no index level named {unknown[0]!r}. Add it.")
    if not ((joint >= 0).all() and joint.sum() > 0 and joint.index.is_unique):
        raise InputError("A joint table needs one probability or count for each combination.")
    joint = joint[joint > 0] / joint.sum()

    def marginal(members: tuple[Hashable, ...]) -> Any:
        keys = [joint.index.get_level_values(names.index(name)) for name in members]
        return joint.groupby(keys, dropna=False).transform("sum").to_numpy() if keys else 1.0

    families = [(name, dag.get(name, ())) for name in names]
    product = np.prod([marginal((c, *parents)) / marginal(parents) for c, parents in families], 0)
    return float(np.maximum(joint.to_numpy() - product, 0).sum())
