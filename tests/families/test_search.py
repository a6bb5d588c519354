import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from ordermcmc.core.arrays import unpack_parents
from ordermcmc.core.errors import TooLargeError
from ordermcmc.core.workers import SERIAL
from ordermcmc.data.dataset import Column, Dataset
from ordermcmc.families import FamilyTable, build_table, plausible
from ordermcmc.families.model import build_model
from ordermcmc.families.search.budget import COUNTED, Budget
from ordermcmc.families.search.choices import choices_of
from ordermcmc.families.search.outside import Probing, mass_outside
from ordermcmc.options.model import ModelOptions
from tests import naive
from tests.families.test_full_scoring import KNOWLEDGE, assert_part_of, every_set, families_of
from tests.tables import categories, linked_categories

PAIRS_ONLY = Budget(triples=0, larger=0, asked_for=0, cheap=0)


def table_of(dataset, budget=None, **options):
    return build_table(build_model(dataset, ModelOptions(**options)), budget=budget or Budget())


def sets_of(table, child):
    return table.sets_of(child)


def coins(variables, rows, seed):
    codes = np.random.default_rng(seed).integers(2, size=(variables, rows))
    return Dataset(tuple(categories(f"v{i}", column) for i, column in enumerate(codes)))


def many_causes(variables, causes, rows, seed):
    """v0 is the sum of the next `causes` columns and some noise. All else is independent."""
    values = np.random.default_rng(seed).normal(size=(variables, rows))
    values[0] += values[1 : causes + 1].sum(0)
    return Dataset(tuple(Column(f"v{i}", "continuous", column) for i, column in enumerate(values)))


def test_auto_stops_early_on_independent_columns():
    table = table_of(coins(10, 500, seed=1))
    assert (table.max_parents, table.account["bound_decided_by"]) == (3, "scores")
    assert max(table.account["mass_at_bound"].values()) < 0.02
    assert not table.warnings


def test_auto_looks_past_sizes_without_weight():
    table = table_of(linked_categories(8, 800, seed=2, parity={0: (1, 2, 3, 4)}))
    assert table.max_parents == 5
    assert families_of(table)[0, (1, 2, 3, 4)][1] > 100


def test_auto_says_when_the_budget_decided():
    table = table_of(many_causes(9, 5, 300, seed=3), Budget(larger=0), candidates=0)
    assert (table.max_parents, table.account["bound_decided_by"]) == (3, "budget")
    assert max(table.account["mass_at_bound"].values()) > 0.5
    assert "`max_parents" in table.warnings[0]


def test_auto_leaves_room_beside_many_required_parents():
    required = [(f"v{parent}", "v0") for parent in range(1, 6)]
    table = table_of(many_causes(9, 6, 300, seed=3), require=required)
    assert table.parents[0, :6].tolist() == [1, 2, 3, 4, 5, 6]


def test_auto_does_not_chase_the_likelihood():
    table = table_of(coins(8, 100, seed=1), Budget(larger=0), score="loglik")
    assert (table.max_parents, table.account["bound_decided_by"]) == (3, "budget")


@pytest.mark.parametrize("budget", [Budget(), PAIRS_ONLY])
def test_pruning_changes_neither_bound_nor_candidates(budget):
    model = build_model(many_causes(10, 4, 80, seed=4))
    tables = [build_table(model, prune=prune, budget=budget) for prune in (0, 1e-7, 0.5)]
    assert len({(table.max_parents, table.account["sets_scored"]) for table in tables}) == 1


def test_candidates_reach_seven_parents():
    table = table_of(many_causes(25, 7, 400, seed=5), PAIRS_ONLY)
    assert table.account["scored_in_full_up_to"] == 2
    assert table.parents[0, :7].tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert 8 <= table.max_parents <= 10
    assert json.loads(json.dumps(table.account)) == table.account


@pytest.mark.parametrize("parents", [(3, 7), (3, 7, 9)])
def test_screening_finds_parents_that_matter_only_together(parents):
    dataset = linked_categories(12, 300, seed=6, parity={5: parents})
    smaller = table_of(dataset, max_parents=len(parents) - 1, prune=0)
    table = table_of(dataset, Budget(kept=(smaller.log_ratio > COUNTED).sum() - 12))
    assert table.account["scored_in_full_up_to"] == len(parents) - 1
    assert table.account["screened_up_to"] == len(parents)
    assert families_of(table)[5, parents][1] > 50


