"""Hazard ratios, restricted means and curves, against Cox's and Kaplan and Meier's estimates."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ordermcmc as om
from ordermcmc.cli import main


def followed(arm, death, end):
    return pd.DataFrame({"arm": arm, "t": np.minimum(death, end), "died": 1 * (death < end)})


def run(table, **options):
    options.setdefault("survival", ("t", "died"))
    return om.exact(table, seed=1, quiet=True, **options)


@pytest.fixture(scope="module")
def late():
    """The hazard is 0.1, but from time 6 on it is 0.02 in the second arm."""
    rng = np.random.default_rng(0)
    arm, death = rng.integers(2, size=3000), rng.exponential(10, 3000)
    death = np.where((death > 6) & (arm == 1), 6 + 5 * (death - 6), death)
    table = followed(arm, death, 15)
    return table, run(table, root="arm")


def test_an_effect_may_begin_late(late):
    table, post = late
    for time in (5, 12):
        plain = (table.t > time).groupby(table.arm).mean().diff()[1]
        assert post.effect("arm", "t", level=time).mean == pytest.approx(plain, abs=0.012)
    early = post.effect("arm", "t", level=5, scale="hazard")
    assert early.lower < 1 < early.upper and post.effect("arm", "t", scale="hazard").upper < 0.8


def test_the_restricted_mean_is_the_area_under_the_curves(late):
    table, post = late
    arms = table.t.clip(upper=12).groupby(table.arm).agg(["mean", "sem"])
    effect = post.effect("arm", "t", scale="restricted_mean", level=12)
    assert effect.mean == pytest.approx(arms["mean"].diff()[1], abs=0.03)
    assert effect.upper - effect.lower == pytest.approx(3.92 * np.hypot(*arms["sem"]), rel=0.05)


def test_curves_follow_the_share_that_survives(late):
    table, post = late
    curves = post.survival_curves("arm", "t", times=[0, 3, 9, 14])
    assert list(curves) == ["value", "time", "mean", "lower", "upper"]
    for row in curves.itertuples():
        share = (table.t[table.arm == int(row.value)] > row.time).mean()
        assert row.mean == pytest.approx(share, abs=0.012)
        width = 3.92 * np.sqrt(share * (1 - share) / 1500)
        assert row.upper - row.lower == pytest.approx(width, abs=0.006)
    assert len(post.plot_survival("arm", "t").axes[0].lines) == 2


def test_a_confounded_hazard_ratio_is_coxs():
    api = pytest.importorskip("statsmodels.api")
    rng = np.random.default_rng(1)
    age = rng.normal(size=800)
    arm = 1 * (age + rng.normal(size=800) > 0)
    death = (rng.exponential(size=800) / np.exp(0.8 * age - 0.3 * arm)) ** 0.5
    table = followed(arm, death, rng.uniform(0, 3, 800)).assign(age=age)
    effect = run(table, root="age").effect("arm", "t", scale="hazard")
    cox = api.PHReg(table.t, table[["arm", "age"]], table.died).fit()
    ends = np.log([effect.mean, effect.lower, effect.upper])
    assert ends == pytest.approx([cox.params[0], *cox.conf_int()[0]], abs=cox.bse[0] / 4)
    assert effect.unadjusted.lower > 1 > effect.upper


def test_times_lie_within_follow_up():
    rng = np.random.default_rng(2)
    table = followed(rng.integers(2, size=400), rng.exponential(20, 400), 5)
    post = run(table, root="arm")
    usual = post.effect("arm", "t")
    assert usual.level == pytest.approx(table.t[table.died == 1].median())
    assert "median time of the events" in repr(usual)
    with pytest.raises(om.InputError, match="past all follow-up"):
        post.effect("arm", "t", level=10)
    with pytest.raises(om.InputError, match="is for a survival time"):
        post.effect("t", "arm", scale="hazard")


def test_several_survival_times_are_each_censored(tmp_path):
    rng = np.random.default_rng(3)
    arm, end = rng.integers(2, size=1000), rng.uniform(0, 2, 1000)
    first, second = (followed(arm, rng.exponential(own**arm), end) for own in (2.0, 0.5))
    table = first.assign(u=second.t, relapsed=second.died)
    post = run(table, survival=[("t", "died"), ("u", "relapsed")], root="arm")
    ratios = [post.effect("arm", own, scale="hazard").mean for own in "tu"]
    assert post.labels == ["arm", "t", "u"] and ratios == pytest.approx([0.5, 2], rel=0.2)
    table.to_csv(data := tmp_path / "table.csv", index=False)
    words = f"run {data} --survival t died --survival u relapsed=1 --out {tmp_path / 'run'} -q"
    assert CliRunner().invoke(main, [*words.split(), "--jobs", "1"]).exit_code == 0
    assert om.load(tmp_path / "run").labels == ["arm", "t", "u"]
    with pytest.raises(om.InputError, match="more than once"):
        run(table, survival=[("t", "died"), ("t", "relapsed")])


def test_start_stop_rows_are_joined_or_refused_by_cause():
    rng = np.random.default_rng(4)
    whole = followed(rng.integers(2, size=200), rng.exponential(3, 200).round(2) + 0.01, 8)
    whole = whole.assign(patient=np.arange(200), begin=0.0)
    long = whole[whole.t > 2]
    parts = [long.assign(t=2.0, died=0), whole.assign(begin=np.where(whole.t > 2, 2.0, 0))]
    split = pd.concat(parts, ignore_index=True)
    with pytest.raises(om.InputError, match=r"start–stop.*entry='begin'"):
        run(split)
    joined = run(split, entry="begin").dataset
    assert joined.fingerprint() == run(whole).dataset.fingerprint()
    changing = split.assign(arm=split.arm * (split.begin > 0), who=[*long.index, *whole.index])
    with pytest.raises(om.InputError, match="change between the start–stop rows of one 'who'"):
        run(changing, entry="begin", cluster="who")


def test_a_late_entry_is_no_longer_life(tmp_path):
    """Hazards rise with age. `late` only delays entry, and `arm` halves the hazard."""
    rng = np.random.default_rng(8)
    late, arm = rng.integers(2, size=(2, 6000))
    begin = rng.uniform(0, 3, 6000) + 2 * late
    death = 6 * np.sqrt(rng.exponential(2.0**arm))
    table = followed(arm, death, begin + 4).assign(late=late, begin=begin)[death > begin]
    run(table, entry="begin", root=["arm", "late"]).save(tmp_path / "run", report=False)
    post = om.load(tmp_path / "run")
    assert post.links.loc["late", "t"] < 0.3 and post.links.loc["arm", "t"] > 0.99
    for source, ratio in {"arm": 0.5, "late": 1}.items():
        found = post.effect(source, "t", scale="hazard")
        assert found.lower < ratio < found.upper < 1.35 * found.lower
    curves = post.survival_curves("arm", "t", times=6)
    assert curves["mean"].tolist() == pytest.approx(np.exp([-1, -0.5]), abs=0.03)
    medians = post.predict(pd.DataFrame({"arm": [0, 1], "late": 0}), "t")["median"]
    assert medians.tolist() == pytest.approx(6 * np.sqrt(np.log([2, 4])), rel=0.08)


def test_a_competing_event_gives_cumulative_incidence(tmp_path):
    """The arm raises only the hazard of the other event, and so lowers this one's incidence."""
    rng = np.random.default_rng(5)
    arm = rng.integers(2, size=4000)
    times = rng.uniform(0, 4, 4000), rng.exponential(2, 4000), rng.exponential(1 / (0.2 + arm))
    table = pd.DataFrame({"arm": arm, "t": np.min(times, 0), "died": np.argmin(times, 0)})
    run(table, survival=("t", "died=1"), root="arm", treatment="arm").save(tmp_path / "run")
    post, both = om.load(tmp_path / "run"), np.array([0.7, 1.7])
    truth = 0.5 / both * (1 - np.exp(-2 * both))
    curves = post.survival_curves("arm", "t", times=2, incidence=True)
    assert curves["mean"].tolist() == pytest.approx(truth, abs=0.03)
    effect = post.effect("arm", "t", scale="incidence", level=2)
    assert effect.lower < truth[1] - truth[0] < effect.upper < effect.lower + 0.08
    assert post.effect("arm", "t", scale="hazard").mean == pytest.approx(1, abs=0.15)
    assert "cumulative incidence" in " ".join(str(post).split())


def test_copies_within_clusters_add_no_certainty_to_a_hazard_ratio():
    rng = np.random.default_rng(6)
    arm = rng.integers(2, size=200)
    table = followed(arm, rng.exponential(1.5**arm), 3).assign(ward=range(200))
    copies = pd.concat([table] * 4, ignore_index=True)
    copies["t"] *= rng.uniform(0.99, 1.01, 800)
    one = run(table.drop(columns="ward"), root="arm").effect("arm", "t", scale="hazard")
    four = run(copies, root="arm", cluster="ward").effect("arm", "t", scale="hazard")
    assert four.upper / four.lower == pytest.approx(one.upper / one.lower, rel=0.05)
