"""Proposing a new order in every replica, and accepting or refusing each.

A block of variables then draws new parents. Under DAG weighting the target is P(DAG | data) times
q(order | DAG), whose ratio joins the test. Since q sums to 1 for every DAG, the DAG alone has the
unbiased posterior. For a forest q is uniform over the orders that fit, and otherwise nearly so.
"""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.vectors import LANES, at, in_lane, put, vector
from ordermcmc.inference.mcmc.order.moves.mode_jumps import (
    Frame,
    fitting_references,
    new_frame,
    propose_jump,
)
from ordermcmc.inference.mcmc.order.moves.registry import propose
from ordermcmc.inference.mcmc.order.state import State
from ordermcmc.orders.extensions import (
    copy_dag,
    draw_order,
    log2_chance,
    set_rates,
    sort_topologically,
)
from ordermcmc.orders.replicas import Order, Replicas, draw_parents, new_replicas, sum_afresh
from ordermcmc.orders.sets import Members, PackedSets, Positions
from ordermcmc.orders.weights import ONE, divide, exponential, log2, multiply

DEFERRED_BITS = 12.0


class Proposal(NamedTuple):
    """By lane, the new `orders`, their `log_odds`, and if q `is_weighed`, log2 q of the present."""

    is_weighed: bool
    replicas: Replicas
    orders: Order
    log_odds: Floats
    log_chance: Floats
    frame: Frame


def new_proposal(state: State, width: int, is_weighed: bool) -> Proposal:
    replicas = new_replicas(state.orders, state.dag.copy(), state.lane_streams)
    frame = new_frame(len(state.dag), width)
    return Proposal(
        is_weighed, replicas, state.orders.copy(), np.zeros(LANES), np.zeros(LANES), frame
    )


@inner
def draw_orders(members: Members, state: State, replicas: Replicas, proposal: Proposal) -> None:
    """From q, once the DAGs have moved without them."""
    rated = proposal.frame.new
    for lane in range(LANES):
        order, sequence = state.orders[lane], proposal.orders[lane]
        copy_dag(members, state.dag, lane, rated)
        sort_topologically(rated, order, sequence)
        set_rates(rated, sequence)
        draw_order(rated, sequence, state.stream)
        proposal.log_chance[lane] = log2_chance(rated, sequence)
        _set_order(sequence, order, replicas.position, lane)


@inner
def _set_order(source: Order, order: Order, position: Positions, lane: int) -> None:
    for place, variable in enumerate(source):
        order[place], position[np.uint32(variable), lane] = variable, place


@inner
def metropolis(
    members: Members,
    sets: PackedSets,
    state: State,
    old: Replicas,
    proposal: Proposal,
    block: Order,
    references: Members,
    swap: int,
) -> int:
    """Jump between the references or, without any, call `swap`. Return how many replicas moved.

    Their totals are then out of date.
    """
    _, new, orders, log_odds, _, frame = proposal
    fitting, reference = fitting_references(references, block, old.position, old.streams)
    for lane in range(LANES):
        order, own, log_odds[lane] = orders[lane], in_lane(reference, lane), -np.inf
        for place in range(len(order)):
            order[place] = state.orders[lane, place]
        if not len(references):
            propose(swap, order, state.stream)
            log_odds[lane] = 0.0
        elif in_lane(fitting, lane):
            log_odds[lane] = propose_jump(
                members, old.dag, lane, order, frame, block, references, own, state.stream
            )
        _set_order(order, order, new.position, lane)
    sum_afresh(sets, old, block)
    sum_afresh(sets, new, block)
    gain, back = vector(ONE), fitting_references(references, block, new.position, old.streams)[0]
    for child in block:
        gain = multiply(gain, divide(at(new.total, child), at(old.total, child)))
    for lane in range(LANES):
        choices = max(in_lane(fitting, lane), 1) / max(in_lane(back, lane), 1)
        log_odds[lane] += log2(in_lane(gain, lane)) + np.log2(choices)
    return _accept(members, sets, state, old, proposal, block)


@inlined
def _accept(
    members: Members,
    sets: PackedSets,
    state: State,
    old: Replicas,
    proposal: Proposal,
    block: Order,
) -> int:
    """The ratio of q often cancels moderate odds, so a first stage tests only the excess."""
    new, rated, accepted, is_drawn = proposal.replicas, proposal.frame.new, 0, False
    for lane, log_odds in enumerate(proposal.log_odds):
        deferred = min(max(log_odds, -DEFERRED_BITS), DEFERRED_BITS) * proposal.is_weighed
        if log_odds - deferred + exponential(state.stream) < 0:
            continue
        if not is_drawn:
            for child in range(len(old.dag)):
                put(new.dag, child, at(old.dag, child))
            draw_parents(sets, new, block, 1.0)
        order, is_drawn = proposal.orders[lane], True
        if proposal.is_weighed:
            copy_dag(members, new.dag, lane, rated)
            set_rates(rated, order)
            chance = log2_chance(rated, order)
            if deferred + chance - proposal.log_chance[lane] + exponential(state.stream) < 0:
                continue
            proposal.log_chance[lane] = chance
        accepted += 1
        for child in block:
            old.dag[child, lane] = new.dag[child, lane]
        _set_order(order, state.orders[lane], old.position, lane)
    return accepted
