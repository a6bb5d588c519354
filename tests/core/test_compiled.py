"""Steps lean on Numba's internals, so these must pass under every version that is allowed."""

import gc
import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
from numba import float64

from ordermcmc.core.compiled import by_address, inlined, inner, kernel
from tests.small_runs import chain_table

address_of, call = by_address(float64(float64[::1]))


@inner
def square(value):
    return value * value


@inlined
def sum_of_squares(values):
    total = 0.0
    for value in values:
        total += square(value)
    return total


def last_squared(values):
    return square(values[-1])


def test_steps_serve_kernels_addresses_and_python():
    @kernel
    def both(values, address):
        return sum_of_squares(values), call(address, values)

    values = np.array([1.0, 2.0, 3.0])
    assert both(values, address_of(last_squared)) == (14, 9)
    assert sum_of_squares(values) == 14
    assert gc.isenabled()


UNTESTED_NUMBA = """
import sys, numba
numba.version_info = numba.version_info._replace(short=(99, 0))
import numpy as np
from ordermcmc.core.compiled import inner, kernel
from ordermcmc.core.graphs.features import dag_features
from ordermcmc.core.vectors import at

second = inner(lambda rows: at(rows, 1))
total = kernel(lambda rows: sum(second(rows) * 2.0))(np.arange(16.0).reshape(2, 8))
paths = dag_features(np.array([[[-1], [0], [1]]], np.int16), "path").sum()
print(total, paths, "ordermcmc.core.numba_internals" in sys.modules)
"""


def test_an_untested_numba_needs_none_of_its_private_parts(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", UNTESTED_NUMBA]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["184.0", "3", "False"], done.stderr


def test_a_kernel_is_refused_as_a_step():
    first = kernel(last_squared)
    with pytest.raises(TypeError, match="@inner"):
        kernel(lambda values: first(values))(np.ones(2))


def test_bounds_are_checked_on_request(tmp_path):
    (tmp_path / "tiny.py").write_text(TINY.replace("2 * value", "value[3]"))
    command = [sys.executable, "-c", "import numpy, tiny; tiny.double(numpy.ones(3))"]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "IndexError" in done.stderr


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_run_without_the_compiler_is_refused(jobs, tmp_path):
    chain_table().to_csv(tmp_path / "table.csv", index=False)
    command = [sys.executable, "-m", "ordermcmc", "run", "table.csv", "--jobs", jobs]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and "Unset NUMBA_DISABLE_JIT" in done.stderr, done.stderr


FIRST_RUN = """
import sys
from functools import partial
from pathlib import Path
from ordermcmc.core.compiling_ahead import compiling_ahead
from tiny import double, use

sys.path.append(Path("scripts"))  # Python passes over what is not text.
with compiling_ahead(double, partial(use, sys.argv[1])):
    print(double(2), len(double.stats.cache_hits), len(double.stats.cache_misses))
"""
TINY = """
from ordermcmc.core.compiled import kernel

@kernel
def double(value):
    return 2 * value

def use(text):
    double(int(text))
"""


@pytest.mark.parametrize(("argument", "printed"), [("1", "4 1 0"), ("no number", "4 0 1")])
def test_a_second_process_compiles_a_kernel_unless_it_fails(argument, printed, tmp_path):
    (tmp_path / "tiny.py").write_text(TINY)
    command = [sys.executable, "-c", FIRST_RUN, argument]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == (printed, "")


SPARE_TIME = """
from functools import partial
from pathlib import Path
import psutil
from ordermcmc.core.compiling_ahead import compiling_ahead
from tiny import double, use_after

meanwhile, beside = [Path("go").touch], [partial(use_after, "never")]
with compiling_ahead(double, partial(use_after, "go"), meanwhile, beside):
    print(double(2), len(double.stats.cache_hits), len(psutil.Process().children()))
print(len(psutil.Process().children()))
"""
USE_AFTER = """
import os, time

def use_after(file):
    for _ in range(600):
        if os.path.exists(file):
            return double(1)
        time.sleep(0.1)
"""


def test_a_wait_is_put_to_use_and_no_process_outlives_the_run(tmp_path):
    (tmp_path / "tiny.py").write_text(TINY + USE_AFTER)
    command = [sys.executable, "-c", SPARE_TIME]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["4", "1", "1", "0"], "")


KILLED = """
import time
from ordermcmc.core.compiling_ahead import compiling_ahead
from tiny import double, hang

with compiling_ahead(double, hang):
    time.sleep(600)
"""
HANG = """
import os, time

def hang():
    print(os.getpid(), flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("end", [subprocess.Popen.terminate, subprocess.Popen.kill])
def test_no_process_outlives_a_run_that_is_killed(end, tmp_path):
    (tmp_path / "tiny.py").write_text(TINY + HANG)
    command = [sys.executable, "-c", KILLED]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as run:
        second = psutil.Process(int(run.stdout.readline()))
        end(run)
        try:
            run.communicate(timeout=60)  # The output ends only when both processes have.
        except subprocess.TimeoutExpired:
            second.kill()
            raise
