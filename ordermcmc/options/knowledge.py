"""Knowledge about edges, from Python values or files, as tuples of names that JSON can hold."""

import math
import tomllib
from collections.abc import Iterable, Mapping, Set
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from ordermcmc.core.errors import InputError
from ordermcmc.core.graphs.named import edge_columns, edge_rows
from ordermcmc.options.fields import names

Edges = tuple[tuple[str, str], ...]
Tiers = tuple[tuple[str, ...], ...]
Odds = tuple[tuple[str, str, float], ...]

EDGE_LISTS = ("forbid", "require", "allow")
NAME_LISTS = ("root", "outcome")
FILES = ("allow_list", "edge_odds")
KNOWLEDGE_KEYS = (
    *EDGE_LISTS,
    *NAME_LISTS,
    "treatment",
    "tiers",
    "forbid_within_tier",
    *FILES,
    "symmetric_odds",
)


def as_edges(name: str, value: Any) -> Edges:
    """Edges from one pair, a list of pairs, or a frame of two columns."""
    rows = _rows(name, value, 2, "[source, target]")
    return tuple(sorted({(str(source), str(target)) for source, target in rows}))


def as_tiers(value: Any) -> Tiers:
    """Tiers from earliest to latest. A tier is a list of names, or text with ; between them."""
    if value is None:
        return ()
    if not _is_list(value) or isinstance(value, Set | Mapping):
        raise InputError(f"`tiers` is {value!r}. Give a list of lists of names, earliest first.")
    tiers = (
        [name.strip() for name in tier.split(";")] if isinstance(tier, str) else names(tier)
        for tier in value
    )
    return tuple(tuple(sorted(set(tier) - {""})) for tier in tiers)


def as_tier_numbers(value: Any, tiers: int) -> set[int]:
    """Tiers counted from 1, given as one number, several, or "all"."""
    if value is None or isinstance(value, bool):
        value = ["all"] if value else []
    numbers: set[int] = set()
    for word in names(value):
        if not tiers:
            raise InputError("`forbid_within_tier` needs tiers. Give them with `tiers`.")
        if word != "all" and word not in map(str, range(1, tiers + 1)):
            raise InputError(
                f"`forbid_within_tier` is {word!r}. Give a number from 1 to {tiers}, or all."
            )
        numbers.update(range(1, tiers + 1) if word == "all" else [int(word)])
    return numbers


def as_odds(value: Any) -> Odds:
    """Multipliers from triples, a mapping of pairs, or a frame."""
    if hasattr(value, "columns"):
        value = _odds_of_frame(value)
    elif isinstance(value, Mapping):
        value = [(*names(edge), odds) for edge, odds in value.items()]
    multipliers: dict[tuple[str, str], float] = {}
    for source, target, given in _rows("edge_odds", value, 3, "[source, target, odds]"):
        odds = _multiplier(source, target, given)
        if multipliers.setdefault((str(source), str(target)), odds) != odds:
            raise InputError(f"The edge {source} → {target} is given two odds. Keep one.")
    return tuple((*edge, odds) for edge, odds in sorted(multipliers.items()))


def read_knowledge(source: Any) -> dict[str, Any]:
    """The entries of a TOML file, or of a mapping with the same keys."""
    if isinstance(source, Mapping):
        entries = dict(source)
    elif isinstance(source, str | PathLike):
        source = Path(source).expanduser()
        try:
            entries = tomllib.loads(source.read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot read the knowledge file {source}: {error}. It should be TOML in UTF-8, "
                'with lines such as forbid = [["a", "b"]].'
            ) from None
        for name in FILES:
            if isinstance(entries.get(name), str):
                entries[name] = source.parent / entries[name]
    else:
        raise InputError(f"`knowledge` is {source!r}. Give a TOML file or a dictionary.")
    if unknown := [key for key in entries if key not in KNOWLEDGE_KEYS]:
        raise InputError(
            f"The knowledge has an entry {unknown[0]!r}. Use only: {', '.join(KNOWLEDGE_KEYS)}."
        )
    return entries


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _rows(name: str, value: Any, width: int, form: str) -> list[tuple[Any, ...]]:
    if value is None:
        return []
    if hasattr(value, "columns"):
        value = edge_rows(value, width)
    items = list(value) if _is_list(value) else [value]
    if items and not any(map(_is_list, items)):
        items = [value if isinstance(value, Set | Mapping) else items]
    rows = []
    for item in items:
        # A set has no first and second, and a dictionary could be read either way round.
        row = tuple(item) if _is_list(item) and not isinstance(item, Set | Mapping) else ()
        if len(row) != width or any(map(_is_list, row)):
            raise InputError(f"`{name}` holds {item!r}. Give each edge as {form}.")
        rows.append(row)
    return rows


def _multiplier(source: Any, target: Any, given: Any) -> float:
    try:
        odds = float(given) if isinstance(given, str | Real) else math.nan
    except (ValueError, OverflowError):
        odds = math.nan
    if not 0 <= odds < math.inf:
        raise InputError(
            f"The odds of {source} → {target} are {given!r}. Give a finite number: "
            "above 1 favours the edge, below 1 counts against it, and 0 forbids it."
        )
    return odds


def _odds_of_frame(frame: Any) -> list[Any]:
    """An edge list, or a matrix with its sources as the index."""
    frame = frame if hasattr(frame, "index") else frame.to_pandas()
    named = edge_columns(frame.columns) and not set(frame.index) & set(frame.columns)
    if named or (frame.shape[1] == 3 and frame.dtypes.iloc[1].kind == "O"):
        return edge_rows(frame)
    return [
        (source, target, odds)
        for target, column in frame.items()
        for source, odds in column.dropna().items()
        if str(source) != str(target)
    ]
