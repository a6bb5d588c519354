"""Hidden causes are found where they act, not invented elsewhere, and reach every answer."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import ordermcmc as om
from ordermcmc.hidden.linear import Evidence, Linear

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")

ITEMS = [*"abcdef"]
SLOPE = 0.5


def confounded(seed=0, rows=1000):
    """The column `h` drives all the others, and x moves y."""
    rng = np.random.default_rng(seed)
    cause = rng.normal(size=rows)
    table = pd.DataFrame(cause[:, None] + rng.normal(size=(rows, 8)), columns=[*ITEMS, "x", "y"])
    return table.assign(y=table.y + SLOPE * table.x, h=cause)


def sample(table, **options):
    return om.sample(table, seed=1, tolerance=0.03, quiet=True, **options)


def sure_links(post):
    table = post.table("link").query("probability > 0.9")
    return {frozenset(pair) for pair in zip(table.source, table.target, strict=True)}


def children(post):
    probable = post.hidden.query("probability > 0.5")
    return sorted(sorted(own) for _, own in probable.groupby("hidden").variable)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    place = tmp_path_factory.mktemp("hidden")
    sample(confounded().drop(columns="h"), tiers=[ITEMS, ["x"], ["y"]], outcome="y", out=place)
    return place


@pytest.fixture(scope="module")
def post(folder):
    return om.load(folder)


def test_the_likelihood_is_that_of_the_implied_covariance():
    rng, (rows, columns) = np.random.default_rng(0), (50, 5)
    values, none = rng.normal(size=(rows, columns)), np.zeros((columns, columns), bool)
    edges, loadings = (
        np.tril(rng.normal(size=(columns, columns)), -1),
        rng.normal(size=(columns, 2)),
    )
    noise, between = rng.uniform(0.5, 2, columns), np.array([[1, 0.4], [0.4, 1]])
    evidence = Evidence(values.T @ values / rows, rows, rows, none, none, np.ones(columns, bool))
    model = Linear(evidence, np.hstack([edges, loadings]), noise, between, np.arange(columns))
    total = np.linalg.inv(np.eye(columns) - edges)
    implied = total @ (loadings @ between @ loadings.T + np.diag(noise)) @ total.T
    wanted = multivariate_normal(cov=implied).logpdf(values).mean()
    assert model.log_likelihood - columns * np.log(2 * np.pi) / 2 == pytest.approx(wanted)


def test_a_broad_cause_takes_the_place_of_its_childrens_links(post):
    assert children(post) == [[*ITEMS, "x", "y"]]
    assert sure_links(post) == {frozenset("xy")}
    assert len(sure_links(sample(confounded().drop(columns="h"), hidden=0))) > 5
    assert "share an unmeasured cause" in str(post)


def test_its_values_follow_the_true_ones(post):
    assert post.hidden_values().iloc[:, 0].corr(confounded().h) > 0.9


def test_an_effect_is_adjusted_for_it(post):
    effect = post.effect("x", "y", contrast=(0, 1))
    assert effect.lower < SLOPE < effect.upper < effect.unadjusted.lower
    assert effect.assumes_nothing_hidden and "hidden 1" in effect.adjusted_for


def test_simulated_rows_keep_the_dependence_that_it_makes(post):
    rows = post.simulate(4000, seed=1)
    assert list(rows) == [*ITEMS, "x", "y"]
    assert rows.a.corr(rows.b) == pytest.approx(0.5, abs=0.1)


def test_prediction_learns_it_from_the_other_columns(post):
    new = confounded(seed=1, rows=200).drop(columns="h")
    assert post.predict(new, "a")["mean"].corr(new.a) > 0.55


def test_it_is_stored_and_exported(post, folder):
    pd.testing.assert_frame_equal(pd.read_csv(folder / "hidden.csv"), post.hidden, atol=1e-6)
    assert json.loads((folder / "summary.json").read_text())["hidden"] == 1
    assert {*pd.read_csv(folder / "edge.csv").source} == {*ITEMS, "x", "y"}
    assert {"a", "y"} <= {*nx.all_neighbors(om.to_networkx(post), "hidden 1")}
    assert "latent" in om.to_dagitty(post)


def test_a_run_with_one_resumes(tmp_path):
    table = confounded(rows=400).drop(columns="h")
    first, again = (sample(table, out=tmp_path, report=False, resume=own) for own in (False, True))
    assert len(first.hidden)
    pd.testing.assert_frame_equal(first.hidden, again.hidden)


def test_correlated_traits_are_told_apart_in_ratings_with_gaps():
    rng = np.random.default_rng(0)
    traits = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 800).repeat(4, axis=1)
    ratings = np.digitize(traits + 0.8 * rng.normal(size=(800, 8)), [-1.5, -0.5, 0.5, 1.5])
    table = pd.DataFrame(ratings, columns=[*"abcdefgh"]).mask(rng.random((800, 8)) < 0.03)
    assert children(sample(table, ordinal=[*table])) == [[*"abcd"], [*"efgh"]]


@pytest.mark.parametrize("measure", [lambda h: h, np.exp], ids=["as it is", "skewed"])
def test_a_measured_hub_is_no_hidden_cause(measure):
    table = confounded()
    assert sample(table.assign(h=measure(table.h))).hidden.empty


def test_faint_slopes_everywhere_are_no_hidden_cause():
    rng = np.random.default_rng(0)
    slopes = np.triu(rng.normal(0, 0.06, (10, 10)), 1)
    values = rng.normal(size=(20_000, 10)) @ np.linalg.inv(np.eye(10) - slopes)
    assert sample(pd.DataFrame(values).add_prefix("v")).hidden.empty


def test_with_nothing_hidden_the_answer_is_that_of_none_allowed():
    table = om.examples.cohort(rows=400, seed=1)
    pd.testing.assert_frame_equal(sample(table).edges, sample(table, hidden=0).edges)


def test_a_questionnaire_keeps_its_cause_beside_a_group_that_it_nearly_fixes():
    rng = np.random.default_rng(0)
    trait, own = rng.normal(size=1000), rng.normal(size=(1000, 14))
    own[:, 1::2] += 0.6 * rng.choice([-1, 1], 7) * own[:, ::2]  # Pairs share their wording too.
    answers = np.digitize(0.5 * trait[:, None] + own, [-1.5, -0.5, 0.5, 1.5]) + 1
    table = pd.DataFrame(answers).add_prefix("item")
    table["sex"] = rng.choice(["female", "male"], 1000)
    table["group"] = np.where(trait + rng.normal(0, 0.2, 1000) > 0, "old", "new")
    assert len(sample(table).hidden)


def test_no_hidden_cause_drives_a_root():
    found = sample(confounded().drop(columns="h"), root="a")
    assert len(found.hidden) and "a" not in {*found.hidden.variable}
