import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from ordermcmc.core.arrays import pack_parents, unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.workers import Workers
from ordermcmc.families import FamilyTable, build_table
from ordermcmc.families.model import build_model
from ordermcmc.families.search import full
from ordermcmc.options.model import ModelOptions
from tests import naive
from tests.tables import linked_categories

KNOWLEDGE = {
    "forbid": [("v0", "v3"), ("v5", "v3"), ("v2", "v6")],
    "require": [("v4", "v1"), ("v0", "v2"), ("v5", "v2")],
    "edge_odds": [("v1", "v3", 5.0), ("v4", "v1", 0.1), ("v6", "v0", 0.2)],
}


def every_set(model, bound):
    """The table that scoring each set alone gives."""
    variables = range(len(model.required))
    weights = []
    for child in variables:
        others = [other for other in variables if other != child]
        sets = [members for size in range(bound + 1) for members in combinations(others, size)]
        values = model.log_weight(np.full(len(sets), child), pack_parents(sets))
        weights.append({s: w for s, w in zip(sets, values, strict=True) if w > -np.inf})
    return FamilyTable.from_sets(weights)


def families_of(table):
    children = np.repeat(np.arange(table.variables), np.diff(table.start)).tolist()
    keys = zip(children, unpack_parents(table.parents), strict=True)
    return dict(zip(keys, zip(table.log_weight, table.log_ratio, strict=True), strict=True))


def assert_part_of(table, whole):
    found, expected = families_of(table), families_of(whole)
    assert len(found) == len(table.parents)
    np.testing.assert_allclose(list(found.values()), [expected[key] for key in found], atol=1e-8)
    for child in range(table.variables):
        assert (np.diff(table.log_weight[table.rows_of(child)]) <= 0).all()


@pytest.mark.parametrize("shard", [full.SHARD, 9])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"score": "k2", "prior": "uniform"},
        {"score": "bic", "prior": "edge:0.3"},
        {"score": "bds", "prior": "parameter:0.9"},
        {"tiers": [["v0"], ["v1", "v2"], ["v3", "v4", "v5", "v6"]]},
        KNOWLEDGE,
        {**KNOWLEDGE, "score": "k2", "max_parents": 2},
        {"max_parents": 0},
        {"max_parents": 9},
    ],
)
def test_unpruned_table_holds_every_allowed_set(options, shard, monkeypatch):
    monkeypatch.setattr(full, "SHARD", shard)
    options = ModelOptions(**{"max_parents": 4, **options})
    model = build_model(linked_categories(7, 150, seed=1), options)
    table, whole = build_table(model, prune=0), every_set(model, min(options.max_parents, 6))
    assert len(table.parents) == len(whole.parents)
    assert table.pruned_mass == 0
    assert_part_of(table, whole)


@pytest.mark.parametrize("prune", [1e-7, 1e-3, 0.3])
def test_reported_mass_covers_the_dropped_ratios(prune):
    model = build_model(
        linked_categories(8, 400, seed=2), ModelOptions(score="bdeu", max_parents=4)
    )
    table, whole = build_table(model, prune=prune), every_set(model, 4)
    assert_part_of(table, whole)
    kept = families_of(table)
    dropped = sum(np.exp(r) for key, (_, r) in families_of(whole).items() if key not in kept)
    assert 0 < dropped <= table.pruned_mass * (1 + 1e-9) <= prune
    assert table.pruned_mass < 1.01 * dropped


@pytest.mark.parametrize("weighting", ["order", "dag"])
def test_posterior_moves_no_more_than_reported(weighting):
    model = build_model(linked_categories(4, 60, seed=3), ModelOptions(max_parents=3))
    table = build_table(model, prune=0.2)
    pruned = naive.dag_posterior(table, weighting)
    whole = naive.dag_posterior(build_table(model, prune=0), weighting)
    distance = sum(abs(mass - pruned.get(dag, 0)) for dag, mass in whole.items()) / 2
    assert 0 < distance <= table.pruned_mass


@pytest.mark.parametrize("knowledge", [{}, KNOWLEDGE])
def test_keep_subsets_adds_exactly_the_subsets(knowledge):
    dataset = linked_categories(7, 600, seed=4, parity={3: (1, 2, 4, 6)})
    model = build_model(dataset, ModelOptions(max_parents=4, **knowledge))
    lean, closed = build_table(model), build_table(model, keep_subsets=True)
    whole = every_set(model, 4)
    assert_part_of(closed, whole)
    kept = families_of(lean)
    assert set(families_of(closed)) == {
        (child, members)
        for child, members in families_of(whole)
        if any(child == other and set(members) <= set(larger) for other, larger in kept)
    }
    assert len(closed.parents) > len(lean.parents)


def test_a_custom_score_may_rule_sets_out():
    def pairs_only(child, parents):
        return -float(sum(map(len, parents))) if len(parents) == 2 else -np.inf

    model = build_model(linked_categories(5, 20, seed=5), ModelOptions(pairs_only, max_parents=3))
    table = build_table(model, keep_subsets=True)
    assert len(table.parents) == 5 * 6
    assert_part_of(table, every_set(model, 3))


def test_a_child_without_any_set_is_named():
    options = ModelOptions(lambda child, _: -np.inf if child == "v2" else 0.0)
    with pytest.raises(InputError, match="v2"):
        build_table(build_model(linked_categories(4, 20, seed=5), options))


class PicklingPool(ThreadPoolExecutor):
    def submit(self, *call):
        return super().submit(*pickle.loads(pickle.dumps(call)))


def test_workers_do_not_change_the_table():
    model = build_model(linked_categories(9, 300, seed=6))
    with PicklingPool(2) as pool:
        shared = build_table(model, workers=Workers(pool, 2))
    alone = build_table(model)
    assert families_of(shared) == families_of(alone)
    assert shared.account == alone.account


def test_reordered_columns_give_the_same_table():
    dataset = linked_categories(10, 300, seed=7)
    table = build_table(build_model(dataset))
    mirrored = build_table(build_model(replace(dataset, columns=dataset.columns[::-1])))
    assert mirrored.max_parents == table.max_parents
    assert set(families_of(table)) == {
        (9 - child, tuple(9 - member for member in reversed(members)))
        for child, members in families_of(mirrored)
    }
