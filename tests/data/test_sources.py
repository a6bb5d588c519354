"""The same content gives the same Dataset from every source."""

import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordermcmc.core.errors import InputError
from ordermcmc.data import read_dataset
from ordermcmc.options.reading import ReadOptions


def read(source, **options):
    return read_dataset(source, ReadOptions(**options), guesses_keys=True)


def series(dates, seed=0):
    walks = np.random.default_rng(seed).normal(size=(len(dates), 2)).cumsum(axis=0).round(2)
    return pd.DataFrame(walks, columns=["a", "b"]).assign(date=dates)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    subjects=st.integers(10, 45),
    visits=st.integers(3, 9),
    step=st.sampled_from(["D", "7D", "h", "MS", "250ms"]),
    first_id=st.sampled_from([0, 1, 1001]),
    gaps=st.sampled_from([0, 0.05]),
)
def test_a_panel_is_read_alike(tmp_path_factory, subjects, visits, step, first_id, gaps):
    random, rows = np.random.default_rng(subjects), subjects * visits
    frame = series(
        np.tile(pd.date_range("2021-03-01", periods=visits, freq=step), subjects)
    ).assign(
        patient=np.arange(rows) // visits + first_id,
        count=random.poisson(40, rows),
        grade=random.integers(1, 6, rows),
        ward=random.choice(["east", "west"], rows),
    )
    for name in ("patient", "count", "grade"):
        frame[name] = frame[name].mask(random.random(rows) < gaps)
    folder, expected = tmp_path_factory.mktemp("sources"), read(frame)
    assert expected.cluster == "patient"
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_excel(folder / "t.xlsx", index=False)
    frame.to_parquet(folder / "t.parquet")
    frame.to_stata(folder / "t.dta", write_index=False)
    pyreadstat.write_sav(frame, folder / "t.sav")
    pyreadstat.write_xport(frame, folder / "t.xpt")
    frames = [frame.convert_dtypes(), frame.set_index(["patient", "date"])]
    for source in [*sorted(folder.iterdir()), *frames]:
        found = read(source)
        assert (found.cluster, found.time) == (expected.cluster, expected.time), source
        pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), obj=str(source))


@pytest.mark.parametrize(("form", "step"), [("tq", "QS"), ("tm", "MS"), ("th", "6MS"), ("td", "D")])
def test_the_calendars_of_stata(tmp_path, form, step):
    frame = series(pd.date_range("1955-01-01", periods=90, freq=step))
    frame.to_stata(tmp_path / "t.dta", write_index=False, convert_dates={"date": form})
    assert read(tmp_path / "t.dta").fingerprint() == read(frame).fingerprint()


def test_the_weeks_of_stata_run_on_across_years(tmp_path):
    pyreadstat.write_dta(
        series(np.arange(3000.0, 3200)), tmp_path / "t", variable_format={"date": "%tw"}
    )
    dataset = read(tmp_path / "t", lags=1)
    assert (dataset.dates, dataset.rows) == (("date",), 199)


@pytest.mark.parametrize(
    ("write", "form", "epoch", "unit"),
    [("sav", "QYR8", "1582-10-14", "s"), ("xport", "YYQ6", "1960-01-01", "D")],
)
def test_the_quarters_of_spss_and_sas(tmp_path, write, form, epoch, unit):
    frame = series(pd.date_range("1955-01-01", periods=90, freq="QS"))
    counts = (frame.date.to_numpy().astype(f"M8[{unit}]") - np.datetime64(epoch)).astype(float)
    getattr(pyreadstat, f"write_{write}")(
        frame.assign(date=counts), tmp_path / "t", variable_format={"date": form}
    )
    assert read(tmp_path / "t").fingerprint() == read(frame).fingerprint()


def test_the_levels_of_an_index_can_be_named_by_their_place():
    frame = series(range(60))[["a", "b"]].set_axis(
        pd.MultiIndex.from_product([range(6), range(10)])
    )
    assert list(read(frame).set_aside) == ["level_0", "level_1"]
    assert read(frame, cluster="level_0", time="level_1").rows == 54


def test_periods_and_an_unnamed_index_of_dates():
    frame = series(pd.date_range("1990-01-01", periods=90, freq="QS"))
    indexed = frame.set_index("date").rename_axis(None)
    for own in (frame.assign(date=frame.date.dt.to_period("Q")), indexed, indexed.to_period("Q")):
        assert read(own).fingerprint() == read(frame).fingerprint()
    assert read(frame.assign(c=frame.b**2).set_index("a")).set_aside == {
        "a": "it is the frame's index"
    }


@pytest.mark.parametrize("write", ["sav", "xport"])
def test_durations_run_past_a_day(tmp_path, table, write):
    stay = np.random.default_rng(0).permutation(40) * 7000.0
    getattr(pyreadstat, f"write_{write}")(
        table.assign(stay=stay), tmp_path / "t", variable_format={"stay": "TIME8"}
    )
    assert read(tmp_path / "t").columns[-1].values.tolist() == stay.tolist()


@pytest.fixture
def labelled(tmp_path):
    def write(codes, labels):
        frame = pd.DataFrame(
            {"q": np.resize(codes, 200), "y": np.random.default_rng(0).random(200)}
        )
        pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels={"q": labels})
        return tmp_path / "t.sav"

    return write


def test_blank_and_repeated_labels_lose_no_level(labelled):
    blank = read(labelled([1, 2, 3, 4], {1: "low", 2: "", 3: " ", 4: "high"}))
    assert blank.columns[0].levels == ("1", "2", "3", "4") and not blank.has_gaps
    repeated = read(labelled([3, 2, 1], {1: "no", 2: "yes", 3: "yes"})).columns[0]
    assert repeated.levels == ("no", "yes (2)", "yes (3)") and repeated.values[0] == 2


@pytest.mark.parametrize("code", ["q=9", "q=Refused", "Refused"])
def test_a_missing_code_is_given_by_number_or_label(labelled, code):
    dataset = read(labelled([1, 2, 9, 2], {1: "no", 2: "yes", 9: "Refused"}), missing_code=code)
    assert dataset.columns[0].levels == ("no", "yes") and dataset.missing_cells == {"q": 50}


def test_labelled_refusals_are_asked_about(labelled):
    ages = labelled(np.arange(60, 100), {98: "Don't know", 99: "Refused"})
    with pytest.raises(InputError, match=r"'q' has the codes 98 .*99 .*`missing_code"):
        read(ages)
    assert np.nanmax(read(ages, missing_code="Don't know,Refused").columns[0].values) == 97
    assert read(ages, continuous="q").columns[0].values.max() == 99
    assert (
        len(read(labelled([1, 2, 3], {1: "yes", 2: "no", 3: "Don't know"})).columns[0].levels) == 3
    )


def test_a_transport_file_takes_any_name_of_an_encoding_and_must_be_whole(tmp_path, table):
    pyreadstat.write_xport(table.drop(columns="city"), tmp_path / "t.xpt")
    assert read(tmp_path / "t.xpt", encoding="latin-1").rows == 40
    with pytest.raises(InputError, match="cut short"):
        read(io.BytesIO((tmp_path / "t.xpt").read_bytes()[:-130]))
