"""The edges that a DAG's PAG directs, against every ancestral graph and against causal-learn."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

from ordermcmc.core.arrays import pack_parents, unpack_parents
from ordermcmc.core.graphs.ancestral import causal_parents
from ordermcmc.core.graphs.equivalence import Knowledge

# Between them, they need each of the rules R1, R4, R8, R9 and R10.
NEEDING_RULES = [
    [(0, 2), (1, 2), (2, 3), (2, 4), (3, 4)],
    [(0, 2), (1, 2), (2, 3), (1, 3)],
    [(0, 1), (0, 2), (1, 3), (2, 3), (0, 3)],
    [(0, 2), (0, 3), (0, 5), (2, 3), (2, 4), (3, 4), (3, 5), (4, 5)],
]


def random_edges(seed, variables, most):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation([*combinations(range(variables), 2)])[: rng.integers(4, most + 1)]
    return [tuple(own) for own in rng.permutation(variables)[pairs].tolist()]


def ours(edges, knowledge=None):
    variables = np.max(edges) + 1
    dag = pack_parents([sorted(a for a, b in edges if b == child) for child in range(variables)])
    found = causal_parents(np.array([dag, dag]), knowledge)
    assert (found[0] == found[1]).all()
    return {(a, b) for b, own in enumerate(unpack_parents(found[0])) for a in own}


def in_every_ancestral_graph(edges):
    """Each link points either way, or stands for a hidden parent of both of its ends."""
    dag = nx.DiGraph(edges)
    apart = [pair for pair in combinations(dag, 2) if not {pair, pair[::-1]} & {*edges}]
    questions = [
        (a, b, set(given))
        for size in range(len(dag) - 1)
        for a, b in apart
        for given in combinations(set(dag) - {a, b}, size)
    ]
    answers, shared = [nx.is_d_separator(dag, *own) for own in questions], set(edges)
    for marks in product(range(3), repeat=len(edges)):
        graph, confounded = nx.DiGraph(), []
        for (a, b), mark in zip(edges, marks, strict=True):
            graph.add_edges_from([[(a, b)], [(b, a)], [((a, b), a), ((a, b), b)]][mark])
            confounded += [(a, b), (b, a)] * (mark == 2)
        if shared <= set(graph.edges) or not nx.is_directed_acyclic_graph(graph):
            continue
        if any(nx.has_path(graph, *pair) for pair in confounded):
            continue
        if all(nx.is_d_separator(graph, *q) == a for q, a in zip(questions, answers, strict=True)):
            shared &= set(graph.edges)
    return shared


@pytest.mark.parametrize("edges", NEEDING_RULES + [random_edges(n, 5, 7) for n in range(12)])
def test_the_causal_edges_are_those_of_every_equivalent_graph(edges):
    assert ours(edges) == in_every_ancestral_graph(edges)


def test_causal_learn_directs_no_further_edge():
    """It leaves some circles that R9 and R10 remove, as in the last of `NEEDING_RULES`."""
    fci = pytest.importorskip("causallearn.search.ConstraintBased.FCI").fci
    same = 0
    for edges in (random_edges(seed, 7, 12) for seed in range(40)):
        dag = nx.empty_graph(np.max(edges) + 1, nx.DiGraph)
        dag.add_edges_from(edges)
        rows = np.zeros((20, len(dag)))
        marks = fci(rows, "d_separation", 0.5, true_dag=dag, show_progress=False)[0].graph
        theirs = {tuple(own) for own in np.argwhere((marks == -1) & (marks.T == 1)).tolist()}
        assert theirs <= ours(edges)
        same += theirs == ours(edges)
    assert same >= 36


def test_time_order_gives_a_head_and_randomisation_a_tail():
    chain, first = [(0, 1), (1, 2)], np.zeros((3, 3), bool)
    first[0] = True
    assert ours(chain) == set()
    assert ours(chain, Knowledge(first)) == {(1, 2)}
    assert ours(chain, Knowledge(first, unconfounded=first)) == {(0, 1), (1, 2)}
