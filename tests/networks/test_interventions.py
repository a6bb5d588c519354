"""Setting variables, conditioning on them, and predicting several at once."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordermcmc as om

ASIA = om.examples.asia_network()


@pytest.fixture(scope="module")
def chain():
    """a → b → c, with slopes and noise of 1."""
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(20_000, 3)).cumsum(axis=1), columns=list("abc")
    )
    return om.fit(table, [("a", "b"), ("b", "c")])


def test_do_equals_pgmpys():
    inference = pytest.importorskip("pgmpy.inference")
    expected = inference.CausalInference(ASIA.to_pgmpy()).query(
        ["dysp"], do={"bronc": "yes"}, show_progress=False
    )
    after = ASIA.do({"bronc": "yes"})
    np.testing.assert_allclose(after.joint(["dysp"]), expected.values)
    np.testing.assert_allclose(after.joint(["smoke"]), [0.5, 0.5])
    assert after.dag["bronc"] == () and ASIA.dag["bronc"] == ("smoke",)


def test_rows_given_a_result_follow_the_exact_conditional():
    rows = ASIA.simulate(4000, do={"bronc": "no"}, given={"xray": "yes", "dysp": "yes"}, seed=1)
    exact = ASIA.do({"bronc": "no"}).joint(["smoke", "lung", "xray", "dysp"])[..., 1, 1].ravel()
    counts = pd.crosstab(rows.smoke, rows.lung).to_numpy().ravel()
    assert stats.chisquare(counts, 4000 * exact / exact.sum()).pvalue > 1e-3
    assert set(rows.bronc) == {"no"} and set(rows.xray) == {"yes"}


def test_setting_a_measurement_moves_only_what_follows(chain):
    is_set, is_seen = (chain.simulate(2000, seed=1, **{how: {"b": 2}}) for how in ("do", "given"))
    assert is_set.mean().tolist() == pytest.approx([0, 2, 2], abs=0.1)
    assert is_seen.mean().tolist() == pytest.approx([1, 2, 2], abs=0.1)
    assert is_seen.a.var() == pytest.approx(0.5, abs=0.07) and is_seen.a.is_unique
    after = chain.do({"b": 2})
    assert set(after.simulate(5).b) == {2}
    found = after.predict(pd.DataFrame({"a": [-3.0, 3.0]}), "c")
    assert found[["mean", "sd"]].to_numpy() == pytest.approx(np.array([[2, 1]] * 2), abs=0.05)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"given": {"either": "no", "lung": "yes"}}, "impossible"),
        ({"do": {"lung": "no"}, "given": {"lung": "no"}}, "both set and given"),
        ({"do": {"lung": "maybe"}}, "no level"),
        ({"do": "lung"}, "dictionary"),
    ],
)
def test_what_cannot_be_simulated_is_refused(options, words, monkeypatch):
    monkeypatch.setattr("ordermcmc.networks.inference.simulation.MOST_CELLS", 10**6)
    with pytest.raises(om.InputError, match=words):
        ASIA.simulate(10, **options)


def test_a_posterior_simulates_each_network_by_its_probability():
    table = ASIA.simulate(300, seed=1)[["smoke", "bronc"]]
    post = om.exact(table, method="enumerate", quiet=True)
    parts = [post.fit(dag).do({"smoke": "yes"}).joint(["bronc"])[1] for dag in post.dags()]
    rows = post.simulate(20_000, do={"smoke": "yes"}, seed=1)
    assert np.ptp(parts) > 0.1
    assert (
        stats.binomtest((rows.bronc == "yes").sum(), 20_000, post.dag_weights @ parts).pvalue > 1e-3
    )


def test_labels_are_predicted_jointly():
    new = pd.DataFrame({"dysp": ["yes", "no"]})
    with pytest.warns(UserWarning, match="lack"):
        found = ASIA.predict(new, ["lung", "bronc"])
    exact = ASIA.joint(["dysp", "lung", "bronc"])[::-1].reshape(2, 4)
    np.testing.assert_allclose(found, exact / exact.sum(axis=1, keepdims=True))
    assert found.columns[1] == ("no", "yes")
    table = ASIA.simulate(200, seed=1)[["smoke", "lung", "bronc"]]
    averaged = om.exact(table, method="enumerate", quiet=True).predictor(over="dags")
    both = averaged.predict(table[:5], ["lung", "bronc"])
    given_lung = both["no"].div(both["no"].sum(axis=1), axis=0)
    np.testing.assert_allclose(given_lung, averaged.predict(table[:5].assign(lung="no"), "bronc"))


def test_measurements_are_predicted_jointly(chain):
    found = chain.predict(pd.DataFrame({"a": [1.0]}), ["b", "c"]).iloc[0]
    assert found[:, "sd"].tolist() == pytest.approx([1, np.sqrt(2)], abs=0.04)
    assert found["c", "correlation with b"] == pytest.approx(np.sqrt(0.5), abs=0.03)


def test_mle_is_least_squares():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": rng.normal(size=12), "g": np.resize(["u", "v", "w"], 12)})
    table["y"] = 100 * table.x + 3 * (table.g == "v") + rng.normal(size=12)
    design = np.column_stack([np.ones(12), table.x, table.g == "v", table.g == "w"])
    slopes, squares = np.linalg.lstsq(design, table.y)[:2]
    reach = stats.t.ppf(0.975, 8) * np.sqrt(
        squares / 8 * np.linalg.inv(design.T @ design).diagonal()
    )
    found = om.fit(table, {"y": ["x", "g"]}, prior="mle").parameters("y")[:4]
    np.testing.assert_allclose(found[["mean", "upper"]].T, [slopes, slopes + reach], rtol=1e-7)


@pytest.mark.parametrize("ess", [1, "auto"])
def test_a_large_table_is_held_sparsely_and_gives_the_same_answers(ess):
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.integers(60, size=(600, 3)), columns=list("abc")).map("s{}".format)
    post = om.exact(table, ess=ess, max_parents=1, quiet=True)
    scorer, dense = post.model.scorer, post.fit({"c": ["a", "b"]}).families[2]
    tracemalloc.start()
    sparse = scorer.fit(2, (0, 1))
    assert tracemalloc.get_traced_memory()[0] < dense.probabilities.nbytes / 4
    tracemalloc.stop()
    values = [*(column.values for column in post.dataset.columns[:2]), np.arange(60)[:, None]]
    np.testing.assert_allclose(sparse.log_density(values), dense.log_density(values))
    assert sparse.log_evidence == pytest.approx(dense.log_evidence)
    drawn = (own.sample(values, 600, np.random.default_rng(0)) for own in (sparse, dense))
    np.testing.assert_array_equal(*drawn)
    row = [column.values[:1] for column in post.dataset.columns]
    draws = [sparse.draw(rng) for _ in range(400)]
    chances = np.exp([own.log_density(row).item() for own in draws])
    mean = np.exp(dense.log_density(row).item())
    assert abs(chances.mean() - mean) < 4 * np.sqrt(mean * (1 - mean) / 2 / 400) and chances.std()
    draws[0].log_density(values)
    assert np.exp(draws[0].log_density(row).item()) == chances[0]
