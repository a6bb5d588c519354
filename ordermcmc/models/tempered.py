"""A score raised to a power, as if each row were only a fraction of one."""

from collections.abc import Sequence

from ordermcmc.core.arrays import Floats, Ints, Parents
from ordermcmc.models.interface import LocalPosterior
from ordermcmc.models.scorer import Scorer


class TemperedScorer(Scorer):
    """Its fits are still those of all the rows."""

    def __init__(self, whole: Scorer, power: float) -> None:
        super().__init__(whole.design, whole.options)
        self.whole, self.power, self.cost = whole, power, whole.cost
        self.most_parents, self.has_joint = whole.most_parents, whole.has_joint

    def fit(self, child: int, parents: Sequence[int]) -> LocalPosterior:
        return self.whole.fit(child, parents)

    def score(self, children: Ints, parents: Parents) -> Floats:
        return self.power * self.whole.score(children, parents)

    def extend(self, child: int, bases: Parents, extras: Ints) -> Floats:
        return self.power * self.whole.extend(child, bases, extras)

    def joint(self, bases: Parents) -> Floats:
        return self.power * self.whole.joint(bases)
