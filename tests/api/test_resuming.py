import errno
from itertools import count

import pandas as pd
import pytest

import ordermcmc as om
from ordermcmc.api import pipeline
from ordermcmc.core.progress import Progress
from ordermcmc.inference.checkpoint import Checkpoint
from tests.small_runs import chain_table, contents

pytestmark = pytest.mark.filterwarnings("ignore::ordermcmc.NotConvergedWarning")


def run(folder, frame=None, **options):
    return om.sample(chain_table() if frame is None else frame, out=folder, report=False, **options)


def assert_unbroken(post, **options):
    unbroken = om.sample(chain_table(), seed=post.summary()["seed"], **options)
    assert post.converged
    assert post.diagnostics["sweeps"] == unbroken.diagnostics["sweeps"]
    for name in ("edge", "path"):
        pd.testing.assert_frame_equal(post.table(name), unbroken.table(name), check_exact=True)


@pytest.mark.parametrize("method", ["order", "structure"])
def test_after_a_time_limit_with_no_seed_given(tmp_path, method):
    first = run(tmp_path, method=method, max_time=1e-6)
    assert not first.converged
    resumed = run(tmp_path, method=method, resume=True)
    assert resumed.summary()["seed"] == first.summary()["seed"]
    assert_unbroken(resumed, method=method)


def test_to_a_tighter_tolerance(tmp_path):
    loose = run(tmp_path, seed=1, tolerance=0.02)
    tight = run(tmp_path, tolerance=0.0005, resume=True)
    assert tight.diagnostics["sweeps"] > loose.diagnostics["sweeps"]
    assert tight.diagnostics["largest_mcse"] <= 0.0005


def test_resuming_keeps_the_work(tmp_path):
    first = run(tmp_path, seed=1, tolerance=0.002)
    resumed = run(tmp_path, tolerance=0.002, max_time=1e-6, resume=True)
    assert resumed.converged
    assert resumed.diagnostics["sweeps"] == first.diagnostics["sweeps"]


def test_an_interrupt_keeps_the_chains_and_the_earlier_result(tmp_path):
    class Impatient(Progress):
        def stage(self, title):
            if title == "Sampling":
                raise KeyboardInterrupt

    run(tmp_path, seed=1, ess=5)
    before = contents(tmp_path, "*.csv")
    partial = pipeline.run(
        chain_table(), {"seed": 2}, out=tmp_path, overwrite=True, progress=Impatient()
    )
    assert "interrupted" in partial.verdict
    assert contents(tmp_path, "*.csv") == before
    assert_unbroken(run(tmp_path, resume=True))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"frame": chain_table(seed=1)}, "other data"),
        ({"ess": 2}, "`ess` was auto, and is now 2.0"),
        ({"forbid": [("a", "b")]}, "`forbid"),
        ({"weighting": "dag"}, "`weighting"),
        ({"method": "exact"}, "`method"),
        ({"seed": 2}, "`seed` was 1"),
    ],
)
def test_another_run_is_refused(tmp_path, change, message):
    run(tmp_path, seed=1, max_time=1e-6)
    before = contents(tmp_path)
    with pytest.raises(om.InputError, match=message):
        run(tmp_path, resume=True, **change)
    assert contents(tmp_path) == before


def test_another_python_score_is_refused(tmp_path):
    run(tmp_path, score=lambda child, parents: -len(parents), max_time=1e-6)
    with pytest.raises(om.InputError, match="`score"):
        run(tmp_path, score=lambda child, parents: len(parents), resume=True)
    assert run(tmp_path, score=lambda child, parents: -len(parents), resume=True).converged


def test_a_damaged_checkpoint_is_refused_and_can_be_replaced(tmp_path):
    (tmp_path / "checkpoint.npz").write_bytes(b"PK\x03\x04 format.npy cut short")
    with pytest.raises(om.InputError, match=r"damaged.*`overwrite"):
        run(tmp_path, resume=True)
    assert run(tmp_path, overwrite=True).converged


def test_a_result_without_chains_is_not_replaced(tmp_path):
    run(tmp_path, method="exact")
    with pytest.raises(om.InputError, match="no chains to continue"):
        run(tmp_path, resume=True)


def test_a_run_that_never_reached_a_checkpoint_starts_again_and_says_so(tmp_path):
    with pytest.warns(om.RunWarning, match="no run to resume"):
        assert_unbroken(run(tmp_path / "new", seed=1, resume=True))


@pytest.mark.parametrize("failures", [1, 10**6])
def test_a_checkpoint_that_cannot_be_written_does_not_end_the_run(failures, tmp_path, monkeypatch):
    write, attempts = Checkpoint.write, count()

    def write_or_fail(checkpoint, groups):
        if next(attempts) < failures:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(checkpoint, groups)

    monkeypatch.setattr(Checkpoint, "write", write_or_fail)
    post = pipeline.run(chain_table(), {"seed": 1}, out=tmp_path, report=False)
    assert om.load(tmp_path).converged
    assert (tmp_path / "checkpoint.npz").exists() == (failures == 1)
    assert any("not saved" in warning for warning in post.warnings) == (failures > 1)


@pytest.mark.parametrize(
    ("first", "then"), [({"treatment": "dose"}, {}), ({}, {"treatment": "dose"})]
)
def test_a_treatment_cannot_come_or_go(first, then, tmp_path):
    table = om.examples.cohort(rows=100, seed=1)[["age", "dose", "cost"]]
    options = {"out": tmp_path, "seed": 1, "tolerance": 0.05, "report": False, "quiet": True}
    om.sample(table, **options, **first)
    with pytest.raises(om.InputError, match="treatment"):
        om.sample(table, resume=True, **options, **then)
