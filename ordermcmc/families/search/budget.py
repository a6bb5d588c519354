"""How much may be scored and kept. It counts sets, never seconds, so every machine agrees."""

import math
from dataclasses import dataclass

from ordermcmc.families.model import Model

# Decisions look only at sets above this log ratio, so the pruning asked for does not sway them.
COUNTED = math.log(1e-8)
# A size carries weight if some variable has that many parents with this probability.
WEIGHTY = 0.02


@dataclass(frozen=True)
class Budget:
    """Limits on scoring hold for each size or round, and are divided by the scorer's cost.

    A bound that the user gave is followed further than one that `auto` is trying out.
    """

    pairs: float = 1.5e8
    triples: float = 70e6
    larger: float = 8e6
    asked_for: float = 150e6
    cheap: float = 1e6
    widening: float = 40e6
    probing: float = 12e6
    kept: float = 5e6
    kept_if_asked_for: float = 20e6
    kept_by_candidates: float = 3e6
    bases: int = 1500
    probes: int = 300
    rounds: int = 14
    most_parents: int = 12

    def to_score(self, size: int, is_auto: bool, cost: float) -> float:
        """The most families of one size that are scored in full."""
        if size == 1:
            return math.inf
        if is_auto:
            return {2: self.pairs, 3: self.triples}.get(size, self.larger) / cost
        return max((self.pairs if size == 2 else self.asked_for) / cost, self.cheap)

    @staticmethod
    def per_child(families: float, model: Model, fewest: int, most: int) -> int:
        """How many of each child's sets can be tried with every variable."""
        affordable = families / model.scorer.cost / model.design.nodes**2
        return int(min(max(affordable, fewest), most))

    def to_keep(self, is_auto: bool) -> float:
        return self.kept if is_auto else self.kept_if_asked_for
