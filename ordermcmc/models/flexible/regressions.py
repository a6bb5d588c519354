"""A complete table, expanded into terms, on which any column can be regressed on any others."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.design import Design
from ordermcmc.models.flexible.blocks import Moments, new_work
from ordermcmc.models.flexible.dependence import weigh
from ordermcmc.models.flexible.expansion import covariance
from ordermcmc.models.flexible.margins import standardised
from ordermcmc.models.flexible.screen import Screen, spread_rows
from ordermcmc.models.rows import RowSummaries

CHECKED_ROWS = 4096


class Regressions:
    """`seen` is as in `Moments`. `terms` are standardised, by `centres` and `spreads`.

    `work` follows the time spent in `weigh`, at about 1e10 a second.
    """

    def __init__(self, design: Design, seen: Floats | None = None) -> None:
        self.design, self.weights = design, design.dataset.row_weights()
        screen, shares = Screen(design.columns, self.weights), self.weights / self.weights.sum()
        self.expansion = screen.expansion()
        self.affinity, self.moves_spread = screen.affinity, screen.moves_spread
        self.by_product = screen.by_product
        self.seen = np.ones_like(self.affinity) if seen is None else seen
        self.terms = self.expansion.terms(design.columns)
        self.centres = self.terms @ shares
        self.terms -= self.centres[:, None]
        self.spreads = np.sqrt(np.einsum("tr,tr,r->t", self.terms, self.terms, shares) + 1e-12)
        self.terms /= self.spreads[:, None]
        self.work = 0
        self.moments = RowSummaries(design.dataset, self._moments)

    @cached_property
    def canonical_order(self) -> Ints:
        """The columns in an order that depends on their values alone, not on their places."""
        expansion, gram = self.expansion, covariance(self.terms, self.weights)
        owner = np.repeat(np.arange(len(expansion.main)), expansion.main)
        mains = expansion.main_terms(range(len(expansion.main)))
        linked = np.bincount(owner, (gram[np.ix_(mains, mains)] ** 2).sum(1), len(expansion.main))
        kurtosis = [standardised(m.knots, m.shares) ** 4 @ m.shares for m in expansion.margins]
        return np.lexsort(np.round([kurtosis, linked], 4))

    def weigh(
        self,
        child: int,
        parents: Sequence[int],
        others: Sequence[int] | Ints,
        is_checked: bool = True,
    ) -> tuple[Floats, float]:
        """The log Bayes factor of each other column as a parent, given the parents but itself.

        Also what the parents add to the log likelihood of one of the child's rows.
        """
        moments = self.moments.of(child)
        given = np.array(self.design.regressors(child, parents), np.int64)
        widest = 2 * self._widest * (len(given) + 1) + self._products(len(given) + 2)
        work = new_work(min(widest, len(moments.gram)), len(moments.shares))
        found, rest = np.empty(len(others)), np.empty(len(given), np.int64)
        tried = np.array(others, np.int64)
        gain, controls = weigh(moments, work, int(child), given, tried, is_checked, rest, found)
        self.work += (len(others) + 4) * (controls + 32) ** 3
        return found, gain

    def slopes(self, child: int, response: Floats, predictors: Ints) -> Floats:
        """Least squares in the child's rows, for a response that is a combination of terms."""
        gram = self.moments.of(child).gram
        inverse = np.linalg.pinv(gram[np.ix_(predictors, predictors)], 1e-10, hermitian=True)
        return inverse @ (gram[predictors] @ response)

    @cached_property
    def _widest(self) -> int:
        return int(np.diff(self.expansion.first).max())

    def _products(self, columns: int) -> int:
        sizes = np.diff(self.expansion.first[len(self.expansion.main) :])
        return int(sizes.max(initial=0)) * columns**2

    def _moments(self, weights: Floats) -> Moments:
        expansion, total = self.expansion, float(weights.sum())
        responses = np.array([margin.responses for margin in expansion.margins])
        mains = self.terms[expansion.main_terms(range(len(responses)))]
        rows = spread_rows(mains, weights, CHECKED_ROWS)
        sample = self.terms[:, rows] - (self.terms @ weights / (total or 1.0))[:, None]
        shares = weights[rows] / weights[rows].sum()
        leverage = np.array(
            [
                (sample[first : first + count] ** 2).sum(axis=0) / max(count, 1)
                for first, count in zip(expansion.first, responses, strict=False)
            ]
        )
        return Moments(
            covariance(self.terms, weights),
            total,
            expansion.first,
            expansion.main,
            responses,
            expansion.block_of_pair,
            self.moves_spread,
            self.seen,
            leverage * shares @ leverage.T,
            np.ascontiguousarray(sample),
            shares,
        )
