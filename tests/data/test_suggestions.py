import numpy as np
import pandas as pd
import pyreadstat
import pytest

import ordermcmc as om

ROWS = 300
RANDOM = np.random.default_rng(0)
AGES, BINARY = RANDOM.integers(20, 80, ROWS), RANDOM.integers(0, 2, ROWS)
TIMES = RANDOM.exponential(400, ROWS).round()


def table(**columns):
    noise = np.random.default_rng(1).normal(size=(2, ROWS))
    filled = {name: np.resize(values, ROWS) for name, values in columns.items()}
    return pd.DataFrame({"mood": noise[0], "pulse": noise[1]} | filled)


def walk(steps, seed=2):
    return np.random.default_rng(seed).normal(size=(steps, ROWS)).cumsum(axis=0)


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("age AGE mage Age_years agegrp mother_age ageAtBaseline RIDAGEYR Âge", AGES),
        ("sex Gender Male is_female sex_M patientSex black Hispanic race_white us_born", BINARY),
        ("Race1 mrace ethnicity ethnic_group species country_of_birth", ["a", "b", "c"]),
        ("birth_year yob year_of_birth birth year survey_year", AGES + 1930),
        ("Q3", ["Male", "Female"]),
        ("month", ["Jan", "Feb", "Mar"]),
    ],
)
def test_what_is_fixed_at_birth_or_by_the_calendar_comes_first(names, values):
    for name in names.split():
        assert om.knowledge(table(**{name: values})).tiers == [[name], ["mood", "pulse"]], name


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("stage wage dosage percentage page image age_at_death gestational_age bone_age", AGES),
        ("sex_partners sex black white year years month birth_weight age_at_birth race", AGES),
        ("sex_active trace white_collar blackout Essex birth premature_birth week hour", BINARY),
        ("sex", ["yes", "no"]),
        ("sex", ["M", "F", "infant"]),
        ("preferred_partner", ["Male", "Female"]),
        ("age", 3 * (AGES - 20)),
    ],
)
def test_lookalikes_get_no_place(names, values):
    for name in names.split():
        assert not om.knowledge(table(**{name: values})).reasons, name


def test_indicators_are_known_by_their_company():
    group = RANDOM.integers(0, 3, ROWS)
    assert (
        len(om.knowledge(table(race_maori=1 * (group == 0), race_pacific=group // 2)).reasons) == 2
    )
    assert not om.knowledge(table(sex_oral=BINARY, sex_paid=BINARY * (group > 0))).reasons
    assert not om.knowledge(table(white=BINARY, red=1 - BINARY)).reasons


@pytest.mark.parametrize("suffix", ["sav", "dta", "xport"])
def test_variable_labels_name_a_trait_or_deny_one(tmp_path, suffix):
    labels = {"v12": "Respondent's age in years", "age": "Age at first marriage"}
    path = str(tmp_path / "survey")
    getattr(pyreadstat, f"write_{suffix}")(
        table(v12=AGES, age=AGES[::-1]), path, column_labels=labels
    )
    suggested = om.knowledge(path)
    assert list(suggested.reasons) == ["v12"]
    assert labels["age"] in suggested.to_toml()


@pytest.mark.parametrize(
    "names",
    [
        "x_1 x_2",
        "sbp1 sbp2 sbp3",
        "pain_t0 pain_t2 pain_t10",
        "w1_pain w2_pain",
        "pain_baseline pain_6weeks pain_3months",
        "pre_pain post_pain pain_follow_up",
        "gdp1999 gdp2004",
        "pay88 pay91",
    ],
)
def test_waves_are_put_in_order(names):
    names = names.split()
    suggested = om.knowledge(table(**dict(zip(names[::-1], walk(len(names))[::-1], strict=True))))
    assert suggested.tiers == [[name] for name in names]


def test_numbered_items_are_no_waves():
    items = RANDOM.normal(size=ROWS) + RANDOM.normal(size=(9, ROWS))
    ratings = (walk(3).clip(-2, 2) + 3).round()
    for names, values in [
        ("A1 A2 A3 A4 A5", walk(5)),
        ("x1 x2", walk(2)),
        ("item_1 item_2", walk(2)),
        ("calm_1 calm_2 calm_3 calm_4 calm_5", items),
        ("calm_1 calm_2 calm_3", ratings),
        ("x_1 x_2", RANDOM.normal(size=(2, ROWS))),
        ("left_1 left_2 left_3 right_1 right_2", walk(5)),
        (" ".join(f"band_{n}" for n in range(1, 10)), walk(9)),
        ("free_t3 free_t4", walk(2)),
        ("post_code pre_tax", walk(2)),
    ]:
        assert not om.knowledge(table(**dict(zip(names.split(), values, strict=False)))).reasons


def test_among_waves_other_columns_have_no_tier_and_cause_no_trait():
    frame = table(age=AGES, x_1=walk(2)[0], x_2=walk(2)[1])
    assert om.knowledge(frame).options == {"tiers": [["age"], ["x_1"], ["x_2"]], "root": ["age"]}


@pytest.mark.parametrize(
    "pair", ["time status", "futime fustat", "os_months os_event", "days_to_relapse relapse"]
)
def test_a_time_beside_its_flag_is_a_survival_time(pair):
    time, event = pair.split()
    suggested = om.knowledge(table(**{time: TIMES, event: BINARY}))
    assert suggested.options["survival"] == (time, event) and suggested.tiers[-1] == [time, event]


def test_other_times_and_flags_are_not():
    assert not om.knowledge(table(reaction_time=TIMES, status=BINARY)).reasons
    assert not om.knowledge(table(time=TIMES, marital_status=BINARY)).reasons
    assert not om.knowledge(table(time=TIMES, status=["single", "married"])).reasons


def test_an_event_is_not_guessed_among_three_codes():
    suggested = om.knowledge(table(time=TIMES, status=[0, 1, 2]))
    assert "survival" not in suggested.options and "status=LABEL" in repr(suggested)
