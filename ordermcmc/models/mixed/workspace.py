"""What the mixed score's kernels read, and what each family leaves to the next."""

from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import NO_PARENT, Bools, Floats, Ints, Whole
from ordermcmc.core.compiled import inner
from ordermcmc.models.gaussian.cholesky import Factor, new_factor, put_member

ABSENT = -1
HASH_MULTIPLIER = 2654435761


class Sample(NamedTuple):
    """The rows of a child. `gram` holds the products of the intercept, numbers and indicators.

    Line 0 of it and of `numbers` is the intercept, and `line[column]` a column's number. The
    column's indicators start at line `first_level[column]` of `gram`.
    """

    codes: Ints
    arity: Ints
    line: Ints
    first_level: Ints
    numbers: Floats
    weights: Floats
    gram: Floats


class Prior(NamedTuple):
    """As in `Coding`. A level's effect has a prior that is worth `effect_weight` rows."""

    am: float
    t: float
    freedom: float
    effect_weight: float
    variances_may_differ: bool


class Split(NamedTuple):
    """A parent set, as `categories` (columns) and `lines` (of numbers).

    `cell[k]` numbers the rows by the categories `divided[:k]`, with numbers below `cells[k]`.
    `keys` is a hash table of (key, cell).
    """

    categories: Ints
    lines: Ints
    divided: Ints
    cell: Ints
    cells: Ints
    keys: Ints


def new_split(width: int, rows: int) -> Split:
    cell = np.empty((width + 1, rows), np.uint32)
    cell[0] = 0
    return Split(
        categories=np.empty(width, np.int64),
        lines=np.empty(width, np.int64),
        divided=np.full(width + 1, ABSENT, np.int64),
        cell=cell,
        cells=np.ones(width + 1, np.int64),
        keys=np.empty((1 << (2 * rows).bit_length(), 2), np.int64),
    )


def new_additive_factor(sample: Sample, width: int) -> Factor:
    """Room for the intercept and the lines of `width` columns."""
    levels = np.sort(np.where(sample.first_level == ABSENT, 1, sample.arity))
    return new_factor(1 + int(levels[-width:].sum()))


@inner
def sort_parents(
    sample: Sample, split: Split, is_category: Bools, parents: Ints
) -> tuple[int, int]:
    """Deal the parents out, and count the categories and the numbers."""
    depth, size = np.int64(0), np.int64(0)
    for slot in range(len(parents)):
        parent = parents[slot]
        if parent == NO_PARENT:
            continue
        if is_category[parent]:
            split.categories[depth] = parent
            depth += 1
        else:
            split.lines[size] = sample.line[parent]
            size += 1
    return int(depth), int(size)


@inner
def put_levels(sample: Sample, factor: Factor, prior: Prior, place: Whole, column: int) -> int:
    """Add a column's indicators, if it has any, and return the next place."""
    if sample.first_level[column] == ABSENT:
        return int(place)
    weight = prior.effect_weight
    for level in range(sample.arity[column]):
        put_member(factor, sample.gram, place + level, sample.first_level[column] + level, weight)
    return place + sample.arity[column]


@inner
def put_design(sample: Sample, split: Split, factor: Factor, prior: Prior, depth: int) -> int:
    """Start the factor with the intercept and the parents' indicators; return the next place."""
    put_member(factor, sample.gram, np.int64(0), np.int64(0), prior.am)
    place: Whole = np.int64(1)
    for slot in range(depth):
        place = put_levels(sample, factor, prior, place, split.categories[slot])
    return int(place)


@inner
def evidence(
    sample: Sample, prior: Prior, size: int, log_volume: float, log_residual: float
) -> float:
    """A regression's log marginal likelihood, up to a constant that depends on its `size` slopes.

    `log_volume` is the log determinant of the coefficients' posterior precision over their prior
    one's, and `log_residual` the log of t plus the residual sum of squares.
    """
    return -(log_volume + (prior.freedom + size + 1 + sample.gram[0, 0]) * log_residual) / 2


@inner
def find_cells(sample: Sample, split: Split, depth: int) -> bool:
    """Number the rows by the parents' categories. Say whether that took any work."""
    changed = False
    for slot in range(depth):
        if split.divided[slot] != split.categories[slot]:
            split.divided[slot], split.divided[slot + 1] = split.categories[slot], ABSENT
            _divide(sample, split, slot)
            changed = True
    return changed


@inner
def _divide(sample: Sample, split: Split, slot: int) -> None:
    """Where the cells could outnumber the rows, only those that occur get a number."""
    arity, codes = sample.arity[split.divided[slot]], sample.codes[split.divided[slot]]
    coarse, fine, keys = split.cell[slot], split.cell[slot + 1], split.keys
    cells = split.cells[slot] * arity
    if cells <= len(codes):
        for row in range(len(codes)):
            fine[row] = coarse[row] * arity + codes[row]
    else:
        cells = 0
        for place in range(len(keys)):
            keys[place, 0] = ABSENT
        for row in range(len(codes)):
            key = coarse[row] * arity + codes[row]
            place = (key * HASH_MULTIPLIER >> 8) & (len(keys) - 1)
            while keys[place, 0] != ABSENT and keys[place, 0] != key:
                place = (place + 1) & (len(keys) - 1)
            if keys[place, 0] == ABSENT:
                keys[place, 0], keys[place, 1] = key, cells
                cells += 1
            fine[row] = keys[place, 1]
    split.cells[slot + 1] = cells
