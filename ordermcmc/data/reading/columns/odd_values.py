"""Values that may not mean what they say: missing codes and stray fractions."""

import re
from itertools import pairwise

import numpy as np

from ordermcmc.core.arrays import Floats
from ordermcmc.core.errors import InputError
from ordermcmc.data.reading.columns.fields import Field
from ordermcmc.data.reading.columns.numbers import MOST_SCALE_POINTS, number_text

_MOST_CODES = 6
# A code fills its field with one high digit, as 7, 88 and 999.9 do, or counts down from that.
_FILLED_FIELD = re.compile(r"-?(([789])\2*(\.\2+)?|9+(\.9*)?[5-9]|99+\d)")


def check_missing_codes(field: Field) -> None:
    """Stop at a few values at either end that are repeated, and stand apart from the rest."""
    numbers = field.distinct_numbers
    found: list[float] = []
    for step in (1, -1):
        inward = (numbers[~np.isin(numbers, found)] if found else numbers)[::step]
        sizes = range(min(_MOST_CODES, len(inward) - 2), 0, -1)
        size = next((size for size in sizes if _are_codes(field, inward[:size], inward[size:])), 0)
        found += inward[:size].tolist()
    if found:
        rest = numbers[~np.isin(numbers, found)]
        setting = f"{field.name}={','.join(map(number_text, sorted(found)))}"
        raise InputError(
            f"{field.first(np.isin(field.numbers, found))}, far from its other values "
            f"({rest[0]:g} to {rest[-1]:g}). If that means missing, use "
            f"`missing_code={setting!r}`. If it is a true value, name the column with "
            "`continuous`, `ordinal` or `categorical`."
        )


def _are_codes(field: Field, codes: Floats, rest: Floats) -> bool:
    """Both run from the column's end inwards. Zero is a floor more often than a code."""
    *_, nearest = ends = codes.tolist()
    edge, last = rest[:6].tolist(), float(rest[-1])
    gap, span = abs(edge[0] - nearest), abs(last - edge[0])
    step = max(abs(a - b) for a, b in pairwise(edge))
    # Doses such as 0, 1, 10 and 100 lie far apart too, so the rest must have no holes.
    is_dense = len(rest) > MOST_SCALE_POINTS or (span == len(rest) - 1 and len(rest) > 2)
    lone_sign = is_dense and nearest < 0 <= edge[0] and gap >= 3 * min(step, 1)
    if 0 in ends or not (gap >= 3 * step or lone_sign):
        return False
    is_filled = all(_FILLED_FIELD.fullmatch(number_text(code)) for code in ends)
    rows, far = field.counts[np.isin(field.numbers, codes)].sum(), gap / span
    if is_filled:
        lone_nines = far >= 3 and "99" in number_text(nearest)
        return bool(
            lone_nines
            or (rows > 2 * len(ends) and (gap > 3 * step or far > 0.25))
            or (rows > len(ends) and (far >= 1 or lone_sign))
        )
    repeated = rows >= 2 * len(ends) and all(code.is_integer() for code in ends)
    return bool(
        repeated and ((lone_sign and (nearest == -1 or far > 0.5)) or (is_dense and far >= 5))
    )


def warn_of_stray_fraction(field: Field) -> None:
    """One cell such as 0.1 among the answers 0 and 1 makes the whole column continuous."""
    if len(field.distinct_numbers) > MOST_SCALE_POINTS or field.present < 20:
        return
    fractions = field.numbers % 1 > 0
    if field.counts[fractions].sum() == 1:
        field.grid.warnings.append(
            f"{field.first(fractions)}. That is its only fraction, and makes it continuous. "
            "If it is a slip, correct it."
        )
