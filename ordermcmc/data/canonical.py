"""An order of the columns, and random numbers for the rows, that the values alone decide.

Draws that use them give one result however the table was sorted and whatever its units. They are
common random numbers too: if one row is left out, nearly all the others keep theirs.
"""

from collections.abc import Sequence

import numpy as np

from ordermcmc.core.arrays import Bits, Bools, Floats, Ints
from ordermcmc.data.dataset import Column

SEED = 0
"""`benchmarks/stability.py` varies it."""

BINS = 1000 * np.pi
"""Across a measurement's range. The number is irrational, so that no round value is on an edge."""


def canonical_columns(columns: Sequence[Column], is_gap: Bools) -> Ints:
    """Those with the fewest gaps come first."""
    return np.lexsort([*np.round([*map(_shape, columns)], 5).T, is_gap.sum(axis=1)])


def row_keys(columns: Sequence[Column], canonical: Ints, is_gap: Bools, weights: Floats) -> Bits:
    """A hash of each row's cells, and of its rank among the rows with the same hash.

    Of its measurements only the greatest hash counts, as in MinHash, so a new range moves few keys.
    """
    cells = [weights]
    of_levels, of_measurements = np.zeros((2, len(weights)), np.uint64)
    for number in canonical:
        column, is_seen = columns[number], ~is_gap[number]
        cells.append(np.where(is_seen, column.values, -np.inf))
        if not column.is_continuous:
            of_levels += _mixed((column.values + 1.0 + 2**16 * len(column.levels)) * is_seen)
        elif len(seen := column.values[is_seen]):
            bins = (seen - seen.min()) / (np.ptp(seen) or 1) * BINS
            of_measurements[is_seen] = np.maximum(of_measurements[is_seen], _mixed(bins))
    hashes = of_levels + of_measurements
    order = np.lexsort([*cells, hashes])
    ranks = np.arange(len(order)) - hashes[order].searchsorted(hashes[order])
    return salted(hashes, ranks[order.argsort()], SEED)


def salted(keys: Bits, *salts: int | Ints) -> Bits:
    """Independent keys, for another purpose."""
    for salt in salts:
        keys = _mixed(keys + np.asarray(salt, np.uint64))
    return keys


def uniforms(keys: Bits, count: int) -> Floats:
    """By [draw, key], strictly between 0 and 1."""
    words = salted(keys, np.arange(count)[:, None])
    return ((words >> np.uint64(12)) + 0.5) * 2.0**-52


def _mixed(words: Bits | Floats) -> Bits:
    """A step of SplitMix64 (Steele, Lea and Flood 2014)."""
    mixed = words.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return mixed ^ mixed >> np.uint64(31)


def _shape(column: Column) -> tuple[float, float]:
    """Its third and fourth moments, which have no units."""
    seen = column.values[~column.gaps].astype(float)
    if not (len(seen) and np.ptp(seen)):
        return 0.0, 0.0
    scores = (seen - seen.mean()) / np.ptp(seen)  # This keeps the squares of 1e200 finite.
    scores /= scores.std()
    squares = scores * scores
    return float(np.mean(squares * scores)), float(np.mean(squares * squares))