@pytest.mark.parametrize("keep_subsets", [False, True])
@pytest.mark.parametrize("options", [{}, KNOWLEDGE, {"prior": "parameter:0.99", "candidates": 4}])
@pytest.mark.parametrize("budget", [PAIRS_ONLY, Budget(kept_if_asked_for=0)])
def test_candidate_sets_have_their_true_weights_and_ratios(budget, options, keep_subsets):
    model = build_model(many_causes(8, 4, 40, seed=7), ModelOptions(max_parents=5, **options))
    table = build_table(model, budget=budget, keep_subsets=keep_subsets)
    model = model.scored_by(model.scorer.given_orders()) if table.coarse else model
    assert_part_of(table, every_set(model, 5))
    assert (table.parents[:, 3] >= 0).any()
    assert table.account["most_candidates"] <= options.get("candidates", 7)
    families = families_of(table)
    for (child, members), (weight, ratio) in families.items():
        subsets = [w for (c, s), (w, _) in families.items() if c == child and set(s) < set(members)]
        assert weight - max(subsets, default=-np.inf) == pytest.approx(ratio)


def test_candidates_do_not_depend_on_the_order_of_columns():
    dataset = many_causes(12, 4, 60, seed=8)
    table = table_of(dataset, PAIRS_ONLY, score="bge")
    mirrored = table_of(replace(dataset, columns=dataset.columns[::-1]), PAIRS_ONLY, score="bge")
    assert set(families_of(table)) == {
        (11 - child, tuple(11 - member for member in reversed(members)))
        for child, members in families_of(mirrored)
    }


@pytest.mark.parametrize(("probes", "error"), [(1000, 0.1), (15, 0.3)])
def test_mass_outside_agrees_with_full_scoring(probes, error):
    model = build_model(many_causes(14, 2, 30, seed=9), ModelOptions(max_parents=3))
    whole = sets_of(build_table(model, prune=0), 0)
    rng = np.random.default_rng(9)
    positions = np.array([[12, *rng.permutation([*range(12), 13])] for _ in range(8)])
    fits = plausible.fitting_orders(positions, 0)
    is_inside = whole.sizes < 3
    inside = plausible.set_shares(whole.pick(is_inside), fits)[1]
    odds = np.exp(plausible.set_shares(whole, fits)[1] - inside).mean() - 1
    task = Probing(choices_of(model)[0], whole.pick(is_inside), fits, range(2, 3), probes)
    assert mass_outside(model, task)[0] == pytest.approx(odds / (1 + odds), rel=error)


def test_much_mass_outside_is_warned_of():
    table = table_of(many_causes(10, 6, 200, seed=3), PAIRS_ONLY, max_parents=6, candidates=3)
    assert max(table.account["mass_outside"].values()) > 0.5
    assert "`candidates=0`" in table.warnings[0]


def test_a_hopeless_full_scoring_is_refused():
    with pytest.raises(TooLargeError, match="`max_parents"):
        table_of(coins(200, 20, seed=1), max_parents=9, candidates=0)


def test_set_shares_are_probabilities_given_the_orders():
    table = naive.random_table(5, 3, seed=1)
    orders = np.array([[0, 1, 2, 3, 4], [4, 2, 0, 3, 1], [3, 1, 0, 2, 4]])
    shares, _ = plausible.set_shares(
        sets_of(table, 3), plausible.fitting_orders(orders.argsort(1), 3)
    )
    expected = dict.fromkeys(naive.sets_of(table, 3), 0.0)
    for order in orders:
        allowed = naive.sets_given_order(table, order)[3]
        for members, weight in allowed.items():
            expected[members] += np.exp(weight) / np.exp(list(allowed.values())).sum() / 3
    np.testing.assert_allclose(shares, list(expected.values()), atol=1e-7)


def test_plausible_orders_are_drawn_by_the_weight_of_their_strong_sets(monkeypatch):
    monkeypatch.setattr(plausible, "DRAWS", 2000)
    table = naive.random_table(4, 2, seed=2)
    every = [sets_of(table, child) for child in range(4)]
    positions = plausible.PlausibleOrders(SERIAL, every).positions(every)
    orders = list(permutations(range(4)))
    strong = [sets_of(table, child).above(0) for child in range(4)]
    listed = [dict(zip(unpack_parents(own.parents), own.log_weight, strict=True)) for own in strong]
    weights = np.exp([naive.log_order_weight(FamilyTable.from_sets(listed), o) for o in orders])
    expected = weights / weights.sum()
    seen = np.array([(positions.argsort(1) == order).all(1).mean() for order in orders])
    standard_error = np.sqrt(expected * (1 - expected) / len(positions))
    assert (abs(seen - expected) < 5 * standard_error).all()


def test_plausible_orders_do_not_follow_the_columns_where_variables_have_no_strong_set():
    def positions(turned):
        def sets(child):
            weak = {(turned[other],): -1.0 - child - other for other in range(5) if other != child}
            return {(): 0.0} | weak

        table = FamilyTable.from_sets([sets(child) for child in np.argsort(turned)])
        return plausible.plausible_positions(table, SERIAL)[:, turned]

    np.testing.assert_array_equal(positions([0, 1, 2, 3, 4]), positions([3, 0, 4, 2, 1]))
