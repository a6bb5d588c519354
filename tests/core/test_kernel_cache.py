"""Kernels are compiled again whenever the cache cannot be trusted."""

import errno
import sys
from importlib import import_module
from pathlib import Path

import numba
import pytest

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
    """What a new process would compute, and whether it would take the kernel from the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "cached_kernel.py").write_text(KERNEL)

    def answer(operation="add", amount=3):
        (tmp_path / "cached_steps.py").write_text(STEPS.format(operation=operation))
        (tmp_path / "cached_constants.py").write_text(f"AMOUNT = {amount}")
        import_module("ordermcmc.core.kernel_cache")._file_digest.cache_clear()
        kernel = import_module("cached_kernel").answer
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
