"""Each step of the order kernel against a slow, obvious twin."""

from itertools import combinations, permutations

import numpy as np
import pytest

from ordermcmc.core.arrays import pack_parents
from ordermcmc.core.orders import weights
from ordermcmc.core.orders.intervals import new_intervals
from ordermcmc.core.orders.ordering import new_ordering, renew_order, sum_afresh
from ordermcmc.core.orders.relocation import relocate
from ordermcmc.core.orders.sets import as_members, empty_index, index_by_parent
from ordermcmc.core.streams import new_stream
from ordermcmc.inference.mcmc.order.carried import log2_chance, new_carried
from ordermcmc.inference.mcmc.order.extensions import set_rates
from ordermcmc.inference.mcmc.order.rao_blackwell import (
    ANY,
    add_family,
    add_markov,
    add_mover_edges,
    list_fitting,
    new_shares,
    weigh_movers_sets,
)
from ordermcmc.inference.mcmc.order.subsample import split_table
from tests import naive

# Weights that differ by a few nats, by more than is negligible, and by more than a float holds.
SPREADS = [1.5, 15, 3000]


class Chain:
    """All of a table's sets, none thinned, in a random order."""

    def __init__(self, table, seed):
        n = table.variables
        self.table, self.stream = table, new_stream(seed)
        self.sets = split_table(table, least_ratio=0).undominated
        self.inverted = empty_index(self.sets)
        index_by_parent(self.sets, self.inverted)
        self.ordering = new_ordering(np.random.default_rng(seed).permutation(n).astype(np.int32))
        sum_afresh(self.sets, self.ordering, 0, n - 1)
        self.intervals = new_intervals(self.sets)

    @property
    def order(self):
        return self.ordering.order.tolist()

    def relocate(self, mover, beta):
        parts = self.sets, self.inverted, self.ordering, self.intervals
        relocate(*parts, mover, beta, 0.1, self.stream)
        renew_order(self.ordering)


def features_given(table, order):
    n = table.variables
    edge, apart = np.zeros((n, n)), np.ones((n, n))
    for child, sets in enumerate(naive.sets_given_order(table, order)):
        together, total = np.zeros((n, n)), np.logaddexp.reduce(list(sets.values()))
        for parents, log_weight in sets.items():
            edge[list(parents), child] += np.exp(log_weight - total)
            for pair in combinations(sorted([*parents, child]), 2):
                together[pair] += np.exp(log_weight - total)
        apart *= 1 - together
    return edge, 1 - apart


def test_weights_add_and_subtract_as_their_logarithms_do():
    rng = np.random.default_rng(0)
    for base in rng.uniform(-1e7, 0, 200):
        logs = base + np.array([0, rng.uniform(-12, -0.1)])
        large, small = weights.weights_from_logs(logs).tolist()
        total, rest = weights.add(large, small), weights.subtract(large, small)
        assert weights.log2(total) * np.log(2) == pytest.approx(np.logaddexp(*logs), abs=1e-6)
        expected = base + np.log1p(-np.exp(logs[1] - base))
        assert weights.log2(rest) * np.log(2) == pytest.approx(expected, abs=1e-6)


def test_the_table_of_powers_is_accurate():
    for power in np.random.default_rng(0).uniform(-900, 900, 200):
        assert weights.exp2(power) / 2**power == pytest.approx(1, abs=2e-7)


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("beta", [1.0, 0.01])
def test_relocation_keeps_every_total(spread, beta):
    chain = Chain(naive.random_table(7, 5, seed=1, spread=spread), seed=2)
    table, rng = chain.table, np.random.default_rng(3)
    heaviest = table.log_weight[table.start[:-1]]
    for mover in rng.integers(7, size=150).tolist():
        chain.relocate(mover, beta)
        allowed = naive.sets_given_order(table, chain.order)
        totals = [np.logaddexp.reduce(list(sets.values())) for sets in allowed]
        kept = [weights.log2(total) * np.log(2) for total in chain.ordering.total]
        assert kept + heaviest == pytest.approx(totals, abs=1e-4)


