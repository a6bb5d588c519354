"""Scoring a posterior against a known graph."""

from typing import Any, NamedTuple

import numpy as np

from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.distance import auroc, average_precision, class_distance
from ordermcmc.core.graphs.named import fully_directed, is_pdag, nodes_and_edges, numbered
from ordermcmc.queries.consensus import consensus
from ordermcmc.result import Result


class Accuracy(NamedTuple):
    """Links ignore direction. `shd` is between the classes of the known and the consensus DAG."""

    link_auroc: float
    link_average_precision: float
    edge_auroc: float
    edge_average_precision: float
    shd: int | None
    left_out: int


def accuracy_of(post: Result, truth: Any, *, threshold: float = 0.5) -> Accuracy:
    """AUROC, average precision and structural Hamming distance against a known graph.

    `shd` is None if that graph has a cycle. `left_out` counts its edges at columns set aside.
    """
    dataset, variables = post.dataset, len(post.labels)
    unused = {*dataset.set_aside, *(column.name for column in dataset.covariates)}
    known = nodes_and_edges(truth)[1]
    usable = [edge for edge in known if unused.isdisjoint(map(str, edge))]
    true = np.zeros((variables, variables), bool)
    for source, target in usable:
        true[dataset.index(source), dataset.index(target)] = True
    pairs = ~np.eye(variables, dtype=bool)
    links = post.feature("link").probability[np.triu(pairs)], (true | true.T)[np.triu(pairs)]
    edges = post.feature("edge").probability[pairs], true[pairs]
    found = numbered(consensus(post, threshold), dataset.index, variables)
    try:
        # A PDAG has its undirected edges both ways round.
        dag = set(usable) & set(fully_directed(truth).edges()) if is_pdag(truth) else usable
        distance = class_distance(found, numbered(dag, dataset.index, variables), post.knowledge)
    except InputError:
        distance = None
    return Accuracy(
        auroc(*links),
        average_precision(*links),
        auroc(*edges),
        average_precision(*edges),
        distance,
        len(known) - len(usable),
    )
