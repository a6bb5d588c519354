"""How far a graph, or a ranking of edges, is from a known graph."""

from typing import Any

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, pack_parents
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.core.graphs.features import dag_features
from ordermcmc.core.graphs.named import as_named_dag, numbered


def shd(first: Any, second: Any) -> int:
    """The structural Hamming distance between two DAGs' equivalence classes.

    It counts the pairs whose edge is missing, extra, reversed, or directed in only one of them.
    """
    names = dict.fromkeys([*as_named_dag(first), *as_named_dag(second)])
    number = {name: place for place, name in enumerate(names)}
    one, other = (numbered(dag, number.__getitem__, len(number)) for dag in (first, second))
    return class_distance(one, other)


def class_distance(
    first: list[tuple[int, ...]], second: list[tuple[int, ...]], knowledge: Knowledge | None = None
) -> int:
    if not first:
        return 0
    marks = []
    for dag in (first, second):
        packed = pack_parents(dag)[None]
        compelled = dag_features(packed, "class_edge", knowledge=knowledge)[0]
        marks.append(dag_features(packed, "link")[0] & ~compelled.T)
    differs = marks[0] != marks[1]
    return int(np.triu(differs | differs.T).sum())


def auroc(scores: Floats, true: Bools) -> float:
    """The chance that a true item outranks a false one. A tie counts half."""
    hits, misses = _by_falling_score(scores, true)
    pairs = hits.sum() * misses.sum()
    return float(misses @ (np.cumsum(hits) - hits / 2) / pairs) if pairs else np.nan


def average_precision(scores: Floats, true: Bools) -> float:
    """Over the true items, the share of true ones among all that score at least as much."""
    hits, misses = _by_falling_score(scores, true)
    precision = np.cumsum(hits) / np.cumsum(hits + misses)
    return float(hits @ precision / hits.sum()) if hits.any() else np.nan


def _by_falling_score(scores: Floats, true: Bools) -> tuple[Floats, Floats]:
    rank = np.unique(-scores, return_inverse=True)[1]
    return np.bincount(rank, true).astype(float), np.bincount(rank, ~true).astype(float)
