"""BIF files, through pgmpy."""

import re
from pathlib import Path

import numpy as np

from ordermcmc.core.errors import InputError, cannot_write
from ordermcmc.networks.network import Network
from ordermcmc.networks.pgmpy_models import from_pgmpy, require_pgmpy, to_pgmpy

# BIF has no escapes: these are its punctuation and its comments.
_NOT_IN_LABELS = re.compile(r'[,;{}()"\n\r\t]|//|/\*|^\s|\s$|^$')
_NOT_IN_NAMES = re.compile(r"[^\w.-]")


def read_bif(path: str | Path) -> Network:
    """The discrete network in a BIF file."""
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. Give a BIF file in UTF-8.") from None
    return _parse(text, str(path))


def write_bif(network: Network, path: str | Path) -> None:
    """Nothing is written unless pgmpy reads the text back as the same network."""
    require_pgmpy()
    from pgmpy.readwrite import BIFWriter

    for column in network.columns:
        if column.is_continuous:
            raise InputError(
                f"BIF holds only discrete variables, and {column.name!r} is continuous. "
                "Read the table with `bins`."
            )
        if _NOT_IN_NAMES.search(column.name):
            raise _cannot_hold(f"the name {column.name!r}")
        for label in filter(_NOT_IN_LABELS.search, column.levels):
            raise _cannot_hold(f"the label {label!r} of {column.name!r}")
    plain = Network.from_record(network.to_record())  # Every name is text now.
    text = str(BIFWriter(to_pgmpy(plain)))
    try:
        again = _parse(text, "")
    except InputError:
        raise _cannot_hold("one of this network's names or labels") from None
    for name in plain.names:
        if name not in again.names or not _same_table(plain, again, name):
            raise _cannot_hold(f"the name or labels of {name!r}")
    try:
        Path(path).expanduser().write_text(text, encoding="utf-8")
    except OSError as error:
        raise cannot_write(path, error) from error


def _parse(text: str, source: str) -> Network:
    require_pgmpy()
    from pgmpy.readwrite import BIFReader

    try:
        # pgmpy passes over a block that no line break follows at once.
        lines = "".join(f"{line.rstrip()}\n" for line in text.splitlines())
        return from_pgmpy(BIFReader(string=lines).get_model())
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"{source} is not a complete BIF network ({error}). Check it.") from None


def _same_table(first: Network, second: Network, name: str) -> bool:
    one, other = first.table(name), second.table(name)
    same_labels = one.index.equals(other.index) and one.columns.equals(other.columns)
    return same_labels and np.allclose(one, other, rtol=1e-12, atol=0)


def _cannot_hold(what: str) -> InputError:
    return InputError(
        f"BIF cannot hold {what}. Rename it, or use `to_pgmpy`, which keeps any text."
    )
