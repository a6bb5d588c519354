"""The kinds of link that the default score must find, and those that it must not invent."""

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from tests.models.tables import five_levels, log_bayes_factor, model_of

ROWS = 1000


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def labels(codes):
    return np.array([f"level {code}" for code in codes])


def both_ways(frame, **options):
    model = model_of(frame, **options)
    return log_bayes_factor(model, "a", "b"), log_bayes_factor(model, "b", "a")


def weak_scales(rng):
    latent = rng.multivariate_normal([0, 0], [[1, 0.2], [0.2, 1]], 3000)
    return pd.DataFrame(five_levels(latent), columns=["a", "b"])


@pytest.mark.parametrize("options", [{}, {"ordinal": ["a", "b"]}])
def test_a_weak_link_between_scales_is_found_where_bdeu_denies_it(rng, options):
    frame = weak_scales(rng)
    assert min(both_ways(frame, **options)) > 25
    assert max(both_ways(frame, score="bdeu", ess=1)) < 0


def test_only_the_order_of_ordered_categoricals_counts(rng):
    frame, words = weak_scales(rng), ["never", "rarely", "sometimes", "often", "always"]
    worded = frame.apply(lambda codes: pd.Categorical.from_codes(codes - 1, words, ordered=True))
    assert both_ways(worded, ordinal=["a", "b"]) == pytest.approx(
        both_ways(frame**2, ordinal=["a", "b"])
    )


def test_a_link_between_codes_is_found_without_a_trend(rng):
    a = rng.integers(5, size=ROWS)
    b = np.where(rng.random(ROWS) < 0.3, np.array([1, 4, 2, 0, 3])[a], rng.integers(5, size=ROWS))
    frame = pd.DataFrame({"a": a, "b": b})
    assert min(both_ways(frame)) > 40
    assert min(both_ways(frame, ordinal=["a", "b"])) > 40


def test_a_measurement_can_cause_a_category(rng):
    x, y = rng.normal(size=(2, ROWS))
    frame = pd.DataFrame({"x": x, "y": y, "c": labels(x + y + rng.logistic(size=ROWS) > 0)})
    edges = om.exact(frame, quiet=True).edges
    assert min(edges.loc["x", "c"], edges.loc["y", "c"]) > 0.9


@pytest.mark.parametrize("child", ["mean", "category"])
def test_categories_that_act_only_together_are_found(rng, child):
    p, q = rng.integers(2, size=(2, ROWS))
    x, noise = rng.normal(size=(2, ROWS))
    odd = p ^ q
    frame = pd.DataFrame({"p": labels(p), "q": labels(q), "x": x})
    frame["y"] = {
        "mean": odd + noise,
        "slope": (odd - 0.5) * x + noise,
        "category": labels(odd + noise > 0.5),
    }[child]
    model = model_of(frame)
    assert log_bayes_factor(model, "y", "pq", given="x") > 30


def test_a_category_has_a_probability_however_well_it_is_separated(rng):
    group = rng.integers(2, size=ROWS)
    frame = pd.DataFrame({"a": labels(group), "b": 1000 * group + rng.normal(size=ROWS)})
    fit = model_of(frame).scorer.fit(0, [1])
    assert -0.01 < fit.log_density([np.array([1]), np.array([1000.0])])[0] < 0


def test_rare_levels_and_outliers_that_meet_in_one_row_make_no_link(rng):
    frame = pd.DataFrame({name: rng.permutation(np.arange(ROWS) < 4) * 1 for name in "ab"})
    frame.iloc[:3], frame.iloc[3, 0] = [[4, 4], [2, 0], [0, 2]], 3
    frame.iloc[4, 1] = 3
    assert frame.nunique().min() > 3
    assert max(both_ways(frame)) < 8
    for _ in range(20):
        skewed = {"a": labels(rng.integers(3, size=ROWS)), "b": rng.lognormal(size=ROWS)}
        assert max(both_ways(pd.DataFrame(skewed))) < 1


def test_a_close_proxy_of_a_parent_is_not_a_parent(rng):
    cause, *noise = rng.normal(size=(3, ROWS))
    frame = pd.DataFrame({"a": cause, "b": cause + 0.05 * noise[0], "c": cause + 0.05 * noise[1]})
    assert log_bayes_factor(model_of(frame), "c", "b", given="a") < 0
    plain = model_of(frame, bge_convention="bnlearn")
    assert log_bayes_factor(plain, "c", "b", given="a") > 5


@pytest.mark.parametrize("batches", [2, 5, 100])
@pytest.mark.parametrize("score", ["bge", "bic", "mixed"])
def test_a_covariate_removes_the_link_that_it_makes(rng, score, batches):
    batch = np.arange(400) % batches
    effect = 10 * rng.normal(size=batches)[batch]
    frame = pd.DataFrame({name: effect + rng.normal(size=400) for name in "ab"})
    assert min(both_ways(frame, score=score)) > 50
    assert max(both_ways(frame.assign(batch=labels(batch)), score=score, covariate="batch")) < 1


def test_categories_can_be_adjusted_for_a_measurement(rng):
    age = rng.normal(50, 10, ROWS)
    frame = pd.DataFrame({name: labels(age + 6 * rng.logistic(size=ROWS) > 50) for name in "ab"})
    assert min(both_ways(frame)) > 20
    assert max(both_ways(frame.assign(age=age), covariate="age")) < 0


@pytest.mark.parametrize("name", ["gaussian-1000"])
def test_the_defaults_recover_the_skeleton_of_a_public_table(shared, name):
    links = om.exact(shared / "data" / f"{name}.csv", quiet=True).links.stack()
    truth = pd.read_csv(shared / "data" / "truth" / f"{name}.csv").to_numpy()
    assert set(map(frozenset, links[links > 0.5].index)) == set(map(frozenset, truth))
