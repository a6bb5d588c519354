"""What the knowledge and the structure prior leave each child to choose from."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Parents
from ordermcmc.families.model import Model
from ordermcmc.families.sets import tidy, with_members


class Choices(NamedTuple):
    """An allowed set is `required` and any members of `pool`, whose edge priors are `odds`."""

    child: int
    required: Parents
    pool: Parents
    odds: Floats
    required_odds: float

    def scores(self, model: Model, bases: Parents, extras: Parents) -> Floats:
        """The score of each base with each extra and the required parents.

        It includes the prior on parameters, which does not add up edge by edge.
        """
        bases = with_members(bases, self.required)
        scores = model.scorer.extend(self.child, bases, extras)
        if model.parameter_prior:
            rows, columns = np.nonzero(scores > -np.inf)
            sets = tidy(np.column_stack([bases[rows], extras[columns]]))
            parameters = model.scorer.parameters(np.full(len(sets), self.child), sets)
            scores[rows, columns] += model.parameter_prior * parameters
        return scores

    def log_weights(self, model: Model, bases: Parents) -> Floats:
        """[i, j] is the log weight of `bases[i]`, `pool[j]` and the required parents.

        The bases have no padding. It is -inf where the base holds `pool[j]` already.
        """
        size = len(self.required) + bases.shape[1] + 1
        of_base = model.edge_prior[bases, self.child].sum(axis=1)
        weights = self.scores(model, bases, self.pool)
        weights += (of_base + model.size_prior[size] + self.required_odds)[:, None]
        weights += self.odds
        return weights


def choices_of(model: Model) -> list[Choices]:
    free = ~(model.forbidden | model.required | np.eye(len(model.required), dtype=bool))
    choices = []
    for child, odds in enumerate(model.edge_prior.T):
        required = model.required[:, child].nonzero()[0].astype(np.int16)
        pool = free[:, child].nonzero()[0].astype(np.int16)
        choices.append(Choices(child, required, pool, odds[pool], float(odds[required].sum())))
    return choices
