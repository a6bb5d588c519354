"""The Dirichlet priors of probability tables: a strength, and how it is shared out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ordermcmc.core.arrays import Floats
from ordermcmc.data.design import Design
from ordermcmc.models.dirichlet.prior_network import PriorJoint
from ordermcmc.options.model import ModelOptions

Shares = Callable[[int, tuple[int, ...]], Floats]
"""From a child and its parents to an array by [configuration of the parents, level]."""


@dataclass(frozen=True)
class DirichletPrior:
    """An entry's pseudo-count is `ess` times its share.

    The `rule` for the shares is bdeu, bds, k2, none, or a function that lists them.
    """

    rule: str | Shares = "bdeu"
    ess: float = 1.0

    @classmethod
    def of(cls, score: str, design: Design, options: ModelOptions) -> "DirichletPrior":
        """The prior of a Dirichlet score."""
        if score == "bde":
            return cls(PriorJoint(design.dataset, options.prior_network), options.ess)
        return cls(score, 1.0 if score == "k2" else options.ess)

    def share(self, levels: Any, possible: Any, seen: Any) -> Any:
        """Under a named rule, given the child's levels and the parents' configurations."""
        assert isinstance(self.rule, str)
        if self.rule in ("bdeu", "bds"):
            return 1 / levels / (possible if self.rule == "bdeu" else seen + (seen == 0))
        return float(self.rule == "k2") + 0 * levels
