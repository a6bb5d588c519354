import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from tests.small_runs import chain_table, command


def test_each_setting_is_tried_alone_and_equals_a_plain_run():
    result = om.sensitivity(chain_table(), method="exact")
    assert list(result.runs) == [
        "baseline",
        "weighting=dag",
        "prior=uniform",
        "prior=edge:0.1",
        "ess=0.1",
        "ess=1",
        "ess=10",
    ]
    expected = om.exact(chain_table(), ess=10).edges
    np.testing.assert_allclose(result.runs["ess=10"].edges, expected)
    assert result.table().loc[("a", "b"), "ess=10"] == pytest.approx(expected.loc["a", "b"])


def test_a_grid_tries_every_combination():
    result = om.sensitivity(chain_table(), method="exact", ess_values=[5], priors=[], grid=True)
    assert list(result.runs) == ["baseline", "weighting=dag", "ess=5", "ess=5, weighting=dag"]


def test_a_weak_link_is_listed_and_a_strong_one_is_not():
    frame = chain_table("ab", rows=200, noise=0.02).join(chain_table("cd", 200, 0.33))
    frame[["c", "d"]] = frame[["c", "d"]].sample(frac=1, random_state=1).to_numpy()
    result = om.sensitivity(
        frame, method="exact", ess_values=[], priors=["edge:1e-9"], weightings=[]
    )
    assert result.changes.drop(columns="shift").to_numpy().tolist() == [
        ["c", "d", "prior=edge:1e-9", "undirected", "absent"]
    ]
    assert "absent with prior=edge:1e-9" in repr(result)


def test_every_run_keeps_the_knowledge():
    result = om.sensitivity(chain_table(), method="exact", forbid=zip("ab", "bc", strict=True))
    assert (result.table().loc[[("a", "b"), ("b", "c")]] == 0).all(axis=None)


def test_continuous_tables_have_no_ess():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=list("xyz"))
    assert not any("ess" in name for name in om.sensitivity(frame, method="exact").runs)
    with pytest.raises(om.InputError, match="no ess"):
        om.sensitivity(frame, method="exact", ess_values=[2])


def test_the_advice_on_varying_ess_for_a_mixed_table_works(tmp_path):
    frame = chain_table()
    frame.assign(x=np.random.default_rng(0).normal(size=len(frame))).to_csv(
        table := tmp_path / "table.csv", index=False
    )
    options = ["--ess-values", "2,5", "--method", "exact"]
    refused = command("sensitivity", table, *options)
    assert refused.exit_code == 2
    assert "--score bdeu, with --bins" in refused.stderr
    assert "ess=5" in command("sensitivity", table, *options, "--score", "bdeu", "--bins", 3).stdout


def test_the_command(tmp_path):
    chain_table().to_csv(table := tmp_path / "table.csv", index=False)
    options = ["--ess-values", "1,5", "--priors", "edge:1e-9", "--seed", 1, "--tolerance", 0.02]
    result = command("sensitivity", table, *options, "--out", tmp_path / "out")
    assert result.exit_code == 0
    assert "weighting=dag; prior=edge:1e-9; ess=1; ess=5" in result.stdout
    assert "absent" in set(pd.read_csv(tmp_path / "out" / "changes.csv")["after"])
    assert command("sensitivity", table, "--ess-values", "1,x").exit_code == 2
