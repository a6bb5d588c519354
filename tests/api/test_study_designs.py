"""Subjects, further groupings and shared times, as studies really save them."""

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.RunWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def run(frame, **options):
    return om.exact(frame, quiet=True, seed=1, **options)


def claimed(post):
    links = post.links.stack()
    return {"".join(sorted(pair)) for pair in links[links > 0.9].index}


def grouped(rng, *groupings):
    """Each grouping moves all four columns alike. Only b follows a."""
    values = rng.normal(size=(len(groupings[0]), 4))
    values[:, 1] += values[:, 0]
    for groups in groupings:
        values += (rng.normal(size=(groups.max() + 1, 1)) + rng.normal(size=(groups.max() + 1, 4)))[
            groups
        ]
    return pd.DataFrame(values, columns=list("abcd"))


def trial(rng, patients=60):
    patient, visit = np.indices((patients, 4)).reshape(2, -1)
    arm, age = rng.permutation(patients)[patient] % 2, rng.integers(30, 70, patients)[patient]
    y = 2 * arm + rng.normal(size=patients)[patient] + rng.normal(size=len(arm))
    return pd.DataFrame({"patient": patient, "arm": arm, "age": age, "y": y}), visit


def test_numeric_ids_in_a_long_file_are_the_cluster(rng, tmp_path):
    patient = np.arange(600) // 4
    frame = grouped(rng, patient).assign(patient_id=np.where(np.arange(600) == 9, np.nan, patient))
    frame.astype({"patient_id": "Int64"}).to_csv(tmp_path / "t.csv", index=False)
    for source in (frame, tmp_path / "t.csv"):
        post = run(source)
        assert post.dataset.cluster == "patient_id" and claimed(post) == {"ab"}


def test_a_slip_a_birthday_or_answers_given_once_change_nothing(rng):
    frame, visit = trial(rng)
    clean = run(frame)
    assert clean.effect("arm", "y").mean == pytest.approx(2, abs=0.6)
    slipped = run(frame.assign(arm=abs(frame.arm - (frame.index == 29))))
    assert "'arm'" in slipped.warnings[0] and "within '7'" in slipped.warnings[0]
    birthdays = (visit > 1) & (frame.patient % 3 == 0)
    older = run(frame.assign(age=frame.age + birthdays + 10 * (frame.index == 5)))
    once = run(frame.assign(arm=frame.arm.mask(visit > 0), age=frame.age.mask(visit > 0)))
    mistyped = run(frame.assign(arm=frame.arm.mask(frame.index == 29, 3)))
    for post in (slipped, mistyped, older, once):
        assert post.dataset.fingerprint() == clean.dataset.fingerprint()


def test_real_changes_within_subjects_are_kept(rng):
    frame, visit = trial(rng, patients=200)
    frame["arm"] = abs(frame.arm - ((visit > 1) & (frame.patient < 6)))
    frame["age"] += visit
    frame["died"] = 1 * frame.index.isin([3, 7])
    assert "cluster's rows: arm, age" in repr(om.knowledge(trial(rng)[0]))
    found = om.knowledge(frame).dataset.to_frame()
    for name in ("arm", "age", "died"):
        assert found[name].astype(int).tolist() == frame[name].tolist()


@pytest.mark.parametrize("cluster", [(), ("group", "subject"), ("subject", "group")])
def test_ids_that_start_again_in_each_group(rng, cluster):
    group, subject, _ = np.indices((2, 20, 8)).reshape(3, -1)
    frame = grouped(rng, 20 * group + subject).assign(group=group, subject=subject)
    post = run(frame.sample(frac=1, random_state=0), cluster=cluster)
    assert "subject within group, in 40 groups" in repr(post) and claimed(post) == {"ab"}
    known = post.predict(frame.drop(columns="c"), "c")["mean"]
    assert (known - frame.c).std() < 1.15


def test_a_crossover_keeps_its_subjects(rng):
    phase, subject, _ = np.indices((2, 20, 8)).reshape(3, -1)
    frame = grouped(rng, subject).assign(phase=phase, subject=subject)
    frame["a"] += 0.7 * rng.normal(size=40)[20 * phase + subject]
    assert len(om.knowledge(frame).dataset.subject_labels) == 20


def test_crossed_groupings_are_asked_about_and_can_both_be_named(rng, tmp_path):
    subject, item = np.indices((25, 20)).reshape(2, -1)
    frame = grouped(rng, subject, item).assign(subject=subject, item_id=item)
    with pytest.raises(om.InputError, match="each one that groups the rows with `cluster`"):
        run(frame)
    assert len(claimed(run(frame, cluster="subject"))) > 1
    run(frame, cluster=["subject", "item_id"], out=tmp_path, report=False)
    post = om.load(tmp_path)
    assert claimed(post) == {"ab"} and post.summary()["cluster"] == "subject"
    seen, unseen = post.predict(frame[:2].assign(item_id=[0, 99]), "c").sd
    assert seen < unseen
    length = frame.assign(length=rng.normal(size=20)[item])
    assert "'length'" in run(length, cluster=["subject", "item_id"]).warnings[-1]


