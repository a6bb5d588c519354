"""Effects too modest to earn an edge, held to the plain estimates that a trial would report."""

import re

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om

ROWS = 500


def trial(seed, size=0.15):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["age", "weight", "pulse"])
    table["arm"] = rng.integers(2, size=ROWS)
    return table.assign(pain=size * table.arm + 0.8 * table.age + rng.normal(size=ROWS))


def plain(table, outcome):
    """The difference of means, and Welch's error."""
    arms = outcome.groupby(table.arm).agg(["mean", "sem"])
    return arms["mean"].diff().iloc[1], np.hypot(*arms["sem"])


def run(table, **options):
    return om.exact(table, seed=1, quiet=True, **options)


@pytest.mark.parametrize("seed", range(3))
def test_a_faint_effect_is_the_adjusted_regressions(seed):
    table = trial(seed, size=0.05)
    post = run(table, tiers=[["age", "weight", "pulse"], ["arm"], ["pain"]])
    x = table.drop(columns="pain").assign(one=1)
    slopes, [squares], *_ = np.linalg.lstsq(x, table.pain)
    error = np.sqrt(squares / (ROWS - 5) * np.linalg.inv(x.T @ x)[3, 3])
    effect, listed = post.effect("arm", "pain"), post.total_effects("pain").set_index("source")
    assert effect.probability == pytest.approx(post.paths.loc["arm", "pain"], abs=0.05)
    assert effect.probability < 0.5 and set(effect.adjusted_for) == {"age", "weight", "pulse"}
    for found in vars(effect), listed.loc["arm"], post.dose_response("arm", "pain").iloc[1]:
        assert abs(found["mean"] - slopes[3]) < error / 4
        assert found["upper"] - found["lower"] == pytest.approx(3.92 * error, rel=0.1)
    assert post.mediation("arm", "pain").upper["direct"] > slopes[3] + error


@pytest.mark.parametrize("kind", ["zero-heavy", "labels"])
def test_a_trial_keeps_its_own_interval_whatever_the_outcome(kind):
    table = trial(3)
    table = 1 * (table > 0.8) if kind == "labels" else table
    table = (
        table.assign(pain=(table.pain > 0.5) * np.exp(table.pain)) if kind != "labels" else table
    )
    size, error = plain(table, table.pain)
    post = run(table, root="arm", outcome="pain")
    effect = post.effect("arm", "pain")
    assert post.account.score == ("bdeu" if kind == "labels" else "mixed")
    assert effect.unadjusted.mean == pytest.approx(size, abs=error / 20)
    assert effect.upper - effect.lower == pytest.approx(3.92 * error, rel=0.06)


def test_what_a_later_tier_holds_is_not_adjusted_for():
    table = trial(4, size=0)
    table["age"] += 0.1 * table.arm
    effect = run(table, root="arm", tiers=[["arm"], ["age", "weight", "pulse"], ["pain"]]).effect(
        "arm", "pain"
    )
    assert not effect.adjusted_for
    assert effect.mean == pytest.approx(plain(table, table.pain)[0], abs=0.005)


def test_an_untimed_column_moves_a_trial_by_under_one_error():
    """The arm's whole effect passes through `age`, too faintly for the networks to see."""
    table = trial(4, size=0)
    lift = 0.18 - plain(table, table.age)[0]
    table = table.assign(age=table.age + lift * table.arm)
    table["pain"] += 3 * table.age
    size, error = plain(table, table.pain)
    effect = run(table, root="arm", outcome="pain").effect("arm", "pain")
    assert "age" in effect.adjusted_for and 0.6 * error < size - effect.mean < 0.85 * error


def test_a_named_score_keeps_its_spike_unless_asked():
    post = run(trial(0, size=0), root="arm", outcome="pain", score="bge")
    sparse, open_ = (post.effect("arm", "pain", weak_parents=own) for own in (None, True))
    assert sparse.upper - sparse.lower < 0.8 * (open_.upper - open_.lower)


def test_imputed_outcomes_do_not_dilute_it():
    table = trial(5, size=0.25)
    table["pain"] = table.pain.mask(table.weight > 0)
    post = run(table, tiers=[["age", "weight", "pulse"], ["arm"], ["pain"]])
    seen = table.dropna()
    slope = np.linalg.lstsq(seen.drop(columns="pain").assign(one=1), seen.pain)[0][3]
    assert post.effect("arm", "pain").mean == pytest.approx(slope, abs=0.03)


