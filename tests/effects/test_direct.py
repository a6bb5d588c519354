import numpy as np
import pandas as pd
import pytest

import ordermcmc as om


def test_slopes_are_adjusted_and_in_the_columns_own_units():
    rng = np.random.default_rng(0)
    a = rng.normal(size=800)
    b = a + rng.normal(size=800)
    table = pd.DataFrame({"a": 1000 * a, "b": b, "c": 2 * b - a + rng.normal(size=800)})
    effects = om.exact(table, tiers=[["a"], ["b"], ["c"]], seed=1, quiet=True).effects()
    effects = effects.set_index(["source", "target"])
    for pair, slope in {("a", "b"): 0.001, ("a", "c"): -0.001, ("b", "c"): 2}.items():
        row = effects.loc[pair]
        assert abs(row.coefficient - slope) < row.upper - row.lower < 0.25 * abs(slope)
        assert row.positive == pytest.approx(float(slope > 0))
    assert effects.standardised["a", "b"] == pytest.approx(table.a.corr(table.b), abs=0.002)


def test_the_average_weighs_each_parent_set_that_holds_the_edge():
    table = om.examples.random_network(3, kind="gaussian", seed=3).simulate(15, seed=1)
    post = om.exact(table, method="enumerate", seed=1, quiet=True)
    row = post.effects(min_probability=0).set_index(["source", "target"]).loc["x0", "x1"]
    holding = [
        (d, w) for d, w in zip(post.dags(), post.dag_weights, strict=True) if "x0" in d["x1"]
    ]
    fits = pd.DataFrame([post.fit(dag).parameters("x1").loc["x0"] for dag, _ in holding])
    assert fits["mean"].std() > 0.01
    assert row.coefficient == pytest.approx(
        np.average(fits["mean"], weights=[w for _, w in holding])
    )
    assert fits.lower.min() < row.lower < fits.lower.max()


def test_scales_get_a_slope():
    rng = np.random.default_rng(1)
    a = rng.integers(1, 6, 500)
    table = pd.DataFrame({"a": a, "b": np.clip(6 - a + rng.integers(-1, 2, 500), 1, 5)})
    table["c"] = np.where(a + rng.normal(size=500) > 3, "high", "low")
    effects = om.exact(table, ordinal=["a", "b"], seed=1, quiet=True).effects()
    slopes = effects[effects["from"].isna()]
    assert set(slopes.source) == {"a", "b"} and (slopes.upper < 0).all()


def test_edges_at_a_category_are_contrasts_with_the_other_parents_held():
    rng = np.random.default_rng(2)
    treated = rng.random(2000) < 0.5
    dose = 2.0 * treated + rng.normal(size=2000)
    table = pd.DataFrame({"arm": np.where(treated, "b", "a"), "dose": dose})
    table["cost"] = dose - 3 * treated + rng.normal(size=2000)
    table["well"] = np.where(rng.random(2000) < 0.2 + 0.5 * treated, "yes", "no")
    post = om.exact(table, tiers=[["arm"], ["dose"], ["cost", "well"]], seed=1, quiet=True)
    effects = post.effects(min_probability=0.9).set_index(["source", "target"])
    for target, size in {"dose": 2, "cost": -3, "well": 0.5}.items():
        row = effects.loc["arm", target]
        assert abs(row.coefficient - size) < row.upper - row.lower < 0.25 * abs(size)
        assert (row["from"], row.to, row.positive) == ("a", "b", size > 0)
    assert effects.level["arm", "well"] == "yes"


def test_an_unlikely_edge_has_its_size_too():
    table = om.examples.asia(rows=300, seed=1)
    effects = om.exact(table, seed=1, quiet=True).effects(min_probability=0.01)
    assert effects.probability.min() < 0.02 and (effects.lower < effects.upper).all()
