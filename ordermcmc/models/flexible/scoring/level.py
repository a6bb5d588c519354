"""Rows that count as independent: a table's own, or those within or between its clusters."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Parents
from ordermcmc.data.dataset import Dataset
from ordermcmc.models.flexible.scoring.score import Score
from ordermcmc.models.flexible.terms.expansion import Expansion
from ordermcmc.models.flexible.terms.relevance import Relevance
from ordermcmc.models.rows import RowSummaries

MOST_CELLS = 1 << 22
"""Of the terms that are held at once."""


class Moments(NamedTuple):
    centres: Floats
    gram: Floats
    rows: float


class Level:
    """`terms_at` gives the terms of some rows. `thin` makes their weights of the table's.

    Each row has this `worth`.
    """

    def __init__(
        self,
        dataset: Dataset,
        expansion: Expansion,
        relevance: Relevance,
        terms_at: Callable[[Ints], Floats],
        thin: Callable[[Floats], Floats] = np.asarray,
        worth: float = 1.0,
    ) -> None:
        self.expansion, self.relevance = expansion, relevance
        self.terms_at, self.thin, self.worth = terms_at, thin, worth
        self._raw = RowSummaries(dataset, self._raw_moments)
        self.moments = self._raw.then(self._standardised)
        self.scores = self.moments.then(self._score)

    @property
    def centres(self) -> Floats:
        return self._raw.of(None).centres

    @cached_property
    def sds(self) -> Floats:
        """The `moments` of a child's rows are in these units, which are those of all rows."""
        return np.sqrt(self._raw.of(None).gram.diagonal().clip(0) + 1e-12)

    def score(self, children: Ints, parents: Parents, trust: float) -> Floats:
        scores, groups = np.empty(len(children)), self.scores.group[children]
        for group in np.flatnonzero(np.bincount(groups)).tolist():
            own = groups == group if groups.any() else slice(None)
            score = self.scores.of(group)
            scores[own] = score.of_families(children[own], parents[own], trust)
        return scores

    def _raw_moments(self, weights: Floats) -> Moments:
        weights, count = self.thin(weights), self.expansion.first[-1]
        shares, centres, gram = (
            weights / (weights.sum() or 1),
            np.zeros(count),
            np.zeros((count,) * 2),
        )
        for rows in in_blocks(len(weights), count):
            terms = self.terms_at(rows)
            centres += terms @ shares[rows]
            terms *= np.sqrt(shares[rows])
            gram += terms @ terms.T
        gram -= np.outer(centres, centres)
        varies = gram.diagonal() > 1e-12
        return Moments(centres, gram * np.outer(varies, varies), float(weights.sum() * self.worth))

    def _standardised(self, raw: Moments) -> Moments:
        return raw._replace(gram=raw.gram / np.outer(self.sds, self.sds))

    def _score(self, moments: Moments) -> Score:
        return Score(self.expansion, self.relevance, moments.gram, moments.rows)


def in_blocks(rows: int, terms: int) -> list[Ints]:
    return np.array_split(np.arange(rows), 1 + rows * terms // MOST_CELLS)
