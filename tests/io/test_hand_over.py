import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import ordermcmc as om

NAMES = ["<script>", 'say "a" \\', "β-Zelle", "a&amp;b"]


@pytest.fixture(scope="module")
def post():
    table = om.examples.asia(1500, seed=1)[["smoke", "bronc", "dysp", "asia"]]
    return om.exact(table.set_axis(NAMES, axis=1), quiet=True)


def pair(labels, name="b"):
    levels = {"a": labels, name: labels[::-1]}
    rng = np.random.default_rng(0)
    tables = {
        "a": rng.dirichlet([1] * len(labels)),
        name: rng.dirichlet([1] * len(labels), len(labels)),
    }
    return om.Network.from_tables(levels, {name: ["a"]}, tables)


def test_graphml_keeps_names_numbers_and_lone_variables(post, tmp_path):
    om.write_graphml(post, tmp_path / "g.graphml")
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert list(graph) == NAMES
    assert graph.edges[NAMES[:2]]["probability"] == post.edges.loc[NAMES[0], NAMES[1]]
    om.write_graphml(post.consensus(), tmp_path / "g.graphml")
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert graph.degree[NAMES[3]] == 0
    assert (
        graph.edges[NAMES[0], NAMES[1]]["directed"]
        is graph.edges[NAMES[1], NAMES[0]]["directed"]
        is False
    )


def test_dot_keeps_names_as_text_and_draws_an_undirected_edge_once(post):
    text = om.to_dot(post.consensus())
    assert r'n1 [label="say \"a\" \\"];' in text and 'n3 [label="a&amp;amp;b"];' in text
    assert text.count("->") == text.count("dir=none") == 2


def test_numbered_columns_stay_names():
    table = om.examples.asia(1500, seed=1)[["smoke", "bronc", "asia"]].set_axis([2, 0, 1], axis=1)
    post = om.exact(table, require=[(2, 0)], quiet=True)
    assert list(post.consensus().to_networkx().edges) == post.fit().edges == [(2, 0)]


def test_bif_loads_in_pgmpy_with_its_labels_and_probabilities(tmp_path):
    from pgmpy.readwrite import BIFReader

    network = pair(["None", "TRUE", "very_high", "12", "v1.5"])
    network.write_bif(tmp_path / "n.bif")
    cpd = BIFReader(tmp_path / "n.bif").get_model().get_cpds("b")
    assert cpd.state_names == {column.name: list(column.levels) for column in network.columns}
    np.testing.assert_allclose(cpd.get_values().T, network.table("b"), rtol=1e-14)


@pytest.mark.parametrize("name", ["a/b", "A", "2", "alk.phos", "table", "β-Zelle"])
def test_bif_holds_only_plain_words_and_gives_the_text_back(name, tmp_path):
    from pgmpy.readwrite import BIFReader

    network = pair(["<5", "12+", "1,5", "1.0", "table", "(1, 2]", "(missing)", "a//b", "β"], name)
    network.write_bif(tmp_path / "n.bif")
    states = BIFReader(tmp_path / "n.bif").variable_states
    assert all(re.fullmatch(r"[a-zA-Z]\w*", word, re.ASCII) for word in states)
    assert all(re.fullmatch(r"[a-z][\w.]*", w, re.ASCII) for own in states.values() for w in own)
    again = om.read_bif(tmp_path / "n.bif")
    for variable in network.names:
        pd.testing.assert_frame_equal(again.table(variable), network.table(variable))


def test_a_binned_network_takes_its_own_labels(tmp_path):
    frame = om.examples.random_network(3, kind="gaussian", seed=1).simulate(90, seed=1)
    frame.iloc[::9, 0] = np.nan
    first, second, third = frame.columns
    network = om.fit(frame, [(first, second), (second, third)], bins=3, missing="category")
    rows = network.simulate(50, seed=1).astype(str)
    assert "(missing)" in set(rows[first])
    expected = network.table(third).loc[rows[second]].to_numpy()
    np.testing.assert_allclose(network.predict(rows, third), expected)
    assert network.update(rows).dataset.rows == 140
    network.write_bif(tmp_path / "n.bif")
    again = om.read_bif(tmp_path / "n.bif")
    np.testing.assert_allclose(again.log_probability(rows), network.log_probability(rows))


