"""Weights as floating-point numbers with a 36-bit exponent, held in an int64.

One child's weights can span millions of nats, which no float holds, and sums of logarithms are
slow. A `Weight` is its binary exponent followed by 28 bits of mantissa. Weights compare as
integers do, subtracting `k * DOUBLING` divides by 2**k, and one shift makes a float of them.
"""

import numpy as np
from numpy.typing import NDArray

from ordermcmc.core.arrays import Bits, Floats
from ordermcmc.core.compiled import inner
from ordermcmc.core.streams import uniform
from ordermcmc.core.vectors import Lanes, bits_of_float, float_from_bits, where

Weight = Lanes
Weights = NDArray[np.int64]

FRACTION_BITS = 28
DOUBLING = 1 << FRACTION_BITS
ZERO, ONE = -(1 << 61), 0

# A term this far below the sum that it would join is left out.
NEGLIGIBLE = 24 * DOUBLING

_TO_FLOAT = 52 - FRACTION_BITS
_FLOAT_ONE = 1023 << 52
_SMALLEST_FLOAT = -1000 * DOUBLING

# Interpolating in these tables errs by under 2e-7, and is several times faster than the library.
_TABLE_BITS = 10
_KNOTS = 1 << _TABLE_BITS
_LOG2 = np.log2(1 + np.arange(_KNOTS + 2) / _KNOTS)
_EXP2 = np.exp2(np.arange(_KNOTS + 2) / _KNOTS)


def weights_from_logs(log_weight: Floats) -> Weights:
    """The weights that have these natural logarithms."""
    bits = np.maximum(log_weight / np.log(2), ZERO / 4 / DOUBLING)
    exponent = np.floor(bits)
    mantissa = np.rint((np.exp2(bits - exponent) - 1) * DOUBLING)
    return exponent.astype(np.int64) * DOUBLING + mantissa.astype(np.int64)


@inner
def scale_of(weight: Weight) -> Weight:
    """The power of two at or below the weight."""
    return weight & -DOUBLING


@inner
def in_units(weight: Weight, scale: Weight) -> Lanes:
    """The weight divided by a power of two, which it may not exceed by more than 2**1000."""
    return float_from_bits((max(weight - scale, _SMALLEST_FLOAT) << _TO_FLOAT) + _FLOAT_ONE)


@inner
def _from_positive(value: Lanes, scale: Weight) -> Weight:
    return ((bits_of_float(value) + ((1 << _TO_FLOAT - 1) - _FLOAT_ONE)) >> _TO_FLOAT) + scale


@inner
def from_units(value: Lanes, scale: Weight) -> Weight:
    return where(value > 0, _from_positive(value, scale), ZERO)


@inner
def add(one: Weight, other: Weight) -> Weight:
    larger = max(one, other)
    scale = scale_of(larger)
    return _from_positive(mantissa(larger) + in_units(min(one, other), scale), scale)


@inner
def subtract(whole: Weight, part: Weight) -> Weight:
    scale = scale_of(max(whole, part))
    return from_units(in_units(whole, scale) - in_units(part, scale), scale)


@inner
def mantissa(weight: Weight) -> Lanes:
    """The weight in units of its own scale."""
    return float_from_bits(((weight & DOUBLING - 1) << _TO_FLOAT) + _FLOAT_ONE)


@inner
def multiply(one: Weight, other: Weight) -> Weight:
    scale = max(scale_of(one) + scale_of(other), ZERO)
    return _from_positive(mantissa(one) * mantissa(other), scale)


@inner
def divide(one: Weight, other: Weight) -> Weight:
    return _from_positive(mantissa(one) / mantissa(other), scale_of(one) - scale_of(other))


@inner
def log2(weight: Weight) -> float:
    """About -1e10 for `ZERO`: low enough to rule an order out at any temperature."""
    rest_bits = FRACTION_BITS - _TABLE_BITS
    knot = (weight >> rest_bits) & (_KNOTS - 1)
    between = (weight & ((1 << rest_bits) - 1)) / (1 << rest_bits)
    return (weight >> FRACTION_BITS) + _LOG2[knot] + between * (_LOG2[knot + 1] - _LOG2[knot])


@inner
def exp2(power: float) -> float:
    """Two to a power of at most 1000."""
    steps = (max(power, -1000.0) + 1023) * _KNOTS
    whole = int(steps)
    knot = whole & (_KNOTS - 1)
    fraction = _EXP2[knot] + (steps - whole) * (_EXP2[knot + 1] - _EXP2[knot])
    return fraction * float_from_bits((whole >> _TABLE_BITS) << 52)


@inner
def exponential(stream: Bits) -> float:
    """A positive draw whose chance of passing x is 2**-x."""
    return 1e-7 - log2(from_units(1 - uniform(stream), 0))
