"""Run folders with `posterior.nc` at format 2 and `checkpoint.npz` at format 4.

Each stands beside its table in `tests/format_2`, and its summary holds the command that made it.
The panel's run converged. A time limit stopped the other two, which keeps their files small.
"""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.api import pipeline
from ordermcmc.inference.mcmc.run import Run

STORED = Path(__file__).parents[1] / "format_2"
OPTIONS = {"categorical": {}, "gaps": {"outcome": "pain"}, "panel": {"lags": 1, "chains": 2}}

each_run = pytest.mark.parametrize("name", OPTIONS)


def resumed(name, folder, **options):
    shutil.copytree(STORED / name, folder, dirs_exist_ok=True)
    options |= OPTIONS[name]
    return pipeline.run(STORED / f"{name}.csv", options, out=folder, resume=True, report=False)


@each_run
def test_a_run_opens_whole(name, tmp_path):
    post = om.load(STORED / name)
    post.save(tmp_path)
    before, now = (
        json.loads((folder / "summary.json").read_text("utf-8"))
        for folder in (STORED / name, tmp_path)
    )
    for key in before.keys() - {"seconds", "files"}:
        assert now[key] == before[key], key
    for table in (STORED / name).glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / table.name), pd.read_csv(table))
    pd.testing.assert_frame_equal(om.load(tmp_path).edges, post.edges)


@pytest.mark.parametrize(
    ("name", "target"), [("categorical", "road"), ("gaps", "pain"), ("panel", "sleep")]
)
def test_a_run_predicts(name, target):
    table = pd.read_csv(STORED / f"{name}.csv")
    answer = om.load(STORED / name).predict(table, target)
    if "mean" in answer:
        assert answer["mean"].corr(table[target]) > 0.7
    else:
        assert (answer.idxmax(axis=1) == table[target]).mean() > 0.75


@each_run
def test_a_run_resumes_with_its_model(name, tmp_path):
    stored, post = om.load(STORED / name), resumed(name, tmp_path, tolerance=0.002)
    before, now = stored.summary(), post.summary()
    for key in (
        "score",
        "ess",
        "directions",
        "seed",
        "columns",
        "cluster",
        "time",
        "lags",
        "missing_cells",
    ):
        assert now[key] == before[key], key
    assert post.converged
    assert ((post.links > 0.95) == (stored.links > 0.95)).all(axis=None)


@pytest.mark.parametrize("name", ["panel", "gaps"])
def test_a_mixed_run_starts_its_chains_again_under_todays_score_and_only_once(name, tmp_path):
    first = resumed(name, tmp_path)
    again = pipeline.run(
        STORED / f"{name}.csv", OPTIONS[name], out=tmp_path, resume=True, report=False
    )
    assert ["start again" in " ".join(own.warnings) for own in (first, again)] == [True, False]
    pd.testing.assert_frame_equal(first.edges, again.edges)


def test_the_chains_go_on_from_where_they_stood(tmp_path, monkeypatch):
    name, states = "categorical", []

    def stop(run, workers):
        states.extend(chain.state for chain in run.chains)
        raise KeyboardInterrupt

    monkeypatch.setattr(Run, "compute", stop)
    with suppress(KeyboardInterrupt):  # Raised only if there are no draws to report.
        resumed(name, tmp_path, tolerance=1e-4)
    assert len(states) == OPTIONS[name].get("chains", 4)
    with np.load(STORED / name / "checkpoint.npz") as saved:
        for chain, state in enumerate(states):
            assert (state.orders == saved[f"chain{chain}/.state.orders"]).all()
