"""Each step of the order kernel against a slow, obvious twin."""

from itertools import combinations, permutations

import numpy as np
import pytest

from ordermcmc.core.arrays import pack_parents, unpack_parents
from ordermcmc.core.streams import lane_streams, new_stream
from ordermcmc.core.vectors import LANES
from ordermcmc.inference.mcmc.order.measuring import count_features
from ordermcmc.inference.mcmc.order.rao_blackwell import add_mover_edges, new_shares
from ordermcmc.inference.mcmc.order.strata import gather_sets, room_for_sets, stratified
from ordermcmc.orders import weights
from ordermcmc.orders.annealing import landscape
from ordermcmc.orders.extensions import log2_chance, new_rated_dag, set_rates
from ordermcmc.orders.intervals import new_intervals
from ordermcmc.orders.relocation import relocate
from ordermcmc.orders.replicas import draw_parents, new_replicas, sum_afresh
from ordermcmc.orders.sets import as_members, empty_index, index_by_parent
from tests import naive

# Weights that differ by a few nats, by more than is negligible, and by more than a float holds.
SPREADS = [1.5, 15, 3000]


class Chain:
    """All of a table's sets, with another random order in each lane."""

    def __init__(self, table, seed):
        n, rng = table.variables, np.random.default_rng(seed)
        self.table, self.sets = table, landscape(table.start, table.parents, table.log_weight)
        self.inverted, self.everyone = empty_index(self.sets), np.arange(n, dtype=np.int16)
        index_by_parent(self.sets, self.inverted)
        orders = np.array([rng.permutation(n) for _ in range(LANES)])
        dag, streams = np.zeros((n, LANES), np.int64), lane_streams(new_stream(seed))
        self.replicas, self.scratch = new_replicas(orders, dag, streams), new_intervals(n)
        sum_afresh(self.sets, self.replicas, self.everyone)

    @property
    def orders(self):
        return self.replicas.position[:-1].T.argsort().tolist()

    def relocate(self, mover, beta):
        relocate(self.sets, self.inverted, self.replicas, *self.scratch, mover, beta, 0.1)


def edges_given(table, order):
    edge = np.zeros((table.variables, table.variables))
    for child, sets in enumerate(naive.sets_given_order(table, order)):
        total = np.logaddexp.reduce(list(sets.values()))
        for parents, log_weight in sets.items():
            edge[list(parents), child] += np.exp(log_weight - total)
    return edge


def test_weights_combine_as_their_logarithms_do():
    rng = np.random.default_rng(0)
    for base in rng.uniform(-1e7, 0, 200):
        logs = base + np.array([0, rng.uniform(-12, -0.1)])
        large, small = weights.weights_from_logs(logs).tolist()
        total, rest = weights.add(large, small), weights.subtract(large, small)
        assert weights.log2(total) * np.log(2) == pytest.approx(np.logaddexp(*logs), abs=1e-6)
        expected = base + np.log1p(-np.exp(logs[1] - base))
        assert weights.log2(rest) * np.log(2) == pytest.approx(expected, abs=1e-6)
        found = weights.multiply(large, small), weights.divide(small, large)
        found = [weights.log2(weight) * np.log(2) for weight in found]
        assert found == pytest.approx([logs.sum(), logs[1] - logs[0]], abs=1e-6)


def test_the_table_of_powers_is_accurate():
    for power in np.random.default_rng(0).uniform(-900, 900, 200):
        assert weights.exp2(power) / 2**power == pytest.approx(1, abs=2e-7)


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("beta", [1.0, 0.01])
def test_relocation_keeps_every_total(spread, beta):
    chain = Chain(naive.random_table(7, 5, seed=1, spread=spread), seed=2)
    table, rng = chain.table, np.random.default_rng(3)
    heaviest = table.log_weight[table.start[:-1]]
    for mover in rng.integers(7, size=40).tolist():
        chain.relocate(mover, beta)
        for order, kept in zip(chain.orders, chain.replicas.total.T, strict=True):
            allowed = naive.sets_given_order(table, order)
            totals = [np.logaddexp.reduce(list(sets.values())) for sets in allowed]
            kept = [weights.log2(total) * np.log(2) for total in kept]
            assert kept + heaviest == pytest.approx(totals, abs=1e-4)


@pytest.mark.parametrize("spread", SPREADS)
def test_a_movers_edges_are_averaged_over_its_places(spread):
    chain = Chain(naive.random_table(6, 5, seed=4, spread=spread), seed=5)
    for mover in range(6):
        expected = np.zeros((6, 6))
        for order in chain.orders:
            others = [variable for variable in order if variable != mover]
            orders = [[*others[:place], mover, *others[place:]] for place in range(6)]
            logs = np.array([naive.log_order_weight(chain.table, order) for order in orders])
            edges = [edges_given(chain.table, order) for order in orders]
            expected += np.average(edges, axis=0, weights=np.exp(logs - logs.max())) / LANES
        is_mover, found = np.arange(6) == mover, np.zeros((6, 6))
        chain.relocate(mover, 1.0)
        add_mover_edges(chain.sets, *chain.scratch, new_shares(6), mover, 1 / LANES, found)
        assert found == pytest.approx(expected * (is_mover | is_mover[:, None]), abs=1e-5)


