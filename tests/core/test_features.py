from collections import defaultdict
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from ordermcmc.core.arrays import pack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.equivalence import Knowledge
from ordermcmc.core.graphs.features import FEATURES, count_feature, dag_features
from ordermcmc.core.graphs.separation import d_separated
from tests import naive


def random_dag(rng, variables, width):
    order = rng.permutation(variables)
    dag = [()] * variables
    for place, child in enumerate(order):
        size = rng.integers(min(place, width) + 1)
        dag[child] = tuple(sorted(rng.choice(order[:place], size, replace=False).tolist()))
    return dag


def packed(dags, width):
    return np.stack([pack_parents(dag, width) for dag in dags])


def graph_of(dag):
    return nx.DiGraph(dict(enumerate(map(list, dag)))).reverse()


@pytest.mark.parametrize("feature", ["edge", "link", "markov", "path"])
def test_features_equal_matrix_algebra(feature):
    rng = np.random.default_rng(1)
    dags = [random_dag(rng, 9, 4) for _ in range(40)]
    expected = [naive.dag_features(dag)[feature] for dag in dags]
    np.testing.assert_array_equal(dag_features(packed(dags, 4), feature), expected)


def test_paths_across_several_words():
    dag = random_dag(np.random.default_rng(2), 150, 3)
    closure = nx.to_numpy_array(nx.transitive_closure_dag(graph_of(dag)), nodelist=range(150))
    np.testing.assert_array_equal(dag_features(packed([dag], 3), "path")[0], closure)


@pytest.mark.parametrize("feature", FEATURES)
def test_counts_are_weighted_sums(feature, monkeypatch):
    monkeypatch.setattr("ordermcmc.core.graphs.features._WORDS_AT_ONCE", 1000)
    rng = np.random.default_rng(3)
    dags, weights = packed([random_dag(rng, 70, 3) for _ in range(20)], 3), rng.random(20)
    expected = np.tensordot(weights, dag_features(dags, feature), 1)
    np.testing.assert_allclose(count_feature(dags, feature, weights=weights), expected)


def test_an_unknown_feature_is_named():
    with pytest.raises(InputError, match="'edges'"):
        dag_features(packed([[(), (0,)]], 1), "edges")


def signature(dag, targets):
    """Equal for equivalent DAGs: v-structures, and the skeleton left by each intervention."""
    edges = [(parent, child) for child, parents in enumerate(dag) for parent in parents]
    links = {frozenset(edge) for edge in edges}
    colliders = frozenset(
        (pair, child)
        for child, parents in enumerate(dag)
        for pair in combinations(parents, 2)
        if frozenset(pair) not in links
    )
    cut = [frozenset(frozenset(edge) for edge in edges if edge[1] not in set_) for set_ in targets]
    return frozenset(links), colliders, *cut


@pytest.fixture(scope="module")
def every_dag():
    dags = list(naive.dag_posterior(naive.random_table(5, 4, seed=0), "dag"))
    return dags, dag_features(packed(dags, 4), "edge")


@pytest.mark.parametrize(
    ("required", "forbidden", "targets"),
    [
        ([], [], []),
        ([(0, 1)], [], []),
        ([(0, 1), (1, 2)], [(4, 3)], []),
        ([], [(1, 0), (2, 1), (4, 0)], []),
        ([], [], [{0}, {1, 2}]),
        ([], [(3, 4)], [{0, 1}]),
    ],
)
def test_class_edges_are_shared_by_the_whole_class(every_dag, required, forbidden, targets):
    dags, edges = every_dag
    masks = np.zeros((2, 5, 5), bool)
    for mask, pairs in zip(masks, (required, forbidden), strict=True):
        for pair in pairs:
            mask[pair] = True
    intervened = np.array([[variable in set_ for set_ in [(), *targets]] for variable in range(5)])
    knowledge = Knowledge.of(5, required=masks[0], forbidden=masks[1], intervened=intervened)
    found = dag_features(packed(dags, 4), "class_edge", knowledge=knowledge)
    classes = defaultdict(list)
    for number in np.flatnonzero(edges[:, masks[0]].all(1) & ~edges[:, masks[1]].any(1)):
        classes[signature(dags[number], targets)].append(number)
    for members in classes.values():
        assert (found[members] == edges[members].all(0)).all()


def test_class_paths_follow_only_directed_edges():
    dag = [(), (0,), (), (1, 2), (3,)]
    paths = dag_features(packed([dag], 2), "class_path")[0]
    assert np.argwhere(paths).tolist() == [[1, 3], [1, 4], [2, 3], [2, 4], [3, 4]]


def test_separation_equals_networkx():
    rng = np.random.default_rng(4)
    dags = [random_dag(rng, 12, 2) for _ in range(30)]
    graphs, answers = [graph_of(dag) for dag in dags], []
    for _ in range(30):
        cuts = np.cumsum([rng.integers(1, 3), rng.integers(1, 3), rng.integers(5)])
        sets = [set(part.tolist()) for part in np.split(rng.permutation(12), cuts)[:3]]
        answers += d_separated(packed(dags, 2), *sets).tolist()
        assert answers[-30:] == [nx.is_d_separator(graph, *sets) for graph in graphs]
    assert 0.2 < np.mean(answers) < 0.8
