"""Fits and predictions for a known subject, a new subject, and the next step."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import ordermcmc as om

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def visits(rng, count=60, each=12, spread=1.0):
    """The dose raises y by 1 on average, but those who take more have a lower y of their own."""
    subject = np.tile(np.arange(count), each)
    habit, level, slope, liking = rng.normal(size=(4, count))[:, subject]
    dose, noise, chance = rng.normal(size=(3, len(subject)))
    y = (1 + spread * slope) * dose + 2 * level - 3 * habit + noise
    mood = np.where(2 * liking + chance > 0, "good", "bad")
    ids = [f"s{own}" for own in subject]
    return pd.DataFrame({"subject": ids, "dose": dose + 2 * habit, "y": y, "mood": mood})


def covered(answer, truth):
    return ((answer.lower < truth) & (truth < answer.upper)).mean()


@pytest.mark.parametrize("is_one_network", [False, True])
def test_a_known_subject_is_predicted_better_than_a_new_one(rng, is_one_network):
    frame = visits(rng, each=18)
    seen, held = frame[:720], frame[720:]
    post = om.exact(seen, root="dose", quiet=True)
    model = post.fit({"y": ["dose"]}) if is_one_network else post
    strangers = held.assign(subject="someone else")
    known, new = model.predict(held, "y"), model.predict(strangers, "y")
    # The noise is 1, and with no slopes of their own the error would be 1.4.
    assert (known["mean"] - held.y).std() < 1.25 < 2 < (new["mean"] - held.y).std()
    assert 0.91 < covered(known, held.y) < 0.98 and covered(new, held.y) > 0.9
    errors = [
        ((model.predict(own, "mood").good - (held.mood == "good")) ** 2).mean()
        for own in (held, strangers)
    ]
    assert errors[0] < 0.6 * errors[1]
    assert (model.log_probability(held) - model.log_probability(strangers)).mean() > 1
    both = pd.concat([held[:3], strangers[3:6], held[6:9]])
    expected = pd.concat([known[:3], new[3:6], known[6:9]])
    pd.testing.assert_frame_equal(model.predict(both, "y"), expected, atol=0.05)


def test_effects_and_parameters_are_those_within_subjects(rng):
    frame = visits(rng, spread=0)
    assert frame.dose.corr(frame.y) < -0.4
    post = om.exact(frame, root="dose", quiet=True)
    error = 1.96 / (60 * 11) ** 0.5
    total, direct = post.effect("dose", "y", contrast=(0, 1)), post.effects().iloc[0]
    fitted = post.fit().parameters("y").loc["dose"]
    for own in (total, direct, fitted):
        assert own.lower < 1 < own.upper
        assert (own.upper - own.lower) / 2 == pytest.approx(error, rel=0.3)


def test_a_balanced_random_slope_model_has_its_closed_form(rng):
    """Its slope is the mean of the subjects' own, and as uncertain, but for the sandwich."""
    x = np.linspace(-2, 2, 15) + 0.01 * rng.normal(size=(80, 15))
    y = (2 + rng.normal(size=(80, 1))) * x + rng.normal(size=(80, 1)) + rng.normal(size=x.shape)
    slopes = np.array([np.polyfit(*own, 1)[0] for own in zip(x, y, strict=True)])
    frame = pd.DataFrame({"x": x.ravel(), "y": y.ravel(), "id": np.arange(80).repeat(15)})
    found = om.fit(frame, {"y": ["x"]}, cluster="id").parameters("y").loc["x"]
    assert found["mean"] == pytest.approx(slopes.mean(), abs=0.01)
    assert found.upper - found["mean"] == pytest.approx(
        1.96 * slopes.std(ddof=1) / 80**0.5, rel=0.08
    )


def test_a_table_counts_a_subjects_trait_once(rng):
    arm, site = rng.choice(["a", "b"], (2, 40))
    frame = pd.DataFrame({"arm": arm, "site": site, "id": range(40)}).loc[np.arange(400) // 10]
    found = om.fit(frame, {"arm": ["site"]}, cluster="id").parameters("arm")
    assert found["count"].sum() == pytest.approx(40)


def river(rng):
    rain, noise = rng.normal(size=(2, 330))
    dates = pd.date_range("2023-03-11", periods=330)
    flow = 2 * np.roll(rain, 1) + np.roll(rain, 2) + 3 * (dates.day_of_week == 6) + 0.3 * noise
    return pd.DataFrame({"date": dates.strftime("%d/%m/%Y"), "rain": rain, "flow": flow})


def test_the_next_step_takes_its_past_from_the_table(rng, tmp_path):
    frame = river(rng)
    om.exact(frame[:-1], quiet=True, out=tmp_path, report=False)
    post, following = om.load(tmp_path), frame[-1:]
    assert post.dataset.lags == 2 and following.date.item() == "03/02/2024"
    for model in post, post.fit():
        for rows in following[["date"]], following.assign(date=None, rain=np.nan):
            [(mean, sd)] = model.predict(rows, "flow")[["mean", "sd"]].values
            assert mean == pytest.approx(following.flow.item(), abs=1) and sd < 0.45
    skipped = post.predict(pd.DataFrame({"date": ["13/02/2024"]}), "flow")
    assert skipped.sd.item() > 1.8
    with pytest.raises(om.InputError, match=r"'soon'.*not a date"):
        post.predict(pd.DataFrame({"date": ["soon"]}), "flow")


def test_a_step_whose_past_is_unknown_keeps_to_the_trend(rng):
    levels = lfilter([1], [1, -0.8], rng.normal(size=(200, 2)), axis=0) + np.arange(200)[:, None]
    post = om.exact(pd.DataFrame(levels, columns=["a", "b"]).assign(t=range(200)), quiet=True)
    answer = post.predict(pd.DataFrame({"t": [200, 201]}), "a")
    assert answer["mean"].tolist() == pytest.approx([200, 201], abs=4)
    assert answer.sd[0] < answer.sd[1] < 3


def test_later_rows_of_a_panel_may_come_in_any_order(rng):
    x = lfilter([1], [1, -0.5], rng.normal(size=(40, 24)))
    arm = rng.integers(2, size=(40, 1))
    y = 1.5 * np.roll(x, 1, axis=1) + 4 * arm + 3 * rng.normal(size=(40, 1))
    subject, wave = np.indices(x.shape).reshape(2, -1)
    frame = pd.DataFrame({"x": x.ravel(), "y": (y + rng.normal(size=x.shape)).ravel()})
    frame = frame.assign(subject=subject, wave=wave, arm=np.array(["a", "b"])[arm[subject, 0]])
    held = frame[wave >= 18].sample(frac=1, random_state=1)
    answer = om.exact(frame[wave < 18], quiet=True).predict(held.drop(columns="arm"), "y")
    assert (answer["mean"] - held.y).std() < 1.2 and 0.9 < covered(answer, held.y) < 0.99
