from itertools import permutations

import numpy as np
import pytest

import ordermcmc as om
from tests import naive
from tests.small_runs import chain_table, enumerated, sampled

FEATURES = ["edge", "link", "markov", "path", "class_edge", "class_path"]


@pytest.mark.parametrize("weighting", ["order", "dag"])
def test_enumeration_gives_the_naive_features(weighting):
    post = enumerated(weighting, "structure")
    for name, expected in naive.feature_posteriors(post.family_table, weighting).items():
        np.testing.assert_allclose(post.matrix(name), expected, atol=1e-6)
        assert (post.mcse(name) == 0).all(axis=None)


@pytest.mark.parametrize("name", FEATURES)
def test_sampled_features_match_enumeration(name):
    error = (sampled().matrix(name) - enumerated().matrix(name)).abs()
    assert (error <= 4 * sampled().mcse(name) + 2e-3).all(axis=None)


def test_errors_of_counted_features_are_honest():
    frame = chain_table("abcde", rows=60)
    truth = om.exact(frame, method="enumerate")
    runs = [om.sample(frame, seed=seed, tolerance=0.02, jobs=1) for seed in range(16)]
    for name in ("path", "class_path"):
        exact = truth.feature(name).probability
        middling = (exact > 0.05) & (exact < 0.95)
        features = [post.feature(name) for post in runs]
        scores = [(p - exact)[middling] / mcse[middling] for p, mcse in features]
        assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.3


def test_features_keep_their_logical_order():
    post = sampled()
    for less, more in [("edge", "path"), ("class_edge", "edge"), ("class_path", "path")]:
        assert (post.matrix(less) <= post.matrix(more) + 1e-12).all(axis=None)
    assert (post.paths + post.paths.T <= 1 + 1e-9).all(axis=None)


def test_long_tables_are_sorted_and_hold_symmetric_pairs_once():
    edges, markov = sampled().table("edge"), sampled().table("markov")
    assert list(edges.columns) == ["source", "target", "probability", "mcse"]
    assert (len(edges), len(markov)) == (12, 6)
    assert edges["probability"].is_monotonic_decreasing
    assert all(sampled().edges.loc[a, b] == p for a, b, p, _ in edges.itertuples(index=False))


def test_strength_times_direction_is_the_edge():
    for source, target, strength, direction in sampled().link_table().itertuples(index=False):
        assert strength * direction == pytest.approx(sampled().edges.loc[source, target])


def literal():
    return enumerated(directions="structure")


def test_a_function_of_the_dag():
    def collider(dag):
        return {"a", "c"} <= set(dag["b"])

    dags = naive.dag_posterior(literal().family_table, "order")
    expected = sum(p for dag, p in dags.items() if {0, 2} <= set(dag[1]))
    assert literal().probability(collider) == pytest.approx((expected, 0), abs=1e-6)
    value, mcse = om.sample(chain_table(), directions="structure", seed=1).probability(collider)
    assert 0 < mcse < 0.02
    assert abs(value - expected) < 4 * mcse


def test_likeliest_parent_sets():
    dags = naive.dag_posterior(literal().family_table, "order")
    sets = literal().parent_sets("b", top=3)
    assert len(sets) == 3
    assert sets["probability"].is_monotonic_decreasing
    for parents, probability, _ in sets.itertuples(index=False):
        wanted = tuple(map("abcd".index, parents))
        expected = sum(p for dag, p in dags.items() if dag[1] == wanted)
        assert probability == pytest.approx(expected, abs=1e-6)


def test_closed_forms_average_to_the_posterior():
    forms = [literal().given_order(order) for order in permutations("abcd")]
    log_weights = np.array([form.log_weight for form in forms])
    weights = np.exp(log_weights - np.logaddexp.reduce(log_weights))
    for name in ("edges", "markov"):
        mean = sum(
            weight * getattr(form, name) for weight, form in zip(weights, forms, strict=True)
        )
        np.testing.assert_allclose(mean, getattr(literal(), name), atol=1e-6)


def test_drawn_dags_fit_their_orders():
    orders = sampled().orders().to_numpy().tolist()
    for dag, order in zip(sampled().dags(), orders, strict=True):
        assert all(order.index(p) < order.index(child) for child in dag for p in dag[child])
    np.testing.assert_allclose(sampled().positions.sum(axis=1), 1)


def test_hill_climbing_claims_no_error():
    post = om.sample(chain_table(), method="hillclimb", seed=1)
    assert post.table("path")["mcse"].isna().all()
    assert np.isnan(post.probability(lambda dag: dag["a"]).mcse)
    assert "Biased" in post.verdict


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda post: post.table("edges"), "Use one of: edge"),
        (lambda post: post.parent_sets("z"), "no variable named 'z'"),
        (lambda post: post.given_order("abcc"), "repeats or leaves out 'c', 'd'"),
    ],
)
def test_a_bad_question_is_refused(ask, message):
    with pytest.raises(om.InputError, match=message):
        ask(sampled())


def test_changing_a_matrix_leaves_the_result_alone():
    edges = sampled().edges
    edges.iloc[:] = 7
    assert sampled().edges.max(axis=None) <= 1
