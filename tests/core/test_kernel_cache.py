"""Kernels are compiled again whenever the cache cannot be trusted."""

import errno
import shutil
import sys
from importlib import import_module, reload
from pathlib import Path

import numba
import pytest

from ordermcmc.core import kernel_cache

STEPS = """
from numba import types
from numba.extending import intrinsic

@intrinsic
def combine(typing_context, left, right):
    signature = types.int64(types.int64, types.int64)
    return signature, lambda context, builder, _, values: builder.{operation}(*values)
"""
KERNEL = """
from ordermcmc.core.compiled import inner, kernel
from cached_constants import AMOUNT
from cached_steps import combine

@kernel
def answer(number):
    return step(number)

@inner
def step(number):
    return combine(number, AMOUNT)
"""


@pytest.fixture
def fresh_answer(tmp_path, monkeypatch):
    """What a new process would compute, and whether it would take the kernel from the cache.

    `meanwhile` is called between the import and the kernel's first call.
    """
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "cached_kernel.py").write_text(KERNEL)

    def answer(operation="add", amount=3, meanwhile=lambda: None):
        (tmp_path / "cached_steps.py").write_text(STEPS.format(operation=operation))
        (tmp_path / "cached_constants.py").write_text(f"AMOUNT = {amount}")
        for file in tmp_path.glob("*.py"):
            kernel_cache._VERSIONS.pop(str(file), None)
        module = import_module("cached_kernel")
        meanwhile()
        kernel = module.answer
        result = kernel(10)
        for name in ("cached_kernel", "cached_steps", "cached_constants"):
            del sys.modules[name]
        return result, bool(kernel.stats.cache_hits)

    return answer


def test_a_changed_intrinsic_or_constant_is_noticed(fresh_answer, tmp_path):
    assert [fresh_answer(), fresh_answer()] == [(13, False), (13, True)]
    assert fresh_answer("mul") == (30, False)
    assert fresh_answer("mul", 4) == (40, False)
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_old_code_is_not_cached_as_that_of_an_upgraded_intrinsic(fresh_answer, tmp_path):
    def upgrade():
        (tmp_path / "cached_steps.py").write_text(STEPS.format(operation="mul"))

    assert fresh_answer("add", meanwhile=upgrade) == (13, False)
    assert fresh_answer("mul") == (30, False)


@pytest.mark.parametrize("reloads", [False, True])
def test_a_process_runs_the_step_that_it_has_loaded(reloads, fresh_answer, tmp_path):
    def upgrade():
        swapped = KERNEL.replace("number, AMOUNT", "AMOUNT, number")
        (tmp_path / "cached_kernel.py").write_text(swapped)
        if reloads:
            reload(sys.modules["cached_kernel"])

    assert fresh_answer("sub") == (7, False)
    assert fresh_answer("sub", meanwhile=upgrade)[0] == (-7 if reloads else 7)
    assert fresh_answer("sub")[0] == -7


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda b: b[:900], lambda b: b[:900] + bytes(200) + b[1100:]]
)
def test_a_damaged_cache_is_mended(damage, fresh_answer, tmp_path):
    fresh_answer()
    [path] = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    assert [fresh_answer(), fresh_answer()] == [(13, False), (13, True)]


def test_a_full_disk_only_costs_time(fresh_answer, tmp_path, monkeypatch):
    def fail(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail)
    assert [fresh_answer(), fresh_answer()] == [(13, False), (13, False)]
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_folder_that_becomes_unwritable_only_costs_time(fresh_answer, tmp_path):
    def block():  # Permissions would not stop root.
        shutil.rmtree(tmp_path / "cache")
        (tmp_path / "cache").touch()

    assert fresh_answer(meanwhile=block) == (13, False)
