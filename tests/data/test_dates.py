"""However dates are spelt, they give what ISO dates give, or a message."""

import numpy as np
import pandas as pd
import pytest

from ordermcmc.core.errors import InputError
from ordermcmc.data import read_dataset, read_like
from ordermcmc.options.reading import ReadOptions

DAYS = pd.date_range("2019-12-20", periods=400)


def series(dates, seed=0):
    walks = np.random.default_rng(seed).normal(size=(len(dates), 2)).cumsum(axis=0)
    return pd.DataFrame(walks, columns=["a", "b"]).assign(date=dates)


def read(frame, **options):
    return read_dataset(frame, ReadOptions(**options), guesses_keys=True)


SPELLINGS = {
    "D": "%d/%m/%y|%m/%d/%y|%y-%m-%d|%d.%m.%Y|%d %B %Y|%b %d, %Y|%d%b%Y|%A, %d %B %Y|%Y年%m月%d日",
    "B": "%d/%m/%y|%m/%d/%Y|%Y%m%d|%d-%b-%y",
    "MS": "%d/%m/%Y|%m/%d/%Y|%b-%y|%YM%m|%Y-%m|%m/%Y|%B %Y|%Y%m|%d %b %Y",
    "W-MON": "%G-W%V|%d/%m/%Y",
    "h": "%d/%m/%Y %H:%M|%m/%d/%y %I:%M %p|%Y%m%d%H%M|%a %b %d %H:%M:%S %Y|%Y-%m-%dT%H:%M:%S+00:00",
    "250ms": "%d.%m.%Y %H:%M:%S.%f",
}


@pytest.mark.parametrize(
    ("step", "form"), [(step, form) for step, own in SPELLINGS.items() for form in own.split("|")]
)
def test_every_spelling_gives_the_same_past(step, form):
    frame = series(pd.date_range("1961-05-01", periods=200, freq=step) + pd.Timedelta(0))
    if "%y" in form and step != "MS":
        frame["date"] += pd.Timedelta(weeks=52 * 50)
    frame = frame.sample(frac=1, random_state=0)
    spelt, expected = read(frame.assign(date=frame.date.dt.strftime(form))), read(frame)
    assert spelt.time == ("date",) and spelt.fingerprint() == expected.fingerprint()


@pytest.mark.parametrize("form", ["%YQ%q", "%Y-Q%q", "Q%q %Y", "%Yq%q"])
def test_quarters(form):
    frame = series(pd.period_range("1980", periods=90, freq="Q"))
    spelt = read(frame.assign(date=frame.date.dt.strftime(form)))
    assert spelt.time and spelt.fingerprint() == read(frame).fingerprint()


@pytest.mark.parametrize(("epoch", "unit"), [("1899-12-30", "D"), ("1970", "s"), ("1970", "ms")])
def test_dates_as_numbers(epoch, unit):
    frame = series(DAYS)
    counted = frame.assign(date=(DAYS - pd.Timestamp(epoch)) // pd.Timedelta(1, unit))
    dataset = read(counted[:-1])
    assert dataset.fingerprint() == read(frame[:-1]).fingerprint()
    assert read_like(counted[-1:], dataset).to_frame()["a[t-1]"].item() == frame.a.iloc[-2]


def test_a_cell_that_is_no_date_is_named_if_the_time_matters():
    frame = series(DAYS.strftime("%d/%m/%Y"))
    frame.loc[70, "date"] = "31/02/2020"
    with pytest.raises(InputError, match=r"'31/02/2020' in row 71.*`date_format"):
        read(frame)
    independent = frame.assign(a=frame.a.diff(), b=frame.b.diff())
    assert "dates" in read(independent).set_aside["date"]


def test_months_in_another_language_are_not_passed_over():
    months = [f"{name} {year}" for year in range(1990, 2020) for name in ("janv.", "avr.", "août")]
    with pytest.raises(InputError, match="cannot be read as a date"):
        read(series(months))


def test_a_tie_between_day_and_month_is_asked_about():
    every = [
        pd.Timestamp(year, month, day)
        for year in range(2010, 2020)
        for month in range(1, 13)
        for day in range(1, 13)
    ]
    frame = series(np.sort(np.random.default_rng(0).choice(every, 150, replace=False)))
    frame = frame.sample(frac=1, random_state=0)
    spelt = frame.assign(date=frame.date.dt.strftime("%d/%m/%Y"))
    with pytest.raises(InputError, match=r"which part is the day.*`date_format"):
        read(spelt)
    assert read(spelt, date_format="%d/%m/%Y").fingerprint() == read(frame).fingerprint()
    with pytest.raises(InputError, match="`date_format` is"):
        read(spelt, date_format="%d/%d")


def test_irregular_dates_order_shuffled_rows():
    frame = series(
        DAYS[0] + pd.to_timedelta(np.random.default_rng(1).integers(1, 20, 200).cumsum(), "D")
    )
    shuffled = read(frame.sample(frac=1, random_state=0)).to_frame()
    expected = read(frame).to_frame()
    pd.testing.assert_frame_equal(shuffled.sort_values("date", ignore_index=True), expected)


@pytest.mark.parametrize("name", ["birth_date", "hired"])
def test_a_date_that_is_a_trait_orders_nothing(name):
    random = np.random.default_rng(0)
    days = random.choice(15_000, 200, replace=False)
    frame = pd.DataFrame({"years": days // 365, "pay": days / 3000 + random.normal(size=200)})
    assert not read(frame.assign(**{name: DAYS[0] - pd.to_timedelta(days, "D")})).time


def test_a_duration_called_time_stays_a_variable():
    random = np.random.default_rng(0)
    time = random.exponential(100, 300)
    frame = pd.DataFrame({"age": 80 - time / 10 + random.normal(size=300), "time": time})
    dataset = read(frame.assign(year=random.integers(2010, 2020, 300)))
    assert not dataset.time and "time" in dataset.names


def test_monday_follows_friday_but_not_a_holiday():
    frame = series(pd.bdate_range("2022-01-03", periods=200)).drop(101)
    dataset = read(frame[:-5], lags=1)
    assert dataset.rows == len(frame) - 5 - 2
    monday = read_like(frame[-5:-4], dataset).to_frame()
    assert monday["a[t-1]"].item() == frame.a.iloc[-6]


@pytest.mark.parametrize("keys", [["day", "beep"], ["date"]])
def test_no_lag_crosses_a_night(keys):
    person, day, beep = np.indices((10, 12, 4)).reshape(3, -1)
    hours = 24 * day + 9 + 3 * beep + np.random.default_rng(0).uniform(0, 2.5, len(day))
    frame = series(DAYS[0] + pd.to_timedelta(hours, "h")).assign(id=person, day=day, beep=beep)
    frame = frame[["a", "b", "id", *keys]]
    dataset = read(frame[day < 11], lags=1)
    assert dataset.rows == 10 * 11 * 3
    pasts = read_like(frame[day == 11][:2], dataset).to_frame()["a[t-1]"]
    assert pasts.isna().tolist() == [True, False]


def test_hours_round_the_clock_have_no_night():
    day, hour = np.indices((10, 24)).reshape(2, -1)
    frame = series(day).rename(columns={"date": "day"}).assign(hour=hour)
    assert read(frame, lags=1).rows == 239