def test_of_nested_groupings_the_inner_one_is_the_cluster(rng):
    pupil = np.arange(480) // 4
    frame = grouped(rng, pupil, pupil // 10).assign(pupil=pupil, school=pupil // 10)
    post = run(frame, cluster=["school", "pupil"])
    assert (post.dataset.cluster, post.dataset.groupings) == ("pupil", ("school",))
    assert claimed(post) == {"ab"}


@pytest.mark.parametrize("name", ["_mi_m", "copy"])
def test_stacked_imputations_are_refused(rng, name):
    frame, gaps = grouped(rng, np.arange(80)), rng.random((80, 4)) < 0.1
    copies = [(frame + gaps * rng.normal(size=gaps.shape)).assign(**{name: n}) for n in range(5)]
    with pytest.raises(om.InputError, match=f"'{name}' seems to number 5 copies"):
        run(
            pd.concat(
                [frame.assign(_mi_m=0), *(own[:20] for own in copies[1:])]
                if name == "_mi_m"
                else copies
            )
        )


def stores(rng, count, weeks):
    store, week = np.indices((count, weeks)).reshape(2, -1)
    dates = pd.Timestamp("2023-01-02") + pd.to_timedelta(7 * week, "D")
    return grouped(rng, store, week).assign(store_id=store, date=dates), week


def test_shocks_that_reach_every_subject_make_no_links(rng):
    post = run(stores(rng, 15, 40)[0])
    assert post.dataset.groupings == ("date (shared)",) and claimed(post) == {"ab"}


@pytest.mark.parametrize(
    ("count", "cluster", "groupings"), [(40, "date", ()), (4, None, ("date",))]
)
def test_dates_that_are_no_clock_group_the_rows(rng, count, cluster, groupings):
    day = np.arange(600) % count
    post = run(grouped(rng, day).assign(date=pd.date_range("2023-01-02", periods=count)[day]))
    assert (post.dataset.cluster, post.dataset.groupings) == (cluster, groupings)
    assert claimed(post) == {"ab"}


def test_shocks_that_the_model_cannot_hold_are_asked_about(rng):
    frame, week = stores(rng, 15, 40)
    frame["rain"] = rng.normal(size=40)[week]
    with pytest.raises(om.InputError, match="would hide the links of 'rain'"):
        run(frame)
    assert claimed(run(frame, cluster=["date", "store_id"])) == {"ab"}
    assert "Shocks" in run(frame, cluster="store_id").warnings[0]
    with pytest.raises(om.InputError, match="would be too many"):
        run(stores(rng, 8, 300)[0])


@pytest.mark.parametrize("days", [pd.date_range("2023-01-01", periods=280), range(280)])
def test_a_weekly_peak_makes_no_links(rng, days):
    values = rng.normal(size=(280, 3)) + 2 * (np.arange(280) % 7 == 5)[:, None]
    assert not claimed(run(pd.DataFrame(values, columns=list("abc")).assign(day=days)))


def test_two_waves(rng, tmp_path):
    person, wave = np.indices((150, 2)).reshape(2, -1)
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["x", "y"]).assign(id=person, wave=wave)
    frame["y"] += wave * np.roll(frame.x, 1)
    assert run(frame, time="wave").dataset.rows == 300
    post = run(frame, time="wave", lags=1, out=tmp_path)
    assert post.lagged.query("probability > 0.9").iloc[:, :2].values.tolist() == [["x", "y"]]


def river(rng):
    rain, flow = rng.normal(size=(2, 200))
    return pd.DataFrame({"rain": rain, "flow": flow + np.roll(rain, 1), "t": range(200)})


def test_a_lagged_edge_can_be_forbidden(rng):
    frame = river(rng)
    for forbid, probability in ((), 1), (("rain[t-1]", "flow"), 0):
        lagged = run(frame, forbid=forbid).lagged.query("source == 'rain' and target == 'flow'")
        assert lagged.probability.sum() == pytest.approx(probability, abs=1e-6)


def test_a_column_named_like_a_lag_is_a_plain_column(rng):
    frame = river(rng).assign(**{"rain[t-1]": rng.normal(size=200)})
    post = run(frame)
    assert post.links.loc["rain[t-1]", "flow"] < 0.5
    assert post.to_networkx().nodes["rain[t-1]'"] == {"variable": "rain", "lag": 1}
    assert (post.predict(frame[100:], "flow")["mean"] - frame.flow[100:]).std() < 1.2
