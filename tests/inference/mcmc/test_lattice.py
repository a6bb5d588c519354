"""The lattice sampler against exact answers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.arrays import pack_parents, unpack_parents
from ordermcmc.core.graphs.features import count_feature
from ordermcmc.families import build_table
from ordermcmc.families.plus_one import listed_in, scored_by
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.mcmc.driver import drive
from ordermcmc.inference.mcmc.lattice.sampler import LatticeSampler
from ordermcmc.inference.mcmc.order.sampler import OrderSampler
from ordermcmc.inference.mcmc.run import Run
from ordermcmc.options import SamplingOptions
from tests import naive
from tests.inference.mcmc.test_order_runs import assert_matches, run, twins
from tests.models.tables import model_of

OPTIONS = SamplingOptions(seed=1, tolerance=0.005)


def on_lattice(table, **limits):
    return drive(LatticeSampler(table, listed_in(table, **limits)), OPTIONS)[1]


def written_out(table, keeps=lambda child, parents: True):
    every = []
    for child in range(table.variables):
        rows = table.rows_of(child)
        sets = zip(unpack_parents(table.parents[rows]), table.log_weight[rows], strict=True)
        every.append({parents: weight for parents, weight in sets if keeps(child, parents)})
    return every


@pytest.mark.parametrize("spread", [1.5, 5, 500])
def test_closed_forms_and_draws_match_enumeration(spread):
    table = naive.random_table(5, 3, seed=2, spread=spread)
    estimates, exact = on_lattice(table), naive.feature_posteriors(table, "order")
    assert_matches(estimates, exact)
    for name in ("edge", "markov", "path"):
        batches = np.array_split(np.concatenate(estimates.draws.dags), 32)
        means = np.array([count_feature(own, name) / len(own) for own in batches])
        error = means.std(axis=0) / np.sqrt(31)
        assert (abs(means.mean(axis=0) - exact[name]) <= 4.5 * error + 2e-3).all()
    weights, dag = written_out(table), unpack_parents(estimates.draws.dags[0, 0])
    score = sum(own[parents] for own, parents in zip(weights, dag, strict=True))
    assert estimates.traces["log_score"][0, 0] == pytest.approx(score, abs=1e-3)


@pytest.mark.parametrize("spread", [1.5, 2000])
def test_a_set_may_hold_one_variable_beyond_the_candidates(spread):
    table = naive.random_table(5, 3, seed=3, spread=spread)
    (size, ranked), _, lost = listed_in(table, most_entries=60)
    assert size == 2
    assert lost > 0.01 or spread > 100
    kept = written_out(table, lambda child, parents: np.isin(parents, ranked[child, 2:]).sum() < 2)
    exact = naive.feature_posteriors(FamilyTable.from_sets(kept), "order")
    assert_matches(on_lattice(table, most_entries=60), exact)


def test_required_and_forbidden_edges_hold_in_every_draw():
    def is_allowed(child, parents):
        return (child != 1 or 0 in parents) and (child != 2 or 3 not in parents)

    table = FamilyTable.from_sets(written_out(naive.random_table(5, 3, 4, spread=2), is_allowed))
    estimates = on_lattice(table)
    assert_matches(estimates, naive.feature_posteriors(table, "order"))
    dags = np.concatenate(estimates.draws.dags)
    for edges in (estimates.features["edge"].probability, count_feature(dags, "edge") / len(dags)):
        assert (edges[0, 1], edges[3, 2], edges[1, 0]) == (1, 0, 0)


def test_twin_modes_behind_a_high_barrier_get_equal_weight():
    estimates = on_lattice(twins(strength=20_000))
    probability, mcse = estimates.features["edge"]
    assert estimates.converged
    assert 0.2 < probability[2, 4] < 0.8
    twin = probability[::-1, ::-1]
    assert (np.abs(probability - twin) <= 4.5 * (mcse + mcse[::-1, ::-1]) + 1e-3).all()


def test_only_a_dense_table_with_the_usual_moves_gets_the_lattice():
    others = [sorted(set(range(11)) - {child}) for child in range(11)]
    flat = FamilyTable.from_sets(
        [{s: 0.0 for size in range(11) for s in combinations(pool, size)} for pool in others]
    )
    estimates = run(flat)
    probability, mcse = estimates.features["edge"]
    assert (np.abs(probability - (1 - np.eye(11)) / 4) <= 4.5 * mcse).all()
    assert estimates.diagnostics["mass_beyond_candidates"] == 0
    assert LatticeSampler.if_dense(flat, SamplingOptions(moves="swap")) is None
    assert LatticeSampler.if_dense(flat, SamplingOptions(weighting="dag")) is None
    assert LatticeSampler.if_dense(twins(5.0), OPTIONS) is None


def dense_frame(columns, rows=150):
    rng = np.random.default_rng(1)
    shared = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns))
    return pd.DataFrame(shared + rng.normal(size=(rows, columns)))


@pytest.mark.parametrize("options", [{}, {"score": "bge"}, {"directions": "shape"}])
def test_sets_scored_together_have_their_own_weights(options):
    knowledge = {"forbid": [(1, 0)], "require": [(2, 0)], "edge_odds": {(3, 0): 5}}
    model = model_of(dense_frame(24), max_parents=6, **knowledge, **options)
    space = scored_by(model, build_table(model_of(dense_frame(24), max_parents=2, **knowledge)), 6)
    found, rng = space.log_weights(0), np.random.default_rng(0)
    candidates, others = np.split(space.candidates.ranked[0], [space.candidates.size])
    for chosen in rng.random((200, space.candidates.size)) < 0.3:
        extra = rng.integers(len(others) + 1)
        parents = [*candidates[chosen], *others[extra - 1 : extra if extra else 0]]
        expected = model.log_weight(np.array([0]), pack_parents([parents]))[0]
        own = found[chosen @ 2 ** np.arange(space.candidates.size), extra]
        assert own == pytest.approx(expected if len(parents) <= 6 else -np.inf, abs=1e-6)


def test_a_dense_table_needs_no_bound_and_keeps_its_knowledge():
    knowledge = {"require": [(2, 0)], "root": 5, "hidden": 0}  # Three hidden causes make it dense.
    post = om.sample(dense_frame(21), seed=1, tolerance=0.03, quiet=True, **knowledge)
    assert post.converged and post.summary()["max_parents"] == 20
    assert post.edges.loc[2, 0] == 1 and post.edges[5].sum() == 0


def test_chains_saved_by_another_sampler_start_again():
    table = naive.random_table(5, 3, seed=2, spread=2)
    saved = drive(LatticeSampler(table, listed_in(table)), OPTIONS)[0].to_arrays()
    for sampler in LatticeSampler(table, listed_in(table)), OrderSampler(table, OPTIONS):
        resumed = Run(sampler, OPTIONS, saved)
        assert resumed.starts_again == resumed.warming_up == isinstance(sampler, OrderSampler)
