"""Steps lean on Numba's internals, so these must pass under every version that is allowed."""

import gc

import numpy as np
from numba import float64

from ordermcmc.core.compiled import by_address, inlined, inner, kernel

address_of, call = by_address(float64(float64[::1]))


@inner
def square(value):
    return value * value


@inlined
def sum_of_squares(values):
    total = 0.0
    for value in values:
        total += square(value)
    return total


def last_squared(values):
    return square(values[-1])


def test_steps_serve_kernels_addresses_and_python():
    @kernel
    def both(values, address):
        return sum_of_squares(values), call(address, values)

    values = np.array([1.0, 2.0, 3.0])
    assert both(values, address_of(last_squared)) == (14, 9)
    assert sum_of_squares(values) == 14
    assert gc.isenabled()
