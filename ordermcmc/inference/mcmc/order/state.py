"""What one order chain holds: its position, the plan of a sweep, and counts of what sweeps did."""

from typing import NamedTuple

from ordermcmc.core.arrays import Bits, Floats, Parents
from ordermcmc.inference.mcmc.chain import Chain
from ordermcmc.inference.mcmc.order.moves.mode_jumps import Jumps
from ordermcmc.inference.mcmc.order.strata import ActiveSet
from ordermcmc.orders.replicas import Order
from ordermcmc.orders.sets import Rows


class State(NamedTuple):
    """The replicas' `orders`, and by [child, replica] the rows of the DAGs drawn in them.

    `lane_streams` serve the moves that all replicas make at once, and `sweeps[0]` counts.
    """

    stream: Bits
    lane_streams: Bits
    sweeps: Rows
    orders: Order
    dag: Rows


class Plan(NamedTuple):
    """A sweep makes the `moves` in turn, and then the jumps. One in `full_period` is full.

    A move is a variable to relocate or, under DAG weighting, a pair whose parents are drawn.
    """

    moves: Order
    jumps: Jumps
    active: ActiveSet
    full_period: int
    jitter: float


class Barriers(NamedTuple):
    """The `pairs` of variables whose features have been slow, by falling `difficulty`."""

    pairs: Rows
    difficulty: Floats


class Params(NamedTuple):
    """The `plan` of a sweep and its cost, and what the next adaptation builds on."""

    plan: Plan
    cost: float
    barriers: Barriers
    references: Parents


class Info(NamedTuple):
    """`counts` has the sweeps and the accepted jumps. Strata have a `relevance` if that is wanted.

    By [child, replica], `signatures` sums over the sweeps a hash of the parents, from 0 to 1.
    """

    counts: Rows
    relevance: Floats
    signatures: Floats


SWEEPS, JUMPS = range(2)

OrderChain = Chain[State, Params, Info]
