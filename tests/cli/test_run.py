import io
import json
import os
import re
from pathlib import Path

import pandas as pd
import pytest
from rich.console import Console

from ordermcmc.api import pipeline
from ordermcmc.core.display import Bar
from ordermcmc.io.folder import claim
from ordermcmc.options import Options
from ordermcmc.options.spelling import flag
from tests.small_runs import chain_table, command, contents, sampled


def test_a_default_run(table):
    result = command("run", table, "--seed", 1)
    assert result.exit_code == 0
    for part in ("80 rows", "4 categorical", "strength", "bdeu", "order weighting", "Converged"):
        assert part in result.stdout
    assert result.stderr.splitlines()[-1].startswith("Converged")
    folder = Path("table-ordermcmc")
    assert {"links.csv", "posterior.nc", "trace.png"} <= set(contents(folder))
    for name in ("edge", "markov", "path"):
        written = pd.read_csv(folder / f"{name}.csv")
        pd.testing.assert_frame_equal(written, sampled().table(name), atol=1e-8)
    summary = json.loads((folder / "summary.json").read_bytes())
    expected = {"converged": True, "method": "order", "prior": "fair", "seed": 1, "rows": 80}
    assert expected.items() <= summary.items()
    assert {"reading", "scoring", "sampling", "writing"} == set(summary["seconds"])


def test_the_summary_names_what_was_not_used(table):
    frame = chain_table().assign(site="north")
    frame.loc[:2, "b"] = None
    frame.to_csv(table, index=False)
    result = command("run", table, "--missing", "drop", "--no-report", "--quiet")
    assert "77 of 80 rows" in result.stdout
    assert re.search(r"Missing cells.*b 3\n.*Set aside.*site", result.stdout)
    assert result.stderr == ""
    assert not Path("table-ordermcmc/trace.png").exists()


def test_each_run_gets_a_new_folder_and_the_latest_is_resumed(table):
    assert command("run", table, "--no-report").exit_code == 0
    first = contents("table-ordermcmc")
    result = command("run", table, "--no-report", "--max-time", 1e-6)
    assert result.exit_code == 3
    verdict, _, resuming, *_ = result.stdout.splitlines()
    assert verdict.startswith("Not converged")
    assert re.search(r"csv --seed \d+ --max-time \d+ --out table-ordermcmc-2 --resume", resuming)
    assert resuming.endswith("--no-report")
    summary = Path("table-ordermcmc-2/summary.json")
    assert json.loads(summary.read_bytes())["converged"] is False
    assert command("run", table, "--no-report", "--resume").exit_code == 0
    assert json.loads(summary.read_bytes())["converged"] is True
    assert contents("table-ordermcmc") == first


