import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ordermcmc as om
from ordermcmc.api import compare as comparing
from ordermcmc.cli import main

FRAME = om.examples.asia(200, seed=1)[["smoke", "lung", "bronc", "either", "dysp"]]
QUICK = {"seconds": 0.05, "seeds": 2, "seed": 7, "quiet": True}


@pytest.fixture(scope="module")
def result():
    return om.compare(FRAME, **QUICK | {"seconds": 0.2})


def test_each_method_is_judged_under_its_own_weighting(result):
    table = result.table.set_index(["method", "weighting"])
    assert list(table.index) == [
        ("order", "order"),
        ("order", "dag"),
        ("structure", "dag"),
        ("hillclimb", "dag"),
    ]
    # Judged under the other weighting, a run would be off by the whole difference.
    assert (table["worst_error"] < result.weightings["difference"].abs().max() / 2).all()
    assert (table["error"] > 0).all()
    assert (table["gap"] <= 2 * table["worst_error"]).all()
    assert set(result.curves["seed"]) == {7, 8}


def test_the_weightings_are_the_exact_ones_largest_difference_first(result):
    shifts = result.weightings
    for weighting in ("order", "dag"):
        edges = om.exact(FRAME, weighting=weighting, quiet=True).edges
        truth = [edges.loc[pair] for pair in zip(shifts["source"], shifts["target"], strict=True)]
        np.testing.assert_allclose(shifts[weighting], truth, atol=1e-9)
    assert shifts["difference"].abs().is_monotonic_decreasing
    assert f"differ by up to {abs(shifts['difference'][0]):.3f} (exact)" in str(result)


def test_the_plot_has_each_runs_error_against_time(result):
    lines = result.plot().axes[0].lines
    first = result.curves.query("method == 'order' and weighting == 'order' and seed == 7")
    assert len(lines) == 8
    np.testing.assert_array_equal(lines[0].get_xydata(), first[["seconds", "error"]])


def test_where_exact_is_unaffordable_runs_are_compared_with_each_other(monkeypatch):
    monkeypatch.setitem(comparing.AFFORDABLE, "dag", 4)
    found = om.compare(FRAME, methods="order", **QUICK)
    assert found.table["error"].isna().tolist() == [False, True]
    assert (found.table["gap"] > 0).all()
    assert "No exact answer was computed under dag weighting" in str(found)
    assert "from order-MCMC runs" in str(found)
    assert [line.get_linestyle() for line in found.plot().axes[0].lines] == ["-", "-", "--", "--"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": 1}, "`seeds"),
        ({"seconds": 0}, "`seconds"),
        ({"methods": ["gibbs"]}, "order, structure, hillclimb"),
        ({"weighting": "dag"}, "sets `weighting` itself"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(om.InputError, match=message):
        om.compare(FRAME, **options)


def test_missing_cells_are_pooled_or_need_a_choice():
    gappy = FRAME.mask(np.eye(200, 5, dtype=bool))
    assert om.compare(gappy, **QUICK | {"ess": "auto"}).table.error.notna().all()
    with pytest.raises(om.InputError, match="`missing='drop'`"):
        om.compare(gappy, **QUICK | {"score": "bdeu", "ess": 1})


def test_the_command_prints_a_table_and_writes_its_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("asia.csv", index=False)
    command = ["compare", "asia.csv", "--seconds", "0.02", "--methods", "structure,hillclimb", "-q"]
    refused = CliRunner().invoke(main, [*command, "--seeds", "1"])
    assert refused.exit_code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["asia.csv"]

    done = CliRunner().invoke(main, [*command, "--no-exact"])
    folder = tmp_path / "asia-compare-ordermcmc"
    assert done.exit_code == 0, done.output
    assert "hillclimb" in done.output
    assert pd.read_csv(folder / "comparison.csv")["method"].tolist() == ["structure", "hillclimb"]
    assert (folder / "comparison.png").read_bytes().startswith(b"\x89PNG")
    assert CliRunner().invoke(main, [*command, "--out", str(folder)]).exit_code == 2
