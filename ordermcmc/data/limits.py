"""How large a table may be. Each check comes before the work that it guards."""

import pyarrow as pa

from ordermcmc.core.errors import TooLargeError
from ordermcmc.core.machine import memory_limit

MAX_ROWS = 100_000_000
MAX_COLUMNS = 30_000  # Variables and levels are numbered in 16 bits.
MAX_LEVELS = 30_000
MAX_LINE_BYTES = 4_000_000
BYTES_PER_CELL = 12  # A code and a number; the text itself is counted as it is read.
BYTES_PER_SHEET_CELL = 100  # A workbook's cells pass through Python objects.

# Ordinary tables shrink 3- to 50-fold. Small files may shrink as they like.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 200_000_000


def memory_allowed() -> int:
    return memory_limit() // 2


def check_shape(rows: int, columns: int, bytes_per_cell: int = BYTES_PER_CELL) -> None:
    if columns > MAX_COLUMNS:
        raise TooLargeError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep the variables that matter."
        )
    if rows > MAX_ROWS:
        raise TooLargeError(
            f"The table has more than {MAX_ROWS:,} rows, which is the limit. "
            "Take a sample, or count equal rows in a column and name it with `weights`."
        )
    if rows * columns * bytes_per_cell + pa.total_allocated_bytes() > memory_allowed():
        raise TooLargeError(
            f"Reading {rows:,} rows of {columns:,} columns would take more than half of this "
            "job's memory. Use fewer rows or columns, or give it more."
        )


def check_size(stored: int, expanded: int) -> None:
    """Judge a file by its bytes on disk, and by those that it has unpacked to so far."""
    if expanded > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * stored):
        raise TooLargeError(
            f"The file expands to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, unpack it or save it as CSV first."
        )
    if 2 * expanded > memory_allowed():  # Its bytes and its text are held together.
        raise TooLargeError(
            "The file holds more than would fit in a quarter of this job's memory. "
            "Use fewer rows or columns, or give it more."
        )


def check_levels(name: str, levels: int) -> None:
    if levels > MAX_LEVELS:
        raise TooLargeError(
            f"The column {name!r} has {levels:,} levels, and the limit is {MAX_LEVELS:,}. "
            "Group its values, or leave it out with `ignore`."
        )
