"""Random streams for kernels: xoshiro256+ (Blackman & Vigna), its state an ordinary array.

A stream that lives in a chain's state can be checkpointed and sent to another process, so one
seed gives one result wherever and in however many pieces the chain runs.
"""

from typing import cast

import numpy as np

from ordermcmc.core.arrays import Bits
from ordermcmc.core.compiled import inner
from ordermcmc.core.vectors import LANES, Lanes, at, put


def new_stream(seed: int, *key: int) -> Bits:
    """The stream of this seed for one purpose, such as one chain. Other keys are independent."""
    state = np.random.SeedSequence(seed, spawn_key=key).generate_state(4, np.uint64)
    return cast(Bits, state)


def lane_streams(stream: Bits) -> Bits:
    """An independent stream for each lane of a vector, by [word, lane]."""
    state = np.random.SeedSequence(stream).generate_state(4 * LANES, np.uint64)
    return cast(Bits, state.reshape(4, LANES))


@inner
def uniform(stream: Bits) -> Lanes:
    """A draw from [0, 1), in each of the stream's lanes."""
    s0, s1, s2, s3 = at(stream, 0), at(stream, 1), at(stream, 2), at(stream, 3)
    result = s0 + s3
    s2 ^= s0
    s3 ^= s1
    put(stream, 0, s0 ^ s3)
    put(stream, 1, s1 ^ s2)
    put(stream, 2, s2 ^ (s1 << np.uint64(17)))
    put(stream, 3, (s3 << np.uint64(45)) | (s3 >> np.uint64(19)))
    return (result >> np.uint64(11)) * 2.0**-53


@inner
def below(stream: Bits, limit: int) -> int:
    """A draw from 0, ..., limit - 1."""
    return int(uniform(stream) * limit)
