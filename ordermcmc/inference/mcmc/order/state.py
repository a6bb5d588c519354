"""What one order chain holds: its position, the plan of a step, and counts of what steps did."""

from typing import NamedTuple

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.inference.mcmc.order.moves.mode_jumps import Jumps
from ordermcmc.inference.mcmc.order.moves.tempered import Transitions
from ordermcmc.inference.mcmc.order.ordering import Order
from ordermcmc.inference.mcmc.order.sets import Members, Rows
from ordermcmc.inference.mcmc.order.subsample import ActiveSet


class State(NamedTuple):
    """`dag` and `subsample` are as in `Selection`, and `steps[0]` counts the steps.

    A kind of block move is due whenever its `credit`, which grows by its rate, reaches 1.
    """

    stream: Bits
    steps: Rows
    order: Order
    dag: Rows
    subsample: Rows
    credit: Floats


class Scan(NamedTuple):
    """A step relocates the `movers` in turn, and each variable `visits` times in all.

    A full sweep between restricted ones takes each variable of `sweep` once instead. Under DAG
    weighting, the DAG then moves at each of the `dag_pairs`.
    """

    movers: Rows
    sweep: Rows
    visits: Rows
    dag_pairs: Rows


class Periods(NamedTuple):
    """Every so many steps comes a full sweep, a new subsample, and a pilot run (0 for none)."""

    full: int
    subsample: int
    pilot: int


class Plan(NamedTuple):
    """`rate` is the block moves a step, by kind: first the transitions, then the jumps."""

    scan: Scan
    transitions: Transitions
    jumps: Jumps
    rate: Floats
    active: ActiveSet
    periods: Periods
    jitter: float


class Info(NamedTuple):
    """Counts by kind of block move, and each undominated set's `relevance` if that is wanted.

    `ends[i, slot]` is the parents of the transitions' i-th variable after a recent round trip.
    """

    accepted: Rows
    returned: Rows
    ends: Members
    relevance: Floats
