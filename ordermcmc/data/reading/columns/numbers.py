"""Numbers as people write them: with either decimal mark, and separators between thousands."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordermcmc.core.arrays import Bools, Floats, Ints
from ordermcmc.data.reading.cells import Cells, mask
from ordermcmc.data.reading.columns.notation import bare_amounts

MOST_SCALE_POINTS = 11

_BETWEEN_THOUSANDS = " '’\u00a0\u2009\u202f"


def _pattern(mark: str, other_mark: str) -> str:
    lakhs = r"(,\d\d)*" if mark == "." else ""
    whole = rf"(\d+|[1-9]\d{{0,2}}{lakhs}([{other_mark}{_BETWEEN_THOUSANDS}]\d{{3}})+)"
    number = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+−]?\d+)?"
    return rf"^[-+−]?({number}|(?i:inf|infinity))$"


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_NUMERIC = re.compile(r"[^\w\s\[{#]{0,3} ?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?[^\w\s]{0,2}")


def looks_numeric(text: str) -> bool:
    return _NUMERIC.fullmatch(text) is not None


def are_measurements(distinct: Floats, counts: Ints) -> bool:
    """Whether these ascending numbers are too many, too fine or too scattered to be codes."""
    if not 3 <= len(distinct) <= MOST_SCALE_POINTS:
        return len(distinct) > MOST_SCALE_POINTS
    wide = distinct[-1] >= distinct[0] + MOST_SCALE_POINTS
    fine = (distinct != np.round(distinct)).any()
    scattered = np.mean(counts == 1) > 0.5
    return bool((fine and len(distinct) > 3) or (scattered and (wide or fine)))


def number_text(value: float) -> str:
    """The label of a number: the same for 1 and 1.0, and for 0.1 in 32 bits and in 64."""
    value = float(value) + 0.0
    if abs(value) < 2**23 and float(np.float32(value)) == value:
        value = float(str(np.float32(value)))
    return repr(value).removesuffix(".0")


def parse_numbers(entries: pa.Array, decimal: str) -> Floats:
    """Each entry's value, or NaN where it is not a number."""
    if decimal == "point":
        try:
            return np.array(entries.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    valid = _matches(entries, decimal)
    texts = entries.filter(valid)
    other_mark = "," if decimal == "point" else "."
    texts = pc.replace_substring_regex(texts, f"[{other_mark}{_BETWEEN_THOUSANDS}]", "")
    texts = pc.replace_substring(pc.replace_substring(texts, ",", "."), "−", "-")
    values = np.full(len(entries), np.nan)
    values[valid] = np.array(texts.cast(pa.float64()))
    return values


def own_mark(cells: Cells) -> str:
    """The column's decimal mark; "either" if 1,234 or 1.234 is all it shows; else "none"."""
    if not cells.is_text or not len(marked := marked_entries(cells)):
        return "none"
    if re.search(r"[^-\d.,]", "".join(marked.to_pylist())):
        marked = bare_amounts(marked)[0]
    point, comma = _matches(marked, "point"), _matches(marked, "comma")
    if 2 * np.count_nonzero(point | comma) <= len(marked):
        return "none"
    if point.sum() == comma.sum():
        return "either" if (point == comma).all() else "point"
    return "point" if point.sum() > comma.sum() else "comma"


def marked_entries(cells: Cells) -> pa.Array:
    """Enough of the entries that hold a point or a comma to judge the column by."""
    entries = cells.entries[:20_000]
    return entries.filter(pc.match_substring_regex(entries, r"[.,]\d"))[:2000]


def _matches(entries: pa.Array, decimal: str) -> Bools:
    return mask(pc.match_substring_regex(entries, _PATTERNS[decimal]))
