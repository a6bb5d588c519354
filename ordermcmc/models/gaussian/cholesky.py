"""Cholesky factors of principal submatrices, kept from one set to the next."""

import math
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Whole
from ordermcmc.core.compiled import inner


class CholeskyFactor(NamedTuple):
    """`lower` factors the submatrix on `members`, and holds 1 / pivot on its diagonal.

    `log_det[k]` is the log determinant on the first k members. `members` ends with -1.
    """

    members: Ints
    lower: Floats
    log_det: Floats


def new_factor(size: int) -> CholeskyFactor:
    return CholeskyFactor(
        np.full(size + 1, -1, np.int64), np.zeros((size, size)), np.zeros(size + 1)
    )


@inner
def put_member(
    factor: CholeskyFactor, matrix: Floats, place: Whole, member: Whole, ridge: float
) -> None:
    """Make `member` follow the first `place` members, at no cost if it does already.

    `ridge` is added to its diagonal entry, so collinear members give a finite determinant.
    """
    members, lower, log_det = factor
    if members[place] == member:
        return
    members[place], members[place + 1] = member, -1
    rest = matrix[member, member]
    for column in range(place):
        entry = matrix[members[column], member]
        for earlier in range(column):
            entry -= lower[place, earlier] * lower[column, earlier]
        entry *= lower[column, column]
        lower[place, column] = entry
        rest -= entry * entry
    rest = max(rest, 0.0) + ridge
    lower[place, place] = 1 / math.sqrt(rest)
    log_det[place + 1] = log_det[place] + math.log(rest)