@pytest.mark.parametrize("text", ["", "hello", "variable a {\n type discrete [ 2 ] { x, y };\n}\n"])
def test_a_broken_bif_file_is_refused(text, tmp_path):
    (tmp_path / "n.bif").write_text(text)
    with pytest.raises(om.InputError, match=r"n\.bif"):
        om.read_bif(tmp_path / "n.bif")


WITH_DEFAULTS = """network credit {
}
variable income {
  type discrete [ 3 ] { low, default, high };
}
variable default {
  type discrete [ 2 ] { no, yes };
}
probability ( income ) {
  default 0.5, 0.3, 0.2;
}
probability ( default | income ) {
  ROWS
}
"""


@pytest.mark.parametrize(
    ("rows", "chances"),
    [
        ("(high) 1, 0;\n  default 0.8, 2e-1;", [0.2, 0.2, 0]),
        ("default 0.8 0.2; (default) 0.5, 0.5; (low) 0.1, 0.9;", [0.9, 0.5, 0.2]),
        ("// default 0.5, 0.5;\n  default 0.8, 0.2;", [0.2, 0.2, 0.2]),
    ],
)
def test_a_default_row_in_bif_stands_for_the_rows_not_listed(rows, chances, tmp_path):
    (tmp_path / "n.bif").write_text(WITH_DEFAULTS.replace("ROWS", rows))
    network = om.read_bif(tmp_path / "n.bif")
    np.testing.assert_allclose(network.table("income").to_numpy(), [[0.5, 0.3, 0.2]])
    np.testing.assert_allclose(network.table("default")["yes"], chances)


@pytest.mark.parametrize("rows", ["(low) 0.1, 0.9;", "(low) 0.1, 0.9;\n  default 0.5, 0.3, 0.2;"])
def test_bif_rows_without_a_fitting_default_are_refused(rows, tmp_path):
    (tmp_path / "n.bif").write_text(WITH_DEFAULTS.replace("ROWS", rows))
    with pytest.raises(om.InputError, match=r"n\.bif"):
        om.read_bif(tmp_path / "n.bif")


@pytest.mark.parametrize("seed", range(5))
def test_a_pdag_stands_for_its_equivalence_class(seed):
    network = om.examples.random_network(7, edges=8, seed=seed)
    pdag = network.to_pgmpy().to_pdag()
    assert pdag.undirected_edges
    assert om.shd(pdag, network) == 0
    table = network.simulate(200, seed=1)
    assert om.dag_score(table, pdag, ess=1) == pytest.approx(om.dag_score(table, network, ess=1))


def test_accuracy_has_a_distance_to_a_pdag(post):
    from pgmpy.base import PDAG

    chain = [(NAMES[0], NAMES[1]), (NAMES[1], NAMES[2])]
    collider = [(NAMES[0], NAMES[1]), (NAMES[2], NAMES[1])]
    assert post.accuracy(PDAG([], chain)).shd == post.accuracy(chain).shd == 0
    assert post.accuracy(PDAG(collider)).shd == post.accuracy(collider).shd == 2


@pytest.mark.parametrize(
    ("directed", "undirected", "message"),
    [
        ("", "ab bc cd da", "No DAG"),
        ("ab dc", "bc", "No DAG"),
        ("ab bc ca", "cd", "cycle"),
    ],
)
def test_a_pdag_that_stands_for_no_dag_is_refused(directed, undirected, message):
    from pgmpy.base import PDAG

    pdag = PDAG(*(list(map(tuple, edges.split())) for edges in (directed, undirected)))
    with pytest.raises(om.InputError, match=message):
        om.shd(pdag, [])


def test_pgmpy_answers_queries_as_the_network_does():
    from pgmpy.inference import VariableElimination

    network = om.examples.random_network(7, edges=10, seed=2)
    query = VariableElimination(network.to_pgmpy()).query(["x1", "x5"], show_progress=False)
    np.testing.assert_allclose(query.values, network.joint(query.variables))


@pytest.mark.parametrize("kind", ["categorical", "gaussian"])
def test_pgmpy_models_come_back_unchanged(kind):
    network = om.examples.random_network(5, kind=kind, seed=1)
    again = om.from_pgmpy(network.to_pgmpy())
    for name in network.names:
        pd.testing.assert_frame_equal(again.parameters(name), network.parameters(name))


def test_a_path_may_start_from_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    network = om.examples.random_network(3, seed=1)
    network.write_bif("~/small.bif")
    om.write_dot(om.read_bif("~/small.bif"), "~/small.dot")
    assert (tmp_path / "small.dot").read_text("utf-8").count("->") == len(network.edges)
