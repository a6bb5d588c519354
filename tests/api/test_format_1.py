"""Run folders that version 0.1.0 wrote. Each stands beside its table in `tests/format_1`."""

import json
from pathlib import Path

import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.data import read_dataset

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
