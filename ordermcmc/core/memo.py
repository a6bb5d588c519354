"""A hash table of short lists of numbers, which the kernels of several threads may share.

A list is written in full before its place is published, and never changes. If two threads claim one
slot, a list is lost and will be computed again.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from ordermcmc.core.arrays import Bits, Floats, Ints
from ordermcmc.core.compiled import inlined, inner

ABSENT = 0
LEAST_WORDS = 4
"""A list takes at least so many with its key, which keeps half of the slots free."""


class Memo(NamedTuple):
    """`keys` and `values` view one array, in which a list follows its key. `used` counts them."""

    slots: Ints
    keys: Bits
    values: Floats
    used: Ints

    @classmethod
    def of(cls, words: int) -> "Memo":
        values, slots = np.empty(words), 1 << (2 * words // LEAST_WORDS).bit_length()
        return cls(np.zeros(slots, np.int32), values.view(np.uint64), values, np.zeros(1, np.int32))

    @property
    def is_full(self) -> bool:
        return self.used[0] > 0.9 * len(self.values)


@inlined
def recall(memo: Memo, key: np.uint64) -> int:
    """Where the key's list begins among the values."""
    at = memo.slots[_slot(memo, key)]
    return at if at != ABSENT and memo.keys[at - 1] == key else ABSENT


@inner
def remember(memo: Memo, key: np.uint64, values: Floats, count: int) -> None:
    """Unless there is no room."""
    words = max(count + 1, LEAST_WORDS)
    if memo.used[0] + words <= len(memo.values):
        at = _add(memo.used, 0, words) + 1
        if at + count <= len(memo.values):
            memo.keys[at - 1] = key
            for place in range(count):
                memo.values[at + place] = values[place]
            _exchange(memo.slots, _slot(memo, key), at)


@inlined
def _slot(memo: Memo, key: np.uint64) -> int:
    last = len(memo.slots) - 1
    slot = np.int64(key >> np.uint64(1)) & last
    while memo.slots[slot] != ABSENT and memo.keys[memo.slots[slot] - 1] != key:
        slot = (slot + 1) & last
    return int(slot)


def _atomic(operation: str) -> Any:
    """An operation on an entry of an int32 array that no other thread can interrupt or overtake."""

    def define(typing_context: Any, array: Any, place: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            data = context.make_array(signature.args[0])(context, builder, values[0]).data
            return builder.atomic_rmw(
                operation, builder.gep(data, [values[1]]), values[2], "acq_rel"
            )

        return types.int32(array, types.int64, types.int32), emit

    return intrinsic(define)


_add, _exchange = _atomic("add"), _atomic("xchg")
