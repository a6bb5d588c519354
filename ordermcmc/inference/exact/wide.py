"""Numbers of any size: a float mantissa times a power of two.

Weights span millions of nats on long tables, which is too much for floats, and the signed sums
of DAG weighting need more digits than logarithms keep. A number is stored as a complex one:
the real part is the mantissa, and the imaginary part a whole exponent.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.core.compiled import inner
from ordermcmc.core.vectors import bits_of_float, float_from_bits

Wide = complex
Wides = NDArray[np.complex128]

ZERO = complex(0.0, -1e15)
ONE = complex(1.0, 0.0)

_BIAS = 1023


def from_log(logs: Floats) -> Wides:
    exponent = np.floor(logs / math.log(2))
    return np.exp(logs - exponent * math.log(2)) + 1j * exponent


def to_log(number: Wide) -> float:
    return math.log(number.real) + number.imag * math.log(2) if number.real > 0 else -math.inf


@inner
def _power_of_two(exponent: float) -> float:
    """It is 0 below the range of floats. Adding 2^52 moves a whole number into the lowest bits."""
    bounded = min(max(exponent, -float(_BIAS)), float(_BIAS))
    return float_from_bits(bits_of_float(bounded + (2.0**52 + _BIAS)) << 52)


@inner
def to_float(number: Wide) -> float:
    return number.real * _power_of_two(number.imag)


@inner
def plus(a: Wide, b: Wide) -> Wide:
    exponent = max(a.imag, b.imag)
    mantissa = a.real * _power_of_two(a.imag - exponent) + b.real * _power_of_two(b.imag - exponent)
    return complex(mantissa, exponent)


@inner
def times(a: Wide, b: Wide) -> Wide:
    return complex(a.real * b.real, a.imag + b.imag)


@inner
def over(a: Wide, b: Wide) -> Wide:
    return complex(a.real / b.real, a.imag - b.imag)


@inner
def normalised(number: Wide) -> Wide:
    """The same number with a mantissa in [1, 2), so that long products stay in range."""
    if number.real <= 0:
        return ZERO
    shift = float((bits_of_float(number.real) >> 52) - _BIAS)
    return complex(number.real * _power_of_two(-shift), number.imag + shift)
