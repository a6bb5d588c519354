"""The kernel that advances an order chain. With a carried DAG it compiles for DAG weighting."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.inference.mcmc.chain import Block
from ordermcmc.inference.mcmc.order.carried import Carried, log2_chance
from ordermcmc.inference.mcmc.order.closed_forms import Shares, add_closed_forms
from ordermcmc.inference.mcmc.order.dag_moves import move_dag
from ordermcmc.inference.mcmc.order.excursions import Excursions, heat_and_cool
from ordermcmc.inference.mcmc.order.focus import note_relevance
from ordermcmc.inference.mcmc.order.jumps import Frame, Jumps, jump
from ordermcmc.inference.mcmc.order.lineage import set_rates
from ordermcmc.inference.mcmc.order.ordering import Ordering, copy_ordering, sum_afresh
from ordermcmc.inference.mcmc.order.proposals import settle, settle_jump, settle_relocation
from ordermcmc.inference.mcmc.order.relocation import add_mover_edges, relocate, weigh_movers_sets
from ordermcmc.inference.mcmc.order.sets import Holders, Rows, Sets, draw_fitting, index_by_parent
from ordermcmc.inference.mcmc.order.stretches import CHILDREN, Stretches
from ordermcmc.inference.mcmc.order.swaps import swap
from ordermcmc.inference.mcmc.order.thinning import (
    Focus,
    Pool,
    Selection,
    gather_sets,
    log_weight_of_dag,
    pick_again,
)


class Plan(NamedTuple):
    """One step: the variables to relocate, in turn, and the other moves.

    A wide step between narrow ones makes the excursions but no jumps. It relocates each variable
    of `sweep` once, in place of all its `visits`.

    The last four are by kind of leap: first the excursions, then the jumps. A kind is due whenever
    its credit, which grows by its rate each step, reaches 1.
    """

    movers: Rows
    sweep: Rows
    visits: Rows
    dag_pairs: Rows
    swaps: int
    adjacent_swaps: int
    excursions: Excursions
    jumps: Jumps
    rate: Floats
    credit: Floats
    tried: Rows
    accepted: Rows


class Clock(NamedTuple):
    """The steps made so far, and how often one is wide, picks new stand-ins, and anneals.

    Annealing is the second half of the first kind of excursion. It is for warm-up only.
    """

    steps: int
    wide_every: int
    pick_every: int
    anneal_every: int


class Workspace(NamedTuple):
    """What the kernel builds anew from the state on every call."""

    sets: Sets
    holders: Holders
    ordering: Ordering
    before: Ordering
    stretches: Stretches
    shares: Shares
    frame: Frame


@kernel
def run_steps(
    pool: Pool,
    wide: Focus,
    narrow: Focus,
    relevance: Floats,
    selection: Selection,
    work: Workspace,
    dag: Carried | None,
    plan: Plan,
    clock: Clock,
    stream: Bits,
    block: Block,
    markov: Floats,
) -> None:
    """Make the block's steps. `markov` is a flat view of the block's."""
    sets, holders, ordering, before, stretches, shares, frame = work
    n, kept = len(ordering.order), 0
    front, back = np.int64(0), n - 1
    for step in range(block.steps):
        time = clock.steps + step
        phase, has_narrow = time % clock.wide_every, clock.wide_every > 1
        is_wide, is_between = phase == 0, has_narrow and phase == 0
        focus = wide if is_wide else narrow
        must_pick = is_between or (phase - 1 if has_narrow else time) % clock.pick_every == 0
        must_anneal = clock.anneal_every > 0 and time % clock.anneal_every == 0
        if must_pick:
            pick_again(pool, focus, selection, stream)
        if step == 0 or (has_narrow and phase < 2) or (must_pick and len(focus.strata) > 0):
            gather_sets(pool, focus, selection, sets)
            index_by_parent(sets, holders)
            sum_afresh(sets, ordering, front, back)
        if must_anneal:
            heat_and_cool(
                sets, holders, ordering, stretches, plan.excursions, front, must_anneal, stream
            )
        if must_anneal or time == 0:
            for child in range(n):
                total = ordering.total[child]
                selection.used[child] = draw_fitting(sets, child, ordering.position, total, stream)
        if dag is not None:  # noqa: SIM102  Numba drops the branch only if this test stands alone.
            if step == 0 or must_anneal:
                set_rates(sets.members, dag.current, ordering.order)
                dag.log_chance[0] = log2_chance(
                    sets.members, dag.current, ordering.order, ordering.position, dag.by_place
                )

        heated, jumped = len(plan.excursions.moves), 0
        for kind in range(len(plan.rate)):
            plan.credit[kind] += plan.rate[kind]
        for kind in range(heated, len(plan.rate) * (not is_between)):
            first_jumper, jumpers, first_guide, all_guides = plan.jumps
            group = jumpers[first_jumper[kind - heated] : first_jumper[kind - heated + 1]]
            guides = all_guides[first_guide[kind - heated] : first_guide[kind - heated + 1]]
            for _ in range(_take_due(plan, kind)):
                copy_ordering(ordering, before)
                odds = jump(sets, selection.used, ordering, frame, group, guides, stream)
                if odds > -np.inf and settle_jump(
                    sets, selection.used, ordering, before, dag, group, odds, stream
                ):
                    plan.accepted[kind] += 1
                    jumped += 1
        if jumped:
            sum_afresh(sets, ordering, front, back)
        for kind in range(heated * is_wide):
            for _ in range(_take_due(plan, kind)):
                copy_ordering(ordering, before)
                odds = heat_and_cool(
                    sets, holders, ordering, stretches, plan.excursions, kind, kind < 0, stream
                )
                plan.accepted[kind] += settle(sets, ordering, before, dag, odds, stream)

        for move in range(plan.swaps + plan.adjacent_swaps):
            copy_ordering(ordering, before)
            odds = swap(sets, ordering, move >= plan.swaps, stream)
            settle(sets, ordering, before, dag, odds, stream)

        is_noted = is_wide and len(relevance) > 0
        for mover in plan.sweep if is_between else plan.movers:
            if dag is not None:
                copy_ordering(ordering, before)
            relocate(sets, holders, ordering, stretches, mover, 1.0, stream)
            if dag is None or is_noted:
                weigh_movers_sets(sets, stretches)
            if is_noted:
                note_relevance(
                    sets, selection.origin, ordering.position, stretches, shares, mover, relevance
                )
            if dag is None:
                times_counted = float(plan.visits[mover] if is_between else 1)
                add_mover_edges(sets, stretches, mover, times_counted, block.edge)
            else:
                touched, count = stretches.child, stretches.counts[CHILDREN]
                touched[count] = mover
                settle_relocation(sets, ordering, before, dag, touched, count + 1, stream)

        if dag is not None:
            move_dag(sets, ordering, dag, shares, plan.dag_pairs, block.edge, stream)
        given_dag = len(plan.dag_pairs) > 0
        edge = block.edge[: 0 if given_dag or len(plan.movers) else n]
        add_closed_forms(sets, ordering, shares, selection.used, given_dag, edge, markov, stream)
        for child in range(n):
            origin = selection.used_origin[child] = selection.origin[selection.used[child]]
            if is_noted and origin >= 0:
                relevance[origin] += 1
        if kept < len(block.keep) and block.keep[kept] == step:
            _write_draw(sets, selection.used, ordering, block, kept)
            block.log_score[kept] = log_weight_of_dag(pool, selection, sets)
            kept += 1


@inner
def _take_due(plan: Plan, kind: int) -> int:
    due = int(plan.credit[kind])
    plan.credit[kind] -= due
    plan.tried[kind] += due
    return due


@inner
def _write_draw(sets: Sets, used: Rows, ordering: Ordering, block: Block, place: int) -> None:
    for child in range(len(used)):
        block.orders[place, child] = ordering.order[child]
        for slot in range(block.dags.shape[2]):
            if sets.members[used[child], slot] < len(used):
                block.dags[place, child, slot] = sets.members[used[child], slot]
