"""Any input gives a sound Dataset or an InputError, and clean tables come back unchanged."""

import datetime
import gzip
import io
from collections import Counter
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
    *('"', "\n", "\0", "é", "sep=;", "₹5", "1:30", "2h"),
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
        st.tuples(st.just("survival"), st.just(("a", "b=1"))),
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
    rows = draw(st.sampled_from([25, 25, 25, 6, 2, 1, 0]))
    pools = [draw(st.lists(cells, min_size=2, max_size=n)) for n in (3, 5, 15, 2)]
    columns = [[pool[n] for n in random.integers(len(pool), size=rows)] for pool in pools]
    frame = pd.DataFrame({n: pd.Series(c, dtype=object) for n, c in enumerate(columns)})
    return frame.set_axis(["a", "b", "c", draw(texts)], axis=1)


def is_read(make_source, chosen):
    """Whether the source is read. If it is, the Dataset must be sound."""
    try:
        dataset = read_dataset(make_source(), ReadOptions(**chosen))
    except InputError:
        return False
    assert len(set(dataset.names)) == len(dataset.names) >= 2
    for each in dataset.all_columns:
        assert len(each.values) == dataset.rows > 0
        if each.is_continuous:
            assert each.values.dtype == np.float64 and not np.isinf(each.values).any()
        else:
            assert each.values.dtype == np.int16
            assert len(set(each.levels)) == len(each.levels) >= 2
            assert -1 <= each.values.min() <= each.values.max() < len(each.levels)
    assert "missing" not in chosen or not dataset.has_gaps
    assert len(dataset.to_frame()) == dataset.rows
    assert read_like(dataset.to_frame(), dataset).rows == dataset.rows
    with suppress(InputError):  # The rows that were passed over may be among these.
        assert read_like(make_source(), dataset, ReadOptions(**chosen)).rows >= dataset.rows
    return True


def share_read(sources, choices=options):
    """A reader that refused everything would pass every other check."""
    outcomes = Counter()

    @often
    @given(sources, choices)
    def attempt(source, chosen):
        make_source = (lambda: io.BytesIO(source)) if isinstance(source, bytes) else source.copy
        outcomes[is_read(make_source, chosen)] += 1

    attempt()
    return outcomes[True] / outcomes.total()


def test_any_table_in_a_file():
    def written(frame, separator):
        return frame.to_csv(index=False, sep=separator).encode()

    assert share_read(st.builds(written, frames(texts), st.sampled_from(",;\t "))) > 0.1


@pytest.mark.parametrize(
    "source",
    [
        frames(objects),
        frames(st.floats()).map(lambda frame: frame.astype(float)),
        frames(st.integers(-9, 99)),
    ],
)
def test_any_frame(source):
    assert share_read(source) > 0.1


def test_any_text_or_bytes_after_a_table():
    noise = st.lists(texts | st.sampled_from(",,,;\t\n\n\r")).map("".join).map(str.encode)
    start = st.sampled_from([b"", b"a,b,c\n" + b"x,1,u\ny,2,u\nx,2,v\n" * 4])
    assert 0.05 < share_read(st.builds(bytes.__add__, start, noise | st.binary())) < 0.95


@cache
def sound_files():
    frame = pd.DataFrame({"a": list("xyxy"), "b": [1.5, 2, 3, 4], "c": [0, 1, 1, 0]})
    book, text = io.BytesIO(), frame.to_csv(index=False)
    frame.to_excel(book, index=False)
    feather, stata = io.BytesIO(), io.BytesIO()
    frame.to_feather(feather)
    frame.to_stata(stata, version=118, time_stamp=datetime.datetime(2020, 1, 1))
    saved = [stream.getvalue() for stream in (book, feather, stata)]
    return [*saved, frame.to_parquet(), gzip.compress(text.encode()), text.encode("utf-16")]


def test_any_damage():
    def damaged(kind, place, noise, cut):
        content = sound_files()[kind]
        place %= len(content)
        return content[:place] + noise + (b"" if cut else content[place + len(noise) :])

    noise = st.binary(min_size=1, max_size=3)
    files = st.builds(damaged, st.integers(0, 5), st.integers(0, 10**6), noise, st.booleans())
    assert 0.05 < share_read(files, st.just({})) < 0.95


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
