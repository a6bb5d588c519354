"""The memory and cores that this process may use, in a container or a Slurm job too."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        *_cgroup_numbers("", "cpu.max"),
        *_cgroup_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    shares = [math.ceil(quota / period) for quota, period in quotas]
    return min([cores or 1, *shares, *_slurm("CPUS_PER_TASK"), *_slurm("CPUS_ON_NODE")])


@cache
def memory_limit() -> int:
    """The bytes past which the process would be stopped."""
    limits = [psutil.virtual_memory().total]
    for controller, name in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        limits += [numbers[0] for numbers in _cgroup_numbers(controller, name)]
    per_core = [each * cores for each in _slurm("MEM_PER_CPU") for cores in _slurm("CPUS_ON_NODE")]
    return min(limits + [megabytes << 20 for megabytes in _slurm("MEM_PER_NODE") + per_core])


def free_memory() -> int:
    left = memory_limit() - psutil.Process().memory_info().rss
    return max(0, min(psutil.virtual_memory().available, left))


def _slurm(name: str) -> list[int]:
    """The setting, if there is one. Slurm writes 0 for no limit."""
    text = os.environ.get(f"SLURM_{name}", "")
    return [int(text)] if text.isdecimal() and int(text) else []


def _cgroup_numbers(controller: str, *names: str) -> Iterator[list[int]]:
    """What these files hold in our control group and each one above it, where they set a limit.

    Version 2 of control groups has no names for its controllers.
    """
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controller not in controllers.split(","):
            continue
        group = PurePosixPath(path.lstrip("/"))
        for folder in (CGROUP_ROOT / controller / level for level in (group, *group.parents)):
            with suppress(OSError):
                words = " ".join((folder / name).read_text() for name in names).split()
                if words and all(word.isdecimal() for word in words):
                    yield [int(word) for word in words]
