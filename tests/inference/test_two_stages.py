"""Orders from one table and parents from another, by every method, against a plain sum."""

from dataclasses import replace
from functools import cache
from itertools import permutations, product

import numpy as np
import pytest

from ordermcmc.core.arrays import pack_parents
from ordermcmc.core.streams import new_stream
from ordermcmc.families.plus_one import listed_in
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.given_orders import GivenOrders
from ordermcmc.inference.registry import estimate
from ordermcmc.options import SamplingOptions
from ordermcmc.orders.extensions import log_chances, orders_given
from tests import naive


@cache
def two_tables(spread=3.0):
    return replace(naive.random_table(4, 3, 1, spread), coarse=naive.random_table(4, 2, 2))


def chance_of(order, dag):
    return np.exp(log_chances(pack_parents(dag)[None], np.array(order, np.int16))[0])


def parents_given(table, order):
    """For each child, the probability of each set."""
    for sets in naive.sets_given_order(table, order):
        total = np.logaddexp.reduce([*sets.values()])
        yield {parents: np.exp(weight - total) for parents, weight in sets.items()}


@cache
def truth(table, weighting):
    orders = dict.fromkeys(permutations(range(table.variables)), 0.0)
    for order in orders:
        allowed = naive.sets_given_order(table.coarse, order)
        for dag in product(*allowed):
            weight = np.exp(sum(sets[own] for sets, own in zip(allowed, dag, strict=True)))
            orders[order] += weight * (chance_of(order, dag) if weighting == "dag" else 1)
    totals, whole = {}, sum(orders.values())
    for order, weight in orders.items():
        allowed = [*parents_given(table, order)]
        for dag in product(*allowed):
            chance = np.prod([sets[own] for sets, own in zip(allowed, dag, strict=True)])
            for name, present in naive.dag_features(dag).items():
                totals[name] = totals.get(name, 0) + weight / whole * chance * present
    return totals


def agrees(estimates, exact):
    return all(
        (np.abs(probability - exact[name]) <= 4.5 * mcse + (1e-3 if mcse.any() else 1e-9)).all()
        for name, (probability, mcse) in estimates.features.items()
    )


def run(table, **options):
    return estimate(table, SamplingOptions(**{"seed": 1, "tolerance": 0.01} | options))


@pytest.mark.parametrize("spread", [3.0, 400.0])
@pytest.mark.parametrize(
    ("method", "weighting"),
    [*product(["enumerate", "exact", "order"], ["order", "dag"]), ("structure", "dag")],
)
def test_every_method_has_the_one_target(method, weighting, spread):
    table = two_tables(spread)
    found = run(table, method=method, weighting=weighting)
    assert found.converged and agrees(found, truth(table, weighting))
    for wrong in (table, table.coarse):
        assert not agrees(found, naive.feature_posteriors(wrong, weighting))


def test_the_recursion_is_exact_under_order_weighting():
    assert not run(two_tables(), method="exact").features["edge"].mcse.any()


def test_a_lattice_gives_the_parents_too():
    table = two_tables()
    assert agrees(run(replace(table, plus_one=listed_in(table))), truth(table, "order"))


def test_hill_climbing_seeks_the_same_target():
    table = two_tables()
    edges = run(table, method="hillclimb").features["edge"].probability
    own, literal = truth(table, "dag"), naive.feature_posteriors(table, "dag")
    assert np.abs(edges - own["edge"]).max() < np.abs(edges - literal["edge"]).max() / 2


@pytest.mark.parametrize("method", ["enumerate", "exact", "hillclimb"])
def test_the_best_dag_and_the_total_weight_are_those_of_all_the_rows(method):
    table = two_tables()
    found, literal = (run(own, method=method) for own in (table, replace(table, coarse=None)))
    assert (found.best_dag == literal.best_dag).all()
    totals = [own.diagnostics.get("log_total_weight", 0) for own in (found, literal)]
    assert totals[0] == pytest.approx(totals[1])


@pytest.mark.parametrize("weighting", ["order", "dag"])
def test_standard_errors_are_honest(weighting):
    table, errors = two_tables(), []
    exact = truth(table, weighting)["edge"]
    is_open = (exact > 0.05) & (exact < 0.95)
    for seed in range(25):
        edge = run(table, weighting=weighting, seed=seed, tolerance=0.02).features["edge"]
        errors += [*(edge.probability - exact)[is_open] / edge.mcse[is_open]]
    assert 0.75 < np.sqrt(np.mean(np.square(errors))) < 1.3


def test_a_dags_orders_are_drawn_by_their_chances():
    dag, draws = [(), (0,), (), (1, 2), (0,)], 20_000
    orders = orders_given(np.tile(pack_parents(dag), (draws, 1, 1)), new_stream(1))
    distinct, counts = np.unique(orders, axis=0, return_counts=True)
    chances = np.array([chance_of(order, dag) for order in distinct])
    assert chances.sum() == pytest.approx(1)
    assert (np.abs(counts / draws - chances) < 4.5 * np.sqrt(chances / draws)).all()


@pytest.mark.parametrize("spread", [0.3, 3, 300])
def test_draws_stay_exact_where_reading_stops_early(spread):
    """With 2,048 sets a child and flat weights, most draws come from the unread ones."""
    table, order, draws = naive.random_table(12, 11, 3, spread), np.arange(12)[::-1], 20_001
    edge, exact = np.zeros((12, 12)), np.zeros((12, 12))
    dags = GivenOrders(table).draw(np.tile(order, (draws, 1)), new_stream(1), edge)
    for child, sets in enumerate(parents_given(table, order)):
        for parents, chance in sets.items():
            exact[list(parents), child] += chance
    counted = (dags[:, None] == np.arange(12)[:, None, None]).any(axis=3).mean(axis=0)
    allowance = 4.5 * np.sqrt((exact * (1 - exact)).clip(0) / draws) + 2 / draws
    assert (np.abs(edge / draws - exact) <= allowance).all()
    assert (np.abs(counted - exact) <= allowance).all()


def test_each_order_of_a_batch_gets_parents_that_fit_it():
    table = FamilyTable.from_sets([{(): 0.0, (1,): 50.0}, {(): 0.0, (0,): 50.0}])
    orders = np.array([[0, 1], [1, 0]])[np.random.default_rng(1).integers(2, size=150)]
    dags = GivenOrders(table).draw(orders, new_stream(1), np.zeros((2, 2)))
    assert (dags[np.arange(150), orders[:, 1], 0] == orders[:, 0]).all()
    assert (dags[np.arange(150), orders[:, 0], 0] == -1).all()
