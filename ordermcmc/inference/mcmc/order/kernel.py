"""The steps of an order chain. With a carried DAG they compile for DAG weighting."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inlined, kernel
from ordermcmc.core.orders.intervals import CHILDREN, Intervals, new_intervals
from ordermcmc.core.orders.ordering import (
    Ordering,
    copy_ordering,
    new_ordering,
    renew_order,
    sum_afresh,
)
from ordermcmc.core.orders.relocation import relocate
from ordermcmc.core.orders.sets import (
    InvertedIndex,
    Rows,
    Sets,
    draw_fitting,
    empty_index,
    index_by_parent,
)
from ordermcmc.inference.mcmc.chain import Block
from ordermcmc.inference.mcmc.order.acceptance import accept
from ordermcmc.inference.mcmc.order.carried import Carried, renew_chance
from ordermcmc.inference.mcmc.order.moves.dag import move_dag
from ordermcmc.inference.mcmc.order.moves.mode_jumps import Frame, jump, new_frame
from ordermcmc.inference.mcmc.order.moves.registry import propose
from ordermcmc.inference.mcmc.order.rao_blackwell import (
    ANY,
    Shares,
    add_family,
    add_markov,
    add_mover_edges,
    draw_listed,
    list_fitting,
    new_shares,
    weigh_movers_sets,
)
from ordermcmc.inference.mcmc.order.state import Info, Plan, State
from ordermcmc.inference.mcmc.order.subsample import (
    ActiveSet,
    Selection,
    Target,
    gather_sets,
    log_weight_of_dag,
    redraw_subsample,
)


class Workspace(NamedTuple):
    """What the kernel builds anew from the state on every call."""

    selection: Selection
    sets: Sets
    inverted: InvertedIndex
    ordering: Ordering
    before: Ordering
    intervals: Intervals
    shares: Shares
    frame: Frame


def new_workspace(target: Target, state: State, plan: Plan) -> Workspace:
    n, start = len(state.order), target.undominated.start + target.strata
    rows, width = start[-1], target.undominated.members.shape[1]
    members = np.empty((rows + 2 * len(start), width), np.uint16)  # Jumps need the spare rows.
    sets = Sets(start, members, np.empty(rows, np.int64))
    return Workspace(
        Selection(state.subsample, np.empty(rows, np.int64), np.zeros(n, np.int64), state.dag),
        sets,
        empty_index(sets),
        new_ordering(state.order),
        new_ordering(state.order.copy()),
        new_intervals(sets),
        new_shares(sets),
        new_frame(n, plan.jumps),
    )


@kernel
def run_steps(
    target: Target,
    full: ActiveSet,
    state: State,
    plan: Plan,
    proposals: Rows,
    info: Info,
    work: Workspace,
    dag: Carried | None,
    block: Block,
    markov: Floats,
) -> None:
    """Make the block's steps. `proposals` are addresses, and `markov` is a flat view."""
    stream, kept, edge = state.stream, 0, block.edge
    for step in range(block.steps):
        time = state.steps[0]
        is_full = time % plan.full_period == 0
        is_between, is_noted = is_full and plan.full_period > 1, is_full and len(info.relevance) > 0
        _choose_sets(target, full if is_full else plan.active, plan, work, time, step == 0, stream)
        if dag is not None:  # noqa: SIM102  Numba drops the branch only if this test stands alone.
            if step == 0:
                renew_chance(work.sets.members, dag, work.ordering)
        rounds = 1 if is_between else plan.rounds
        for turn in range(rounds):
            if not is_between:
                info.jumps[0] += _mode_jumps(plan, work, dag, time * rounds + turn, stream)
            _metropolis_moves(proposals[_part(proposals, turn, rounds)], work, dag, stream)
            movers = plan.sweep if is_between else plan.movers[_part(plan.movers, turn, rounds)]
            _relocations(movers, plan, work, dag, is_between, edge, stream)
            if dag is not None:
                pairs = plan.dag_pairs[_part(plan.dag_pairs, turn, rounds)]
                move_dag(
                    work.sets, work.ordering, dag, work.shares, pairs, 1 / rounds, edge, stream
                )
            _measure(plan, info, work, is_noted, 1 / rounds, edge, markov, stream)
        if kept < len(block.keep) and block.keep[kept] == step:
            _write_draw(target, work, block, kept)
            kept += 1
        state.steps[0] += 1


