"""Each move, with no other, leaves the exact distribution as it is."""

from itertools import product

import numpy as np
import pytest

from ordermcmc.core.arrays import pack_parents, unpack_parents
from ordermcmc.core.streams import new_stream
from ordermcmc.inference.mcmc import new_sampler
from ordermcmc.inference.mcmc.order.costs import Visits
from ordermcmc.inference.mcmc.order.guides import Seen, guides_for
from ordermcmc.inference.mcmc.order.leaps import ExcursionKind, JumpKind, Leaps
from ordermcmc.inference.mcmc.order.plans import new_plan
from ordermcmc.inference.mcmc.order.thinning import Focus
from ordermcmc.options import SamplingOptions
from tests import naive

N = 5
TABLE = naive.random_table(N, 3, seed=1, spread=1.5)
GROUPS = [np.array(group) for group in ([0, 1, 2], [2, 3, 4], [4, 0], range(N))]
BATCHES, STEPS = 40, 1000
MOVES = [
    *product(("relocate", "swap", "adjacent", "excursion", "jump"), ("order", "dag")),
    ("reverse", "dag"),
]


def random_guides(rng):
    orders = np.array([rng.permutation(N) for _ in range(60)], np.int16)
    dags = [
        pack_parents(
            [[u for u in order[: order.index(v)] if rng.random() < 0.25] for v in range(N)], N - 1
        )
        for order in orders.tolist()
    ]
    return Seen(np.array(dags))


def chain_of(move, weighting, redrawn=(0,)):
    moves = move if move in ("swap", "adjacent") else "relocate"
    sampler = new_sampler(TABLE, SamplingOptions(weighting=weighting, moves=moves, tempering=False))
    state, rng = sampler.start(new_stream(2)), np.random.default_rng(3)
    leaps = Leaps(sampler.tuner.wide_costs, sampler.tuner.wide_costs, sampler.tuner.spans)
    if move == "excursion":
        leaps.excursions = [ExcursionKind(group, 1.5, 2.0, 0.5) for group in GROUPS]
    if move == "jump":
        leaps.jumps = [
            JumpKind(group, guides_for(group, random_guides(rng)), 1.0) for group in GROUPS
        ]
    # Uneven visits, as tuning makes them.
    relocations = np.array([3, 1, 2, 1, 4]) * (move == "relocate")
    # A DAG is measured by its own moves, so under DAG weighting one of them is always there.
    pairs = (
        np.argwhere(np.triu(np.ones((N, N)))) if move == "reverse" else np.array([redrawn] * 2).T
    )
    visits = Visits(relocations, pairs.copy(), np.full(len(pairs), int(weighting == "dag")))
    state.update(new_plan(visits, leaps, 1.0, rng))
    return sampler, state


def halve_the_focus(sampler, state):
    """Every other set and stratum, so that many children are held still."""
    pool = sampler.pool
    rows, strata = np.arange(0, pool.strong.start[-1], 2), np.arange(0, pool.strata[-1], 2)
    focus = Focus(
        rows.searchsorted(pool.strong.start), rows, strata.searchsorted(pool.strata), strata
    )
    state.update(focus._asdict(), wide_every=np.array(4), pick_every=np.array(2))


def assert_keeps_the_posterior(sampler, state, weighting):
    blocks = [sampler.new_block(STEPS, np.zeros(0, np.int64)) for _ in range(BATCHES + 1)]
    for block in blocks:
        sampler.advance(state, block)
    exact = naive.feature_posteriors(TABLE, weighting)
    for name, expected in (("edge", exact["edge"]), ("markov", np.triu(exact["markov"]))):
        means = np.array([getattr(block, name) for block in blocks[1:]]) / STEPS
        error = means.std(axis=0, ddof=1) / np.sqrt(BATCHES)
        assert error.max() < 0.015
        assert (np.abs(means.mean(axis=0) - expected) <= 4.5 * error + 1e-6).all()


@pytest.mark.parametrize(("move", "weighting"), MOVES)
def test_a_move_alone_keeps_the_posterior(move, weighting):
    assert_keeps_the_posterior(*chain_of(move, weighting), weighting)


@pytest.mark.parametrize(("move", "weighting"), MOVES)
def test_a_move_keeps_the_posterior_under_a_poor_focus(move, weighting):
    # Wide steps make no jumps, so another move must reach the sets outside the focus.
    sampler, state = chain_of(move, weighting, range(N) if move == "jump" else [0])
    halve_the_focus(sampler, state)
    assert_keeps_the_posterior(sampler, state, weighting)


@pytest.mark.parametrize("weighting", ["order", "dag"])
def test_each_draw_fits_its_order_and_has_its_true_score(weighting):
    sampler, state = chain_of("relocate", weighting)
    block = sampler.new_block(300, np.arange(300))
    sampler.advance(state, block)
    for dag, order, log_score in zip(block.dags, block.orders, block.log_score, strict=True):
        allowed = naive.sets_given_order(TABLE, order)
        expected = sum(sets[own] for sets, own in zip(allowed, unpack_parents(dag), strict=True))
        assert log_score == pytest.approx(expected, abs=1e-4)
