import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import ordermcmc as om
from ordermcmc.core.graphs.distance import auroc, average_precision
from ordermcmc.core.graphs.named import as_named_dag

CHAIN = [("a", "b"), ("b", "c")]
FORK = [("b", "a"), ("b", "c")]
COLLIDER = [("a", "b"), ("c", "b")]
COMPLETE = [*CHAIN, ("a", "c")]


def test_every_form_of_a_dag_reads_alike():
    frame = pd.DataFrame(CHAIN, columns=["from", "to"])
    forms = [CHAIN, {"b": "a", "c": ["b"]}, nx.DiGraph(CHAIN), frame]
    assert all(as_named_dag(form) == {"a": (), "b": ("a",), "c": ("b",)} for form in forms)


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ([*CHAIN, ("c", "a")], "cycle"),
        (nx.Graph(CHAIN), "undirected"),
        ("ab", "pairs"),
        (3, "pairs"),
    ],
)
def test_what_is_no_dag_is_refused(graph, cause):
    with pytest.raises(om.InputError, match=cause):
        as_named_dag(graph)


@pytest.mark.parametrize("seed", range(5))
def test_listed_independencies_are_those_of_networkx(seed):
    network = om.examples.random_network(6, edges=7, seed=seed)
    graph = om.to_networkx(network)
    listed = om.independencies(network, max_given=1)
    expected = {
        (a, b, given)
        for a in graph
        for b in graph
        for given in [(), *((c,) for c in graph if c not in (a, b))]
        if a < b and nx.is_d_separator(graph, a, b, set(given))
    }
    assert {(*left, *right, given) for left, right, given in listed} == expected
    for claim in om.independencies(network):
        (child,) = claim.left
        assert nx.is_d_separator(graph, *map(set, claim))
        assert {child, *claim.right, *claim.given} == set(graph) - nx.descendants(graph, child)


def test_a_question_names_its_fault():
    assert om.d_separated(COLLIDER, "a", "c") and not om.d_separated(COLLIDER, "a", "c", "b")
    with pytest.raises(om.InputError, match="'z'"):
        om.d_separated(CHAIN, "a", "z")
    with pytest.raises(om.InputError, match="'a' stands in two"):
        om.d_separated(CHAIN, "a", "c", given=["a"])


@pytest.mark.parametrize(
    ("dag", "holds"),
    [(CHAIN, True), (FORK, True), (COMPLETE, True), (COLLIDER, False), (CHAIN[:1], False)],
)
def test_imaps_of_a_chain_and_of_its_joint_table(dag, holds):
    tables = {"a": [0.3, 0.7], "b": [[0.9, 0.1], [0.2, 0.8]], "c": [[1, 0], [0.4, 0.6]]}
    network = om.Network.from_tables(dict.fromkeys("abc", "01"), as_named_dag(CHAIN), tables)
    index = pd.MultiIndex.from_product([[0, 1]] * 3, names=list("abc"))
    assert om.is_imap(dag, CHAIN) is holds
    assert om.is_imap(dag, pd.Series(network.joint(list("abc")).ravel(), index)) is holds


def test_shd_is_between_classes():
    assert [om.shd(CHAIN, dag) for dag in (FORK, COLLIDER, COMPLETE, [])] == [0, 2, 1, 2]


def test_ranking_scores_equal_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    true = rng.random(200) < 0.3
    scores = np.round(rng.random(200) + 0.3 * true, 1)
    assert auroc(scores, true) == pytest.approx(roc_auc_score(true, scores))
    assert average_precision(scores, true) == pytest.approx(average_precision_score(true, scores))
