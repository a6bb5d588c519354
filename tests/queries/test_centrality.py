import numpy as np
import pandas as pd
import pytest

import ordermcmc as om


@pytest.fixture(scope="module")
def post():
    """Two stars, of which the first has one leaf that falls with its hub."""
    rng, columns = np.random.default_rng(3), {}
    for hub, slopes in {"a": (0.75, 0.75, -0.75), "b": (0.5, 0.5)}.items():
        columns[hub] = rng.normal(size=2000)
        for number, slope in enumerate(slopes):
            columns[f"{hub}{number}"] = slope * columns[hub] + rng.normal(size=2000)
    return om.exact(pd.DataFrame(columns), root=["a", "b"], score="bge", seed=1, quiet=True)


def test_degree_and_strength_are_those_of_the_stars(post):
    table = post.centrality()
    assert table.degree.to_numpy() == pytest.approx(post.links.sum().to_numpy())
    assert table.degree_lower.tolist() == [3, 1, 1, 1, 2, 1, 1]
    truth = np.array([1.8, 0.6, 0.6, 0.6, 0.894, 0.447, 0.447])
    assert (table.strength_lower < truth).all()
    assert (truth < table.strength_upper).all()
    assert (table.strength_upper - table.strength_lower).max() < 0.25


def test_groups_are_named_with_their_hub_first(post):
    assert [(own[0], len(own)) for own in post.groups()] == [("a", 4), ("b", 3)]


def test_signs_and_sizes_are_saved(post, tmp_path):
    post.save(tmp_path / "run", report=False)
    saved = pd.read_csv(tmp_path / "run" / "size.csv").set_index(["source", "target"])
    assert saved.loc[[("a", "a0"), ("a", "a2")], "sign"].tolist() == [1, -1]
    assert saved.loc[("a", "a2"), "size"] == pytest.approx(0.6, abs=0.05)