@pytest.mark.parametrize("spread", SPREADS)
def test_a_movers_edges_are_averaged_over_its_places(spread):
    chain = Chain(naive.random_table(6, 5, seed=4, spread=spread), seed=5)
    for mover in [*range(6)] * 2:
        others = [variable for variable in chain.order if variable != mover]
        orders = [[*others[:place], mover, *others[place:]] for place in range(6)]
        logs = np.array([naive.log_order_weight(chain.table, order) for order in orders])
        edges = [features_given(chain.table, order)[0] for order in orders]
        expected = np.average(edges, axis=0, weights=np.exp(logs - logs.max()))
        is_mover = np.arange(6) == mover
        found = np.zeros((6, 6))
        chain.relocate(mover, 1.0)
        weigh_movers_sets(chain.sets, chain.intervals)
        add_mover_edges(chain.sets, chain.intervals, mover, 1.0, found)
        assert found == pytest.approx(expected * (is_mover | is_mover[:, None]), abs=1e-5)


@pytest.mark.parametrize("spread", SPREADS)
def test_closed_forms_given_an_order(spread):
    chain = Chain(naive.random_table(7, 5, seed=6, spread=spread), seed=7)
    edge, markov, position = np.zeros((7, 7)), np.zeros(49), chain.ordering.position
    shares, listed = new_shares(chain.sets), 0
    for child in range(7):
        list_fitting(chain.sets, child, position, position[child], ANY, shares)
        listed = add_family(chain.sets, shares, child, listed, 1.0, edge)
    add_markov(shares, listed, 1.0, markov)
    expected_edge, expected_markov = features_given(chain.table, chain.order)
    assert edge == pytest.approx(expected_edge, abs=1e-6)
    assert markov.reshape(7, 7) == pytest.approx(expected_markov, abs=1e-6)


def log2_chances(parents, orders):
    n = len(parents)
    members, dag = as_members(pack_parents(parents), n), new_carried(np.arange(n))
    set_rates(members, dag.current, np.arange(n, dtype=np.int32))
    orderings = [new_ordering(np.array(order, np.int32)) for order in orders]
    chances = [log2_chance(members, dag.current, *o[:2], dag.by_place) for o in orderings]
    return np.array(chances), dag.current.rate[:n]


def test_the_chances_of_a_dags_orders_sum_to_one():
    parents = [(), (), (0, 1), (0,), (2, 3), (0, 1, 2, 3, 4)]
    chances, _ = log2_chances(parents, permutations(range(6)))
    assert np.exp2(chances).sum() == pytest.approx(1)
    assert np.isfinite(chances).sum() == 5


def test_a_wide_forest_gives_each_of_its_orders_the_same_chance():
    rng = np.random.default_rng(0)
    parents = [(), *[(int(rng.integers(child)),) for child in range(1, 200)]]
    depth = np.zeros(200)
    for child in range(1, 200):
        depth[child] = depth[parents[child][0]] + 1
    chances, rate = log2_chances(parents, [range(200), np.argsort(depth)])
    # The hook-length formula counts a tree's orders.
    assert chances == pytest.approx(np.log2(rate / np.arange(1, 201)).sum())
    assert rate[0] == pytest.approx(200)


def test_a_subsample_has_each_dominated_sets_weight_on_average():
    table = naive.random_table(7, 3, seed=8, spread=3)
    target = split_table(table, 0.1)
    lengths = np.diff(target.reach, prepend=0)
    assert len(target.dominated.weight) > target.strata[-1] > 7
    for child in range(7):
        sets = naive.sets_of(table, child)
        for row in range(*target.dominated.start[child : child + 2]):
            parents = tuple(
                member for member in target.dominated.members[row].tolist() if member < 7
            )
            raised = weights.log2(target.dominated.weight[row]) * np.log(2) + max(sets.values())
            assert lengths[row] == pytest.approx(
                np.exp(sets[parents] - raised), rel=1e-5, abs=1e-12
            )
            assert raised - target.log_raise[row] == pytest.approx(sets[parents], abs=1e-4)
