from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ordermcmc.views.diagram import crossings, placing
from ordermcmc.views.diagram.layers import assign_layers
from ordermcmc.views.diagram.layout import lay_out
from ordermcmc.views.diagram.stress import lay_out_by_stress


def random_graph(nodes, edges, seed, *, cycles=False):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(np.transpose(np.triu_indices(nodes, 1)))[:edges]
    if cycles:
        pairs = rng.permuted(pairs, axis=1)
    sizes = np.column_stack([rng.uniform(34, 160, nodes), np.full(nodes, 26.0)])
    return sizes, rng.permutation(nodes)[pairs]


def along(route, steps=12):
    t = np.linspace(0, 1, steps)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.vstack([weights @ route[at : at + 4] for at in range(0, len(route) - 1, 3)])


def check_tidy(sizes, edges):
    layout = lay_out(sizes, edges)
    assert (layout.centres - sizes / 2 > -1e-6).all()
    assert (layout.centres + sizes / 2 < layout.size + 1e-6).all()
    for a, b in combinations(range(len(sizes)), 2):
        assert (abs(layout.centres[a] - layout.centres[b]) > (sizes[a] + sizes[b]) / 2).any()
    for (source, target), route in zip(edges, layout.routes, strict=True):
        points = along(route)
        outside = (abs(points[:, None] - layout.centres) - sizes / 2).max(axis=2)
        assert outside.min() > -1e-6
        assert outside[0, source] == pytest.approx(0, abs=1e-6)
        assert outside[-1, target] == pytest.approx(0, abs=1e-6)
        assert ((points > -1e-6) & (points < layout.size + 1e-6)).all()
    return layout


@given(st.integers(1, 14), st.integers(0, 30), st.integers(0, 1000), st.booleans())
def test_boxes_stand_apart_and_edges_join_their_ends_round_the_rest(nodes, edges, seed, cycles):
    check_tidy(*random_graph(nodes, edges, seed, cycles=cycles))


def test_the_shortcuts_for_huge_graphs_are_tidy_too(monkeypatch):
    monkeypatch.setattr(placing, "MOST_SLOTS_STRAIGHTENED", 0)
    monkeypatch.setattr(crossings, "MOST_SLOTS_SIFTED", 0)
    check_tidy(*random_graph(30, 70, seed=1))


def test_all_edges_of_a_dag_lead_the_same_way():
    sizes, edges = random_graph(37, 46, seed=2)
    centres = check_tidy(sizes, edges).centres
    assert (centres[edges[:, 1]] > centres[edges[:, 0]]).all(axis=0).any()


def test_a_source_stands_just_above_its_only_child():
    layers = assign_layers(5, np.array([(0, 1), (1, 2), (2, 3), (4, 3)]))
    assert layers.layer.tolist() == [0, 1, 2, 3, 2]


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_grid_is_untangled(seed):
    grid = np.random.default_rng(seed).permutation(25).reshape(5, 5)
    edges = [(g[i, j], g[i, j + 1]) for g in (grid, grid.T) for i in range(5) for j in range(4)]
    layers = assign_layers(25, np.array(edges))
    place = {slot: at for row in crossings.arrange(layers) for at, slot in enumerate(row)}
    for (a, b), (c, d) in combinations(edges, 2):
        if layers.layer[a] == layers.layer[c]:
            assert (place[a] - place[c]) * (place[b] - place[d]) >= 0


def test_many_lone_variables_fill_a_block_and_not_a_line():
    width, height = lay_out(*random_graph(441, 0, seed=0)).size
    assert 1 < width / height < 2


@given(st.integers(2, 40), st.integers(0, 90), st.integers(0, 1000), st.sampled_from([0, 1, 3]))
def test_no_line_of_a_stress_layout_touches_a_box_that_it_does_not_join(nodes, edges, seed, bands):
    sizes, edges = random_graph(nodes, edges, seed)
    tiers = np.arange(nodes) % (bands + 1) if bands else None
    is_past = tiers < 2 if bands == 3 else None
    layout = lay_out_by_stress(sizes, edges, np.full(len(edges), 0.4), tiers, is_past)
    for ends, route in zip(edges, layout.routes, strict=True):
        outside = (abs(along(route, 300)[:, None] - layout.centres) - sizes / 2).max(axis=2)
        assert outside[[0, -1], ends] == pytest.approx([1, 1])
        assert np.delete(outside, ends, axis=1).min(initial=np.inf) > 1.5


def test_a_long_chain_is_laid_out_by_stress_with_neighbours_close():
    edges = np.column_stack([np.arange(299), np.arange(1, 300)])
    centres = lay_out_by_stress(np.full((300, 2), 30.0), edges, np.full(299, 0.4)).centres
    assert np.linalg.norm(np.diff(centres, axis=0), axis=1).max() < 0.02 * np.ptp(centres)
