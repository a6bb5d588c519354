"""The tally and the verdict, on made-up chains whose error is known."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from ordermcmc.inference.mcmc.chain import Block
from ordermcmc.inference.mcmc.convergence import assess, split_rhat_and_ess
from ordermcmc.inference.mcmc.tally import Report, Tally


def tally_of(series, block_steps=37, variables=2):
    """The series, (chains, steps), is the probability of the edge 0→1 and also the log score."""
    tally, done = Tally(len(series), variables, batch_steps=16), 0
    tally.most_draws = 500
    while done < series.shape[1]:
        steps, keep = tally.plan(min(block_steps, series.shape[1] - done))
        blocks = []
        for part in series[:, done : done + steps]:
            edge = np.zeros((variables, variables))
            edge[0, 1], edge[1, 0] = part.sum(), 1e-3 * part.sum()
            dags, orders = np.full((len(keep), variables, 1), -1), np.zeros((len(keep), 0))
            blocks.append(
                Report.of(Block(steps, keep, edge, np.triu(edge), dags, orders, part[keep]))
            )
        tally.add(blocks)
        done += steps
    return tally


def correlated(seed, steps=8192, memory=0.8):
    noise = np.random.default_rng(seed).normal(0, 0.01, (4, steps))
    return 0.5 + lfilter([1], [1, -memory], noise)


def test_the_error_allows_for_correlation():
    series = correlated(seed=1)
    probability, mcse = tally_of(series).features()["edge"]
    assert probability[0, 1] == pytest.approx(series.mean(), abs=1e-6)
    # An error from 64 batches is itself uncertain by 9%.
    assert mcse[0, 1] == pytest.approx(0.01 / (1 - 0.8) / np.sqrt(series.size), rel=0.3)


def test_a_wide_table_keeps_no_batches_of_rare_features_but_knows_them():
    series = correlated(seed=1, steps=2048)
    narrow, wide = tally_of(series), tally_of(series, variables=300)
    assert (len(narrow.tracked), len(wide.tracked)) == (3, 2)
    for name, (probability, mcse) in wide.features().items():
        expected = narrow.features()[name]
        np.testing.assert_allclose(probability[:2, :2], expected.probability, rtol=1e-5)
        np.testing.assert_allclose(mcse[:2, :2], expected.mcse, rtol=0.4)


def test_draws_stay_evenly_spaced_as_they_are_thinned():
    kept = tally_of(np.tile(np.arange(5000.0), (2, 1))).draws("log_score")[0]
    assert kept.tolist() == list(range(0, 5000, 16))


def test_a_stored_tally_is_the_same_tally():
    tally = tally_of(correlated(seed=2, steps=1003))
    stored = Tally.from_arrays(tally.to_arrays(), 2)
    assert np.array_equal(stored.features()["edge"], tally.features()["edge"])
    assert stored.plan(100)[1].tolist() == tally.plan(100)[1].tolist()


def doubts_about(series):
    return assess(tally_of(series), tolerance=0.005).doubts


def test_chains_that_agree_pass():
    assert doubts_about(correlated(seed=3)) == []


def test_chains_that_never_move_and_disagree_are_caught():
    stuck = np.full((4, 8192), 0.5)
    stuck[0] = 0.55
    assert any("chains differ" in doubt for doubt in doubts_about(stuck))


@pytest.mark.parametrize(("markov", "is_raised"), [(0.4, True), (0.6, False)])
def test_a_markov_edge_that_is_raised_to_its_link_takes_its_error(markov, is_raised):
    tally = tally_of(correlated(seed=1))
    tally.batches[..., tally.place[5]] = markov
    features = tally.features()
    link = features["link"].probability[0, 1], features["link"].mcse[0, 1]
    found = features["markov"].probability[0, 1], features["markov"].mcse[0, 1]
    assert found == pytest.approx(link if is_raised else (markov, 0), abs=1e-6)


@pytest.mark.parametrize(("memory", "shift"), [(0.0, 0), (0.8, 0), (0.99, 0), (0.8, 0.02)])
def test_rhat_and_ess_are_arvizs(memory, shift):
    series = correlated(1, steps=1001, memory=memory) + shift * np.arange(4)[:, None]
    rhat, ess = split_rhat_and_ess(series)
    assert rhat == pytest.approx(array_stats.rhat(series, method="split"))
    # ArviZ also counts the first half of the pair of lags at which it stops.
    assert ess == pytest.approx(array_stats.ess(series, method="mean"), rel=0.03)
