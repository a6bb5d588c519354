"""What one cell adds to a score, and tables of it by count and strength."""

import math
import threading
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints, Whole
from ordermcmc.core.compiled import inlined, inner
from ordermcmc.core.vectors import Lanes, aligned_zeros, bits_of_float, load

# A cell of count n and pseudo-count alpha > 0 adds log Γ(alpha + n) - log Γ(alpha).
# Two other values of alpha ask for other terms:
N_LOG_N = -1.0
ONE_IF_SEEN = -2.0

TABULATED = 1032
TABLES = 1024
HASH_BITS = 12

# After its terms, a table has these rows.
ALPHAS, LOG_GAMMAS, SPARE = range(TABULATED, TABULATED + 3)


class CountTerms(NamedTuple):
    """`tables[t, n, k]` is the term of count n under `tables[t, ALPHAS, k]`, for n < `length[t]`.

    A table's alphas are the `multiples` of its first. `slots` is a hash of t + 1.
    """

    multiples: tuple[float, ...]
    tables: Floats
    length: Ints
    slots: Ints
    used: Ints


_of_thread = threading.local()


def terms_of_thread(multiples: tuple[float, ...]) -> CountTerms:
    """Tables do not depend on the data, so they outlive scorers. Kernels fill them on demand."""
    kept = vars(_of_thread).setdefault("terms", {})
    if multiples not in kept:
        length, slots, used = (np.zeros(size, np.int64) for size in (TABLES, 1 << HASH_BITS, 1))
        tables = aligned_zeros((TABLES, SPARE + 1, len(multiples)))
        kept[multiples] = CountTerms(multiples, tables, length, slots, used)
    return kept[multiples]


@inner
def log_gamma(value: float) -> float:
    """Stirling's series is exact to rounding from 30 on, and several times quicker."""
    if value < 30:
        return math.lgamma(value)
    square = 1 / (value * value)
    series = (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / value
    return (value - 0.5) * math.log(value) - value + math.log(2 * math.pi) / 2 + series


@inner
def table_of(terms: CountTerms, alpha: float, largest: int) -> int:
    """The number of alpha's table, filled up to the count `largest`, until the next call."""
    multiples, tables, length, slots, used = terms
    if used[0] == TABLES:
        used[0] = 0
        for slot in range(len(slots)):
            slots[slot] = 0
    slot = (bits_of_float(alpha) * 0x1E3779B97F4A7C15 >> (64 - HASH_BITS)) & (len(slots) - 1)
    while slots[slot] and tables[slots[slot] - 1, ALPHAS, 0] != alpha:
        slot = (slot + 1) & (len(slots) - 1)
    if not slots[slot]:
        number = used[0]
        used[0] = slots[slot] = number + 1
        length[number] = 1  # An empty cell adds 0.
        for place in range(len(multiples)):
            tables[number, ALPHAS, place] = own = alpha * multiples[place]
            tables[number, LOG_GAMMAS, place] = log_gamma(abs(own))
    number = slots[slot] - 1
    for count in range(length[number], min(largest + 1, TABULATED)):
        _write_terms(tables[number], count, float(count))
        length[number] = count + 1
    return number


@inlined
def plus_row(total: Lanes, table: Floats, row: Whole) -> Lanes:
    """A vector has an entry for each strength, so that several cost what one does."""
    return total + load(table, np.int64(row) * len(total), total)


@inlined
def plus_term(total: Lanes, table: Floats, count: float) -> Lanes:
    """Add the terms of any count up to the largest that the table was asked for."""
    if count < TABULATED and count == int(count):
        return plus_row(total, table, int(count))
    _write_terms(table, SPARE, count)
    return plus_row(total, table, SPARE)


@inner
def _write_terms(table: Floats, row: Whole, count: float) -> None:
    for place in range(table.shape[1]):
        alpha = table[ALPHAS, place]
        if alpha > 0:
            table[row, place] = log_gamma(alpha + count) - table[LOG_GAMMAS, place]
        else:
            table[row, place] = count * math.log(count) if alpha == N_LOG_N else 1.0
