"""One time limit for all the stages of a run. Its clock stands still while Numba compiles."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ordermcmc.core.errors import TooLargeError

# However short the limit, a small table is scored in full, and so gives an answer and a checkpoint.
LEAST_SECONDS = 3.0


class OutOfTimeError(TooLargeError):
    """The time limit ended a stage that has no partial answer of its own."""


class Clock:
    """Seconds, but for those between `stop` and `start`, which may be nested."""

    def __init__(self) -> None:
        self.lost, self.stopped_at, self.stops = 0.0, math.inf, 0

    def now(self) -> float:
        return min(time.monotonic(), self.stopped_at) - self.lost

    def stop(self) -> None:
        self.stops, self.stopped_at = self.stops + 1, min(self.stopped_at, time.monotonic())

    def start(self) -> None:
        self.stops -= 1
        if not self.stops:
            self.lost, self.stopped_at = self.lost + time.monotonic() - self.stopped_at, math.inf

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()


class Limit(NamedTuple):
    """After `cut` seconds, `check` raises."""

    began: float
    seconds: float
    cut: float = math.inf


CLOCK = Clock()
_NONE = Limit(0.0, math.inf)
_limit = ContextVar("limit", default=_NONE)


@contextmanager
def _set(limit: Limit) -> Iterator[None]:
    token = _limit.set(limit)
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Start the clock, unless an outer limit has."""
    with _set(Limit(CLOCK.now(), seconds) if _limit.get() is _NONE else _limit.get()):
        yield


@contextmanager
def cut_off(share: float = 1.0) -> Iterator[None]:
    """Within this, `check` raises once that share of the limit is spent. Every task checks."""
    limit = _limit.get()
    with _set(limit._replace(cut=max(share * limit.seconds, LEAST_SECONDS))):
        yield


def with_grace(is_due: bool) -> AbstractContextManager[None]:
    """For a short stage without which there is no answer at all."""
    began, seconds, cut = _limit.get()
    return _set(Limit(began, seconds, max(cut, is_due * (CLOCK.now() - began + LEAST_SECONDS))))


def unlimited() -> AbstractContextManager[None]:
    return _set(_NONE)


def time_is_up() -> bool:
    return CLOCK.now() - _limit.get().began >= _limit.get().seconds


def has_spent(share: float) -> bool:
    began, seconds, _ = _limit.get()
    return CLOCK.now() - began >= max(share * seconds, LEAST_SECONDS)


def check() -> None:
    began, seconds, cut = _limit.get()
    if CLOCK.now() - began >= cut:
        raise OutOfTimeError(
            f"The limit of {seconds:g} s came before there was any answer. Give a longer one, such "
            f"as `max_time={math.ceil(10 * cut)}`, or fewer columns."
        )
