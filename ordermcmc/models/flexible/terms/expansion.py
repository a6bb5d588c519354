"""The terms of a whole table: each column's basis, and some products of columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.dataset import Column
from ordermcmc.models.flexible.terms.margins import Margin

Factors = tuple[int, ...]
"""The columns of a product, in rising order."""

MOST_PRODUCT_TERMS = 16


@dataclass(frozen=True, eq=False)
class Expansion:
    """A *block* is a column's basis or, after all those, the products of some main terms."""

    margins: tuple[Margin, ...]
    crossed: tuple[Factors, ...] = ()

    @cached_property
    def main(self) -> Ints:
        return np.array([margin.main for margin in self.margins])

    @cached_property
    def first(self) -> Ints:
        """Where each block's terms begin, and then where the last one ends."""
        products = [self.main[list(own)].prod() for own in self.crossed]
        return np.cumsum([0, *(len(margin.terms) for margin in self.margins), *products])

    @cached_property
    def block_of(self) -> dict[Factors, int]:
        return {own: block for block, own in enumerate(self.crossed, len(self.margins))}

    def as_plain(self, column: int) -> "Expansion":
        """With all that column's terms as main ones. What a trend misses is for lags to explain."""
        margins, terms = list(self.margins), len(self.margins[column].terms)
        margins[column] = replace(margins[column], main=terms, responses=terms)
        return Expansion(tuple(margins), tuple(own for own in self.crossed if column not in own))

    def of_mains(self) -> "Expansion":
        return Expansion(tuple(own.mains for own in self.margins))

    def of_block(self, block: int) -> Ints:
        return np.arange(self.first[block], self.first[block + 1])

    def of_pair(self, first: int, second: int) -> Ints:
        """Their products, with the second's terms changing fastest."""
        block = self.of_block(self.block_of[min(first, second), max(first, second)])
        return block if first < second else block.reshape(self.main[second], -1).T.ravel()

    def main_terms(self, columns: Sequence[int]) -> Ints:
        return _joined([self.of_block(column)[: self.main[column]] for column in columns])

    def all_terms(self, columns: Sequence[int]) -> Ints:
        """Their bases, and the products among them."""
        products = filter(None, map(self.block_of.get, factors_among(columns)))
        return _joined([self.of_block(block) for block in (*columns, *products)])

    def terms(self, columns: Sequence[Column]) -> Floats:
        """By [term, row]."""
        terms = np.empty((self.first[-1], len(columns[0].values)))
        for block, (margin, column) in enumerate(zip(self.margins, columns, strict=True)):
            terms[self.of_block(block)] = margin.at(column.values, column.censored)
        for own, block in self.block_of.items():
            terms[self.of_block(block)] = self.product(own, terms)
        return terms

    def product(self, factors: Factors, terms: Floats) -> Floats:
        return reduce(products, (terms[self.main_terms([column])] for column in factors))


def factors_among(columns: Sequence[int]) -> list[Factors]:
    return [own for size in (2, 3) for own in combinations(sorted(columns), size)]


def products(first: Floats, second: Floats) -> Floats:
    """Each term of the first with each of the second. The other axes broadcast."""
    every = first[:, None] * second
    return every.reshape(len(first) * len(second), *every.shape[2:])


def _joined(parts: list[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, int), *parts])
