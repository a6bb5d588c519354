"""Vector operations give what NumPy gives, lane by lane."""

import numba
import numpy as np
import pytest

from ordermcmc.core.streams import lane_streams, new_stream, uniform
from ordermcmc.core.vectors import (
    LANES,
    aligned_zeros,
    at,
    in_lane,
    load,
    mask_of,
    popcounts,
    put,
    store,
    where,
    zeros_like,
)


@numba.njit
def mixed(short, whole, real, out):
    a, b, x = at(short, 0), at(whole, 0), at(real, 0)
    put(out, 0, a + b * 3 - (b >> 2))
    put(out, 1, max(a, 1) / x - min(b, 0.5))
    put(out, 2, where((a < b) & mask_of(0b01101101), int(x), -7))
    put(out, 3, a - (a >= 0))
    return sum(x), any(a > b), any(x == 0), in_lane(b, 5)


@pytest.mark.parametrize("seed", range(3))
def test_narrow_wide_and_real_numbers_mix(seed):
    rng, out = np.random.default_rng(seed), np.zeros((4, LANES))
    a, b = rng.integers(-50, 50, (2, 1, LANES))
    x = 10 * rng.normal(size=(1, LANES))
    reduced = mixed(a.astype(np.int16), b, x, out)
    is_chosen = (a < b) & (0b01101101 >> np.arange(LANES) & 1 == 1)
    expected = [
        a + b * 3 - (b >> 2),
        np.maximum(a, 1) / x - np.minimum(b, 0.5),
        np.where(is_chosen, x.astype(int), -7),
        a - (a >= 0),
    ]
    assert out == pytest.approx(np.vstack(expected))
    assert reduced == (pytest.approx(x.sum()), (a > b).any(), False, b[0, 5])


def test_a_vector_of_another_width_is_read_counted_and_written_anywhere():
    @numba.njit
    def count(words, like, counts):
        store(counts, 1, popcounts(load(words, 2, zeros_like(like))))

    words = np.random.default_rng(0).integers(1 << 64, size=20, dtype=np.uint64)
    counts = np.zeros(18, np.uint32)
    count(words, (np.uint64(0),) * 16, counts)
    assert counts.tolist() == [0, *np.bitwise_count(words[2:18]), 0]


def test_each_lane_draws_what_its_own_stream_would():
    @numba.njit
    def draw(streams, out):
        for row in range(len(out)):
            put(out, row, uniform(streams))

    streams, out = lane_streams(new_stream(1)), np.zeros((5, LANES))
    alone = [stream.copy() for stream in streams.T]
    draw(streams, out)
    assert out.tolist() == [[uniform(stream) for stream in alone] for _ in out]
    assert len(np.unique(out)) == out.size


def test_aligned_arrays_start_on_a_cache_line():
    assert all(aligned_zeros((size, LANES), np.int16).ctypes.data % 64 == 0 for size in range(1, 9))
