"""Whether tempered transitions have searched enough for modes that no chain is in."""

import numpy as np

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.inference.mcmc.order.adaptation.costs import Costs
from ordermcmc.inference.mcmc.order.adaptation.windows import OrderChain
from ordermcmc.inference.mcmc.order.sets import Rows
from ordermcmc.inference.mcmc.order.settings import (
    LAST_TRANSITION_SHARE,
    ROUND_TRIPS,
    TRIES_WORTH_A_TRIP,
)


def by_variable(chains: list[OrderChain], by_kind: Rows) -> Floats:
    """From a count for each kind of block move, that of the transitions that hold each variable."""
    start, variables, moves, _ = chains[0].params.plan.transitions
    counts = np.repeat(by_kind[: len(moves)], np.diff(start))
    return np.bincount(variables, counts, len(chains[0].state.order)).astype(float)


def lacks_round_trips(chains: list[OrderChain]) -> Bools:
    """A transition that is refused is weaker evidence than one that comes back, but is some."""
    tried = by_variable(chains, np.sum([chain.info.tried for chain in chains], axis=0))
    accepted = by_variable(chains, np.sum([chain.info.accepted for chain in chains], axis=0))
    return np.maximum(accepted, tried / TRIES_WORTH_A_TRIP) < ROUND_TRIPS


def hastened(chains: list[OrderChain], costs: Costs) -> list[OrderChain]:
    """Give most of the work to the transitions of the variables that still lack round trips."""
    params, is_short = chains[0].params, lacks_round_trips(chains)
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
