"""Which products of columns a child may need."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.models.flexible import constants
from ordermcmc.models.flexible.terms.evidence import clearness, log_bayes_factors
from ordermcmc.models.flexible.terms.expansion import MOST_PRODUCT_TERMS, Factors
from ordermcmc.models.gaussian.scatter import covariance

MOST_FOUND, MOST_LABELS, MOST_NUMBERS = 6, 5, 7
"""Of a child's new products in a round, and of the columns whose products it is offered unseen."""

MOST_WORK = 1.3e9
"""Products are sought among all pairs while a round takes no more multiplications than this."""

MOST_UNSEEN_TERMS = 2500
"""Of the whole table. Memory grows with their square."""

LEAST_UNSEEN = 0.01
"""The prior variance under which an unseen product is not worth its terms."""


class ProductSearch:
    """`mains` are the main terms, by [term, row], of the columns in `owner`."""

    def __init__(
        self, mains: Floats, owner: Ints, widths: Ints, shares: Floats, rows: float
    ) -> None:
        self.mains, self.owner, self.widths = mains, owner, widths
        self.shares, self.rows = shares, rows
        self.correlation = covariance(mains, shares).clip(-0.999, 0.999)
        self.skew = mains**2 * shares @ mains.T

    def in_residuals(
        self, child: int, residuals: Floats, relevance: Floats
    ) -> Iterator[tuple[Factors, float]]:
        """Pairs, with their prior variances. A wide table tries the terms of most `relevance`."""
        count, shares, widths = len(self.widths), self.shares, self.widths
        gains, explained = np.zeros((2, count, count))
        most = max(int(np.sqrt(MOST_WORK / max(self.mains.size, 1))), 12)
        for response in residuals / np.sqrt(residuals**2 @ shares + 1e-9)[:, None]:
            alone = self.mains @ (response * shares)
            near = np.argsort(-(alone**2) - relevance)[:most]
            near = near[self.owner[near] != child]
            pairs, factors, alone = np.ix_(near, near), self.mains[near], alone[near]
            # What the two factors say by themselves is not their interaction.
            slopes = alone[:, None] - self.correlation[pairs] * alone
            additive = slopes / (1 - self.correlation[pairs] ** 2) * self.skew[pairs]
            shared = (factors * (response * shares) @ factors.T - additive - additive.T) ** 2
            squares = (factors * response) ** 2 * shares @ factors.T**2
            cells = self.owner[near, None], self.owner[near]
            np.add.at(gains, cells, self.rows / 2 * shared / np.maximum(squares - shared, 0.1))
            np.add.at(explained, cells, shared)
        terms = np.maximum(np.outer(widths, widths) * widths[child], 1)
        is_narrow = terms <= MOST_PRODUCT_TERMS * widths[child]
        a, b = np.nonzero(np.triu(gains > terms, 1) & is_narrow)
        factor = log_bayes_factors(gains[a, b], terms[a, b], self.rows)
        least = np.sort(factor)[:-MOST_FOUND].max(initial=np.log(count / 4))
        sizes = clearness(factor - least) * np.minimum(explained[a, b] / terms[a, b], 1)
        for pair in np.flatnonzero(sizes):
            yield (int(a[pair]), int(b[pair])), constants.CHOSEN.amplitude * sizes[pair]


def unseen_products(
    nearness: Floats, nonlinearity: float, widths: Ints, is_label: Bools
) -> Iterator[tuple[Factors, float]]:
    """Those of a nonlinear child's closest columns: of any two, and of two labels and a third.

    A regression on all columns may hide them, because it holds the child's own children too.
    """
    of_labels = np.sort(nearness[is_label])[:-MOST_LABELS].max(initial=0)
    of_numbers = np.sort(nearness[~is_label])[:-MOST_NUMBERS].max(initial=0)
    near = nearness - np.where(is_label, of_labels, of_numbers)
    for size in 2, 3:
        for own in map(list, combinations(np.flatnonzero(near > 0).tolist(), size)):
            variance = constants.CHOSEN.heredity * nonlinearity * near[own].prod() ** (1 / size)
            is_offered = 0 < widths[own].prod() <= MOST_PRODUCT_TERMS and variance > LEAST_UNSEEN
            if is_offered and (size == 2 or is_label[own].sum() >= 2):
                yield tuple(own), variance - LEAST_UNSEEN


def least_affordable(offers: list[dict[Factors, float]], widths: Ints) -> float:
    """The prior variance at which the products offered to all children become too many."""
    kept, terms = set[Factors](), 0
    for size, own in sorted(((v, own) for each in offers for own, v in each.items()), reverse=True):
        terms += widths[list(own)].prod() * (own not in kept)
        kept.add(own)
        if terms > MOST_UNSEEN_TERMS:
            return size
    return 0.0
