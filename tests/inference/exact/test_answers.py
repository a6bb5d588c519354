from collections import Counter
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import chisquare

from ordermcmc.core.arrays import unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.core.workers import open_workers
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.exact import answers, lattice
from ordermcmc.inference.method import Context
from ordermcmc.inference.registry import estimate
from ordermcmc.options import SamplingOptions
from tests import naive

TABLE = naive.random_table(4, 3, seed=1, spread=1.0)
# 0 needs the parent 3, 1 needs 0, and 2 can be nobody's parent.
CONSTRAINED = FamilyTable.from_sets(
    [
        {(3,): 0.0, (1, 3): 1.0},
        {(0,): 0.0, (0, 3): 0.5},
        {(): 0.0, (0,): -1.0, (1, 3): 0.3},
        {(): -2.0, (1,): 50.0},
    ]
)

weightings = pytest.mark.parametrize("weighting", ["order", "dag"])
methods = pytest.mark.parametrize("method", ["exact", "enumerate"])


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that small tables cross between blocks as wide ones do."""
    monkeypatch.setattr(lattice, "MOST_LOW", {"order": 2, "dag": 2})


def answer(table, method, weighting, **options):
    return estimate(table, SamplingOptions(method=method, weighting=weighting, seed=1, **options))


def log_weight_of(table, dag):
    return sum(naive.sets_of(table, child)[parents] for child, parents in enumerate(dag))


@methods
@weightings
@pytest.mark.parametrize("table", [TABLE, CONSTRAINED], ids=["free", "constrained"])
def test_features_match_the_obvious_sums(table, method, weighting):
    found = answer(table, method, weighting).features
    assert {"edge", "link", "markov"} <= set(found)
    for name, (probability, mcse) in found.items():
        truth = naive.feature_posteriors(table, weighting)[name]
        assert np.all(np.abs(probability - truth) <= 1e-11 + 4 * mcse), name
        assert not mcse.any() or (method, name) == ("exact", "markov")


@methods
@weightings
def test_total_weight_and_best_dag(method, weighting):
    dags = {dag: log_weight_of(TABLE, dag) for dag in naive.dag_posterior(TABLE, "dag")}
    orders = [naive.log_order_weight(TABLE, order) for order in permutations(range(4))]
    found = answer(TABLE, method, weighting)
    total = logsumexp(orders if weighting == "order" else list(dags.values()))
    assert found.diagnostics["log_total_weight"] == pytest.approx(total, abs=1e-11)
    assert tuple(unpack_parents(found.best_dag)) == max(dags, key=dags.get)


@pytest.mark.parametrize(("columns", "dags"), [(1, 1), (3, 25), (4, 543), (5, 29_281)])
def test_enumeration_visits_every_dag(columns, dags):
    table = naive.random_table(columns, columns - 1, seed=2)
    assert answer(table, "enumerate", "dag").diagnostics["dags_visited"] == dags


def test_too_many_dags_to_list_are_drawn_and_the_features_stay_exact(monkeypatch):
    monkeypatch.setattr(answers, "MOST_LISTED", 100)
    found = answer(TABLE, "enumerate", "dag")
    truth = naive.feature_posteriors(TABLE, "dag")["path"]
    assert found.draws.independent
    np.testing.assert_allclose(found.features["path"].probability, truth, atol=1e-11)
    np.testing.assert_allclose(count_feature(found.draws.dags[0], "path") / 20e3, truth, atol=0.015)


def fit_of_draws(drawn_under, judged_under):
    dags = answer(TABLE, "exact", drawn_under).draws.dags[0]
    seen = Counter(tuple(unpack_parents(dag)) for dag in dags)
    truth = naive.dag_posterior(TABLE, judged_under)
    assert set(seen) <= set(truth)
    common = [dag for dag in truth if truth[dag] * len(dags) > 5]
    observed = np.array([seen[dag] for dag in common])
    expected = np.array([truth[dag] for dag in common]) * len(dags)
    pooled = [np.append(counts, len(dags) - counts.sum()) for counts in (observed, expected)]
    return chisquare(*pooled).pvalue


@pytest.mark.parametrize(("weighting", "other"), [("order", "dag"), ("dag", "order")])
def test_draws_follow_their_own_posterior_and_not_the_other(weighting, other):
    assert fit_of_draws(weighting, weighting) > 1e-3
    assert fit_of_draws(weighting, other) < 1e-9


@weightings
def test_draws_on_nine_columns_agree_with_the_exact_edges(weighting):
    found = answer(naive.random_table(9, 2, seed=3), "exact", weighting)
    edge, dags = found.features["edge"].probability, found.draws.dags[0]
    error = np.sqrt((edge * (1 - edge) + 1e-4) / len(dags))
    assert np.all(np.abs(count_feature(dags, "edge") / len(dags) - edge) < 4 * error)


def test_each_draw_fits_its_order():
    draws = answer(TABLE, "exact", "order").draws
    for dag, order in zip(draws.dags[0, :200], draws.orders[0].tolist(), strict=False):
        for child, parents in enumerate(unpack_parents(dag)):
            assert set(parents) <= set(order[: order.index(child)])


@weightings
@pytest.mark.parametrize("rows", [1e3, 1e6, 1e8])
def test_weights_as_far_apart_as_on_long_tables_do_not_underflow(weighting, rows):
    """Differences of one set function, as BDeu is: equivalent DAGs tie but for a small prior."""

    def value(members):
        return rows * sum(1 + member / 7 for member in members if member + 1 in members)

    sets = [naive.sets_of(naive.random_table(5, 2, seed=5), child) for child in range(5)]
    table = FamilyTable.from_sets(
        [
            {own: value((*own, child)) - value(own) + prior for own, prior in priors.items()}
            for child, priors in enumerate(sets)
        ]
    )
    truth = answer(table, "enumerate", weighting).features["edge"].probability
    found = answer(table, "exact", weighting)
    assert ((truth > 0.01) & (truth < 0.99)).any()
    np.testing.assert_allclose(found.features["edge"].probability, truth, atol=1e-6)
    np.testing.assert_allclose(count_feature(found.draws.dags[0], "edge") / 20e3, truth, atol=0.015)


@weightings
def test_the_number_of_threads_changes_nothing(weighting):
    table = naive.random_table(7, 2, seed=6)
    options = SamplingOptions(method="exact", weighting=weighting, seed=1)
    with open_workers(3) as workers:
        threaded = estimate(table, options, Context(workers))
    alone = estimate(table, options)
    assert np.array_equal(threaded.features["edge"], alone.features["edge"])
    assert np.array_equal(threaded.draws.dags, alone.draws.dags)
    assert not np.array_equal(
        estimate(table, replace(options, seed=2)).draws.dags, alone.draws.dags
    )


def test_a_tighter_tolerance_takes_more_draws():
    assert answer(TABLE, "exact", "dag", tolerance=0.002).features["markov"].mcse.max() <= 0.002


@methods
@weightings
def test_a_required_cycle_is_refused(method, weighting):
    with pytest.raises(InputError, match="No DAG"):
        answer(FamilyTable.from_sets([{(1,): 0.0}, {(0,): 0.0}]), method, weighting)
