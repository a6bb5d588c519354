from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import ordermcmc as om
from ordermcmc.views.diagram.scene import Edge, Node, Scene
from ordermcmc.views.diagram.shapes import diagram_of
from ordermcmc.views.diagram.stress import lay_out_by_stress
from tests.small_runs import sampled


@cache
def survey():
    """Three traits of four items each, of which a0 is worded the other way round."""
    rng = np.random.default_rng(0)
    items = rng.normal(size=(1500, 3)).repeat(4, axis=1) + rng.normal(size=(1500, 12))
    table = pd.DataFrame(items, columns=[f"{trait}{n}" for trait in "abc" for n in range(4)])
    return om.exact(table.assign(a0=-table.a0), score="bge", max_parents=3, root="c0", seed=1)


def test_items_of_one_trait_stand_together_in_one_colour():
    diagram = diagram_of(
        Scene.of_run(survey(), survey().consensus()).coloured_by_run(survey()), "groups"
    )
    distances = pdist([(box.x, box.y) for box in diagram.boxes])
    same_trait = pdist(np.arange(12)[:, None] // 4) == 0
    assert 2 * distances[same_trait].mean() < distances[~same_trait].mean()
    assert len({(box.name[0], box.look) for box in diagram.boxes}) == len(diagram.looks) == 3
    for line in diagram.lines:
        red, _, blue = bytes.fromhex(line.stroke.colour[1:])
        assert (red > blue) == (0 in line.edge[:2])


@pytest.mark.parametrize("has_tiers", [False, True])
@pytest.mark.parametrize("nodes", [1, 2, 60])
def test_boxes_never_overlap_and_tiers_keep_their_order(nodes, has_tiers):
    rng = np.random.default_rng(nodes)
    sizes = np.column_stack([rng.uniform(34, 250, nodes), np.full(nodes, 26)])
    edges = np.argwhere(np.triu(rng.random((nodes, nodes)) < 0.3, 1))
    tiers = np.arange(nodes) % 3 if has_tiers else None
    layout = lay_out_by_stress(sizes, edges, np.full(len(edges), 0.5), tiers)
    apart = np.abs(layout.centres[:, None] - layout.centres) >= (sizes[:, None] + sizes) / 2
    assert (apart.any(axis=2) | np.eye(nodes, dtype=bool)).all()
    assert (layout.centres + sizes / 2 <= layout.size + 1e-6).all()
    if has_tiers:
        assert (np.diff(tiers[layout.centres[:, 0].argsort()]) >= 0).all()


def test_a_neighbourhood_with_given_groups_and_its_legend():
    figure = om.plots.network(survey(), 0.8, around="a0", groups={"$x^$": ["a0", "a1"]})
    assert [text.get_text() for text in figure.axes[0].texts] == ["a0", "a1", "a2", "a3"]
    [legend] = figure.legends
    assert [text.get_text() for text in legend.get_texts()] == ["positive", "negative", "$x^$"]
    assert "0.80 or more" in legend.get_title().get_text()
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("wrong", [{"layout": "round"}, {"around": "a9"}, {"groups": {"g": "z"}}])
def test_what_cannot_be_drawn_is_refused(wrong):
    with pytest.raises(om.InputError, match="There is no"):
        om.plots.network(survey(), **wrong)


def test_a_nodes_kind_decides_its_shape_and_has_a_key():
    nodes = [Node(kind, number, kind) for number, kind in enumerate(["measured", "past", "hidden"])]
    diagram = diagram_of(Scene(nodes, [Edge(1, 0, 1, True), Edge(2, 0, 1, True)]))
    assert len({box.look.radius for box in diagram.boxes}) == 3
    assert list(diagram.looks.values()) == [box.look for box in diagram.boxes[1:]]


@pytest.mark.parametrize("plot", ["network", "heatmap", "likeliest", "positions", "plot_trace"])
def test_a_figure_says_if_its_run_did_not_converge(plot):
    for converged in (True, False):
        post = replace(sampled(), estimates=replace(sampled().estimates, converged=converged))
        figure = post.plot_trace() if plot == "plot_trace" else getattr(om.plots, plot)(post)
        assert any("Not converged" in own.get_text() for own in figure.texts) != converged
