import numpy as np
import pytest

from ordermcmc.core.arrays import unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.streams import new_stream
from ordermcmc.core.workers import open_workers
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.method import Context
from ordermcmc.inference.search.averaging import hillclimb
from ordermcmc.inference.search.climbing import climb, greedy_dag, new_landscape
from ordermcmc.inference.search.neighbours import NO_ROW, leads_to, link_families, new_trail, toggle
from ordermcmc.inference.search.starts import ANY, HEAVIEST, SMALLEST, starting_dag
from ordermcmc.options import SamplingOptions
from tests import naive

TABLE = naive.random_table(4, 2, seed=1, spread=3.0)
OPTIONS = SamplingOptions(method="hillclimb", seed=1, restarts=20)


def as_dag(parents):
    return tuple(unpack_parents(parents))


def test_toggling_a_parent_finds_the_row_or_says_that_there_is_none():
    links, sets = link_families(TABLE), unpack_parents(TABLE.parents)
    for child in range(4):
        rows = {frozenset(sets[row]): row for row in range(*TABLE.start[child : child + 2])}
        for members, row in rows.items():
            for variable in range(4):
                assert toggle(links, row, variable) == rows.get(members ^ {variable}, NO_ROW)


def test_ancestry_matches_matrix_powers():
    table = naive.random_table(8, 2, seed=2)
    links, trail = link_families(table), new_trail(8)
    for seed in range(20):
        dag = starting_dag(links, ANY, new_stream(seed))
        found = [[leads_to(links, dag, source, row, trail) for row in dag] for source in range(8)]
        assert np.array_equal(found, naive.dag_features(as_dag(table.parents[dag]))["path"])


@pytest.mark.parametrize("choice", [HEAVIEST, SMALLEST, ANY])
def test_starts_are_acyclic_and_hold_the_required_edges(choice):
    table = FamilyTable.from_sets(
        [{(1,): 0.0, (1, 2): 1.0}, {(2,): 0.0, (0, 2): 1.0}, {(): 0.0, (0,): 5.0}]
    )
    starts = {
        as_dag(table.parents[starting_dag(link_families(table), choice, new_stream(seed))])
        for seed in range(20)
    }
    sparse, full = ((1,), (2,), ()), ((1, 2), (2,), ())
    assert starts == {HEAVIEST: {full}, SMALLEST: {sparse}, ANY: {sparse, full}}[choice]


def test_a_required_cycle_is_refused():
    with pytest.raises(InputError, match="No DAG"):
        greedy_dag(FamilyTable.from_sets([{(1,): 0.0}, {(0,): 0.0}]), new_stream(1))


def test_each_move_goes_to_the_best_neighbour_not_yet_visited():
    posterior = naive.dag_posterior(TABLE, "dag")
    edges = {dag: naive.dag_features(dag)["edge"] for dag in posterior}

    def one_move_apart(one, other):
        change = edges[one] - edges[other]
        return np.abs(change).sum() == 1 or (
            np.abs(change).sum() == 2 and not (change + change.T).any()
        )

    links = link_families(TABLE)
    walk = climb(new_landscape(links), starting_dag(links, SMALLEST, new_stream(1)))
    path = [as_dag(TABLE.parents[rows]) for rows in walk.dags[:25]]
    assert len(path) == 25
    for step in range(1, len(path)):
        fresh = [
            dag for dag in set(edges) - set(path[:step]) if one_move_apart(dag, path[step - 1])
        ]
        assert path[step] == max(fresh, key=posterior.get)


def test_distinct_dags_are_weighted_by_their_scores():
    posterior = naive.dag_posterior(TABLE, "dag")
    found = hillclimb(TABLE, OPTIONS)
    dags = [as_dag(dag) for dag in found.draws.dags[0]]
    truth = np.array([posterior[dag] for dag in dags])
    assert len(set(dags)) == len(dags) > 20
    np.testing.assert_allclose(found.draws.weights[0], truth / truth.sum())
    assert as_dag(found.best_dag) == max(posterior, key=posterior.get)
    exact = naive.feature_posteriors(TABLE, "dag")
    for name, feature in found.features.items():
        assert np.abs(feature.probability - exact[name]).max() <= 1 - truth.sum() + 1e-12 < 0.01


def test_it_says_that_it_is_biased_and_claims_no_errors():
    found = hillclimb(TABLE, OPTIONS)
    assert "biased" in found.warnings[0]
    assert all(np.isnan(feature.mcse).all() for feature in found.features.values())


def test_the_number_of_threads_changes_nothing():
    table = naive.random_table(12, 2, seed=3)
    with open_workers(3) as workers:
        threaded = hillclimb(table, OPTIONS, Context(workers))
    assert np.array_equal(threaded.draws.dags, hillclimb(table, OPTIONS).draws.dags)


def test_it_stops_when_time_runs_out():
    found = hillclimb(TABLE, SamplingOptions(method="hillclimb", restarts=10**9, max_time=0.05))
    assert not found.converged
    assert "time ran out" in found.diagnostics["doubts"][0]


def test_a_table_without_moves_gives_its_only_dag():
    table = FamilyTable.from_sets([{(): 0.0}, {(0,): 0.0}])
    assert as_dag(greedy_dag(table, new_stream(1))) == ((), (0,))
