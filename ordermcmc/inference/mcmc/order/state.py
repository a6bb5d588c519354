"""What one order chain holds: its position, the plan of a step, and counts of what steps did."""

from typing import NamedTuple

from ordermcmc.core.arrays import Bits, Floats, Parents
from ordermcmc.core.orders.ordering import Order
from ordermcmc.core.orders.sets import Rows
from ordermcmc.inference.mcmc.chain import Chain
from ordermcmc.inference.mcmc.order.moves.mode_jumps import Jumps
from ordermcmc.inference.mcmc.order.subsample import ActiveSet


class State(NamedTuple):
    """`dag` and `subsample` are as in `Selection`, and `steps[0]` counts the steps."""

    stream: Bits
    steps: Rows
    order: Order
    dag: Rows
    subsample: Rows


class Plan(NamedTuple):
    """A step relocates the `movers` in turn, and so each variable `visits` times.

    A full sweep between restricted ones takes those of `sweep` once instead. Under DAG weighting,
    the DAG then moves at each of the `dag_pairs`. A step falls into `rounds`, each of which
    ends with the closed forms. Periods are in steps.
    """

    movers: Rows
    sweep: Rows
    visits: Rows
    dag_pairs: Rows
    jumps: Jumps
    rounds: int
    active: ActiveSet
    full_period: int
    subsample_period: int
    jitter: float


class Effort(NamedTuple):
    """What brings the slow `pairs`, which have this `difficulty`, to the variance `goal`."""

    by_variable: Floats
    pairs: Rows
    difficulty: Floats
    goal: float


class Params(NamedTuple):
    """The `plan` of a step and its cost, and what the next adaptation builds on."""

    plan: Plan
    cost: float
    effort: Effort
    references: Parents


class Info(NamedTuple):
    """`jumps[0]` counts those accepted. Undominated sets have a `relevance` if that is wanted."""

    jumps: Rows
    relevance: Floats


OrderChain = Chain[State, Params, Info]
