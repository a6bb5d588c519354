"""One limit for all stages. The clock here moves only when a named stage begins."""

import numpy as np
import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.api import pipeline
from ordermcmc.core import deadline
from ordermcmc.core.progress import Progress
from tests.small_runs import contents

TABLE = om.examples.asia(300, seed=1)
GAPPY = TABLE.mask(np.random.default_rng(0).random(TABLE.shape) < 0.05)


@pytest.fixture
def run(monkeypatch):
    class Slow(Progress):
        def __init__(self, slow):
            self.slow, self.now, self.stages = slow, 0.0, []

        def stage(self, title):
            self.stages.append(title)
            self.now += 1000 * title.startswith(self.slow)

    def run(slow, table=TABLE, out=None, resume=False, **options):
        progress = Slow(slow)
        monkeypatch.setattr(deadline.CLOCK, "now", lambda: progress.now)
        options = {"seed": 1, "tolerance": 0.02} | options
        post = pipeline.run(table, options, out=out, resume=resume, report=False, progress=progress)
        return post, progress.stages

    return run


@pytest.mark.parametrize("method", ["order", "structure", "hillclimb"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_scoring_that_is_cut_short_gives_a_rough_answer(run, method, jobs):
    post, stages = run("Scoring sets of 2", method=method, jobs=jobs)
    assert "Scoring sets of 3 parents" not in stages
    assert not post.converged and post.summary()["max_parents"] == 1
    assert "no time to score" in post.diagnostics["doubts"][0]
    assert post.links.loc["lung", "either"] > 0.5


@pytest.mark.parametrize("stage", ["Filling", "Scoring sets of 3"])
def test_pilots_for_missing_cells_are_cut_short(run, stage):
    post, stages = run(stage, GAPPY)
    assert stages.count("Scoring sets of 1 parent") <= 2
    assert repr(post).startswith("Not converged (out of time): there was no time to score")
    assert "`max_time=6000`" in post.verdict


def test_single_parents_are_scored_however_long_reading_took(run):
    post, _ = run("Reading")
    assert not post.converged and post.summary()["max_parents"] == 1


@pytest.mark.parametrize("stage", ["Reading", "Scoring sets of 2", "Summing", "Drawing"])
def test_with_no_answer_in_time_nothing_is_written(run, stage, tmp_path):
    with pytest.raises(om.TooLargeError, match=r"limit of 600 s.*`max_time="):
        run(stage, method="exact", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_that_was_cut_while_scoring_resumes_as_an_unbroken_one(run, tmp_path):
    run("Scoring sets of 2", out=tmp_path)
    resumed, _ = run("Writing", out=tmp_path, resume=True)
    assert resumed.converged
    pd.testing.assert_frame_equal(resumed.edges, run("Writing")[0].edges, check_exact=True)


def test_saved_chains_outlast_a_resumption_that_has_no_time_to_score(run, tmp_path):
    run("Writing", out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(om.TooLargeError, match="scored again"):
        run("Scoring sets of 2", out=tmp_path, resume=True)
    assert contents(tmp_path) == before


def test_a_run_out_of_time_names_its_slow_variables_and_a_tolerance_that_it_meets(run):
    post, _ = run("Sampling", tolerance=1e-4)
    worst = post.table("markov").sort_values("mcse").iloc[-1]
    assert worst.source in post.verdict.split("largest at")[1]
    offered = float(post.verdict.split("`tolerance=")[1].split("`")[0])
    assert 0 <= offered - post.diagnostics["largest_mcse"] <= 0.001


def test_the_clock_stands_still_while_stopped():
    clock = deadline.Deadline()
    clock.stop()
    assert clock.now() == clock.now()
    clock.start()
    assert clock.lost > 0


def test_a_later_stage_takes_its_shares_of_the_time_that_is_left(monkeypatch):
    monkeypatch.setattr(deadline.CLOCK, "now", lambda: now)
    now = 0
    with deadline.time_limit(100):
        now = 50
        assert deadline.has_spent(0.4)
        with deadline.what_is_left():
            assert not deadline.has_spent(0.4) and deadline.seconds_left() == 50
            now = 100
            assert deadline.time_is_up()
