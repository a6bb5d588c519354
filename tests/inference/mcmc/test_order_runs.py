"""Whole runs of order-MCMC, warm-up and stopping included, against exact answers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.core.arrays import unpack_parents
from ordermcmc.core.errors import InputError
from ordermcmc.core.streams import lane_streams, new_stream
from ordermcmc.core.workers import SERIAL
from ordermcmc.families.table import FamilyTable
from ordermcmc.inference.exact.answers import exact_edges
from ordermcmc.inference.mcmc.chain import Window
from ordermcmc.inference.mcmc.order import starts
from ordermcmc.inference.mcmc.order.adaptation.barriers import aim_at
from ordermcmc.inference.mcmc.order.sampler import OrderSampler
from ordermcmc.inference.mcmc.order.settings import Mechanisms
from ordermcmc.inference.mcmc.order.state import Barriers
from ordermcmc.inference.mcmc.run import Run
from ordermcmc.inference.registry import estimate
from ordermcmc.inference.search.rotation import with_families_turned
from ordermcmc.options import SamplingOptions
from tests import naive

WEIGHTINGS = ["order", "dag"]


def run(table, **options):
    return estimate(table, SamplingOptions(**{"seed": 1, "tolerance": 0.01} | options))


def assert_matches(estimates, exact):
    assert estimates.converged
    for name, (probability, mcse) in estimates.features.items():
        assert (np.abs(probability - exact[name]) <= 4.5 * mcse + 1e-3).all(), name


def twins(strength):
    """Either half of six variables gains much from all of the other half, and nothing from less."""
    return FamilyTable.from_sets(
        [{(): 0.0, (3, 4, 5) if child < 3 else (0, 1, 2): strength} for child in range(6)]
    )


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("spread", [1.5, 5, 500])
def test_features_match_enumeration(weighting, spread):
    table = naive.random_table(5, 3, seed=2, spread=spread)
    assert_matches(run(table, weighting=weighting), naive.feature_posteriors(table, weighting))


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_without_a_likelihood_the_chain_gives_its_prior(weighting):
    others = [sorted({0, 1, 2, 3} - {child}) for child in range(4)]
    table = FamilyTable.from_sets(
        [{s: 0.0 for size in range(4) for s in combinations(pool, size)} for pool in others]
    )
    # Of the 543 DAGs on four variables, 168 have any one edge. Given an order, half do.
    prior = {"order": 1 / 4, "dag": 168 / 543}[weighting]
    probability, mcse = run(table, weighting=weighting).features["edge"]
    assert (np.abs(probability - prior * (1 - np.eye(4))) <= 4.5 * mcse).all()


@pytest.mark.parametrize("options", [{"start": "greedy"}, {"moves": "relocate:2,swap,adjacent:3"}])
def test_other_starts_and_mixes_agree(options):
    table = naive.random_table(5, 3, seed=2, spread=1.5)
    assert_matches(run(table, **options), naive.feature_posteriors(table, "order"))


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_twin_modes_behind_a_high_barrier_get_equal_weight(weighting):
    estimates = run(twins(20_000), weighting=weighting)
    probability, mcse = estimates.features["edge"]
    assert estimates.converged
    assert 0.2 < probability[2, 4] < 0.8
    twin = probability[::-1, ::-1]
    assert (np.abs(probability - twin) <= 4.5 * (mcse + mcse[::-1, ::-1]) + 1e-3).all()


def needle(length=16):
    """Half the posterior lies in the reversed order alone, which annealing does not find."""

    def table(surplus):
        sets = [{(): 0.0} for _ in range(length)]
        for child in range(length - 1):
            sets[child][tuple(range(child + 1, min(child + 3, length)))] = 300.0
            sets[child + 1][(0,)] = 300.0
        sets[0][1, 2] += surplus
        return FamilyTable.from_sets(sets)

    share = exact_edges(table(0.0), "order")[1, 0]
    return table(np.log((1 - share) / share))


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_a_small_table_has_its_narrowest_mode_found(weighting):
    probability, mcse = run(needle(), weighting=weighting).features["edge"]
    assert (np.abs(probability - exact_edges(needle(), weighting)) <= 4.5 * mcse + 1e-3).all()


def test_a_family_is_turned_where_no_two_of_its_members_gain():
    sets = [{(): 0.0, (1, 2, 3): 30.0}, {(): 0.0, (0, 2, 3): 40.0}, {(): 0.0, (1,): 5.0}, {(): 0.0}]
    table = FamilyTable.from_sets(sets)
    rows = with_families_turned(table, table.start[:-1] + np.array([0, 1, 0, 0]))
    assert unpack_parents(table.parents[rows]) == [(), (0, 2, 3), (), ()]
    assert (with_families_turned(table, rows) == rows).all()


def test_a_mode_in_which_one_annealing_of_all_ends_is_weighed(monkeypatch):
    monkeypatch.setattr(starts, "WIDEST_EXACT_SEARCH", 0)
    monkeypatch.setattr(starts, "with_families_turned", lambda table, rows: rows)
    table, anneal, calls = needle(), starts.anneal, []
    assert run(table).features["edge"].probability[1, 0] == 0

    def with_a_find(sets, order, betas, stream):
        orders, rows = anneal(sets, order, betas, stream)
        if len(calls) == 1:
            rows[0] = anneal(sets, np.tile(np.arange(16)[::-1], (8, 1)), np.ones(1), stream)[1][0]
        calls.append(order)
        return orders, rows

    monkeypatch.setattr(starts, "anneal", with_a_find)
    estimates = run(table, jobs=1)
    probability, mcse = estimates.features["edge"]
    assert estimates.converged
    assert (np.abs(probability - exact_edges(table, "order")) <= 4.5 * mcse + 1e-3).all()


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_replicas_stuck_in_two_modes_are_doubted_even_if_the_chains_agree(weighting):
    options = SamplingOptions(weighting=weighting, seed=1)

    def doubts(uses):
        sampler = OrderSampler(twins(20_000), options, uses)
        run = Run(sampler, options)
        for chain in run.chains:
            chain.state.orders[:] = [range(6), range(5, -1, -1)] * 4
        while run.tally.steps < 4000:
            run.absorb(run.compute(SERIAL))
        assert np.ptp(run.tally.chain_means(), axis=0).max() < 0.05
        return sampler.doubts(run.chains)

    assert doubts(Mechanisms(mode_jumps=False))
    assert not doubts(Mechanisms())


def test_slow_links_also_jump_apart_from_the_spouses_that_join_them():
    barriers = Barriers(np.array([[0, 1], [1, 2], [2, 3]]), np.array([9.0, 8.0, 7.0]))
    probability, dags = np.zeros((2, 5, 5)), np.full((4, 5, 1), -1, np.int16)
    probability[0, [0, 2], [1, 3]], dags[:2, [1, 3], 0] = 0.5, [0, 2]
    window = Window(probability, np.zeros_like(probability), 4, dags, 2)
    blocks = [kind.block.tolist() for kind in aim_at(barriers, np.ones((5, 5)), window, 1.0)]
    assert blocks[::2] == [[0, 1, 2, 3], [0, 1], [2, 3]]


def test_annealing_ends_in_both_of_two_modes():
    table, options, stream = (
        twins(300),
        SamplingOptions(weighting="order"),
        new_stream(1),
    )
    dags = table.parents[starts.Starts(table, options, True).draw(stream, lane_streams(stream))[1]]
    is_forward = (dags[:, 4] == 2).any(axis=1)
    assert 0 < is_forward.sum() < len(dags)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_separate_parts_of_a_wide_table_keep_their_own_posteriors(weighting):
    part, copies = naive.random_table(3, 2, seed=3), 30
    table = FamilyTable.from_sets(
        [
            {
                tuple(3 * copy + p for p in parents): w
                for parents, w in naive.sets_of(part, j).items()
            }
            for copy in range(copies)
            for j in range(3)
        ]
    )
    exact = naive.feature_posteriors(part, weighting)
    exact = {name: np.kron(np.eye(copies), matrix) for name, matrix in exact.items()}
    # Edges of probability 0.01 must be seen often enough for their errors to be normal.
    assert_matches(run(table, weighting=weighting, tolerance=0.003), exact)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_standard_errors_are_the_size_of_the_errors(weighting):
    frame = om.examples.asia(rows=300, seed=1)[["smoke", "lung", "bronc", "dysp", "xray"]]
    options = {"weighting": weighting, "max_parents": 3, "quiet": True}
    exact = om.exact(frame, method="enumerate", **options)
    runs = [om.sample(frame, seed=seed, tolerance=0.01, jobs=1, **options) for seed in range(25)]
    for name in ("edge", "markov", "path"):
        truth = exact.feature(name).probability
        middling = (truth > 0.05) & (truth < 0.95)
        features = [post.feature(name) for post in runs]
        ratios = [(found - truth)[middling] / mcse[middling] for found, mcse in features]
        assert 0.7 < np.sqrt(np.mean(np.square(ratios))) < 1.3, name


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_the_tolerance_bounds_the_errors_of_paths_where_that_is_cheap(weighting, monkeypatch):
    def path_error():
        table = om.examples.random_network(40, edges=45, seed=1).simulate(300, seed=1)
        runs = (om.sample(table, weighting=weighting, seed=s, max_parents=2) for s in range(3))
        return max(post.mcse("path").max(axis=None) for post in runs)

    assert path_error() <= 0.005
    monkeypatch.setattr("ordermcmc.inference.mcmc.run.PATH_MICROSECONDS", 0)
    assert path_error() > 0.005


def test_a_run_out_of_time_does_not_claim_convergence():
    estimates = run(naive.random_table(5, 3, seed=2), tolerance=1e-9, max_time=0.05)
    assert not estimates.converged
    assert estimates.diagnostics["doubts"]


def test_sets_that_make_no_dag_are_refused():
    with pytest.raises(InputError, match="No DAG"):
        run(FamilyTable.from_sets([{(1,): 0.0}, {(0,): 0.0}]))


@pytest.mark.parametrize("moves", ["hop", "swap:fast", "swap:-1", "swap:0", "swap:nan", ""])
def test_a_bad_mix_of_moves_is_refused(moves):
    with pytest.raises(InputError, match="`moves"):
        run(naive.random_table(3, 1, seed=1), moves=moves)


@pytest.mark.parametrize(
    ("name", "weighting"),
    [("insurance-1000", "order"), ("mirrored-14", "order"), ("votes", "dag"), ("flare", "dag")],
)
@pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")
def test_default_settings_match_the_references(shared, name, weighting):
    model = {
        "score": "bdeu",
        "ess": 1,
        "max_parents": 3,
        "missing": "category",
        "weighting": weighting,
    }
    post = om.sample(shared / "data" / f"{name}.csv", seed=1, quiet=True, **model)
    exact = pd.read_csv(shared / "reference" / f"{name}.{weighting}.csv", index_col=0)
    assert post.converged
    assert (post.edges - exact).abs().to_numpy().max() < 0.025
