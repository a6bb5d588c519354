import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ordermcmc.core.errors import TooLargeError
from ordermcmc.data import limits, read_dataset
from ordermcmc.options.reading import ReadOptions


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_ROWS", 30, "more than 30 rows"),
        ("MAX_COLUMNS", 4, "5 columns"),
        ("MAX_LEVELS", 2, "'city' has 3 levels"),
        ("memory_allowed", lambda: 2000, "memory"),
    ],
)
def test_each_limit_holds_for_every_source(limit, value, message, table, saved, monkeypatch):
    titled = saved("Title\n" + table.to_csv(index=False), "titled.csv")
    sources = [table, saved(table), titled, saved(table.to_parquet(), "table.parquet")]
    monkeypatch.setattr(limits, limit, value)
    for source in sources:
        with pytest.raises(TooLargeError, match=message):
            read_dataset(source)


def test_levels_never_overflow_their_codes():
    frame = pd.DataFrame({"a": np.arange(40_000), "b": np.arange(40_000) % 2})
    with pytest.raises(TooLargeError, match="40,000 levels"):
        read_dataset(frame, ReadOptions(categorical="a"))
    column = read_dataset(frame[: limits.MAX_LEVELS], ReadOptions(categorical="a")).columns[0]
    assert np.array_equal(column.values, np.arange(limits.MAX_LEVELS))


def test_a_file_that_expands_too_far_is_refused_before_its_end(read, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 100_000)
    without_its_end = gzip.compress(b"a,b\n" + b"0,1\n" * 1_000_000)[:-20]
    with pytest.raises(TooLargeError, match="expands"):
        read(without_its_end)


def test_an_endless_line_is_refused(read):
    with pytest.raises(TooLargeError, match="line"):
        read("a," * limits.MAX_LINE_BYTES)


def test_a_far_cell_in_a_small_workbook_is_refused(read):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "a", "stray"
    book.save(stream)
    with pytest.raises(TooLargeError, match="memory"):
        read(stream.getvalue())
