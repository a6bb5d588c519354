"""The family scores of one set of independent rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import comb
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtri

from ordermcmc.core.arrays import NO_PARENT, Floats, Ints, Parents, pack_parents
from ordermcmc.core.memo import Memo
from ordermcmc.models.flexible import constants
from ordermcmc.models.flexible.scoring.conditional import Blocks, GrowingFit, TermTable
from ordermcmc.models.flexible.scoring.large_families import Scoring, score_families, score_subsets
from ordermcmc.models.flexible.scoring.penalties import approximation_penalties, link_penalties
from ordermcmc.models.flexible.scoring.symmetric import SetFunction
from ordermcmc.models.flexible.terms.expansion import Expansion, Factors
from ordermcmc.models.flexible.terms.margins import is_nominal
from ordermcmc.models.flexible.terms.relevance import Relevance
from ordermcmc.models.gaussian.scatter import whitening

NOTHING_LEFT = 1e-9
FLAT_PRIOR = 1e-6
"""A ridge that only keeps collinear terms apart."""

MOSTLY_NEW = 0.75
"""A series is persistent if its past leaves less than this share of its variance."""

MOST_SETS, MOST_FURTHER = 15_000, 2
"""The core grows by up to so many parents, while g has no more values than that."""

MOST_WORDS = 1 << 24
"""Of the memo of g. A full one is replaced."""

_Block = tuple[float, tuple[int, ...], Ints, Floats]


class Score:
    """`gram` has the covariances of the expansion's terms. The covariates' are regressed out."""

    def __init__(
        self, expansion: Expansion, relevance: Relevance, gram: Floats, rows: float
    ) -> None:
        self.expansion, self.constants = expansion, constants.CHOSEN
        columns = relevance.design.columns
        gram, rank = _given(gram, expansion.all_terms(range(relevance.design.nodes, len(columns))))
        rows = max(rows - 1 - rank, 0.0)
        # A normal likelihood would credit a label that others decide with more than its entropy.
        ceilings = [
            margin.entropy + NOTHING_LEFT if is_nominal(own) else np.inf
            for own, margin in zip(columns, expansion.margins, strict=True)
        ]
        self.model = TermTable(
            gram,
            rows,
            expansion.first,
            expansion.main,
            relevance.floors,
            np.array(ceilings),
            np.array([own.past[1] > 0 for own in columns]),
            np.argsort(np.argsort(-relevance.closeness, axis=1, kind="stable"), axis=1),
            link_penalties(relevance, rows),
            blocks := _blocks(expansion, relevance, max(rows, 1.0)),
        )
        self.curve_error = approximation_penalties(relevance, rows)
        self._scale = self.constants.weak_link + self.curve_error
        widths = np.sort(np.diff(blocks.begin[blocks.start], axis=1), axis=1)
        self._core = _core_size(relevance.design.nodes)
        self._sort_keys = np.pad(0.5**self.model.rank, ((0, 0), (0, 1)))  # Padding adds 0.
        self._most_terms = widths[:, ::-1].cumsum(axis=1).max(axis=0)

    def of_families(self, children: Ints, parents: Parents, trust: float = np.inf) -> Floats:
        """They are taken in the order of their closest parents, so that neighbours begin alike."""
        scores, sets = np.empty(len(children)), np.array(parents, np.int16, order="C")
        turns = np.argsort(self._sort_keys[children[:, None], sets].sum(axis=1) - 2 * children)
        scoring = self._scoring(sets.shape[1], trust)
        score_families(scoring, children.astype(np.int64), sets, turns[::-1].copy(), scores)
        return scores

    def of_subsets(
        self, child: int, candidates: Ints, others: Ints, promise: Floats, trust: float
    ) -> Floats:
        """By [subset of the candidates as bits, none or one of the others]."""
        scores = np.full((2 ** len(candidates), 1 + len(others)), -np.inf)
        places = 0 * self.model.width
        places[candidates] = scores.shape[1] << np.arange(len(candidates))
        places[others] = 1 + np.arange(len(others))
        pool = np.flatnonzero(places)
        pool = pool[self.model.rank[child, pool].argsort()]
        scoring = self._scoring(len(candidates) + 1, trust)
        score_subsets(scoring, int(child), pool, places, promise, scores)
        return scores

    def partial_correlation(self, child: int, other: int, given: Sequence[int]) -> float:
        """That of two single terms with this pair's chi-square or, if it is more, its evidence."""
        ends, controls = self.expansion.main_terms([child, other]), self.expansion.all_terms(given)
        terms, width = np.append(ends, controls), self.model.width[child]
        left, rank = _given(self.model.gram[np.ix_(terms, terms)], np.arange(len(ends), len(terms)))
        one, two = slice(width), slice(width, len(ends))
        roots = [whitening(left[own, own], 1e-6) for own in (one, two)]
        squares, rows = (
            (roots[0].T @ left[one, two] @ roots[1]) ** 2,
            max(self.model.rows - rank, 1),
        )
        chance = chdtrc(max(squares.size, 1), rows * squares.sum())
        straight = ndtri(chance / 2) ** 2 / rows if chance > 1e-200 else squares.sum()
        gain = self.of_families(np.full(2, child), pack_parents([[*given, other], given])) @ [1, -1]
        return float(np.sqrt(np.clip(max(straight, -np.expm1(-2 * gain / rows)), 0, 1)))

    def _scoring(self, most_parents: int, trust: float) -> Scoring:
        core = self._core * (trust > 0)
        if self._memo.is_full:
            vars(self).pop("_memo", None)
        small, large = (
            GrowingFit.of(self.model, size, self._most_terms[: size + 1].max())
            for size in (core, most_parents)
        )
        members, given, parents = np.empty((3, max(core, most_parents) + 1), np.int64)
        values, best_orders = np.zeros((2 << core, core + 2)), self.constants.best_orders
        g = SetFunction(
            self._scale,
            best_orders,
            self.constants.least_left,
            self._memo,
            members,
            values,
            given,
            small,
        )
        (totals, lost), in_core = np.empty((2, len(parents))), np.empty(len(self.curve_error))
        return Scoring(
            self.model,
            g,
            self.curve_error,
            float(trust),
            core,
            parents,
            large,
            totals,
            in_core,
            lost,
        )

    @cached_property
    def _memo(self) -> Memo:
        nodes, sizes = len(self.model.blocks.start), range(1, self._core + 2)
        return Memo.of(min(sum(2 * (k + 3) * comb(nodes, k) for k in sizes), MOST_WORDS))

    def __getstate__(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if name != "_memo"}


