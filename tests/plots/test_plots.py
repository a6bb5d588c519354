import re
from dataclasses import replace
from functools import cache
from io import BytesIO
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest

import ordermcmc as om
from ordermcmc.queries.consensus import consensus_of
from ordermcmc.views.diagram.scene import Scene
from ordermcmc.views.diagram.shapes import diagram_of
from ordermcmc.views.names import distinct_labels
from tests.small_runs import ODD_NAMES, chain_table, command, enumerated, sampled

NAMES = [*ODD_NAMES, "2, 0, 1"]


@cache
def odd():
    table = chain_table(NAMES, rows=160)
    table["lone"] = np.tile(["a", "a", "b", "b"], 40)
    return om.sample(table, seed=1, max_parents=2, tolerance=0.02)


def texts(figure):
    file = BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    return [text.text for text in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")]


@pytest.mark.parametrize("plot", ["network", "heatmap", "positions"])
def test_every_variable_is_named_in_plain_text(plot):
    assert odd().links["lone"].max() < 0.5
    assert {*distinct_labels(NAMES), "lone"} <= set(texts(getattr(om.plots, plot)(odd())))


def test_numbers_as_names_are_not_places():
    post = om.exact(chain_table([2, 0, 1]), seed=1)
    axes = om.plots.heatmap(post, "path", variables=[1, 2]).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["1", "2"]
    shown = axes.images[0].get_array()
    assert (shown[0, 1], shown[1, 0]) == (post.paths.loc[1, 2], post.paths.loc[2, 1])


def test_heat_map_cells_stay_with_their_names_when_clustered():
    axes = om.plots.heatmap(sampled()).axes[0]
    rows, columns = ([t.get_text() for t in a.get_ticklabels()] for a in (axes.yaxis, axes.xaxis))
    assert (axes.images[0].get_array().filled(0) == sampled().edges.loc[rows, columns]).all(
        axis=None
    )


def test_the_network_has_the_consensus_edges_and_arrowheads():
    post = om.exact(chain_table(), require=[("a", "b")], seed=1)
    for threshold in (0.01, 0.5):
        graph = post.consensus(threshold)
        curves, heads, boxes = om.plots.network(post, threshold).axes[0].collections
        assert len(curves.get_paths()) == len(graph.edges)
        assert len(heads.get_paths()) == len(graph.directed) > 0
        assert len(boxes.get_paths()) == 4
    assert set("abcd") <= set(texts(om.plots.network(om.exact(chain_table(), max_parents=0))))


def test_an_edge_that_closes_a_cycle_is_drawn_and_marked():
    edge = np.roll(np.diag([0.9, 0.8, 0.7]), 1, axis=1)
    graph = consensus_of(["a", "b", "c"], edge, edge)
    assert [n.edge[:2] for n in diagram_of(Scene.of_graph(graph)).lines if n.edge.closes_cycle] == [
        (2, 0)
    ]
    assert "closes a cycle" in texts(om.plots.network(graph))


def test_likeliest_edges_have_bars_of_two_standard_errors():
    figure, top = om.plots.likeliest(odd(), top=12), odd().table().head(12)
    bars = np.array(figure.axes[0].containers[1].lines[2][0].get_segments())[:, :, 0]
    assert bars.mean(axis=1) == pytest.approx(top["probability"].to_numpy())
    assert np.ptp(bars, axis=1) == pytest.approx(4 * top["mcse"].to_numpy())
    assert " → ".join(distinct_labels([top.source[0], top.target[0]])) in texts(figure)


def test_agreement_matches_variables_by_name():
    backwards = om.exact(chain_table().iloc[:, ::-1], method="enumerate", seed=1)
    dots = om.plots.agreement(enumerated(), backwards).axes[0].collections[0].get_offsets()
    assert dots[:, 1].max() > 0.4 and np.allclose(dots[:, 0], dots[:, 1])
    gap = (sampled().edges - enumerated().edges).abs().max(axis=None)
    assert f"{gap:.3f}" in om.plots.agreement(sampled(), backwards).get_suptitle()
    with pytest.raises(om.InputError, match="Only one of the runs"):
        om.plots.agreement(sampled(), odd())


@pytest.mark.parametrize("plot", ["traces", "ranks", "ess_growth", "autocorrelation"])
def test_convergence_plots_name_their_series(plot):
    draws = np.random.default_rng(0).normal(size=(4, 60))
    stuck = np.repeat([[0.0], [1], [1], [0]], 60, axis=1)
    traces = {"log_score": draws, "edge[2,0]": (draws > 0) * 1.0, "edge[0,2]": stuck}
    post = odd()
    estimates = replace(post.estimates, traces=traces)
    post = om.Posterior(post.dataset, post.options, estimates, post.account, post.knowledge)
    assert {"log score", "$x^$ → <script>"} <= set(texts(getattr(om.plots, plot)(post)))
    with pytest.raises(om.InputError, match="no chains"):
        getattr(om.plots, plot)(enumerated())


def test_the_command_saves_svg_and_pdf_and_replaces_nothing_unasked(tmp_path):
    enumerated().save(tmp_path, report=False)
    assert command("plot", tmp_path).exit_code == 0
    figures = tmp_path / "figures"
    assert (figures / "network.pdf").read_bytes().startswith(b"%PDF")
    assert re.search(r"<svg\b", (figures / "heatmap.svg").read_text("utf-8"))
    (figures / "network.svg").write_text("edited")
    refused = command("plot", tmp_path)
    assert refused.exit_code == 2 and "--overwrite" in refused.output
    assert (figures / "network.svg").read_text() == "edited"
    assert "no format 'gif'" in command("plot", tmp_path, "--format", "gif").output


@pytest.mark.parametrize("plot", [om.plots.heatmap, om.plots.positions])
def test_a_map_of_very_many_variables_names_none(plot, monkeypatch):
    monkeypatch.setattr("ordermcmc.plots.matrices.MOST_NAMED", 3)
    axes = plot(sampled()).axes[0]
    assert axes.images[0].get_array().shape == (4, 4)
    assert not axes.get_yticklabels()