@pytest.mark.parametrize("out", [[], ["--out", "new/run"]])
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.csv", "absent.csv"),
        ("absent.jkl", "absent.jkl"),
        ("table.csv --ess 0", "--ess"),
        ("table.csv --ess nan", "--ess"),
        ("table.csv --seed 1.5", "--seed"),
        ("table.csv --max-parents many", "--max-parents"),
        ("table.csv --method magic", "order, exact"),
        ("table.csv --moves shuffle", "shuffle"),
        ("table.csv --tolerence 1", "--tolerance"),
        ("table.csv --forbid a z", "'z'"),
        ("table.csv --method structure --weighting order", "DAG weighting"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(table, words, message, out):
    result = command("run", *words.split(), *out)
    assert result.exit_code == 2
    assert result.stderr.count("Error") == 1
    assert message in result.stderr
    assert list(contents(".")) == [table]


@pytest.mark.parametrize(("method", "columns"), [("enumerate", 7), ("exact", 60)])
def test_a_job_too_large_leaves_an_earlier_result(table, method, columns):
    sampled().save("run", report=False)
    before = contents("run")
    chain_table([f"v{number}" for number in range(columns)]).to_csv(table, index=False)
    result = command("run", table, "--method", method, "--out", "run", "--overwrite")
    assert result.exit_code == 2
    assert "--method" in result.stderr
    assert contents("run") == before


@pytest.mark.parametrize(
    ("out", "message"),
    [(".", "--overwrite"), ("table.csv", "is a file"), ("table.csv/run", "Cannot write")],
)
def test_an_unusable_folder(table, out, message):
    before = contents(".")
    result = command("run", table, "--out", out)
    assert result.exit_code == 2
    assert message in result.stderr
    assert contents(".") == before


@pytest.mark.skipif(os.name != "posix", reason="folders cannot be locked")
def test_a_folder_in_use_is_refused(table):
    with claim(Path("run"), reuse=False):
        result = command("run", table, "--out", "run", "--resume")
    assert result.exit_code == 2
    assert "Another run" in result.stderr


def test_the_table_is_never_overwritten_by_its_own_result(table):
    Path(table).rename("edge.csv")
    before = contents(".")
    assert command("run", "edge.csv", "--out", ".", "--overwrite").exit_code == 2
    assert contents(".") == before


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("run table.csv", "report.html"),
        ("run table.csv", "summary.json"),
        ("run table.csv", "checkpoint.npz"),
        ("run table.csv --save-scores", "scores.jkl"),
        ("demo", "asia.csv"),
        ("compare table.csv", "curves.csv"),
        ("sensitivity table.csv", "edges.csv"),
    ],
)
def test_a_file_that_no_run_wrote_is_never_replaced(words, name, table):
    Path(name).write_text("{}")
    before = contents(".")
    result = command(*words.split(), "--out", ".", "--overwrite")
    assert (result.exit_code, contents(".")) == (2, before)
    assert name in result.stderr


@pytest.mark.parametrize("words", ["--edge-odds run/edge.csv", "--knowledge known.toml"])
def test_the_odds_that_a_run_reads_are_never_replaced(words, table):
    sampled().save("run", report=False)
    Path("run/edge.csv").write_text("source,target,odds\na,b,3\n")
    Path("known.toml").write_text('edge_odds = "run/edge.csv"')
    before = contents("run")
    result = command("run", table, *words.split(), "--out", "run", "--overwrite")
    assert (result.exit_code, contents("run")) == (2, before)
    assert "edge.csv" in result.stderr


def test_resuming_nothing_says_so(table):
    result = command("run", table, "--resume", "--no-report")
    assert result.exit_code == 0
    assert "no run to resume in table-ordermcmc" in result.stderr.splitlines()[0]


def test_too_many_columns_are_refused_before_they_are_read(table, monkeypatch):
    monkeypatch.setattr("ordermcmc.api.inference.memory_limit", lambda: 10**7)
    pd.DataFrame([["inf"] * 500, [1.5] * 500]).add_prefix("gene").to_csv(table, index=False)
    result = command("run", table)
    assert result.exit_code == 2
    assert "500 columns need over 0.1 GB" in result.stderr


def test_a_dask_cluster_gives_the_same_result(table):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, processes=False, **settings) as cluster:
        words = ["--scheduler", cluster.scheduler_address, "--out", "run", "--no-report"]
        assert command("run", table, "--seed", 1, *words).exit_code == 0
        assert cluster.scheduler.n_tasks > 0
    pd.testing.assert_frame_equal(pd.read_csv("run/edge.csv"), sampled().table(), atol=1e-8)


def test_every_option_has_a_flag_and_is_documented():
    manual = "".join(
        path.read_text("utf-8") for path in Path(__file__).parents[2].glob("docs/*.md")
    )
    listed = command("run", "--help").stdout
    for spec, _ in Options().items():
        assert flag(spec.name) in listed
        assert flag(spec.name) in manual


def test_the_bar_ends_by_saying_that_it_converged():
    screen = io.StringIO()
    display = Bar(Console(file=screen, force_terminal=True))
    with display.bar:
        pipeline.run(chain_table(), {"seed": 1}, progress=display)
    assert "Converged after" in screen.getvalue()


def test_the_demo_agrees_with_the_exact_answer(table):
    result = command("demo", "--no-report")
    assert result.exit_code == 0
    assert float(re.search(r"any edge is (0\.\d+)", result.stdout)[1]) < 0.025
    assert pd.read_csv("demo-ordermcmc/asia.csv").shape == (2000, 8)