def _core_size(nodes: int) -> int:
    """A narrow table affords a larger core, and so fewer of its scores depend on the ranks."""
    least = constants.CHOSEN.core
    sets = np.cumsum([comb(nodes, size) for size in range(least + MOST_FURTHER + 2)])
    return least + int(np.count_nonzero(sets[least + 2 :] <= MOST_SETS))


def _given(gram: Floats, terms: Ints) -> tuple[Floats, int]:
    """The covariances given those terms, and the latter's rank."""
    explained = gram[:, terms] @ whitening(gram[np.ix_(terms, terms)], NOTHING_LEFT)
    return gram - explained @ explained.T, explained.shape[1]


def _blocks(expansion: Expansion, relevance: Relevance, rows: float) -> Blocks:
    """Main terms have a flat prior, and their Occam factor is among the penalties.

    Persistent series fit one another by chance in any shape. So such a child's curves and products
    of present columns also need its own last value among the parents.
    """
    nodes, alone = relevance.design.nodes, (NO_PARENT, NO_PARENT)
    columns = relevance.design.columns
    mains = [expansion.main_terms([parent]) for parent in range(nodes)]
    lines: list[_Block] = [(1.0, alone, own, np.full(len(own), FLAT_PRIOR)) for own in mains]
    start, blocks = np.zeros((nodes, nodes + 1), np.int64), list[_Block]()
    for child in range(nodes):
        offered = [[own] for own in lines]
        is_persistent = relevance.new_shares[child] < MOSTLY_NEW
        last = {j for j in range(nodes) if columns[j].past == (columns[child].name, 1)}
        for factors, chance, terms, variances in _nonlinear_blocks(expansion, relevance, child):
            needed = {own for own in factors if own < nodes}  # A covariate is always there.
            if is_persistent and len(needed) < 3 and not all(columns[j].past[1] for j in needed):
                needed |= last
            for parent in needed:
                partners = (*needed - {parent}, *alone)[:2]
                offered[parent].append((chance, partners, terms, 1 / rows / variances))
        start[child] = len(blocks) + np.cumsum([0, *map(len, offered)])
        blocks += [block for own in offered for block in own]
    chances, needs, *entries = zip(*blocks, strict=True)
    begin = np.cumsum([0, *map(len, entries[0])])
    return Blocks(start, np.array(chances), np.array(needs), begin, *map(np.concatenate, entries))


def _nonlinear_blocks(
    expansion: Expansion, relevance: Relevance, child: int
) -> Iterator[tuple[Factors, float, Ints, Floats]]:
    """The columns, prior probability, terms and prior variances of each curve and product."""
    variances = relevance.term_variances[child] * ~relevance.is_main
    for parent in np.unique(relevance.owner[variances > 0]).tolist():
        own = np.flatnonzero(variances * (relevance.owner == parent))
        terms = expansion.first[parent] + relevance.place[own]
        yield (parent,), constants.CHOSEN.curve_chance, terms, variances[own]
    for factors, variance in sorted(relevance.products[child].items(), key=lambda own: -own[1]):
        if factors in expansion.block_of:  # The trend has none.
            terms = expansion.of_block(expansion.block_of[factors])
            yield factors, constants.CHOSEN.product_chance, terms, np.full(len(terms), variance)
