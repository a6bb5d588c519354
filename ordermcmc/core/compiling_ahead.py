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

Job = Callable[[], object]
"""A module's function that calls some kernels, or its `partial` with plain arguments."""

# The process leaves when its input pipe closes, which it does however the run ends, even by a kill.
# The pipe is moved off standard input: on Windows, a read that waits there can block imports.
_SCRIPT = """
import os, threading
pipe = os.dup(0)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
threading.Thread(target=lambda: (os.read(pipe, 1), os._exit(0)), daemon=True).start()
from {job.func.__module__} import {job.func.__name__} as job
job(*{job.args!r})
"""


@contextmanager
def compiling_ahead(
    kernel: Any, job: Job, meanwhile: Sequence[Job] = (), beside: Sequence[Job] = ()
) -> Iterator[None]:
    """If a large kernel has never been compiled, a second process does the `job` that calls it.

    Each job `beside` gets a process too. Should this one have to wait for the kernel, it does the
    jobs of `meanwhile` until the kernel is there.
    """
    cache = getattr(kernel, "disk_cache", None)
    if cache is None or kernel.signatures or not cache.is_empty():
        yield
        return
    with ExitStack() as stack:
        filler, *_ = (stack.enter_context(_process(own)) for own in (job, *beside))
        cache.wait = partial(_wait, filler, iter(meanwhile))
        stack.callback(setattr, cache, "wait", None)
        yield


@contextmanager
def _process(job: Any) -> Iterator["subprocess.Popen[bytes]"]:
    searched = (entry for entry in sys.path if isinstance(entry, str))  # Imports skip the rest.
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _SCRIPT.format(job=partial(job))],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(searched)},
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _wait(filler: "subprocess.Popen[bytes]", jobs: Iterator[Job]) -> None:
    with CLOCK.stopped(), unlimited():
        while filler.poll() is None:
            next(jobs, filler.wait)()
