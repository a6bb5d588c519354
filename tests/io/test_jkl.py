import numpy as np
import pytest

from ordermcmc import InputError
from ordermcmc.io.jkl import read_jkl, write_jkl
from ordermcmc.options import ModelOptions
from tests.naive import random_table, sets_of

NUMBERED = """3
1 2
-4.5 0
-3 2 2 0
0 3
-1.0 0
-2e0 1 2
-inf 1 1

2 1
-7 0
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "scores.jkl").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        return read_jkl(
            tmp_path / "scores.jkl",
            ModelOptions(**{"prior": "uniform", "directions": "structure"} | options),
        )

    return read_text


def test_a_table_and_its_names_come_back_unchanged(tmp_path):
    table, names = random_table(5, 3, seed=1), ("blood pressure", "50%20", "β", "2", "a\tb")
    write_jkl(table, names, tmp_path / "scores.jkl")
    model, again = read_jkl(
        tmp_path / "scores.jkl", ModelOptions(prior="uniform", directions="structure")
    )
    assert model.dataset.names == names
    for field in ("start", "parents", "log_weight", "log_ratio", "max_parents"):
        assert np.array_equal(getattr(again, field), getattr(table, field))


def test_numbered_variables_in_any_order_with_subsets_left_out(read):
    model, table = read(NUMBERED)
    assert model.dataset.names == ("0", "1", "2")
    assert [sets_of(table, child) for child in range(3)] == [
        {(): -1, (2,): -2},
        {(0, 2): -3, (): -4.5},
        {(): -7},
    ]
    assert table.log_ratio.tolist() == [np.inf, -1, 1.5, np.inf, np.inf]


def test_the_prior_the_bound_and_knowledge_apply(read):
    _, table = read(NUMBERED, prior="edge:0.5", require=(2, 0), max_parents=1)
    assert sets_of(table, 0) == pytest.approx({(2,): -2 + np.log(0.5)})
    assert sets_of(table, 1) == {(): -4.5}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "ends where the number of variables"),
        ("a,b\n1,2\n", {}, "line 1 should hold the number"),
        (NUMBERED[:-5], {}, "cut short"),
        (NUMBERED + "-8 1 0\n", {}, "line 12 comes after"),
        (NUMBERED.replace("-3 2", "nan 2"), {}, "line 4 should hold a log score of '1'"),
        (NUMBERED.replace("2 2 0", "2 2"), {}, "line 4"),
        (NUMBERED.replace("2 2 0", "2 2 9"), {}, "Line 4.*another variable"),
        (NUMBERED.replace("2 2 0", "2 2 1"), {}, "Line 4.*another variable"),
        (NUMBERED.replace("-inf 1 1", "-9 1 2"), {}, "Line 8.*again"),
        ("2\na 1\n-1 1 b\nb 1\n-1 1 a\n", {}, "no DAG.*'a', 'b'"),
        (NUMBERED, {"require": (0, 2)}, "no DAG.*for: '2'"),
        (NUMBERED, {"score": "bge"}, "Leave out `score"),
    ],
)
def test_faults_are_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)
