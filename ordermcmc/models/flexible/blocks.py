"""Regressions of some terms on others, by elimination in their covariance matrix."""

import math
from typing import NamedTuple, cast

import numpy as np

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.core.compiled import inner

NOTHING_LEFT = 1e-9
STRATA = 128
ZERO = cast(int, np.int64(0))
"""A literal 0 would have Numba compile each step that it is passed to twice."""


class Moments(NamedTuple):
    """The terms' covariances in one child's rows, with what `Expansion` and `Screen` say of them.

    `seen[a, b]` is the share of the evidence on a pair that does not come from imputed cells.
    `overlap[a, b]` is large where the same few rows dominate both columns. `sample` holds some
    rows of the centred terms, whose `shares` sum to 1.
    """

    gram: Floats
    rows: float
    first: Ints
    main: Ints
    responses: Ints
    lags: Ints
    partners: Ints
    moves_spread: Bools
    seen: Floats
    overlap: Floats
    sample: Floats
    shares: Floats


class Work(NamedTuple):
    """`matrix` holds the upper triangle of the covariances of the `terms`."""

    terms: Ints
    matrix: Floats
    picked: Ints
    part: Floats
    line: Floats
    slopes: Floats
    by_row: Floats
    strata: Floats


class Side(NamedTuple):
    """Where a column's main, curved and product terms begin in the work's matrix, and end.

    `known` is the share of its variance that the controls explain, and `misfit` the share of the
    rest that may be their doing too. If they all but fix the column, its curves or its products
    may be mere functions of them, and are not its own at all.
    """

    column: int
    main: int
    curved: int
    products: int
    end: int
    known: float
    misfit: float
    owns_curves: bool
    owns_products: bool


def new_work(terms: int, rows: int) -> Work:
    index, picked = np.empty((2, terms), np.int64)
    matrix, part = np.empty((2, terms, terms))
    line, slopes = np.empty((2, terms + 1))
    by_row, strata = np.empty((3, rows)), np.empty((2, STRATA))
    return Work(index, matrix, picked, part, line, slopes, by_row, strata)


@inner
def append(index: Ints, size: int, begin: int, end: int) -> int:
    for term in range(begin, end):
        index[size + term - begin] = term
    return size + end - begin


@inner
def append_products(moments: Moments, index: Ints, size: int, column: int, others: Ints) -> int:
    for place in range(moments.partners.shape[1]):
        block, has_one, has_other = moments.partners[column, place, 0], False, False
        if block == 0:
            break
        for other in others:
            has_one |= other == moments.partners[column, place, 1]
            has_other |= other == moments.partners[column, place, 2]
        if has_one and has_other:
            size = append(index, size, moments.first[block], moments.first[block + 1])
    return size


@inner
def append_columns(moments: Moments, index: Ints, columns: Ints) -> tuple[int, int]:
    """Start the index with their main terms, and then all their others. Return both ends."""
    first, main, size = moments.first, moments.main, ZERO
    for column in columns:
        size = append(index, size, first[column], first[column] + main[column])
    plain = size
    for place, column in enumerate(columns):
        size = append(index, size, first[column] + main[column], first[column + 1])
        size = append_products(moments, index, size, column, columns[:place])
    return plain, size


@inner
def gather(gram: Floats, index: Ints, size: int, matrix: Floats) -> None:
    for row in range(size):
        for column in range(row, size):
            matrix[row, column] = gram[index[row], index[column]]


@inner
def eliminate(matrix: Floats, begin: int, end: int, size: int) -> int:
    """Regress the later terms on those from `begin` to `end`, and return the latter's rank."""
    rank = 0
    for pivot in range(begin, end):
        line = matrix[pivot]
        if line[pivot] > NOTHING_LEFT:
            rank += 1
            for row in range(pivot + 1, size):
                slope, target = line[row] / line[pivot], matrix[row]
                for column in range(np.uint64(row), np.uint64(size)):
                    target[column] -= slope * line[column]
    return rank


@inner
def log_ratios(work: Work, to: int, responses: int, at: int, end: int, freedom: float) -> None:
    """`line[k]` becomes Wilks's log ratio of the responses at `to` on k predictors from `at` on.

    A predictor adds the log of its pivot without the responses over its pivot after them.
    """
    picked, part, line = work.picked, work.part, work.line
    size = append(picked, append(picked, ZERO, to, to + responses), at, end)
    line[0] = 0.0
    for skipped in (ZERO, responses):
        for row in range(skipped, size):
            for column in range(row, size):
                one, other = picked[row], picked[column]
                part[row, column] = work.matrix[min(one, other), max(one, other)]
        eliminate(part, skipped, size, size)
        for count in range(1, end - at + 1):
            pivot = max(part[responses + count - 1, responses + count - 1], NOTHING_LEFT)
            if skipped:
                # Bartlett's correction. Terms that would use up the rows explain nothing.
                spare = (freedom - count - (responses - 1) / 2) * (freedom > count + responses)
                pivot = line[count - 1] + spare / 2 * math.log(pivot / line[count])
            line[count] = pivot