def test_the_findings_open_with_the_treatment(tmp_path):
    post = run(trial(6), root="arm", treatment="a?m", outcome="pain")
    post.save(tmp_path / "run")
    for own in post, om.load(tmp_path / "run"):
        said = " ".join(str(own).split())
        assert said.startswith("Effects of arm, which was randomised: * Moving arm from 0 to 1")
        assert re.search("Adjusted for [a-z, ]*age", said) and "overlap 100%" in said
        assert f"Unadjusted difference: {plain(trial(6), trial(6).pain)[0]:+.3f}"[:-1] in said
    assert "treatment" not in run(trial(6)).model.record()
    with pytest.raises(om.InputError, match="both a treatment and an outcome"):
        run(trial(6), treatment="pain", outcome="pain")


def test_drivers_are_ranked_by_size():
    rng = np.random.default_rng(7)
    far, small, noise, more = rng.normal(size=(4, ROWS))
    table = pd.DataFrame({"small": small, "far": far, "near": 3 * far + noise})
    table["cost"] = 0.5 * small + table.near + more
    said = str(run(table, tiers=[["small", "far"], ["near"]], outcome="cost"))
    assert said.index("Moving far") < said.index("Moving small")


def test_a_column_that_others_fix_is_said_to_lie_outside_the_data():
    rng = np.random.default_rng(8)
    width, slip, noise = rng.normal(size=(3, ROWS))
    table = pd.DataFrame({"width": width, "length": width + slip / 50})
    table["price"] = 20 * table.length + noise / 10
    post = run(table, tiers=[["width"], ["length"]], outcome="price")
    assert "outside the data" in post.effect("length", "price").warnings[0]
    assert " ".join(str(post).split()).count("outside the data") == 1
    overlap = post.total_effects().set_index("source").overlap
    assert overlap["length"] < 0.1 < 0.9 < overlap["width"]


def test_mediation_through_one_of_two_mediators():
    rng = np.random.default_rng(9)
    dose, one, two, noise = rng.normal(size=(4, 2000))
    table = pd.DataFrame({"dose": dose, "sleep": dose + one, "diet": dose + two})
    table["mood"] = dose + 2 * table.sleep + table.diet + noise
    post = run(table, root="dose", outcome="mood", forbid=[("sleep", "diet"), ("diet", "sleep")])
    for through, share in (("sleep", 0.5), ("diet", 0.25), (None, 0.75), (["diet", "sleep"], 0.75)):
        parts = post.mediation("dose", "mood", (0, 1), through=through)
        assert parts["mean"].tolist() == pytest.approx([4, 4 - 4 * share, 4 * share], abs=0.2)
        assert parts.proportion.tolist() == pytest.approx([1, 1 - share, share], abs=0.04)
        assert parts.probability.tolist() == pytest.approx([1, 1, 1])
    assert post.mediation("dose", "sleep", through="diet").probability["indirect"] == 0
    with pytest.raises(om.InputError, match="other than the source"):
        post.mediation("dose", "mood", through="dose")


def test_a_stored_run_with_a_score_of_ones_own_still_has_effects(tmp_path):
    table = trial(0, size=1)[["arm", "pain"]]
    run(table, root="arm", score=lambda child, parents: 20.0 * len(parents)).save(tmp_path / "run")
    effect = om.load(tmp_path / "run").effect("arm", "pain")
    assert effect.mean == pytest.approx(effect.unadjusted.mean, abs=0.03)


def test_mediation_among_labels_keeps_a_faint_direct_part():
    rng = np.random.default_rng(10)
    arm = rng.random(600) < 0.5
    rested = rng.random(600) < 0.2 + 0.6 * arm
    table = pd.DataFrame(
        {"arm": arm, "rested": rested, "well": rng.random(600) < 0.2 + 0.5 * rested}
    )
    parts = run(table, root="arm", outcome="well").mediation("arm", "well", through="rested")
    assert parts.lower["direct"] < -0.02 and parts.upper["direct"] > 0.02
    assert parts.lower["indirect"] < 0.3 < parts.upper["indirect"]
