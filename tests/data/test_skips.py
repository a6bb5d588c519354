"""Gaps that follow from other columns mean "does not apply"; others are missing answers."""

import numpy as np
import pandas as pd
import pytest

from ordermcmc.data import read_dataset, read_like
from ordermcmc.options.reading import ReadOptions

ROWS = 400


@pytest.fixture
def survey():
    random = np.random.default_rng(0)
    answers = {
        "works": ["yes", "no"],
        "drives": ["yes", "no"],
        "sector": ["public", "private", "own"],
        "staff": ["few", "many"],
        "mood": ["good", "bad"],
        "diet": ["meat", "fish", "plants"],
    }
    return pd.DataFrame({name: random.choice(own, ROWS) for name, own in answers.items()})


def skipped(frame, **options):
    return [c.name for c in read_dataset(frame, ReadOptions(**options)).columns if c.gap_level]


def test_a_skip_is_a_level_and_an_unanswered_question_is_not(survey):
    survey.loc[survey.works == "no", "sector"] = None
    survey.loc[::7, "mood"] = None
    dataset = read_dataset(survey)
    assert skipped(survey) == ["sector"]
    assert list(dataset.missing_cells) == ["mood"]
    assert "'sector' follow from 'works'" in dataset.warnings[0]
    assert (read_like(survey, dataset).columns[2].values == dataset.columns[2].values).all()
    assert skipped(survey, missing="impute") == []


def test_a_skip_may_hang_on_two_answers_or_on_another_skip(survey):
    survey.loc[::7, ["mood", "diet"]] = None
    both = survey.assign(
        staff=survey.staff.where((survey.works == "yes") & (survey.drives == "yes"))
    )
    assert skipped(both) == ["staff"]
    survey.loc[survey.works == "no", "sector"] = None
    survey.loc[survey.sector != "own", "staff"] = None
    assert skipped(survey) == ["sector", "staff"]


def test_where_most_columns_have_skips_the_other_gaps_are_skips_too(survey):
    survey.loc[survey.works == "no", ["sector", "staff", "diet"]] = None
    survey.loc[:2, "mood"] = None
    assert not read_dataset(survey).has_gaps


def test_gaps_that_only_lean_on_a_column_or_come_together_are_missing(survey):
    chance = np.where(survey.works == "no", 0.85, 0.05)
    survey.loc[np.random.default_rng(1).random(ROWS) < chance, ["sector", "staff", "mood"]] = None
    assert skipped(survey) == []


def test_a_skipped_measurement_is_named(survey):
    pay = np.random.default_rng(1).normal(30, 5, ROWS)
    dataset = read_dataset(survey.assign(pay=np.where(survey.works == "yes", pay, np.nan)))
    assert list(dataset.missing_cells) == ["pay"]
    assert "'pay' follow from 'works'" in dataset.warnings[0]
