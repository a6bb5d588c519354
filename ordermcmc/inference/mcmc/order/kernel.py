"""The steps of an order chain. With a carried DAG they compile for DAG weighting."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inlined, inner, kernel
from ordermcmc.inference.mcmc.chain import Block
from ordermcmc.inference.mcmc.order.acceptance import accept, accept_jump, accept_relocation
from ordermcmc.inference.mcmc.order.active_set import note_relevance
from ordermcmc.inference.mcmc.order.carried import Carried, renew_chance
from ordermcmc.inference.mcmc.order.moves.dag import move_dag
from ordermcmc.inference.mcmc.order.moves.intervals import CHILDREN, Intervals, new_intervals
from ordermcmc.inference.mcmc.order.moves.mode_jumps import Frame, jump, new_frame
from ordermcmc.inference.mcmc.order.moves.registry import propose
from ordermcmc.inference.mcmc.order.moves.relocation import (
    add_mover_edges,
    relocate,
    weigh_movers_sets,
)
from ordermcmc.inference.mcmc.order.moves.tempered import Transitions, tempered_transition
from ordermcmc.inference.mcmc.order.ordering import (
    Ordering,
    copy_ordering,
    new_ordering,
    sum_afresh,
)
from ordermcmc.inference.mcmc.order.rao_blackwell import Shares, add_features, new_shares
from ordermcmc.inference.mcmc.order.sets import (
    InvertedIndex,
    Rows,
    Sets,
    draw_fitting,
    empty_index,
    first_fitting,
    index_by_parent,
)
from ordermcmc.inference.mcmc.order.settings import RETURN_BITS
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
        empty_index(n, rows * width, width),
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
    stream, kept = state.stream, 0
    for step in range(block.steps):
        time = state.steps[0]
        is_full = time % plan.periods.full == 0
        is_between = is_full and plan.periods.full > 1
        _choose_sets(target, full if is_full else plan.active, plan, work, time, step == 0, stream)
        _pilot_run(plan, work, dag, time, step == 0, stream)
        for kind in range(len(plan.rate)):
            state.credit[kind] += plan.rate[kind]
        if not is_between:
            _mode_jumps(state, plan, info, work, dag)
        if is_full:
            _tempered_transitions(state, plan, info, work, dag)
        _metropolis_moves(proposals, work, dag, stream)
        is_noted = is_full and len(info.relevance) > 0
        _relocations(plan, info, work, dag, is_between, is_noted, block.edge, stream)
        if dag is not None:
            move_dag(
                work.sets, work.ordering, dag, work.shares, plan.scan.dag_pairs, block.edge, stream
            )
        _measure(plan, info, work, is_noted, block.edge, markov, stream)
        if kept < len(block.keep) and block.keep[kept] == step:
            _write_draw(target, work, block, kept)
            kept += 1
        state.steps[0] += 1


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
    phase, alternates = time % plan.periods.full, plan.periods.full > 1
    age = max(phase - 1, 0) if alternates else time
    is_redrawn = age % plan.periods.subsample == 0
    if is_redrawn:
        redraw_subsample(target, active, work.selection, stream)
    if is_first or (alternates and phase < 2) or (is_redrawn and len(active.strata) > 0):
        gather_sets(target, active, work.selection, work.sets)
        index_by_parent(work.sets, work.inverted)
        sum_afresh(work.sets, work.ordering, np.int64(0), len(work.ordering.order) - 1)


@inlined
def _pilot_run(
    plan: Plan, work: Workspace, dag: Carried | None, time: int, is_first: bool, stream: Bits
) -> None:
    """Anneal from a high temperature if that is due, and see that the DAG fits the order."""
    sets, ordering = work.sets, work.ordering
    is_due = plan.periods.pilot > 0 and time % plan.periods.pilot == 0
    if is_due:
        tempered_transition(
            sets,
            work.inverted,
            ordering,
            work.intervals,
            plan.transitions,
            np.int64(0),
            is_due,
            plan.jitter,
            stream,
        )
    if is_due or time == 0:
        for child in range(len(ordering.order)):
            total = ordering.total[child]
            work.selection.used[child] = draw_fitting(sets, child, ordering.position, total, stream)
    if dag is not None:  # noqa: SIM102  Numba drops the branch only if this test stands alone.
        if is_due or is_first:
            renew_chance(sets.members, dag, ordering)


@inlined
def _mode_jumps(state: State, plan: Plan, info: Info, work: Workspace, dag: Carried | None) -> None:
    sets, ordering, used, stream = work.sets, work.ordering, work.selection.used, state.stream
    start, variables, first_reference, every_reference = plan.jumps
    has_moved = False
    for own in range(len(start) - 1):
        kind = len(plan.transitions.moves) + own
        block = variables[start[own] : start[own + 1]]
        references = every_reference[first_reference[own] : first_reference[own + 1]]
        for _ in range(_take_due(state.credit, kind)):
            copy_ordering(ordering, work.before)
            odds = jump(sets, used, ordering, work.frame, block, references, stream)
            if odds > -np.inf and accept_jump(
                sets, used, ordering, work.before, dag, block, odds, stream
            ):
                info.accepted[kind] += 1
                has_moved = True
    if has_moved:
        sum_afresh(sets, ordering, np.int64(0), len(used) - 1)


@inlined
def _tempered_transitions(
    state: State, plan: Plan, info: Info, work: Workspace, dag: Carried | None
) -> None:
    sets, ordering, stream = work.sets, work.ordering, state.stream
    for kind in range(len(plan.transitions.moves)):
        for _ in range(_take_due(state.credit, kind)):
            copy_ordering(ordering, work.before)
            odds, gain = tempered_transition(
                sets,
                work.inverted,
                ordering,
                work.intervals,
                plan.transitions,
                kind,
                kind < 0,
                plan.jitter,
                stream,
            )
            if gain > -RETURN_BITS:
                _note_end(plan.transitions, kind, sets, ordering, info)
            info.accepted[kind] += accept(sets, ordering, work.before, dag, odds, stream)


@inner
def _note_end(
    transitions: Transitions, kind: int, sets: Sets, ordering: Ordering, info: Info
) -> None:
    slot = info.returned[kind] % info.ends.shape[1]
    info.returned[kind] += 1
    for row in range(transitions.start[kind], transitions.start[kind + 1]):
        heaviest = first_fitting(sets, transitions.variables[row], ordering.position)
        for place in range(info.ends.shape[2]):
            info.ends[row, slot, place] = sets.members[heaviest, place]


@inlined
def _metropolis_moves(proposals: Rows, work: Workspace, dag: Carried | None, stream: Bits) -> None:
    ordering = work.ordering
    for address in proposals:
        copy_ordering(ordering, work.before)
        first, last = propose(address, ordering.order, stream)
        for place in range(first, last + 1):
            ordering.position[ordering.order[place]] = place
        odds = sum_afresh(work.sets, ordering, first, last)
        accept(work.sets, ordering, work.before, dag, odds, stream)


@inlined
def _relocations(
    plan: Plan,
    info: Info,
    work: Workspace,
    dag: Carried | None,
    is_between: bool,
    is_noted: bool,
    edge: Floats,
    stream: Bits,
) -> None:
    sets, ordering, intervals, scan = work.sets, work.ordering, work.intervals, plan.scan
    for mover in scan.sweep if is_between else scan.movers:
        if dag is not None:
            copy_ordering(ordering, work.before)
        relocate(sets, work.inverted, ordering, intervals, mover, 1.0, plan.jitter, stream)
        if dag is None or is_noted:
            weigh_movers_sets(sets, intervals)
        if is_noted:
            origin = work.selection.origin
            note_relevance(
                sets, origin, ordering.position, intervals, work.shares, mover, info.relevance
            )
        if dag is None:
            times_counted = float(scan.visits[mover] if is_between else 1)
            add_mover_edges(sets, intervals, mover, times_counted, edge)
        else:
            touched, count = intervals.child, intervals.counts[CHILDREN]
            touched[count] = mover
            accept_relocation(sets, ordering, work.before, dag, touched, count + 1, stream)


@inlined
def _measure(
    plan: Plan,
    info: Info,
    work: Workspace,
    is_noted: bool,
    edge: Floats,
    markov: Floats,
    stream: Bits,
) -> None:
    """Add the features that no move has added, and keep the DAG in the state."""
    selection, given_dag = work.selection, len(plan.scan.dag_pairs) > 0
    edge = edge[: 0 if given_dag or len(plan.scan.movers) else len(edge)]
    add_features(
        work.sets, work.ordering, work.shares, selection.used, given_dag, edge, markov, stream
    )
    for child in range(len(selection.used)):
        origin = selection.used_origin[child] = selection.origin[selection.used[child]]
        if is_noted and origin >= 0:
            info.relevance[origin] += 1


@inner
def _take_due(credit: Floats, kind: int) -> int:
    due = int(credit[kind])
    credit[kind] -= due
    return due


@inlined
def _write_draw(target: Target, work: Workspace, block: Block, place: int) -> None:
    members, used = work.sets.members, work.selection.used
    block.log_score[place] = log_weight_of_dag(target, work.selection, work.sets)
    for child in range(len(used)):
        block.orders[place, child] = work.ordering.order[child]
        for slot in range(block.dags.shape[2]):
            if members[used[child], slot] < len(used):
                block.dags[place, child, slot] = members[used[child], slot]
