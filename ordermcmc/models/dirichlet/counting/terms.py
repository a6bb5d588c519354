"""What one cell adds to a score, and tables of it by count."""

import math
import threading
from typing import NamedTuple

import numpy as np

from ordermcmc.core.arrays import Floats, Ints
from ordermcmc.core.compiled import bits_of_float, inner

# A cell of count n and pseudo-count alpha > 0 adds log Γ(alpha + n) - log Γ(alpha).
# Two other values of alpha ask for other terms:
N_LOG_N = -1.0
ONE_IF_SEEN = -2.0

TABULATED = 1032
TABLES = 2048
HASH_BITS = 12


class Terms(NamedTuple):
    """`tables[t, n]` is the term of count n under `alphas[t]`. `slots` is a hash of t + 1."""

    tables: Floats
    alphas: Floats
    slots: Ints
    filled: Ints


_of_thread = threading.local()


def terms_of_thread() -> Terms:
    """Tables do not depend on the data, so they outlive scorers. Kernels fill them on demand."""
    if not hasattr(_of_thread, "terms"):
        slots, filled = np.zeros(1 << HASH_BITS, np.int64), np.zeros(1, np.int64)
        _of_thread.terms = Terms(np.empty((TABLES, TABULATED)), np.empty(TABLES), slots, filled)
    return _of_thread.terms


@inner
def term(alpha: float, count: float) -> float:
    if count <= 0:
        return 0.0
    if alpha > 0:
        return math.lgamma(alpha + count) - math.lgamma(alpha)
    return count * math.log(count) if alpha == N_LOG_N else 1.0


@inner
def table_of(terms: Terms, alpha: float) -> int:
    """The number of alpha's table, which holds until the next call."""
    tables, alphas, slots, filled = terms
    if filled[0] == TABLES:
        filled[0] = 0
        for slot in range(len(slots)):
            slots[slot] = 0
    slot = (bits_of_float(alpha) * 0x1E3779B97F4A7C15 >> (64 - HASH_BITS)) & (len(slots) - 1)
    while slots[slot]:
        if alphas[slots[slot] - 1] == alpha:
            return slots[slot] - 1
        slot = (slot + 1) & (len(slots) - 1)
    table = filled[0]
    filled[0] = slots[slot] = table + 1
    alphas[table] = alpha
    for count in range(TABULATED):
        tables[table, count] = term(alpha, float(count))
    return table
