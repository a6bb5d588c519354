"""Each kind of question, on tables whose true effects are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import ordermcmc as om
from ordermcmc.effects.tables import is_worth_writing

ROWS = 800
TIERS = [["age", "sex"], ["dose"], ["pressure"], ["cost"]]


def holds(found, truth, widest):
    """The truth is within four posterior deviations, and the interval is narrow."""
    return abs(found["mean"] - truth) < found["upper"] - found["lower"] < widest


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    age, male = rng.normal(50, 10, ROWS), rng.random(ROWS) < 0.5
    dose = 3 + 0.05 * (age - 50) + rng.normal(size=ROWS)
    pressure = 0.4 * age - 3 * dose + rng.normal(0, 4, ROWS)
    cost = 10 * dose + 15 * male * dose + 2 * pressure + rng.normal(0, 10, ROWS)
    sex = np.where(male, "m", "f")
    return pd.DataFrame({"age": age, "sex": sex, "dose": dose, "pressure": pressure, "cost": cost})


@pytest.fixture(scope="module")
def post(cohort):
    return om.exact(cohort, tiers=TIERS, seed=1, quiet=True)


def test_an_effect_is_in_the_columns_units_and_differs_by_subgroup(post):
    effect = post.effect("dose", "cost", (2, 4))
    assert holds(vars(effect), 23, 7) and effect.identified and not effect.warnings
    assert holds(vars(post.effect("dose", "cost", (2, 4), given={"sex": "f"})), 8, 8)
    assert holds(
        vars(post.effect("dose", "cost", (2, 4), given={"sex": "m", "age": (40, None)})), 38, 8
    )
    assert holds(vars(post.effect("sex", "cost", given={"age": 30})), 30, 20)
    assert "from 2 to 4 on cost" in repr(effect)


def test_a_seed_gives_one_result_whatever_was_asked_before(post, cohort):
    post.effect("age", "cost")
    fresh = om.exact(cohort, tiers=TIERS, seed=1, quiet=True)
    assert fresh.effect("dose", "cost").mean == post.effect("dose", "cost").mean
    assert post.effect("dose", "cost", seed=2).mean != post.effect("dose", "cost").mean


def test_without_a_path_there_is_no_effect(post):
    effect = post.effect("cost", "dose")
    assert (effect.mean, effect.lower, effect.upper, effect.mcse, effect.probability) == (0,) * 5
    assert effect.identified and effect.e_value == 1
    assert post.effect("cost", "sex", scale="odds").mean == 1


def test_the_parts_of_an_effect_add_up(post):
    parts = post.mediation("dose", "cost", (2, 4))
    assert holds(parts.loc["direct"], 35, 6) and holds(parts.loc["indirect"], -12, 6)
    assert parts["mean"]["direct"] + parts["mean"]["indirect"] == pytest.approx(
        parts["mean"]["total"]
    )
    assert post.mediation("dose", "pressure").probability.round(3).tolist() == [1, 1, 0]


def test_setting_a_mediator_too_cuts_its_path(post):
    effect = post.effect(["dose", "pressure"], "cost", {"dose": (2, 4), "pressure": (10, 10)})
    assert holds(vars(effect), 35, 6)


def test_a_dose_response_curve_bends():
    rng = np.random.default_rng(1)
    dose = rng.uniform(-2, 2, 500)
    table = pd.DataFrame({"dose": dose, "harm": dose**2 + rng.normal(0, 0.5, 500)})
    post = om.exact(table, root="dose", seed=1, quiet=True)
    curve = post.dose_response("dose", "harm", [-1.5, -1, 1, 1.5], reference=0)
    assert all(holds(row, row.value**2, 0.4) for _, row in curve.iterrows())
    assert len(post.dose_response("dose", "harm")) == 9


def test_the_effect_on_the_treated_is_a_subgroup():
    rng = np.random.default_rng(2)
    ill = rng.random(2000) < 0.5
    treated = rng.random(2000) < 0.1 + 0.8 * ill
    gain = 4.0 * treated * ill + rng.normal(size=2000)
    table = pd.DataFrame({"ill": ill, "treated": treated, "gain": gain})
    post = om.exact(table, tiers=[["ill"], ["treated"], ["gain"]], seed=1, quiet=True)
    assert holds(vars(post.effect("treated", "gain")), 2, 0.5)
    assert holds(vars(post.effect("treated", "gain", given={"treated": True})), 3.6, 0.6)


def test_survival_is_not_cut_short_by_censoring():
    rng = np.random.default_rng(3)
    arm = rng.random(1500) < 0.5
    death, exit_ = np.exp(5 + 0.6 * arm + rng.normal(size=1500)), rng.uniform(0, 500, 1500)
    table = pd.DataFrame(
        {"arm": arm, "days": np.minimum(death, exit_), "died": 1 * (death < exit_)}
    )
    post = om.exact(table, survival=("days", "died"), root="arm", seed=1, quiet=True)
    beyond = ndtr(5.6 - np.log(300)) - ndtr(5 - np.log(300))
    assert holds(vars(post.effect("arm", "days", level=300)), beyond, 0.13)
    assert post.total_effects().level.tolist() == pytest.approx([table.days.median()])


def test_gaps_widen_the_interval(cohort, post):
    gapped = cohort.assign(cost=cohort.cost.mask(np.arange(ROWS) % 3 == 0))
    effects = [
        own.effect("sex", "cost")
        for own in (post, om.sample(gapped, tiers=TIERS, seed=1, quiet=True))
    ]
    full, thin = (effect.upper - effect.lower for effect in effects)
    assert 1.05 < thin / full < 2 and holds(vars(effects[1]), 45, 8)


def test_many_weak_confounders_are_adjusted_for():
    rng = np.random.default_rng(4)
    weak = pd.DataFrame(rng.normal(size=(400, 24))).add_prefix("z")
    dose = 0.1 * weak.sum(axis=1) + rng.normal(size=400)
    table = weak.assign(dose=dose, cost=dose + 0.1 * weak.sum(axis=1) + rng.normal(size=400))
    tiers = [list(weak), ["dose"], ["cost"]]
    post = om.sample(table, tiers=tiers, forbid_within_tier=1, max_parents=3, seed=1, quiet=True)
    adjusted = np.linalg.lstsq(table.drop(columns="cost").assign(one=1), table.cost)[0][-2]
    assert post.effect("dose", "cost", (-1, 1)).mean / 2 == pytest.approx(adjusted, abs=0.03)
    assert post.effect("dose", "cost", (-1, 1), weak_parents=False).mean / 2 > adjusted + 0.1


@pytest.mark.parametrize("reading", [{"transform": "rank-normal"}, {"covariate": "age"}])
def test_other_readings_of_the_table_keep_the_units(cohort, reading):
    tiers = [[name for name in tier if name not in reading.values()] for tier in TIERS]
    post = om.exact(cohort, tiers=tiers, seed=1, quiet=True, **reading)
    assert holds(vars(post.effect("dose", "pressure", (2, 4))), -6, 2)


def test_weights_count_as_repeated_rows(cohort):
    table = cohort[["sex", "dose", "cost"]].assign(n=np.where(cohort.sex == "m", 4, 1))
    post = om.exact(table, weights="n", outcome="cost", seed=1, quiet=True)
    assert post.effect("dose", "cost", (2, 4)).mean > 8 + 30 * 0.7


def test_the_table_has_each_level_of_both_ends():
    rng = np.random.default_rng(5)
    site = rng.integers(3, size=900)
    kind = np.where(rng.random(900) < 0.6, site, rng.integers(3, size=900))
    table = pd.DataFrame({"site": np.array(list("abc"))[site], "kind": np.array(list("xyz"))[kind]})
    effects = (
        om.exact(table, outcome="kind", seed=1, quiet=True)
        .total_effects()
        .set_index(["to", "level"])
    )
    assert len(effects) == 6 and set(effects["from"]) == {"a"}
    for at, size in {("b", "x"): -0.6, ("b", "y"): 0.6, ("b", "z"): 0, ("c", "z"): 0.6}.items():
        assert holds(effects.loc[at], size, 0.16)


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (("dose", "dose"), {}, "different variables"),
        (("dose", "cots"), {}, "Did you mean 'cost'"),
        (("sex", "cost", ("f", "x")), {}, "no level 'x'"),
        (("dose", "cost", (1, "high")), {}, "not a finite number"),
        (("dose", "cost", 3), {}, "two values"),
        ((["dose", "age"], "cost", (1, 2)), {}, "for the sources only"),
        (("dose", "cost"), {"scale": "odds"}, "Odds need an event"),
        (("dose", "cost"), {"scale": "log"}, "difference, ratio, odds"),
        (("dose", "cost"), {"given": {"pressure": (0, 10)}}, "marks no subgroup"),
        (("dose", "cost"), {"given": {"age": (200, 300)}}, "No row is left"),
    ],
)
def test_a_question_without_an_answer_is_refused(post, arguments, options, words):
    with pytest.raises(om.InputError, match=words):
        post.effect(*arguments, **options)


def test_a_population_of_few_clusters_is_known_less_well():
    """The dose acts only at the sites of one kind, so the average hangs on their share."""
    rng = np.random.default_rng(6)
    site = np.arange(20).repeat(40)
    table = pd.DataFrame({"site": site, "kind": site % 2 == 0, "dose": rng.normal(size=800)})
    table["cost"] = 4 * table.dose * table.kind + rng.normal(size=800)
    effect = om.sample(table, cluster="site", outcome="cost", seed=1, quiet=True).effect(
        "dose", "cost", (0, 1)
    )
    assert effect.upper - effect.lower == pytest.approx(3.92 * 2 / np.sqrt(21), rel=0.25)


def test_all_pairs_are_not_written_where_they_are_costly():
    def is_written(variables, **options):
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(9_000, variables)).cumsum(1))
        return is_worth_writing(
            om.sample(table, tiers=[[c] for c in table], max_parents=2, quiet=True, **options)
        )

    assert is_written(6) and not is_written(22) and is_written(22, outcome=21)
