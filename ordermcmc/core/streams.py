"""Random streams for kernels: xoshiro256+ (Blackman & Vigna), its state an ordinary array.

A stream that lives in a chain's state can be checkpointed and sent to another process, so one
seed gives one result wherever and in however many pieces the chain runs.
"""

from typing import cast

import numpy as np

from ordermcmc.core.arrays import Bits
from ordermcmc.core.compiled import inner


def new_stream(seed: int, *key: int) -> Bits:
    """The stream of this seed for one purpose, such as one chain. Other keys are independent."""
    state = np.random.SeedSequence(seed, spawn_key=key).generate_state(4, np.uint64)
    return cast(Bits, state)


@inner
def uniform(stream: Bits) -> float:
    """A draw from [0, 1)."""
    s0, s1, s2, s3 = stream[0], stream[1], stream[2], stream[3]
    result = s0 + s3
    s2 ^= s0
    s3 ^= s1
    stream[0] = s0 ^ s3
    stream[1] = s1 ^ s2
    stream[2] = s2 ^ (s1 << np.uint64(17))
    stream[3] = (s3 << np.uint64(45)) | (s3 >> np.uint64(19))
    return np.int64(result >> np.uint64(11)) * 2.0**-53


@inner
def below(stream: Bits, limit: int) -> int:
    """A draw from 0, ..., limit - 1."""
    return int(uniform(stream) * limit)
