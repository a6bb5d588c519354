"""A first run compiles on every core, since Numba compiles on one at a time.

The processes meet in the cache on disk. None outlives the run, and if one fails, whichever run
needs its kernels compiles them.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from ordermcmc.core.deadline import CLOCK, unlimited
from ordermcmc.core.kernel_cache import KernelCache

Job = Callable[[], object]
"""A module's function that calls some kernels, or its `partial` with plain arguments."""


@contextmanager
def compiling_ahead(
    kernel: Any, job: Job, meanwhile: Sequence[Job] = (), beside: Sequence[Job] = ()
) -> Iterator[None]:
    """If a large kernel has never been compiled, a second process does the `job` that calls it.

    Each job `beside` gets a process too. Should this one have to wait for the kernel, it does the
    jobs of `meanwhile` until the kernel is there.
    """
    cache = kernel._cache
    if kernel.signatures or not isinstance(cache, KernelCache) or not cache.is_empty():
        yield
        return
    with ExitStack() as stack:
        filler, *_ = (stack.enter_context(_process(own)) for own in (job, *beside))
        cache.wait = partial(_wait, filler, iter(meanwhile))
        stack.callback(setattr, cache, "wait", None)
        yield


@contextmanager
def _process(job: Any) -> Iterator["subprocess.Popen[bytes]"]:
    job = partial(job)
    script = f"from {job.func.__module__} import {job.func.__name__} as job; job(*{job.args!r})"
    with subprocess.Popen(
        [sys.executable, "-P", "-c", script],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _wait(filler: "subprocess.Popen[bytes]", jobs: Iterator[Job]) -> None:
    with CLOCK.stopped(), unlimited():
        while filler.poll() is None:
            next(jobs, filler.wait)()
