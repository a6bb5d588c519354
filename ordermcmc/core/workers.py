"""Where work runs: in this thread, on a pool of threads, or on the user's executor."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from ordermcmc.core.deadline import check
from ordermcmc.core.errors import InputError
from ordermcmc.core.machine import usable_cores
from ordermcmc.core.progress import SILENT, Progress
from ordermcmc.core.shipping import Parcel, Shipper, unpacked

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 5
SECONDS_WITHOUT_WORKERS = 30
SHARED_KEPT = 3  # The rounds of scoring alternate between that many.
GROUP_SECONDS = 0.1  # Dask spends some milliseconds on each task.


class Workers:
    """Runs tasks on an executor, or in this thread if there is none.

    A task is a module-level function that changes neither argument and whose arguments and
    result can be pickled, so it may run in another process, or twice. Tasks take well under a
    second, so that Ctrl-C is quick, and how work is cut up never depends on `jobs`.
    """

    def __init__(self, executor: Executor | None = None, jobs: int = 1) -> None:
        self.executor = executor
        self.jobs = jobs

    def map(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `task(shared, item)` for each item in turn, working a few items ahead."""
        if self.executor is None:
            for item in items:
                check()
                yield task(shared, item)
            return
        running: deque[Future[Result]] = deque()
        try:
            for item in items:
                check()
                running.append(self._submit(task, shared, item))
                if len(running) >= 4 * self.jobs:
                    yield self._result(running.popleft())
            while running:
                check()
                yield self._result(running.popleft())
        finally:
            for future in running:
                future.cancel()

    def _submit(self, task: Callable[[Any, Any], Result], shared: Any, item: Any) -> Future[Result]:
        assert self.executor is not None
        return self.executor.submit(task, shared, item)

    def _result(self, future: Future[Result]) -> Result:
        return future.result()


class DaskWorkers(Workers):
    """Sends the shared argument to a cluster once, and quick tasks in groups."""

    def __init__(self, client: Any, progress: Progress) -> None:
        threads = sum(client.nthreads().values())
        super().__init__(client.get_executor(pure=False), max(threads, 1))
        self.client, self.progress, self.address = client, progress, client.scheduler.address
        self.shipper = Shipper(client)
        self.sent: deque[tuple[Any, list[Any]]] = deque(maxlen=SHARED_KEPT)

    def map(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        rest, size = iter(items), 1
        groups = iter(lambda: [*islice(rest, size)], [])
        try:
            for seconds, results in super().map(partial(_each, task), shared, groups):
                size = int(max(min(GROUP_SECONDS / (seconds + 1e-4), 4) * len(results), 1))
                yield from results
        except Exception as error:
            if not isinstance(error, CancelledError) and self.client.status == "running":
                raise
            raise self._lost() from error

    def _lost(self) -> InputError:
        return InputError(
            f"The Dask scheduler at {self.address} was lost. Start it again, and add `resume=True`."
        )

    def _result(self, future: Future[Result]) -> Result:
        deadline = None
        while not wait([future], timeout=1).done:
            if self.client.status != "running" or future.cancelled():
                raise self._lost()
            if self.client.nthreads():
                deadline = None
            elif deadline is None:
                deadline = time.monotonic() + SECONDS_WITHOUT_WORKERS
                self.progress.note(
                    f"Waiting for the Dask cluster at {self.address} to get workers."
                )
            elif time.monotonic() > deadline:
                raise InputError(
                    f"The Dask cluster at {self.address} has had no workers for "
                    f"{SECONDS_WITHOUT_WORKERS} s. Start some, or leave out `scheduler`."
                )
        return future.result()

    def _submit(self, task: Callable[[Any, Any], Result], shared: Any, item: Any) -> Future[Result]:
        known = next((own for own in self.sent if own[0] is shared), None)
        if known is None or self.sent[-1] is not known:
            self.sent.append(known or (shared, self.shipper.ship(shared)))
        assert self.executor is not None
        return self.executor.submit(_call, Parcel((task, item)), *self.sent[-1][1])


def _call(parcel: Parcel, *shipped: Parcel) -> Any:
    task, item = parcel.content
    return task(unpacked(*shipped), item)


def _each(task: Callable[[Any, Any], Any], shared: Any, items: list[Any]) -> tuple[float, Any]:
    began, results = time.perf_counter(), [task(shared, item) for item in items]
    return time.perf_counter() - began, results


SERIAL = Workers()


@contextmanager
def open_workers(
    jobs: int | None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> Iterator[Workers]:
    """The user's executor, else a Dask cluster, else `jobs` threads.

    Meanwhile BLAS has one thread. More would exceed `jobs`, and stall where one lacks a core.
    """
    jobs = jobs or usable_cores()
    if executor is not None and scheduler is not None:
        raise InputError("Both an executor and a scheduler were given. Give one of them.")
    with threadpool_limits(1, "blas"):
        if executor is not None:
            yield Workers(executor, jobs)
        elif scheduler is not None:
            with _connect(scheduler) as client:
                yield DaskWorkers(client, progress)
        elif jobs == 1:
            yield SERIAL
        else:
            with ThreadPoolExecutor(jobs) as threads:
                yield Workers(threads, jobs)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("`scheduler` needs Dask. Install it: pip install distributed") from error
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address given to `scheduler`."
        ) from error
