"""Directions by default, on tables in which absent edges are faint and not zero."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from benchmarks.simulated_tables import simulate_world
from ordermcmc.core.errors import InputError
from ordermcmc.views.findings import findings
from tests.small_runs import command

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.api.pipeline.RunWarning")

FAINT = "faint effects everywhere"


@cache
def faint(rows=4000, columns=8, seed=3):
    return simulate_world(FAINT, rows, columns, seed)[0]


def labelled(table):
    return (table > 0).map({True: "high", False: "low"}.get)


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def with_weak_link():
    """x moves y by six standard errors, which the rows of the orders cannot see."""
    x, rest = noise(1, 2, 4000)
    return faint().assign(x=x + faint().v0, y=0.095 * (x + faint().v0) + rest)


@pytest.mark.parametrize("world", [FAINT, "dense"])
def test_few_sure_edges_run_backwards_where_the_literal_posteriors_do(world):
    claims = {"structure": [], "robust": []}
    for seed in range(10):
        table, causes = simulate_world(world, 4000, 10, seed)
        for directions, backwards in claims.items():
            edges = om.exact(table, directions=directions, tolerance=0.05).edges.to_numpy()
            backwards += causes.T[edges > 0.9].tolist()
    assert np.mean(claims["structure"]) > 0.15
    assert sum(claims["robust"]) <= 0.1 * len(claims["robust"])


@pytest.mark.parametrize("form", [lambda table: table, labelled])
def test_links_rest_on_all_the_rows_and_orders_on_few(form):
    table = form(with_weak_link().assign(y=lambda own: own.y + 0.05 * own.x))
    post = om.exact(table)
    assert post.summary()["directions"] == "robust" and post.summary()["order_rows"] < 1000
    assert post.links.loc["x", "y"] > 0.95 and 0.1 < post.edges.loc["x", "y"] < 0.9


def test_large_independent_causes_keep_their_arrows_among_faint_effects():
    a, b, c, rest = noise(2, 4, 4000)
    table = faint().assign(a=a + 0.05 * b, b=b, c=c - 0.05 * a, y=a + b + c + rest)
    post = om.exact(table)
    assert post.is_coarsened and (post.edges.loc[["a", "b", "c"], "y"] > 0.9).all()


def test_a_table_that_a_sparse_dag_fits_keeps_its_literal_posterior():
    table = simulate_world("sparse", 20_000, 10, 1)[0]
    post = om.exact(table, seed=1)
    assert post.order_rows == 20_000
    pd.testing.assert_frame_equal(post.edges, om.exact(table, directions="structure").edges)


@pytest.mark.parametrize(
    "knowledge",
    [
        {"outcome": "y"},
        {"root": "x"},
        {"forbid": [("y", "x")]},
        {"tiers": [["x"], ["y"]]},
        {"require": [("x", "y")]},
    ],
)
@pytest.mark.parametrize("method", [{"method": "exact"}, {"weighting": "dag", "tolerance": 0.02}])
def test_knowledge_directs_a_link_too_weak_for_the_orders_to_see(knowledge, method):
    post = om.sample(with_weak_link(), seed=1, **knowledge, **method)
    assert post.is_coarsened and post.edges.loc["x", "y"] > 0.97


def test_a_few_experiments_among_many_rows_keep_their_force():
    x, rest, chosen = noise(3, 3, 4000)
    was_set = np.arange(4000) < 100
    table = faint().assign(x=x, y=np.where(was_set, 1.2 * chosen, 0.7 * x + rest))
    post = om.exact(table.assign(set=np.where(was_set, "y", "")), interventions="set")
    assert post.order_rows < 1000 and post.edges.loc["x", "y"] > 0.99


def test_a_weak_lagged_edge_rests_on_all_the_rows():
    table = faint().assign(day=np.arange(4000), y=noise(4, 4000) + 0.11 * faint().v0.shift(1))
    post = om.sample(table.dropna(), time="day", lags=1, seed=1, tolerance=0.02)
    assert post.is_coarsened
    assert post.lagged.set_index(["source", "target"]).probability["v0", "y"] > 0.97


@pytest.mark.parametrize("form", [lambda table: table, labelled])
@pytest.mark.parametrize("study", ["gaps", "weights", "clusters"])
def test_the_chain_agrees_with_the_exact_method(form, study):
    table, rng = form(faint(2000, 5, 7)), np.random.default_rng(1)
    table, options = {
        "gaps": (table.mask(rng.random(table.shape) < 0.04), {}),
        "weights": (table.assign(count=rng.integers(1, 4, 2000)), {"weights": "count"}),
        "clusters": (table.assign(site=np.arange(2000) % 40), {"cluster": "site"}),
    }[study]
    post, exact = om.sample(table, seed=1, tolerance=0.01, **options), om.exact(table, **options)
    assert post.is_coarsened and post.converged and post.order_rows == exact.order_rows
    assert ((post.edges - exact.edges).abs() <= 4.5 * post.mcse() + 2e-3).all(axis=None)


def test_a_dense_table_draws_its_parents_from_a_lattice():
    table = faint(3000, 18, 1)
    post = om.sample(table, seed=1, tolerance=0.03)
    assert post.is_coarsened and "mass_beyond_candidates" in post.diagnostics
    exact = om.exact(table, tolerance=0.05)
    assert ((post.edges - exact.edges).abs() <= 4.5 * post.mcse() + 0.01).all(axis=None)


@pytest.mark.parametrize("form", [lambda table: table, labelled])
def test_the_order_of_rows_and_columns_changes_nothing(form):
    table = form(faint())
    edges, turned = om.exact(table).edges, om.exact(table.iloc[::-1, ::-1]).edges
    np.testing.assert_allclose(turned.loc[edges.index, edges.columns], edges, atol=1e-6)


@pytest.mark.parametrize("weighting", ["order", "dag"])
def test_pruning_moves_no_more_than_it_says(weighting):
    table, options = faint(2000, 5, 7), {"weighting": weighting, "seed": 1}
    whole = om.exact(table, method="enumerate", **options)
    pruned = om.sample(table, prune=0.2, tolerance=0.01, **options)
    moved = pruned.account.pruned_mass
    assert pruned.order_rows == whole.order_rows and 0.05 < moved <= 0.2
    assert ((pruned.edges - whole.edges).abs() <= moved + 4.5 * pruned.mcse()).all(axis=None)


def test_closed_forms_average_to_the_posterior():
    post = om.exact(faint(2000, 5, 7), seed=1)
    orders = post.orders().value_counts(normalize=True)
    mean = sum(share * post.given_order(order).edges for order, share in orders.items())
    assert post.is_coarsened and (mean - post.edges).abs().max(axis=None) < 4.5 * 0.5 / 20_000**0.5


def test_prediction_in_closed_form_follows_the_coarse_orders():
    table = labelled(faint(2000, 5, 7))
    post, rows = om.exact(table, method="enumerate"), table.drop_duplicates()
    closed, listed = (
        post.predictor(over=over, draws=50_000).log_probability(rows) for over in ("orders", "dags")
    )
    assert post.is_coarsened
    np.testing.assert_allclose(closed, listed, atol=1e-4)


def test_compare_gives_all_methods_one_target():
    table = om.compare(faint(2000, 5, 7), seconds=0.3, seeds=2, seed=1, quiet=True).table
    assert (table[table.method != "hillclimb"].error < 0.06).all()


@pytest.mark.parametrize(
    ("options", "directions"),
    [
        ({"score": "mixed"}, "robust"),
        ({"score": "bge"}, "structure"),
        ({"bge_convention": "bnlearn"}, "structure"),
        ({"score": "bge", "directions": "robust"}, "robust"),
        ({"directions": "structure"}, "structure"),
    ],
)
def test_a_named_score_keeps_its_literal_posterior(options, directions):
    summary = om.exact(faint(), **options).summary()
    assert summary["directions"] == directions
    assert (summary["order_rows"] == 4000) == (directions == "structure")


def test_scores_without_rows_cannot_be_coarsened(tmp_path):
    om.exact(faint()).to_jkl(tmp_path / "scores.jkl")
    assert om.exact(tmp_path / "scores.jkl").summary()["directions"] == "structure"
    own = {"score": lambda child, parents: 3.0 * len(parents)}
    for data, options in (tmp_path / "scores.jkl", {}), (faint(), own):
        with pytest.raises(InputError, match="directions"):
            om.exact(data, directions="robust", **options)


@pytest.mark.parametrize("directions", ["robust", "structure"])
def test_a_run_keeps_its_directions_when_opened_or_resumed(directions, tmp_path):
    options = {"seed": 1, "report": False, "out": tmp_path}
    om.sample(faint(), directions=directions, tolerance=0.03, **options)
    resumed = om.sample(faint(), resume=True, tolerance=0.005, **options)
    unbroken = om.sample(faint(), directions=directions, seed=1, tolerance=0.005)
    pd.testing.assert_frame_equal(resumed.edges, unbroken.edges, check_exact=True)
    opened = om.load(tmp_path)
    assert (opened.summary()["directions"], opened.order_rows) == (directions, unbroken.order_rows)
    assert (opened.family_table.coarse is None) == (directions == "structure")


def confounded():
    age, smoking, rest = noise(5, 3, 2000)
    smoking = smoking + 0.6 * age
    return pd.DataFrame({"age": age, "smoking": smoking, "gain": 0.4 * smoking - 0.6 * age + rest})


def test_an_effect_that_hangs_on_a_direction_is_told_as_an_association():
    [finding] = findings(om.exact(confounded(), outcome="gain", seed=1))
    text = " ".join(map("".join, finding.details))
    assert "Moving" not in text and "Adjust for" not in text
    assert "Higher age goes with lower gain" in text
    assert "whether smoking comes before or after age" in text


def test_the_suggested_knowledge_settles_it(tmp_path):
    confounded().to_csv(path := tmp_path / "table.csv", index=False)
    words = "--outcome", "gain", "--tiers", "age", "--tiers", "*", "--no-report"
    printed = " ".join(command("run", path, *words, "--out", tmp_path / "run").stdout.split())
    assert "Moving smoking" in printed and "Adjust for age" in printed
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["directions"] == "robust"
