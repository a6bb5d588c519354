"""Variables and links, as the views write them."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from ordermcmc.core.text import printable, short
from ordermcmc.queries.sizes.links import SizedLink

NAMES_SHOWN = 8
ARROWS = "An arrow has nine tenths of its link's probability; a line leaves the direction open."
SIZES = (
    "Size is a partial correlation, given the second variable's other parents. It has no sign at a "
    "category of three or more labels, or if the link is not monotone; of two labels, the second "
    "counts as higher."
)

_IN_FULL = ContextVar("in_full", default=False)


def distinct_labels(names: Sequence[Hashable]) -> list[str]:
    """Short labels. Names that would share one stand in full, numbered if they still look alike."""
    labels = [printable(short(name)) for name in names]
    counts = Counter(labels)
    labels = [
        own if counts[own] == 1 else printable(name)
        for own, name in zip(labels, names, strict=True)
    ]
    counts = Counter(labels)
    return [own if counts[own] == 1 else f"{own} #{n}" for n, own in enumerate(labels, 1)]


def some(items: Sequence[str], most: int = NAMES_SHOWN) -> str:
    if _IN_FULL.get() or len(items) <= most:
        return ", ".join(items)
    return f"{', '.join(items[:most])} and {len(items) - most} more"


@contextmanager
def lists_in_full() -> Iterator[None]:
    """Within this, `some` leaves nothing out. A page can fold a long list, as a terminal cannot."""
    token = _IN_FULL.set(True)
    try:
        yield
    finally:
        _IN_FULL.reset(token)


def counted(number: float, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def link_text(link: SizedLink, labels: Sequence[str]) -> str:
    return f"{labels[link.source]} {'→' if link.directed else '—'} {labels[link.target]}"


def size_text(link: SizedLink) -> str:
    return (
        ""
        if np.isnan(link.size)
        else f"{('', '+', '-')[link.sign * (link.size >= 0.005)]}{link.size:.2f}"
    )
