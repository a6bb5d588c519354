"""The Dirichlet priors of probability tables: a strength, and how it is shared out."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import gammaln, log_softmax

from ordermcmc.core.arrays import Floats
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.dirichlet.prior_network import PriorJoint
from ordermcmc.models.rows import RowSummaries
from ordermcmc.options.model import ModelOptions

Shares = Callable[[int, tuple[int, ...]], Floats]
"""From a child and its parents to an array by [configuration of the parents, level]."""

STRENGTHS = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0, 2048.0, 2.0**20)
"""What `auto` averages over. Under the last, a table is as good as known to equal its shares."""

PRIOR_ODDS = (*(2 ** (-step / 2) for step in range(7)), 1.0)
"""Of the strengths. A set pays them once and its members each apart, so any that is unlikely
favours links among the columns that need it: rare levels need the first, even labels the last."""

UNTESTED_PAIR = 3.0
"""In nats, what a pair of columns costs under a prior that no rows could contradict."""

MOST_DISCOUNT = 0.02
"""In nats a row. Beyond it, weak priors would let a set with one row a cell beat its margins."""


class DirichletPrior:
    """An entry's pseudo-count is a strength times its share.

    The `rule` for the shares is bdeu, bds, k2, none, or a function that lists them. The strength
    is `ess`, unless that is "auto". Then the evidence of a set of columns is a weighted sum over
    `STRENGTHS`, and a family's is that of its members over that of its parents. The weights are
    taken from `dataset`, and stay as they are for other rows.
    """

    def __init__(self, dataset: Dataset, rule: str | Shares, ess: float | str = 1.0) -> None:
        self.dataset, self.rule = dataset, rule
        is_scaled = rule in ("bdeu", "bds") or isinstance(rule, PriorJoint)
        self.strengths = (1.0,) if not is_scaled else STRENGTHS if ess == "auto" else (float(ess),)
        self._discounts = RowSummaries(dataset, self._margin_gains)

    @classmethod
    def of(cls, score: str, dataset: Dataset, options: ModelOptions) -> "DirichletPrior":
        """The prior of a Dirichlet score."""
        rule = PriorJoint(dataset, options.prior_network) if score == "bde" else score
        return cls(dataset, rule, options.ess)

    def share(self, levels: Any, possible: Any, seen: Any) -> Any:
        """Under a named rule, given the child's levels and the parents' configurations."""
        assert isinstance(self.rule, str)
        if self.rule in ("bdeu", "bds"):
            return 1 / levels / (possible if self.rule == "bdeu" else seen + (seen == 0))
        return float(self.rule == "k2") + 0 * levels

    def shares(self, child: int, parents: tuple[int, ...], possible: int, seen: int) -> Any:
        """One for all of a family's entries, or one for each, by [configuration, level]."""
        if isinstance(self.rule, str):
            return self.share(len(self.dataset.all_columns[child].levels), possible, seen)
        return self.rule(child, parents)

    def by_member(self, child: int | None) -> Floats:
        """By [column, strength], what a member adds to a set's log weight in this child's rows.

        A stronger prior gets no credit for fitting a column's own margin. Otherwise a randomised
        arm, whose margin is even, would lose by any link to an uneven outcome. A last row of
        zeros serves for padding.
        """
        if len(self.strengths) == 1:
            return np.zeros((len(self.dataset.all_columns) + 1, 1))
        return self._discounts.of(child)

    def _margin_gains(self, weights: Floats) -> Floats:
        columns, strengths = self.dataset.all_columns, np.array(self.strengths)
        gains = np.zeros((len(columns) + 1, len(strengths)))
        for number, column in enumerate(columns):
            if levels := len(column.levels):
                # Gaps fall in the first bin.
                counts = np.bincount(column.values + 1, weights, levels + 1)[1:].astype(float)
                evidence = log_rising(strengths, self.shares(number, (), 1, 1), counts[None])
                evidence -= log_rising(strengths, 1.0, counts.sum(keepdims=True))
                best = np.maximum.accumulate(np.nan_to_num(evidence - evidence[0]))
                gains[number] = np.minimum(best, MOST_DISCOUNT * counts.sum())
        return -gains


@lru_cache(maxsize=1024)
def weights_by_size(strengths: tuple[float, ...], largest: int, rows: float) -> Floats:
    """By [size of a set, strength]: the strength's log prior, and the Dirichlet's constant.

    A prior that outweighs the rows would let any even column join any set for nothing. So it pays
    for each pair in the set, in proportion to its say.
    """
    values, sizes = np.array(strengths), np.arange(largest + 1)[:, None]
    if len(values) == 1:
        return np.zeros((len(sizes), 1))
    costs = UNTESTED_PAIR * sizes * (sizes - 1) / 2 * values / (values + rows)
    log_prior = log_softmax(np.log(PRIOR_ODDS) - costs, axis=1)
    return log_prior - gammaln(values + rows) + gammaln(values)


def log_rising(strengths: Floats, shares: Floats | float, counts: Floats) -> Floats:
    """For each strength, Σ log Γ(pseudo-count + count) / Γ(pseudo-count)."""
    seen = counts > 0
    pseudo_counts = np.outer(strengths, np.broadcast_to(shares, counts.shape)[seen])
    return (gammaln(pseudo_counts + counts[seen]) - gammaln(pseudo_counts)).sum(axis=1)
