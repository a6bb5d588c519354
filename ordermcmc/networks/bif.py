"""Writing BIF files, in the plain form that bnlearn, pyAgrum and pgmpy all read."""

import json
import re
import unicodedata
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

from ordermcmc.core.errors import cannot_write

SPELLINGS = "// Names and labels as typed: "
_SIGNS = {"<": "lt_", "≤": "le_", ">": "gt_", "≥": "ge_", "+": "_plus", "%": "_pct", ",": "_to_"}
_KEYWORDS = {
    "network",
    "variable",
    "probability",
    "property",
    "type",
    "discrete",
    "default",
    "table",
}


def write_bif(record: dict[str, Any], path: str | Path) -> None:
    """A name or label that is no plain word is respelt. A comment tells `read_bif` what it was."""
    names = _words(record["levels"], are_labels=False)
    labels = {name: _words(levels, are_labels=True) for name, levels in record["levels"].items()}
    lines = ["network unknown {", "}"]
    for name, own in labels.items():
        declaration = f"  type discrete [ {len(own)} ] {{ {', '.join(own.values())} }};"
        lines += [f"variable {names[name]} {{", declaration, "}"]
    for name, parents in record["parents"].items():
        given = f" | {', '.join(names[parent] for parent in parents)}" if parents else ""
        lines.append(f"probability ( {names[name]}{given} ) {{")
        combinations = product(*(labels[parent].values() for parent in parents))
        for combination, row in zip(combinations, record["tables"][name], strict=True):
            start = f"({', '.join(combination)})" if parents else "table"
            lines.append(f"  {start} {', '.join(map(repr, row))};")
        lines.append("}")
    typed = {names[name]: [name, {w: label for label, w in labels[name].items()}] for name in names}
    if any(text != word for words in (names, *labels.values()) for text, word in words.items()):
        lines.insert(2, SPELLINGS + json.dumps(typed))
    try:
        Path(path).expanduser().write_text("\n".join(lines) + "\n", encoding="ascii")
    except OSError as error:
        raise cannot_write(path, error) from error


def _words(texts: Iterable[str], are_labels: bool) -> dict[str, str]:
    """A different word for each text. pgmpy does not tell names apart by their case."""
    words: dict[str, str] = {}
    key = str if are_labels else str.lower
    taken = set(_KEYWORDS)
    for text in texts:
        word = _plain(text) if are_labels else re.sub("[.-]", "_", _plain(text))
        if not re.match(r"[A-Za-z]|(0|[1-9]\d{0,8})$" if are_labels else "[A-Za-z]", word):
            word = f"x{word}"
        while key(word) in taken:
            word += "_"
        taken.add(key(word))
        words[text] = word
    return words


def _plain(text: str) -> str:
    if re.fullmatch(r"[A-Za-z][\w.-]*|\d+", text, re.ASCII):
        return text
    text = re.sub(r"(?<!\w)-(?=\d)", "minus", unicodedata.normalize("NFKD", text))
    signs = (
        _SIGNS.get(sign) or (f"u{ord(sign):04X}" if sign.isalpha() and not sign.isascii() else sign)
        for sign in text
        if not unicodedata.combining(sign)
    )
    return re.sub(r"[^A-Za-z0-9.]+", "_", "".join(signs)).strip("_")
