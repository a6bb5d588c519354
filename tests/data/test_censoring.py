"""Detection limits and survival times."""

import json

import numpy as np
import pandas as pd
import pytest

from ordermcmc.core.errors import InputError
from ordermcmc.data import dataset_from_arrays, dataset_to_arrays, read_dataset, read_like
from ordermcmc.options.spelling import repeat_command

ASSAY = ["<0.30", "0.41", "1.7", ">100", "", "12.5", "≤ 0.30", "3.3"]
TIMES = np.arange(40) * 37 % 101 * 9 + 5


@pytest.fixture
def trial(table):
    return table.assign(time=TIMES, status=[1, 0, 0, 1] * 10)


@pytest.mark.parametrize("mark", [".", ","])
def test_a_limit_is_the_value_and_its_side_is_kept(mark, with_x):
    column = with_x(cell.replace(".", mark) for cell in ASSAY).columns[-1]
    np.testing.assert_equal(column.values[:8], [0.3, 0.41, 1.7, 100, np.nan, 12.5, 0.3, 3.3])
    assert column.censored.tolist() == [-1, 0, 0, 1, 0, 0, -1, 0] * 5
    assert column.is_continuous and not column.is_survival


def test_a_top_coded_age_is_censored(with_x):
    column = with_x([*range(60, 79), "90+"]).columns[-1]
    assert (column.values[19], column.censored[19], column.censored.sum()) == (90, 1, 2)


@pytest.mark.parametrize("cells", [["<5", "5-12", "12+"], ["0", "1", "2", ">2"], ["<0.5", ">0.5"]])
def test_limits_among_categories_are_labels(cells, with_x):
    column = with_x(cells).columns[-1]
    assert (set(column.levels), column.censored) == (set(cells), None)


def test_limits_are_labels_if_the_user_says_so(with_x):
    assert "<0.30" in with_x(ASSAY, categorical="x").columns[-1].levels


def test_a_typo_among_limits_is_named(with_x):
    with pytest.raises(InputError, match=r"'x' has '1\.\.7' in row 2"):
        with_x(["1..7", *ASSAY * 5])


def test_a_limit_counts_in_the_fingerprint(with_x):
    exact = [cell.lstrip("<>≤ ") for cell in ASSAY]
    assert with_x(exact).columns[-1].censored is None
    assert with_x(exact).fingerprint() != with_x(ASSAY).fingerprint()


def test_limits_survive_dropped_rows_frames_and_new_rows(with_x):
    dataset = with_x(ASSAY, missing="drop")
    assert dataset.columns[-1].censored.tolist() == [-1, 0, 0, 1, 0, -1, 0] * 5
    np.testing.assert_equal(
        vars(read_dataset(dataset.to_frame()).columns[-1]), vars(dataset.columns[-1])
    )
    assert read_like({"x": ["2", "<0.1"]}, dataset).columns[-1].censored.tolist() == [0, -1]
    assert read_like({"x": [2.0]}, dataset).columns[-1].censored is None
    assert read_like({"mass": [2.0]}, dataset).columns[-1].censored is None


def test_a_cell_above_a_limit_falls_in_the_bin_above(with_x):
    column = with_x([1.5, 2.5, 2.5, ">2.5", 3.5, 4.5, 5.5, 0.5], bins=8).columns[-1]
    assert column.censored is None
    assert column.values[3] == column.values[2] + 1


@pytest.mark.parametrize(
    ("labels", "event"),
    [
        ((1, 0), "status"),
        ((True, False), "status"),
        (("Yes", "No"), "status"),
        ((2, 1), "status=2.0"),
        (("relapse", "well"), "status=Relapse"),
    ],
)
def test_a_time_and_an_event_are_one_variable(labels, event, trial, read):
    coded = trial.assign(status=np.where(trial.status, *labels))
    dataset = read(coded, survival=("time", event))
    time = dataset.columns[-1]
    assert (time.name, time.is_survival, "status" in dataset.names) == ("time", True, False)
    assert (time.values.tolist(), time.censored.tolist()) == (TIMES.tolist(), [0, 1, 1, 0] * 10)


def test_several_labels_may_be_events(trial, read):
    dataset = read(trial.assign(status=[0, 1, 2, 0] * 10), survival=("time", "status=1,2"))
    assert dataset.columns[-1].censored.tolist() == [1, 0, 0, 1] * 10


def test_a_row_that_lacks_either_is_a_gap(trial, read):
    trial.loc[1, "time"] = trial.loc[2, "status"] = None
    dataset = read(trial, survival=("time", "status"))
    assert np.flatnonzero(dataset.columns[-1].gaps).tolist() == [1, 2]
    assert dataset.columns[-1].censored[:6].tolist() == [0, 0, 0, 0, 0, 1]
    assert dataset.missing_cells == {"time": 2}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"status": [1, 2] * 20}, {}, "'1', '2'.*`survival=.'TIME', 'status=LABEL'.`"),
        ({}, {"survival": ("time", "status=dead")}, "'0', '1'"),
        ({"censored": [0, 1] * 20}, {"survival": ("time", "censored")}, "censored=LABEL"),
        ({}, {"survival": ("time", "staus")}, "Did you mean 'status'"),
        ({}, {"survival": "time"}, "two names"),
        ({}, {"survival": ("time", "time")}, "its own event"),
        ({"time": TIMES - 6}, {}, "'-1' in row 2"),
        ({}, {"bins": 3}, "bins"),
        ({}, {"ignore": "status"}, "no other role"),
        ({}, {"covariate": "time"}, "`covariate"),
    ],
)
def test_what_is_unclear_about_survival_is_asked(change, options, message, trial, read):
    with pytest.raises(InputError, match=message):
        read(trial.assign(**change), **{"survival": ("time", "status")} | options)


def test_a_stored_table_reads_new_survival_times(trial, read):
    dataset = read(trial.assign(x=ASSAY * 5), survival=("time", "status=0"))
    description, arrays = dataset_to_arrays(dataset)
    restored = dataset_from_arrays(json.loads(json.dumps(description)), arrays)
    assert restored.fingerprint() == dataset.fingerprint()
    new = read_like(pd.DataFrame({"time": [7, 8, 9], "status": [0, 1, None]}), restored)
    np.testing.assert_equal(new.columns[-2].values, [7, 8, np.nan])
    assert new.columns[-2].censored.tolist() == [0, 1, 0]
    again = read_like(dataset.to_frame(), restored)
    assert again.fingerprint() == dataset.fingerprint()
    assert "lack 'status'" in again.warnings[0]


def test_the_repeat_command_spells_both_names():
    command = repeat_command("t.csv", {"survival": ("time", "status=2")})
    assert command == "ordermcmc run t.csv --survival time status=2"
