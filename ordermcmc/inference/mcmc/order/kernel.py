"""The sweeps of an order chain, under either weighting."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.compiled import inlined, kernel
from ordermcmc.core.vectors import LANES
from ordermcmc.inference.mcmc.chain import Block
from ordermcmc.inference.mcmc.order.active_set import note_relevance
from ordermcmc.inference.mcmc.order.measuring import count_features, write_draw
from ordermcmc.inference.mcmc.order.metropolis import (
    Proposal,
    draw_orders,
    metropolis,
    new_proposal,
)
from ordermcmc.inference.mcmc.order.moves.dag import Graph, move_dags, new_graph
from ordermcmc.inference.mcmc.order.rao_blackwell import Shares, add_mover_edges, new_shares
from ordermcmc.inference.mcmc.order.settings import SUBSAMPLE_PERIOD
from ordermcmc.inference.mcmc.order.state import JUMPS, SWEEPS, Info, Plan, State
from ordermcmc.inference.mcmc.order.strata import ActiveSet, Target, gather_sets, room_for_sets
from ordermcmc.orders.intervals import Intervals, Neighbours, new_intervals
from ordermcmc.orders.relocation import relocate
from ordermcmc.orders.replicas import Order, Replicas, draw_parents, new_replicas, sum_afresh
from ordermcmc.orders.sets import (
    InvertedIndex,
    Members,
    PackedSets,
    Rows,
    empty_index,
    index_by_parent,
)


class Workspace(NamedTuple):
    """What the kernel builds anew from the state on every call. `everyone` lists the variables."""

    sets: PackedSets
    replicas: Replicas
    proposal: Proposal
    inverted: InvertedIndex
    near: Neighbours
    intervals: Intervals
    shares: Shares
    graph: Graph
    everyone: Order
    users: Rows
    seen: Rows


def new_workspace(target: Target, state: State, has_dag: bool) -> Workspace:
    n, sets = len(state.dag), room_for_sets(target)
    return Workspace(
        sets,
        new_replicas(state.orders, state.dag, state.lane_streams),
        new_proposal(state, target.members.shape[1], has_dag),
        empty_index(sets),
        *new_intervals(n),
        new_shares(n),
        new_graph(n * has_dag),
        np.arange(n, dtype=np.int16),
        np.zeros(len(target.first), np.uint8),
        np.zeros((n, n), np.int32),
    )


@kernel
def run_sweeps(
    target: Target,
    state: State,
    plan: Plan,
    swaps: Rows,
    info: Info,
    work: Workspace,
    block: Block,
    kept: Rows,
) -> None:
    """`swaps` are addresses. By [lane, sweep], `kept` is a draw's place in the block, or -1."""
    sets, replicas, members, edge = work.sets, work.replicas, target.members, block.edge
    times, has_dag = block.steps / max(kept.size, 1), work.proposal.is_weighed
    uncounted = edge[: 0 if len(plan.moves) else len(edge)]
    for sweep in range(kept.shape[1]):
        time = state.sweeps[0]
        phase = time % plan.full_period
        is_between = phase == 0 and plan.full_period > 1
        is_due = (time if plan.full_period == 1 else phase - 1) % SUBSAMPLE_PERIOD == 0
        if sweep == 0 or is_between or is_due:
            _renew_sets(target, target.full if phase == 0 else plan.active, state, work, has_dag)
        if has_dag:
            move_dags(members, sets, replicas, work.graph, plan.moves, plan.jitter, times, edge)
            draw_orders(members, state, replicas, work.proposal)
        else:
            _relocations(plan, state, work, times, edge)
        if not is_between:
            info.counts[JUMPS] += _jumps_and_swaps(members, state, plan, swaps, work)
        count_features(
            members, state.dag, work.seen, times, uncounted, block.markov, info.signatures
        )
        if phase == 0 and len(info.relevance):
            note_relevance(target, sets, replicas.position, info.relevance)
        for lane in range(LANES):
            if kept[lane, sweep] >= 0:
                write_draw(target, state, lane, block, kept[lane, sweep])
        state.sweeps[0] += 1
        info.counts[SWEEPS] += 1


@inlined
def _renew_sets(
    target: Target, active: ActiveSet, state: State, work: Workspace, has_dag: bool
) -> None:
    """Before the very first sweep, the DAGs need not fit the orders."""
    gather_sets(target, active, state.dag, work.users, work.sets, state.stream)
    if not has_dag:
        index_by_parent(work.sets, work.inverted)
    if not has_dag or state.sweeps[0] == 0:
        sum_afresh(work.sets, work.replicas, work.everyone)
    if state.sweeps[0] == 0:
        draw_parents(work.sets, work.replicas, work.everyone, 1.0)


@inlined
def _relocations(plan: Plan, state: State, work: Workspace, times: float, edge: Floats) -> None:
    """Both of its ends measure an edge. Then bring the state's orders and DAGs up to date."""
    sets, replicas, _, inverted, near, intervals, shares = work[:7]
    for mover in plan.moves[:, 0]:
        relocate(sets, inverted, replicas, near, intervals, mover, 1.0, plan.jitter)
        add_mover_edges(sets, near, intervals, shares, mover, times / 2, edge)
    draw_parents(sets, replicas, work.everyone, 1.0)
    for variable in work.everyone:
        for lane, place in enumerate(replicas.position[variable]):
            state.orders[lane, np.uint32(place)] = variable


@inlined
def _jumps_and_swaps(
    members: Members, state: State, plan: Plan, swaps: Rows, work: Workspace
) -> int:
    """Kinds of jump take turns at their rates. Return how many jumps were accepted."""
    start, variables, first_reference, every_reference, rates = plan.jumps
    sets, replicas, proposal = work[:3]
    jumped = moved = 0
    for kind in range(len(rates) + len(swaps)):
        rate, block, references, swap = 1.0, work.everyone, every_reference[:0], 0
        if kind < len(rates):
            rate, block = rates[kind], variables[start[kind] : start[kind + 1]]
            references = every_reference[first_reference[kind] : first_reference[kind + 1]]
        else:
            swap = swaps[kind - len(rates)]
        credit = rate * state.sweeps[0] + kind / (len(rates) + len(swaps))
        for _ in range(int(credit + rate) - int(credit)):
            moved += metropolis(members, sets, state, replicas, proposal, block, references, swap)
        jumped = jumped if swap else moved
    if moved and not proposal.is_weighed:
        sum_afresh(sets, replicas, work.everyone)
    return jumped
