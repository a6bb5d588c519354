"""Compiling a large kernel in a second process, while this one compiles and runs what comes first.

Numba compiles on one core at a time. The two processes meet in the cache on disk.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ordermcmc.core.kernel_cache import KernelCache


@contextmanager
def compiling_ahead(kernel: Any, use: Callable[[str], None], argument: str) -> Iterator[None]:
    """`use` is a module's function that calls the kernel. If it fails, this process compiles."""
    cache = kernel._cache
    if kernel.signatures or not isinstance(cache, KernelCache) or not cache.is_empty():
        yield
        return
    script = f"from {use.__module__} import {use.__name__} as use; use({argument!r})"
    with subprocess.Popen(
        [sys.executable, "-P", "-c", script],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    ) as cache.filler:
        try:
            yield
        finally:
            cache.filler.kill()
