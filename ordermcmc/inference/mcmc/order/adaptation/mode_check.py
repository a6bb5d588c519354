"""Whether tempered transitions have searched enough for modes that no chain is in.

A transition that cools to an order about as heavy as its start is a *round trip*. Accepted or not,
it has found a mode, and the chain notes that order's heaviest parents. A run may stop only when
every variable has been in enough round trips, and the latest ended in modes that the chains have
visited or could have jumped to. Any other end becomes a reference for the jumps, which weigh it.
"""

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Floats, Parents
from ordermcmc.inference.mcmc.order.adaptation.costs import Costs
from ordermcmc.inference.mcmc.order.adaptation.params import OrderChain
from ordermcmc.inference.mcmc.order.sets import Rows
from ordermcmc.inference.mcmc.order.settings import LAST_TRANSITION_SHARE, ROUND_TRIPS, UNVISITED


def round_trips(chains: list[OrderChain]) -> Floats:
    """For each variable, over all chains."""
    start, variables, _, _ = chains[0].params.plan.transitions
    by_kind = np.sum([chain.info.returned for chain in chains], axis=0)
    return np.bincount(
        variables, np.repeat(by_kind, np.diff(start)), len(chains[0].state.order)
    ).astype(float)


def new_modes(chains: list[OrderChain], edge: Floats) -> list[tuple[Rows, Parents]]:
    """Blocks with their members' parents, where an end has an edge that nothing else has."""
    n, references = len(edge), chains[0].params.references
    is_known = np.vstack([edge > UNVISITED, np.ones(n, bool)])
    is_known[references, np.arange(n)[:, None]] = True
    found = []
    for _, params, info in chains:
        start, variables, _, _ = params.plan.transitions
        is_new = ~is_known[info.ends, variables[:, None, None]].all(axis=2)
        for row, slot in np.argwhere(is_new):
            if not is_known[info.ends[row, slot], variables[row]].all():
                kind = start.searchsorted(row, "right") - 1
                rows = slice(start[kind], start[kind + 1])
                block, ends = variables[rows], info.ends[rows]
                is_known[ends[:, slot], block[:, None]] = True
                parents = ends[:, slot].astype(np.int16)
                found.append((block, np.where(parents == n, NO_PARENT, parents)))
    return found


def hastened(chains: list[OrderChain], costs: Costs) -> list[OrderChain]:
    """Give most of the work to the transitions of the variables that still lack round trips."""
    params, is_short = chains[0].params, round_trips(chains) < ROUND_TRIPS
    start, variables, moves, _ = params.plan.transitions
    heated = np.split(variables, start[1:-1])
    is_needed = np.array([is_short[block].any() for block in heated])
    each = 2 * moves * [costs.sweep(block) / len(block) for block in heated]
    work = LAST_TRANSITION_SHARE * params.usual_cost * bool(is_short.any())
    rate, cost = params.usual_rate.copy(), params.usual_cost + work
    rate[: len(heated)] += is_needed * work / max(each @ is_needed, 1)
    return [
        c._replace(params=c.params._replace(plan=c.params.plan._replace(rate=rate), cost=cost))
        for c in chains
    ]
