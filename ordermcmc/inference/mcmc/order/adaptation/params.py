"""An order chain's parameters."""

from typing import NamedTuple

from ordermcmc.core.arrays import Floats, Parents
from ordermcmc.inference.mcmc.chain import Chain
from ordermcmc.inference.mcmc.order.adaptation.scan import Effort
from ordermcmc.inference.mcmc.order.state import Info, Plan, State


class Params(NamedTuple):
    """The `plan` of a step and its cost, and what the next window's adaptation builds on.

    The mode check may raise the rates and the cost above the `usual` ones.
    """

    plan: Plan
    cost: float
    usual_rate: Floats
    usual_cost: float
    effort: Effort
    references: Parents


OrderChain = Chain[State, Params, Info]
