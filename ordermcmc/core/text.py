"""Users' text, made fit for a terminal."""

from collections.abc import Iterable

LONGEST_NAME = 40
NAMES_LISTED = 5


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    if (own := str(text)).isprintable():
        return own
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in own)


def short(name: object) -> str:
    """A long name without its middle, as names often differ only at one end."""
    text, half = str(name), LONGEST_NAME // 2 - 2
    return text if len(text) <= LONGEST_NAME else f"{text[:half]}...{text[-half:]}"


def listed(names: Iterable[object]) -> str:
    """The first few names for a message, and how many more there are."""
    quoted = [repr(name) for name in names]
    more = f" and {len(quoted) - NAMES_LISTED} more" if len(quoted) > NAMES_LISTED else ""
    return ", ".join(quoted[:NAMES_LISTED]) + more


def aligned(rows: Iterable[Iterable[object]]) -> list[str]:
    """Rows of cells as indented lines, in columns."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = (
        (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in cells
    )
    return [("  " + "  ".join(row)).rstrip() for row in padded]
