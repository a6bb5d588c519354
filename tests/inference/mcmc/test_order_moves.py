"""Each move, with no other, leaves the exact distribution as it is. A wrong one does not."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from ordermcmc.core.arrays import pack_parents, unpack_parents
from ordermcmc.core.streams import below, new_stream
from ordermcmc.inference.mcmc.order.adaptation.references import Kind, packed
from ordermcmc.inference.mcmc.order.moves.registry import MOVES, Move
from ordermcmc.inference.mcmc.order.sampler import OrderSampler
from ordermcmc.inference.mcmc.order.strata import ActiveSet
from ordermcmc.inference.registry import estimate
from ordermcmc.options import SamplingOptions
from tests import naive

N = 5
TABLE = naive.random_table(N, 3, seed=1, spread=1.5)
BLOCKS = [np.array(block) for block in ([0, 1, 2], [2, 3, 4], [4, 0], range(N))]
BATCHES, STEPS = 40, 1600

every_move = pytest.mark.parametrize(
    ("move", "weighting"),
    [*product((*MOVES, "jump"), ("order", "dag")), ("relocate", "order"), ("pairs", "dag")],
)


def random_references(rng):
    orders = [rng.permutation(N).tolist() for _ in range(60)]
    dags = [
        [[u for u in own[: own.index(v)] if rng.random() < 0.25] for v in range(N)]
        for own in orders
    ]
    return np.array([pack_parents(dag, N - 1) for dag in dags])


def chain_of(move, weighting, table=TABLE, restricted=False):
    moves = move if move in MOVES else "relocate"
    sampler = OrderSampler(
        table, SamplingOptions(weighting=weighting, moves=moves, tempering=False)
    )
    (state, params, _), rng = sampler.start(new_stream(2)), np.random.default_rng(3)
    jumps = packed(
        [Kind(block, random_references(rng), 1.0) for block in BLOCKS * (move == "jump")]
    )
    # Under DAG weighting the pairs' draws measure the edges, so one is always there. Full sweeps
    # make no jumps or swaps, so the other moves must reach the sets that are not active.
    is_main = move in ("relocate", "pairs") or restricted
    own = np.arange(N * is_main)[:, None]
    if weighting == "dag":
        own = np.array([[0, 1], [3, 1], [2, 4], [4, 3], [0, 1]] if is_main else [[0, 1]])
    plan = params.plan._replace(moves=own.astype(np.int16), jumps=jumps)
    if restricted:  # To every other stratum, so that many children are held still.
        start, strata = sampler.target.full
        active = ActiveSet((start + 1) // 2, strata[::2].copy())
        plan = plan._replace(active=active, full_period=4)
    return sampler, sampler.with_params(state, params._replace(plan=plan), np.zeros(0))


def follows_the_posterior(sampler, chain, weighting):
    blocks = []
    for _ in range(BATCHES + 1):
        chain, block = sampler.advanced(chain, STEPS)
        blocks.append(block)
    exact, misses = naive.feature_posteriors(TABLE, weighting), 0
    for name, expected in (("edge", exact["edge"]), ("markov", np.triu(exact["markov"]))):
        means = np.array([getattr(block, name) for block in blocks[1:]]) / STEPS
        error = means.std(axis=0, ddof=1) / np.sqrt(BATCHES)
        assert error.max() < 0.015
        misses += (np.abs(means.mean(axis=0) - expected) > 4.5 * error + 1e-6).sum()
    return misses == 0


@every_move
@pytest.mark.parametrize("restricted", [False, True])
def test_a_move_alone_keeps_the_posterior(move, weighting, restricted):
    assert follows_the_posterior(*chain_of(move, weighting, restricted=restricted), weighting)


@every_move
def test_a_slightly_wrong_target_is_told_apart(move, weighting):
    flatter = replace(TABLE, log_weight=0.85 * TABLE.log_weight, log_ratio=0.85 * TABLE.log_ratio)
    assert not follows_the_posterior(*chain_of(move, weighting, flatter), weighting)


def test_one_weighting_is_told_from_the_other():
    assert not follows_the_posterior(*chain_of("relocate", "order"), "dag")


def reverse_a_run(order, stream):
    one, other = below(stream, len(order)), below(stream, len(order))
    first, last = min(one, other), max(one, other)
    for step in range((last - first + 1) // 2):
        order[first + step], order[last - step] = order[last - step], order[first + step]


def move_to_the_front(order, stream):
    last = below(stream, len(order))
    for place in range(last, 0, -1):
        order[place], order[place - 1] = order[place - 1], order[place]


@pytest.mark.parametrize("weighting", ["order", "dag"])
def test_a_new_move_is_a_function_and_a_registration(weighting, monkeypatch):
    monkeypatch.setitem(MOVES, "toy", Move("reversals of runs", reverse_a_run))
    assert follows_the_posterior(*chain_of("toy", weighting), weighting)
    options = SamplingOptions(weighting=weighting, moves="toy", seed=1, tolerance=0.05)
    assert estimate(TABLE, options).converged


def test_a_proposal_that_is_not_symmetric_is_told_apart(monkeypatch):
    monkeypatch.setitem(MOVES, "toy", Move("moves to the front", move_to_the_front))
    assert not follows_the_posterior(*chain_of("toy", "order"), "order")


@pytest.mark.parametrize("weighting", ["order", "dag"])
def test_each_draw_fits_its_order_and_has_its_true_score(weighting):
    sampler, chain = chain_of("jump", weighting, restricted=True)
    _, block = sampler.advanced(chain, 300, np.arange(300))
    for dag, order, log_score in zip(block.dags, block.orders, block.log_score, strict=True):
        allowed = naive.sets_given_order(TABLE, order)
        expected = sum(sets[own] for sets, own in zip(allowed, unpack_parents(dag), strict=True))
        assert log_score == pytest.approx(expected, abs=1e-4)
