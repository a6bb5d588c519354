"""Leaps that cover every variable, to reach modes that no chain is in, and when they are enough."""

import numpy as np

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.inference.mcmc.chain import State
from ordermcmc.inference.mcmc.order import groups
from ordermcmc.inference.mcmc.order.costs import Costs
from ordermcmc.inference.mcmc.order.guides import Seen
from ordermcmc.inference.mcmc.order.leaps import WIDEST_EXCURSION, Leaps

NEIGHBOURHOOD = 16
WIDEST_WHOLE_JUMP = 64

# Beside the step's other work.
EXCURSION_SHARE, JUMP_SHARE, LAST_EXCURSION_SHARE = 0.1, 0.1, 3.0

ROUND_TRIPS = 20
TRIES_WORTH_A_TRIP = 10


def add_surveys(
    leaps: Leaps, affinity: Floats, seen: Seen, other_work: float, rng: np.random.Generator
) -> None:
    n, everyone = len(affinity), [np.arange(len(affinity))]
    parts = groups.cover(affinity, NEIGHBOURHOOD, rng) if n > WIDEST_EXCURSION else []
    leaps.add_excursions(parts or everyone, EXCURSION_SHARE * other_work)
    leaps.add_jumps(parts + everyone * (n <= WIDEST_WHOLE_JUMP), seen, JUMP_SHARE * other_work)


def excursions_by_variable(states: list[State], counter: str) -> Floats:
    """How many were "tried" or "accepted" with each variable in the group, over all chains."""
    first = states[0]
    counts = sum(state[counter][: len(first["moves"])] for state in states)
    sizes = np.diff(first["start"])
    return np.bincount(first["group"], np.repeat(counts, sizes), len(first["order"])).astype(float)


def lacks_round_trips(states: list[State]) -> Bools:
    """An excursion that is refused is weaker evidence than one that comes back, but is some."""
    tries = excursions_by_variable(states, "tried") / TRIES_WORTH_A_TRIP
    return np.maximum(excursions_by_variable(states, "accepted"), tries) < ROUND_TRIPS


def hasten_round_trips(states: list[State], costs: Costs) -> None:
    """Give most of the work to the excursions of the variables that still lack them."""
    first, is_short = states[0], lacks_round_trips(states)
    heated = np.split(first["group"], first["start"][1:-1])
    is_needed = np.array([is_short[group].any() for group in heated])
    each = 2 * first["moves"] * [costs.sweep(group) / len(group) for group in heated]
    work = LAST_EXCURSION_SHARE * first["planned_cost"] * is_short.any()
    for state in states:
        state["rate"] = state["planned_rate"].copy()
        state["rate"][: len(heated)] += is_needed * work / max(each @ is_needed, 1)
        state["cost"] = np.array(state["planned_cost"] + work)