@inlined
def _part(moves: Rows, turn: int, rounds: int) -> slice:
    return slice(len(moves) * turn // rounds, len(moves) * (turn + 1) // rounds)


@inlined
def _choose_sets(
    target: Target,
    active: ActiveSet,
    plan: Plan,
    work: Workspace,
    time: int,
    is_first: bool,
    stream: Bits,
) -> None:
    """Renew the working sets whenever the active set or the subsample changes."""
    sets, ordering = work.sets, work.ordering
    phase, alternates = time % plan.full_period, plan.full_period > 1
    is_redrawn = (max(phase - 1, 0) if alternates else time) % plan.subsample_period == 0
    if is_redrawn:
        redraw_subsample(target, active, work.selection, stream)
    if is_first or (alternates and phase < 2) or (is_redrawn and len(active.strata) > 0):
        gather_sets(target, active, work.selection, sets)
        index_by_parent(sets, work.inverted)
        sum_afresh(sets, ordering, 0, len(ordering.order) - 1)
    for child in range(len(ordering.order) if time == 0 else 0):
        total = ordering.total[child]
        work.selection.used[child] = draw_fitting(sets, child, ordering.position, total, stream)


@inlined
def _mode_jumps(plan: Plan, work: Workspace, dag: Carried | None, time: int, stream: Bits) -> int:
    """Kinds take turns at their rates. Return how many jumps were accepted."""
    sets, ordering, used = work.sets, work.ordering, work.selection.used
    start, variables, first_reference, every_reference, rates = plan.jumps
    accepted = 0
    for kind, rate in enumerate(rates):
        credit = rate * time + kind / len(rates)
        for _ in range(int(credit + rate) - int(credit)):
            block = variables[start[kind] : start[kind + 1]]
            references = every_reference[first_reference[kind] : first_reference[kind + 1]]
            copy_ordering(ordering, work.before)
            odds = jump(sets, used, ordering, work.frame, block, references, stream)
            if odds > -np.inf:
                accepted += accept(sets, used, ordering, work.before, dag, block, odds, stream)
    if accepted:
        sum_afresh(sets, ordering, 0, len(used) - 1)
    return accepted


@inlined
def _metropolis_moves(proposals: Rows, work: Workspace, dag: Carried | None, stream: Bits) -> None:
    sets, ordering, used = work.sets, work.ordering, work.selection.used
    for address in proposals:
        copy_ordering(ordering, work.before)
        first, last = propose(address, ordering.order, stream)
        for place in range(first, last + 1):
            ordering.position[ordering.order[place]] = place
        odds, block = sum_afresh(sets, ordering, first, last), ordering.order[first : last + 1]
        accept(sets, used, ordering, work.before, dag, block, odds, stream)


@inlined
def _relocations(
    movers: Rows,
    plan: Plan,
    work: Workspace,
    dag: Carried | None,
    is_between: bool,
    edge: Floats,
    stream: Bits,
) -> None:
    sets, ordering, intervals = work.sets, work.ordering, work.intervals
    for mover in movers:
        if dag is not None:
            copy_ordering(ordering, work.before)
        relocate(sets, work.inverted, ordering, intervals, mover, 1.0, plan.jitter, stream)
        if dag is None:
            weigh_movers_sets(sets, intervals)
            times_counted = float(plan.visits[mover] if is_between else 1)
            add_mover_edges(sets, intervals, mover, times_counted, edge)
        else:
            touched, count = intervals.child, intervals.counts[CHILDREN]
            touched[count] = mover
            renew_order(ordering)
            used = work.selection.used
            accept(sets, used, ordering, work.before, dag, touched[: count + 1], 0.0, stream)
    renew_order(ordering)


@inlined
def _measure(
    plan: Plan,
    info: Info,
    work: Workspace,
    is_noted: bool,
    share: float,
    edge: Floats,
    markov: Floats,
    stream: Bits,
) -> None:
    """Add the features that no move has added, and keep the DAG in the state."""
    sets, ordering, shares, selection = work.sets, work.ordering, work.shares, work.selection
    used, given_dag = selection.used, len(plan.dag_pairs) > 0
    edge = edge[: 0 if given_dag or len(plan.movers) else len(edge)]
    listed = 0
    for child in range(len(used)):
        total = list_fitting(sets, child, ordering.position, ordering.position[child], ANY, shares)
        ordering.total[child] = ordering.peak[child] = total
        for index in range(shares.length[0] if is_noted else 0):
            origin = selection.origin[shares.rows[index]]
            if origin >= 0:
                info.relevance[origin] += shares.values[index] / shares.whole[0]
        if given_dag:
            shares.rows[0], shares.values[0], shares.length[0] = used[child], shares.whole[0], 1
        used[child] = draw_listed(shares, stream)
        selection.used_origin[child] = selection.origin[used[child]]
        listed = add_family(sets, shares, child, listed, share, edge)
    add_markov(shares, listed, share, markov)


@inlined
def _write_draw(target: Target, work: Workspace, block: Block, place: int) -> None:
    members, used = work.sets.members, work.selection.used
    block.log_score[place] = log_weight_of_dag(target, work.selection, work.sets)
    for child in range(len(used)):
        block.orders[place, child] = work.ordering.order[child]
        for slot in range(block.dags.shape[2]):
            if members[used[child], slot] < len(used):
                block.dags[place, child, slot] = members[used[child], slot]
