"""Run folders that version 0.1.0 wrote. Each stands beside its table in `tests/format_1`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.api import pipeline
from ordermcmc.core.arrays import unpack_parents
from ordermcmc.data import read_dataset
from ordermcmc.inference.mcmc.run import Run

STORED = Path(__file__).parents[1] / "format_1"

each_run = pytest.mark.parametrize("name", ["categorical", "continuous", "mixed", "gaps"])


@each_run
def test_a_run_opens_whole(name, tmp_path):
    post = om.load(STORED / name)
    summary = json.loads((STORED / name / "summary.json").read_text("utf-8"))
    for key in ("score", "ess", "columns", "levels", "verdict", "missing_cells", "seed"):
        assert post.summary()[key] == summary[key]
    assert post.dataset.fingerprint() == read_dataset(STORED / f"{name}.csv").fingerprint()
    post.save(tmp_path)
    for table in ("edge.csv", "markov.csv", "path.csv", "links.csv"):
        pd.testing.assert_frame_equal(*(pd.read_csv(f / table) for f in (tmp_path, STORED / name)))
    pd.testing.assert_frame_equal(om.load(tmp_path).edges, post.edges)


@each_run
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_run_predicts(name):
    table = pd.read_csv(STORED / f"{name}.csv").dropna()
    target = table.columns[1]
    answer = om.load(STORED / name).predictor().predict(table, target)
    if "mean" in answer:
        assert answer["mean"].corr(table[target]) > 0.7
    else:
        assert (answer.idxmax(axis=1) == table[target]).mean() > 0.75


def resumed(name, folder, **options):
    if not any(folder.iterdir()):
        shutil.copytree(STORED / name, folder, dirs_exist_ok=True)
    options |= {"chains": 2}
    if name == "structure":
        name, options = "categorical", options | {"method": "structure"}
    return pipeline.run(STORED / f"{name}.csv", options, out=folder, resume=True, report=False)


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("categorical", "bdeu"),
        ("structure", "bdeu"),
        ("continuous", "bge"),
        ("mixed", "mixed"),
        ("gaps", "bdeu"),
    ],
)
def test_a_run_resumes_with_its_model_and_can_do_so_again(name, score, tmp_path):
    post = resumed(name, tmp_path)
    summary = post.summary()
    assert (summary["score"], summary["seed"], post.converged) == (score, 1, True)
    assert post.options.model.ess == 1
    assert "warm up again" in post.warnings[0]
    assert ("has changed" in post.warnings[0]) == (score == "mixed")
    if score != "mixed":
        np.testing.assert_allclose(post.edges, om.load(STORED / name).edges, atol=0.04)
    again = resumed(name, tmp_path)
    assert not any("warm up" in warning for warning in again.warnings)
    pd.testing.assert_frame_equal(again.edges, post.edges)


@pytest.mark.parametrize(("name", "score"), [("repeated_id", "bdeu"), ("dates", "bge")])
def test_an_id_or_a_date_that_a_run_set_aside_stays_so(name, score, tmp_path):
    before = om.load(STORED / name).summary()
    for _ in range(2):  # The second time, the checkpoint has today's format.
        now = resumed(name, tmp_path).summary()
        assert (now["score"], now["cluster"], now["time"]) == (score, None, None)
        assert now["columns"] == before["columns"] and now["converged"]
        assert now["set_aside"].keys() == before["set_aside"].keys()


@pytest.mark.parametrize("name", ["categorical", "structure"])
def test_the_chains_go_on_from_where_they_stood(name, tmp_path, monkeypatch):
    starts = []

    def stop(run, workers):
        starts.extend((run.sampler, chain.state) for chain in run.chains)
        raise KeyboardInterrupt

    monkeypatch.setattr(Run, "compute", stop)
    with pytest.raises(KeyboardInterrupt):
        resumed(name, tmp_path)
    assert len(starts) == 2
    with np.load(STORED / name / "checkpoint.npz") as saved:
        for chain, (sampler, state) in enumerate(starts):
            if name == "structure":
                dag = sampler.table.parents[state.rows[0]]
                assert unpack_parents(dag) == unpack_parents(saved["tally/dags"][chain, -1])
            else:
                assert (state.orders == saved[f"chain{chain}/order"]).all()


@pytest.mark.parametrize("change", [{"ess": 2}, {"score": "k2"}, {"prior": "uniform"}])
def test_another_model_is_refused(change, tmp_path):
    with pytest.raises(om.InputError, match=f"`{min(change)}` was"):
        resumed("categorical", tmp_path, **change)
