"""Numbers as people write them: with either decimal mark, thousands, signs and currencies."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordermcmc.core.arrays import Bools, Floats
from ordermcmc.data.cells import Cells, mask

_BETWEEN_THOUSANDS = " '’\u00a0\u2009\u202f"


def _pattern(mark: str, other_mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{other_mark}{_BETWEEN_THOUSANDS}]\d{{3}})+)"
    number = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+−]?\d+)?"
    return rf"^[-+−]?({number}|(?i:inf|infinity))$"


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_SIGNS = "%$€£¥"
_NUMERIC = re.compile(
    rf"[-+−(]?[{_SIGNS}]? ?[-−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?[{_SIGNS}]?[-)]?"
)


def looks_numeric(text: str) -> bool:
    return _NUMERIC.fullmatch(text) is not None


def number_text(value: float) -> str:
    """The label of a number, the same for 1, 1.0 and 1e0."""
    return repr(float(value) + 0.0).removesuffix(".0")


def parse_numbers(entries: pa.Array, decimal: str) -> Floats:
    """Each entry's value, or NaN where it is not a number."""
    if pa.types.is_floating(entries.type):
        return np.array(entries)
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


def without_ornaments(entries: pa.Array) -> pa.Array:
    """Rewrite accountants' negatives, and drop a currency sign or unit that all entries bear."""
    for sign in _SIGNS:
        if pc.all(pc.match_substring(entries, sign)).as_py():
            entries = pc.replace_substring_regex(entries, f"[ \u00a0]?[{sign}][ \u00a0]?", "")
    unit = re.search(r"(?<=\d) ?[^\d.,)-]+$", entries[0].as_py()) if len(entries) else None
    if unit and pc.all(pc.ends_with(entries, unit[0])).as_py():
        entries = pc.utf8_slice_codeunits(entries, 0, -len(unit[0]))
    entries = pc.replace_substring_regex(entries, r"^\((.+)\)$", r"-\1")
    return pc.replace_substring_regex(entries, "^(.+)-$", r"-\1")


def own_mark(cells: Cells) -> str:
    """The column's decimal mark; "either" if 1,234 or 1.234 is all it shows; else "none"."""
    if not cells.is_text:
        return "none"
    marked = without_ornaments(marked_entries(cells))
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
