import networkx as nx
import numpy as np
import pytest

import ordermcmc as om
from ordermcmc.queries.consensus import consensus_of


def consensus(probabilities, **settings):
    edge = np.zeros((5, 5))
    for (source, target), probability in probabilities.items():
        edge["abcde".index(source), "abcde".index(target)] = probability
    return consensus_of(list("abcde"), edge, edge, **settings)


@pytest.fixture(scope="module")
def asia():
    return om.exact(om.examples.asia(3000, seed=1), max_parents=2, seed=1, quiet=True)


def test_a_cycle_is_broken_and_the_loss_is_told():
    found = consensus({"ab": 0.6, "bc": 0.6, "ca": 0.6})
    assert len(found.directed) == 2 and nx.is_directed_acyclic_graph(found.to_networkx())
    assert found.dropped[["source", "target"]].to_numpy().tolist() == [["c", "a"]]
    assert "cycle:\n  0.600  c → a" in repr(found)


def test_the_weakest_edge_of_a_cycle_goes():
    assert consensus({"ab": 0.55, "bc": 0.6, "ca": 0.7}).directed == [("c", "a"), ("b", "c")]


def test_an_even_split_stays_as_one_undirected_edge():
    found = consensus({"ab": 0.5, "ba": 0.5})
    assert found.directed == [] and [set(pair) for pair in found.undirected] == [{"a", "b"}]
    assert list(found.dag) == list("abcde")


def test_the_dag_adds_no_collider_even_where_single_edges_lean_to_one():
    found = consensus({"ab": 0.6, "ba": 0.4, "cb": 0.6, "bc": 0.4})
    assert om.shd(found, [("a", "b"), ("b", "c")]) == 0


@pytest.mark.parametrize("seed", range(20))
def test_the_dag_extends_any_consensus(seed):
    rng = np.random.default_rng(seed)
    link, share = np.triu(rng.random((9, 9)), 1), rng.beta(0.3, 0.3, (9, 9))
    edge = link * share + (link * (1 - share)).T
    found = consensus_of(range(9), edge, edge, threshold=0.3)
    dag = om.to_networkx(found.dag)
    assert nx.is_directed_acyclic_graph(dag)
    assert set(dag.edges) == {*found.directed, *found.undirected}
    assert len(found.edges) + len(found.dropped) == (link >= 0.3).sum()


def test_fdr_takes_as_many_links_as_it_allows_and_ties_together():
    probabilities = {"ab": 1.0, "bc": 0.9, "cd": 0.7, "de": 0.7}
    sizes = [len(consensus(probabilities, fdr=fdr).edges) for fdr in (0, 0.05, 0.15, 0.2, 1)]
    assert sizes == [1, 2, 2, 4, 4]
    assert consensus(probabilities, fdr=0.2).expected_fdr == pytest.approx(0.175)
    assert consensus({"ab": 0.2}, fdr=0.1).edges.empty


@pytest.mark.parametrize(
    "settings", [{"threshold": 50}, {"fdr": -1}, {"threshold": 0.5, "fdr": 0.1}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(om.InputError):
        consensus({}, **settings)


def test_only_edges_that_the_class_directs_are_directed(asia):
    found = asia.consensus()
    assert {("tub", "either"), ("lung", "either")} <= set(found.directed)
    assert {"smoke", "bronc"} in [set(pair) for pair in found.undirected]


def test_knowledge_settles_a_direction():
    table = om.examples.asia(1000, seed=1)[["smoke", "bronc"]]
    post = om.exact(table, forbid=[("smoke", "bronc")], quiet=True)
    assert post.consensus().directed == [("bronc", "smoke")]


def test_accuracy_against_the_truth_and_against_its_reverse(asia):
    truth = om.examples.asia_network()
    right, wrong = asia.accuracy(truth), asia.accuracy([edge[::-1] for edge in truth.edges])
    assert right.shd == om.shd(asia.consensus(), truth) <= 2 < wrong.shd
    assert right.link_auroc == wrong.link_auroc > 0.9
    assert right.edge_average_precision > 0.8 > wrong.edge_average_precision
    assert asia.accuracy([("tub", "lung"), ("lung", "tub")]).shd is None
    with pytest.raises(om.InputError, match="'smok'"):
        asia.accuracy([("smok", "lung")])


def test_the_probability_of_separation_equals_a_count_with_networkx():
    table = om.examples.asia(60, seed=2)[["smoke", "bronc", "dysp", "xray"]]
    post = om.exact(table, method="enumerate", quiet=True)
    graphs = map(om.to_networkx, post.dags())
    holds = [nx.is_d_separator(graph, "smoke", {"dysp", "xray"}, "bronc") for graph in graphs]
    found = post.separated("smoke", ["dysp", "xray"], given="bronc")
    assert 0.05 < found.value < 0.95 and found.value == pytest.approx(post.dag_weights @ holds)
