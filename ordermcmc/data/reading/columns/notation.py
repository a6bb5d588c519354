"""Numbers with more than digits: currencies, units, limits and durations."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ordermcmc.core.arrays import Floats
from ordermcmc.data.reading.cells import TEXT, mask

_AMOUNT = (
    r"^(?P<limit>[<>≤≥]?)=?\pZ*(?P<open>[-−(]?)\+?\pZ*"
    r"(?P<currency>(?:[A-Za-z]{0,3}\p{Sc}|[A-Z]{3}|\pL{1,2}\.?\pZ)?)\pZ*(?P<sign>[-−(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’\pZ]*\d)?(?:[eE][-+−]?\d+)?)(?:[.,][-–])?\pZ*"
    r"(?P<unit>(?:[^\d\pZ.,:()+-][^\d()+-]*?[23]?)?)(?P<close>[-)+]?)$"
)
_CLOCK = re.compile(r"\d+(:[0-5]\d){1,2}([.,]\d+)?")
_SPELT_DURATION = re.compile(r"-?(PT?\d.*|\d.*[a-z].*)")
_SAMPLE = 500


def bare_amounts(entries: pa.Array) -> tuple[pa.Array, NDArray[np.int8]]:
    """Signed digits without the column's currency or unit, and -1 or 1 where they are a limit.

    An entry of another form, or in another unit, becomes empty.
    """
    parts = pc.extract_regex(entries, _AMOUNT)
    limit, opening, currency, sign, digits, unit, close = (
        part.fill_null("") for part in parts.flatten()
    )
    nothing = pa.scalar("", TEXT)
    ornaments = pc.binary_join_element_wise(currency, pc.utf8_rtrim(unit, "s"), nothing)
    usual = Counter(ornaments.filter(parts.is_valid())[:_SAMPLE].to_pylist()).most_common(1)
    fits = _is(ornaments, *dict(usual)) | _is(digits, "0")
    if _is_numbering(currency.filter(fits), digits.filter(fits)):
        fits[:] = False
    negative = ~_is(opening, "") | ~_is(sign, "") | _is(close, "-")
    signed = pc.if_else(
        negative, pc.binary_join_element_wise(pa.scalar("-", TEXT), digits, nothing), digits
    )
    sides = (_is(limit, ">", "≥") | _is(close, "+")).astype(np.int8) - _is(limit, "<", "≤")
    return pc.if_else(fits, signed, nothing), sides


def seconds_of(entries: pa.Array) -> Floats | None:
    """Durations such as 1:30:00 and 1h 30m, if nearly all entries are. 1:30 is 90."""
    if np.isnan(_seconds(entries[:50].to_pylist())).mean() > 0.2:
        return None
    return _seconds(entries.to_pylist())


def _seconds(texts: list[str]) -> Floats:
    spelt = [text if _SPELT_DURATION.fullmatch(text) else None for text in texts]
    seconds = np.array(pd.to_timedelta(spelt, errors="coerce").total_seconds())
    for place, text in enumerate(texts):
        if _CLOCK.fullmatch(text):
            seconds[place] = np.polyval(list(map(float, text.replace(",", ".").split(":"))), 60)
    return seconds


def _is_numbering(prefixes: pa.Array, digits: pa.Array) -> bool:
    """Whether letters before whole numbers make labels, as in LOT 1, LOT 2 and ABC007."""
    if not _everywhere(prefixes, r"^\pL+\.?\pZ?$") or not _everywhere(digits, r"^\d+$"):
        return False
    return bool(_is(digits, "1").any() or not _everywhere(digits, r"^(0|[1-9]\d{0,7})$"))


def _is(texts: pa.Array, *options: str) -> NDArray[np.bool_]:
    return mask(pc.is_in(texts, pa.array(options, TEXT)))


def _everywhere(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts, pattern)).as_py())
