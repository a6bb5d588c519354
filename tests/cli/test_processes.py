"""What only a process of its own can show: start-up, signals and the compile cache."""

import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

import ordermcmc as om
from ordermcmc.core.display import COMPILING
from tests.small_runs import command, contents, enumerated, start

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def finish(process):
    try:
        _, errors = process.communicate(timeout=600)
    finally:
        process.kill()
    return process.returncode, errors


@pytest.mark.parametrize("words", ["--help", "run --help", "run table.csv --ess 0"])
def test_help_and_bad_options_need_no_slow_import(table, words):
    _, imports = finish(start(*words.split(), PYTHONPROFILEIMPORTTIME="1"))
    assert "click" in imports
    assert "numpy" not in imports


def test_a_small_run_with_its_report_needs_no_slow_library(table):
    status, imports = finish(start("run", table, PYTHONPROFILEIMPORTTIME="1"))
    packages = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert status == 0 and "jinja2" in packages
    assert not packages & {"xarray", "dask", "matplotlib", "networkx", "arviz_stats"}


@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_and_resumed_run_equals_an_unbroken_one(table, stop, status):
    options = ["run", table, "--no-report", "--tolerance", 0.001]
    process = start(*options, "--out", "broken")
    while process.poll() is None and not Path("broken/checkpoint.npz").exists():
        time.sleep(0.002)
    process.send_signal(getattr(signal, stop))
    ending, errors = finish(process)
    assert ending == status
    assert "Traceback" not in errors
    assert not Path("broken/summary.json").exists()

    assert command(*options, "--out", "broken", "--resume").exit_code == 0
    seed = om.load("broken").summary()["seed"]
    assert command(*options, "--out", "whole", "--seed", seed).exit_code == 0
    assert contents("broken", "*.csv") == contents("whole", "*.csv")


def test_the_hash_seed_changes_no_byte(table):
    words = ["run", table, "--no-report", "--seed", 1, "--tiers", "a;b", "--tiers", "c;d"]
    for seed in "12":
        assert finish(start(*words, "--out", seed, PYTHONHASHSEED=seed))[0] == 0
    assert contents("1", "*.csv") == contents("2", "*.csv")


def test_two_first_runs_at_once_from_a_read_only_install(table, tmp_path):
    enumerated().to_jkl("table.jkl")  # Given scores, there is little to compile.
    package = tmp_path / "install" / "ordermcmc"
    shutil.copytree(Path(om.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()  # Unlike permissions, this also stops root.
    settings = {
        "PYTHONPATH": str(package.parent),
        "NUMBA_CACHE_DIR": "",
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    words = ["run", "table.jkl", "--no-report", "--method", "enumerate"]
    first_runs = [start(*words, **settings) for _ in range(2)]
    statuses, errors = zip(*map(finish, first_runs), strict=True)
    assert statuses == (0, 0)
    assert COMPILING in "".join(errors)
    assert contents("table-ordermcmc", "*.csv") == contents("table-ordermcmc-2", "*.csv")

    status, later_errors = finish(start(*words, **settings))
    assert status == 0
    assert COMPILING not in later_errors
