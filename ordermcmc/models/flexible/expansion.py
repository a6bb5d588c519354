"""The terms of a whole table: each column's series, and some products of pairs of columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.dataset import Column
from ordermcmc.models.flexible.margins import Margin


@dataclass(frozen=True, eq=False)
class Expansion:
    """A *block* is a column's series or, after all those, the products of a pair's main terms."""

    margins: tuple[Margin, ...]
    pairs: tuple[tuple[int, int], ...] = ()

    @cached_property
    def main(self) -> Ints:
        return np.array([margin.main for margin in self.margins])

    @cached_property
    def first(self) -> Ints:
        """Where each block's terms begin, and then where the last one ends."""
        products = [self.main[a] * self.main[b] for a, b in self.pairs]
        return np.cumsum([0, *(len(margin.terms) for margin in self.margins), *products])

    @cached_property
    def block_of_pair(self) -> Ints:
        """By [column, column]. It is 0 for a pair without products."""
        blocks = np.zeros((len(self.margins), len(self.margins)), np.int32)
        for block, (a, b) in enumerate(self.pairs, len(self.margins)):
            blocks[a, b] = blocks[b, a] = block
        return blocks

    def as_plain(self, column: int) -> "Expansion":
        """With all that column's terms as main ones. What a trend misses is for lags to explain."""
        margins, terms = list(self.margins), len(self.margins[column].terms)
        margins[column] = replace(margins[column], main=terms, responses=terms)
        return Expansion(tuple(margins), tuple(pair for pair in self.pairs if column not in pair))

    def of_block(self, block: int) -> Ints:
        return np.arange(self.first[block], self.first[block + 1])

    def of_pair(self, first: int, second: int) -> Ints:
        """Their products, with the second's terms changing fastest."""
        block = self.of_block(self.block_of_pair[first, second])
        return block if first < second else block.reshape(self.main[second], -1).T.ravel()

    def main_terms(self, columns: Sequence[int]) -> Ints:
        return _joined([self.of_block(column)[: self.main[column]] for column in columns])

    def all_terms(self, columns: Sequence[int]) -> Ints:
        """Their series, and the products among them."""
        products = filter(None, (self.block_of_pair[pair] for pair in combinations(columns, 2)))
        return _joined([self.of_block(block) for block in (*columns, *products)])

    def terms(self, columns: Sequence[Column]) -> Floats:
        """By [term, row]."""
        terms = np.empty((self.first[-1], len(columns[0].values)))
        for block, (margin, column) in enumerate(zip(self.margins, columns, strict=True)):
            terms[self.of_block(block)] = margin.at(column.values, column.censored)
        for block, pair in enumerate(self.pairs, len(columns)):
            terms[self.of_block(block)] = products(*(terms[self.main_terms([c])] for c in pair))
        return terms


def products(first: Floats, second: Floats) -> Floats:
    """Each term of the first with each of the second. The other axes broadcast."""
    every = first[:, None] * second
    return every.reshape(len(first) * len(second), *every.shape[2:])


def covariance(terms: Floats, weights: Floats) -> Floats:
    shares = weights / (weights.sum() or 1.0)
    scaled = terms - (terms @ shares)[:, None]
    scaled *= np.sqrt(shares)
    return scaled @ scaled.T


def _joined(parts: list[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, int), *parts])
