"""Standard errors of averages over correlated draws."""

import numpy as np
import pytest

from ordermcmc.inference.counting import average, batches, share
from ordermcmc.inference.estimates import Draws

CHAINS, LENGTH = 4, 2000


def sticky_coins(rng, repeats, stay):
    return (rng.random((repeats, CHAINS, LENGTH)) > stay).cumsum(axis=2) % 2


def blank_draws(**settings):
    return Draws(np.zeros((CHAINS, LENGTH, 1, 1), np.int16), **settings)


@pytest.mark.parametrize("stay", [0.5, 0.95])
def test_errors_match_the_scatter_of_means(stay):
    draws = blank_draws()
    estimates = [
        average(draws, coins) for coins in sticky_coins(np.random.default_rng(0), 200, stay)
    ]
    scores = [(value - 0.5) / mcse for value, mcse in estimates]
    assert 0.8 < np.sqrt(np.mean(np.square(scores))) < 1.2


def test_taking_correlated_draws_for_independent_would_fail_that_test():
    draws = blank_draws(independent=True)
    estimates = [
        average(draws, coins) for coins in sticky_coins(np.random.default_rng(0), 50, 0.95)
    ]
    assert np.sqrt(np.mean([((value - 0.5) / mcse) ** 2 for value, mcse in estimates])) > 3


def test_chains_that_disagree_widen_the_error():
    stuck = np.repeat([[0], [0], [1], [1]], LENGTH, axis=1)
    assert average(blank_draws(), stuck).mcse > 0.08


def test_a_feature_that_was_never_seen_is_not_certain():
    draws = blank_draws()
    counts = [(np.zeros(1), np.full(1, 250.0)) for _ in batches(draws)]
    probability, mcse = share(draws, counts)
    assert probability == 0
    assert 0 < mcse < 1 / (CHAINS * LENGTH)


@pytest.mark.parametrize("length", [1, 3, 8, 101])
def test_batches_hold_every_draw_once(length):
    seen = np.zeros((3, length))
    for batch in batches(Draws(np.zeros((3, length, 1, 1), np.int16))):
        seen[batch] += 1
    assert (seen == 1).all()
