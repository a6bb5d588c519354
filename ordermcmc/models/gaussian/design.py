"""Categories as indicators, and the sums of products that linear models start from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.data.dataset import Column

MOST_INDICATORS = 32

ROWS_AT_ONCE = 8192


class Grouping(NamedTuple):
    """Each row's group, a number below `groups`."""

    codes: Ints
    groups: int


def grouping_of(column: Column) -> Grouping:
    return Grouping(column.values, len(column.levels))


def indicators(codes: Ints, groups: int) -> Floats:
    """(groups, rows): 1 where the row is in the group."""
    return (np.arange(groups)[:, None] == codes).astype(float)


def weighted_gram(numbers: Floats, groupings: Sequence[Grouping], weights: Floats) -> Floats:
    """The products of the lines of `numbers`, and then of an indicator for each group."""
    size = len(numbers) + sum(grouping.groups for grouping in groupings)
    gram = np.zeros((size, size))
    for start in range(0, len(weights), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        levels = (indicators(codes[part], groups) for codes, groups in groupings)
        design = np.vstack([numbers[:, part], *levels]) * np.sqrt(weights[part])
        gram += design @ design.T
    return gram