@pytest.mark.parametrize("spread", SPREADS)
def test_dags_are_drawn_by_their_weights_given_each_order(spread):
    chain, draws = Chain(naive.random_table(7, 5, seed=6, spread=spread), seed=7), 500
    found = np.zeros((LANES, 8, 7))
    for _ in range(draws):
        draw_parents(chain.sets, chain.replicas, chain.everyone, 1.0)
        parents = chain.sets.members[chain.replicas.dag.T]
        found[np.arange(LANES)[:, None, None], parents, np.arange(7)[:, None]] += 1 / draws
    expected = np.array([edges_given(chain.table, order) for order in chain.orders]).clip(0, 1)
    error = np.sqrt(expected * (1 - expected) / draws)
    assert (np.abs(found[:, :7] - expected) <= 4.5 * error + 1.5 / draws).all()


def test_features_are_counted_once_in_each_dag():
    chain = Chain(naive.random_table(7, 5, seed=6, spread=1.5), seed=7)
    draw_parents(chain.sets, chain.replicas, chain.everyone, 1.0)
    found, expected = np.zeros((2, 2, 7, 7))
    scratch = np.zeros((7, 7), np.int32)
    count_features(
        chain.sets.members, chain.replicas.dag, scratch, 1.0, *found, np.zeros((7, LANES))
    )
    for rows in chain.replicas.dag.T:
        families = [*enumerate(unpack_parents(chain.table.parents[rows]))]
        for child, parents in families:
            expected[0, list(parents), child] += 1
        for pair in {pair for j, own in families for pair in combinations(sorted([j, *own]), 2)}:
            expected[1][pair] += 1
    assert (found == expected).all()


def log2_chances(parents, orders):
    n = len(parents)
    members = as_members(pack_parents(parents), n)
    rated = new_rated_dag(*members.shape)._replace(parents=members)
    set_rates(rated, np.arange(n, dtype=np.int16))
    return np.array([log2_chance(rated, np.array(own, np.int16)) for own in orders]), rated.rate[:n]


def test_the_chances_of_a_dags_orders_sum_to_one():
    parents = [(), (), (0, 1), (0,), (2, 3), (0, 1, 2, 3, 4)]
    orders = [
        order
        for order in permutations(range(6))
        if all(set(parents[child]) <= set(order[:place]) for place, child in enumerate(order))
    ]
    assert len(orders) == 5
    assert np.exp2(log2_chances(parents, orders)[0]).sum() == pytest.approx(1)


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


def test_a_subsample_has_each_sets_weight_on_average():
    table, stream, draws = naive.random_table(7, 3, seed=8, spread=3), new_stream(1), 4000
    target = stratified(table, 0.1)
    assert len(table.parents) > 1.5 * len(target.full.strata)
    sets, users = room_for_sets(target), np.zeros(len(target.first), np.uint8)
    dag, counts = np.tile(table.start[:-1, None], LANES), np.zeros(len(table.parents))
    for _ in range(draws):
        gather_sets(target, target.full, dag, users, sets, stream)
        counts[sets.origin[: sets.start[-1]]] += 1
    raised = np.array([*map(weights.log2, target.raised)]) * np.log(2)
    chance = np.exp(table.log_weight - table.log_weight[table.start[table.children]] - raised)
    error = np.sqrt(chance * np.abs(1 - chance) / draws)
    assert (np.abs(counts / draws - chance) <= 4.5 * error + 1.5 / draws).all()


def test_each_replica_keeps_its_own_set_and_gets_one_from_every_stratum():
    table = naive.random_table(7, 3, seed=8, spread=3)
    target, rng = stratified(table, 0.1), np.random.default_rng(0)
    dag = rng.integers(table.start[:-1, None], table.start[1:, None], (7, LANES))
    sets, users = room_for_sets(target), np.zeros(len(target.first), np.uint8)
    gather_sets(target, target.full, dag, users, sets, new_stream(1))
    for lane in range(LANES):
        offered = sets.origin[np.flatnonzero(sets.lanes[: sets.start[-1]] >> lane & 1)]
        assert set(dag[:, lane]) <= set(offered)
        assert sorted(target.stratum[offered]) == sorted(target.full.strata)
    for own in np.split(sets.weight[: sets.start[-1]], sets.start[1:-1]):
        assert (np.diff(own) <= 0).all()
