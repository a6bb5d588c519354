"""What every engine returns: numbers about numbered variables, without labels."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ordermcmc.core.arrays import Floats, Ints, Parents


class Feature(NamedTuple):
    """Probabilities by [source, target], and their Monte Carlo standard errors.

    The error is 0 for an exact value, and NaN where the method claims none.
    """

    probability: Floats
    mcse: Floats


@dataclass(frozen=True)
class Draws:
    """DAGs that stand for the posterior, as (chains, draws, variables, width).

    Draws of one chain are in sequence, and correlated unless `independent`. With `weights`,
    (chains, draws) and summing to 1, they are a weighted list of distinct DAGs instead.
    `orders` is (chains, draws, variables): the variables from first to last.
    """

    dags: Parents
    orders: Ints | None = None
    weights: Floats | None = None
    independent: bool = False


@dataclass(frozen=True)
class Estimates:
    """An engine's answer.

    `features` holds those that the engine knows better than its draws do: always "edge" and
    "link" (an edge either way), and often "markov". Any other is counted from the draws.
    `traces` are (chains, steps) series for ArviZ: "log_score", and features named as in
    "edge[3,5]". `diagnostics` holds only what JSON can.
    """

    features: dict[str, Feature]
    draws: Draws
    converged: bool
    traces: dict[str, Floats] = field(default_factory=dict)
    diagnostics: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    log_evidence: float | None = None
    best_dag: Parents | None = None
    interrupted: bool = False

    def doubted(self, doubt: str) -> "Estimates":
        doubts = [doubt, *self.diagnostics.get("doubts", ())]
        return replace(self, converged=False, diagnostics=self.diagnostics | {"doubts": doubts})
