"""A chain's plan for one step, as arrays in its state."""

import numpy as np

from ordermcmc.inference.mcmc.chain import State
from ordermcmc.inference.mcmc.order.costs import Visits
from ordermcmc.inference.mcmc.order.excursions import Excursions
from ordermcmc.inference.mcmc.order.jumps import Jumps
from ordermcmc.inference.mcmc.order.leaps import Leaps
from ordermcmc.inference.mcmc.order.sets import Rows
from ordermcmc.inference.mcmc.order.steps import Plan


def new_plan(visits: Visits, leaps: Leaps, cost: float, rng: np.random.Generator) -> State:
    """Each chain takes the same moves in a sequence of its own."""
    excursions, jumps = leaps.excursions, leaps.jumps
    groups = [rng.permutation(kind.group) for kind in excursions]
    rate = np.array([*(kind.rate for kind in excursions), *(kind.rate for kind in jumps)], float)
    return {
        "movers": _spread(visits.relocations, rng),
        "sweep": rng.permutation(np.flatnonzero(visits.relocations)),
        "visits": visits.relocations,
        "dag_pairs": visits.dag_pairs[_spread(visits.dag_moves, rng)],
        **Excursions(
            start=np.cumsum([0, *map(len, groups)]),
            group=np.concatenate([np.zeros(0, np.int64), *groups]),
            moves=np.array([round(k.sweeps * len(k.group)) for k in excursions], np.int64),
            depth=np.array([kind.depth for kind in excursions], float),
        )._asdict(),
        **Jumps(
            first_jumper=np.cumsum([0, *(len(kind.group) for kind in jumps)]),
            jumpers=np.concatenate([np.zeros(0, np.int64), *(kind.group for kind in jumps)]),
            first_guide=np.cumsum([0, *(len(kind.guides) for kind in jumps)]),
            guides=np.concatenate([k.guides for k in jumps] or [np.zeros((0, 1), np.uint16)]),
        )._asdict(),
        "rate": rate,
        "planned_rate": rate.copy(),
        "cost": np.array(cost),
        "planned_cost": np.array(cost),
        # Kinds take turns, and all chains leap at once, so that no core waits for another.
        "credit": (np.arange(len(rate)) + 0.5) / max(len(rate), 1),
        "tried": np.zeros(len(rate), np.int64),
        "accepted": np.zeros(len(rate), np.int64),
    }


def plan_of(state: State, mix: dict[str, float]) -> Plan:
    variables = len(state["order"])
    return Plan(
        state["movers"],
        state["sweep"],
        state["visits"],
        state["dag_pairs"],
        round(mix["swap"] * variables),
        round(mix["adjacent"] * variables),
        Excursions(*(state[name] for name in Excursions._fields)),
        Jumps(*(state[name] for name in Jumps._fields)),
        *(state[name] for name in ("rate", "credit", "tried", "accepted")),
    )


def _spread(visits: Rows, rng: np.random.Generator) -> Rows:
    """Each number as often as it is visited, evenly spaced."""
    numbers = np.repeat(np.arange(len(visits)), visits)
    turn = np.arange(len(numbers)) - np.repeat(np.cumsum(visits) - visits, visits)
    return numbers[np.argsort((turn + rng.random(len(visits))[numbers]) / visits[numbers])]
