"""Limits that containers and Slurm set."""

import os

import pytest

from ordermcmc.core import machine


@pytest.fixture
def limited(tmp_path, monkeypatch):
    """Lay out control groups on a machine of 64 cores, and return the memory and cores found."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "CGROUP_ROOT", tmp_path)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)

    def found(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        return machine.memory_limit.__wrapped__(), machine.usable_cores()

    return found


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/", "memory.max": "500000000", "cpu.max": "250000 100000"},
        {
            "own": "0::/job/step",
            "job/memory.max": "500000000",
            "job/cpu.max": "300000 100000",
            "job/step/memory.max": "max",
            "job/step/cpu.max": "max 100000",
        },
        {
            "own": "4:memory:/docker/f00\n2:cpu,cpuacct:/docker/f00",
            "memory/memory.limit_in_bytes": "500000000",
            "cpu/cpu.cfs_quota_us": "300000",
            "cpu/cpu.cfs_period_us": "100000",
        },
    ],
)
def test_control_groups(files, limited):
    assert limited(files) == (500_000_000, 3)


@pytest.mark.parametrize("memory", [("MEM_PER_NODE", "300"), ("MEM_PER_CPU", "100")])
def test_slurm(memory, limited, monkeypatch):
    for name, value in (memory, ("CPUS_ON_NODE", "3")):
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert limited({}) == (300 << 20, 3)


def test_no_limit(limited, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    files = {"own": "1:cpu:/", "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}
    assert limited(files) == (machine.psutil.virtual_memory().total, 64)
