"""Any input gives a sound Dataset or an InputError, and clean tables come back unchanged."""

import datetime
import gzip
import io
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordermcmc.core.errors import InputError
from ordermcmc.data import read_dataset, read_like
from ordermcmc.options.reading import ReadOptions

pytestmark = pytest.mark.filterwarnings("error")
often = settings(max_examples=150)

AWKWARD = [
    *("", " ", "NA", "?", "a", "b", "c", "A", "yes", "Yes", "Total", "id", "gene", "<5", "5%"),
    *("0", "1", "2", "1.0", "-0", "1.5", "1,5", "1,234", "1.234", "99", "-9", "007", "(3)", "²"),
    *("1e308", "-1e308", "1e999", "inf", "nan", "+nan", "9" * 30, "2024-01-02", "a;b", "# x"),
    *('"', "\n", "\0", "é", "sep=;"),
]
texts = st.sampled_from(AWKWARD) | st.text(max_size=3)
objects = st.one_of(
    texts,
    st.floats(),
    st.integers(),
    st.sampled_from([None, pd.NA, pd.NaT, True, [1], b"\xff", "\ud800", 1j, datetime.date.min]),
)
column = st.sampled_from("abc")
options = st.lists(
    st.one_of(
        st.tuples(st.sampled_from(["categorical", "ordinal", "continuous", "ignore"]), column),
        st.tuples(st.sampled_from(["covariate", "weights", "interventions"]), column),
        st.tuples(st.sampled_from(["levels", "missing_code"]), st.just("a=0,1")),
        st.tuples(st.just("missing"), st.sampled_from(["drop", "category"])),
        st.tuples(st.just("header"), st.booleans()),
        st.sampled_from([("bins", 3), ("transform", "rank-normal"), ("transpose", True)]),
        st.sampled_from([("skip_rows", 2), ("decimal", "comma"), ("separator", "space")]),
    ),
    max_size=3,
).map(dict)


@st.composite
def frames(draw, cells):
    """Each column draws on a few values, so that many tables are usable."""
    random = np.random.default_rng(draw(st.integers(0, 99)))
    rows = draw(st.sampled_from([25, 6, 2, 1, 0]))
    pools = [draw(st.lists(cells, min_size=2, max_size=n)) for n in (3, 5, 15, 2)]
    columns = [[pool[n] for n in random.integers(len(pool), size=rows)] for pool in pools]
    frame = pd.DataFrame({n: pd.Series(c, dtype=object) for n, c in enumerate(columns)})
    return frame.set_axis(["a", "b", "c", draw(texts)], axis=1)


def check(make_source, chosen):
    with suppress(InputError):
        dataset = read_dataset(make_source(), ReadOptions(**chosen))
        assert len(set(dataset.names)) == len(dataset.names) >= 2
        for each in (*dataset.columns, *dataset.covariates):
            assert len(each.values) == dataset.rows > 0
            if each.is_continuous:
                assert each.values.dtype == np.float64 and not np.isinf(each.values).any()
            else:
                assert each.values.dtype == np.int16
                assert len(set(each.levels)) == len(each.levels) >= 2
                assert -1 <= each.values.min() <= each.values.max() < len(each.levels)
        assert chosen.get("missing", "impute") == "impute" or not dataset.has_gaps
        assert len(dataset.to_frame()) == dataset.rows
        read_like(make_source(), dataset, ReadOptions(**chosen))


@often
@given(frames(texts), st.sampled_from(",;\t "), options)
def test_any_table_in_a_file(frame, separator, chosen):
    check(lambda: io.StringIO(frame.to_csv(index=False, sep=separator)), chosen)


@often
@given(frames(objects) | frames(st.floats()) | frames(st.integers(-9, 99)), options)
def test_any_frame(frame, chosen):
    check(lambda: frame, chosen)
    if frame.map(lambda cell: isinstance(cell, float)).all(axis=None):
        check(lambda: frame.astype(float), chosen)


@often
@given(st.lists(texts | st.sampled_from(",,,;\t\n\n\r")).map("".join) | st.binary(), options)
def test_any_text_or_bytes(content, chosen):
    check(lambda: io.BytesIO(content.encode() if isinstance(content, str) else content), chosen)


@cache
def sound_files():
    frame = pd.DataFrame({"a": list("xyxy"), "b": [1.5, 2, 3, 4], "c": [0, 1, 1, 0]})
    book, text = io.BytesIO(), frame.to_csv(index=False)
    frame.to_excel(book, index=False)
    return book.getvalue(), frame.to_parquet(), gzip.compress(text.encode()), text.encode("utf-16")


@often
@given(st.integers(0, 3), st.integers(0, 10**6), st.binary(min_size=1, max_size=3), st.booleans())
def test_any_damage(kind, place, noise, cut):
    content = sound_files()[kind]
    place %= len(content)
    damaged = content[:place] + noise + (b"" if cut else content[place + len(noise) :])
    check(lambda: io.BytesIO(damaged), {})


@given(
    st.lists(st.text("xyzé,;\"'|β ", min_size=1).map("<{}>".format), min_size=2, max_size=4),
    st.lists(st.floats(-1e12, 1e12), min_size=24, max_size=24),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ".")]),
)
def test_a_written_table_reads_back(labels, numbers, form):
    labels = [" ".join(label.split()) for label in labels]
    numbers = [0.5, 0.25, *(number + 0.1 for number in numbers)]
    frame = pd.DataFrame({"label": np.resize([*labels, "other"], 26), "number": numbers})
    content = frame.to_csv(index=False, sep=form[0], decimal=form[1])
    back = read_dataset(io.StringIO(content), ReadOptions(continuous="number")).to_frame()
    assert back.label.tolist() == frame.label.tolist()
    assert back.number.tolist() == numbers
