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


class Deadline:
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
    """After `cut` seconds, `check` raises. Sampling leaves the last seconds in `reserve`."""

    began: float
    seconds: float
    cut: float = math.inf
    reserve: float = 0.0


CLOCK = Deadline()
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
def time_limit(seconds: float, reserve: float = 0.0) -> Iterator[None]:
    """Start the clock, unless an outer limit has."""
    outer = _limit.get()
    with _set(Limit(CLOCK.now(), seconds, reserve=reserve) if outer is _NONE else outer):
        yield


@contextmanager
def cut_off(share: float = 1.0) -> Iterator[None]:
    """Within this, `check` raises once that share of the limit is spent. Every task checks."""
    limit = _limit.get()
    with _set(limit._replace(cut=max(share * limit.seconds, LEAST_SECONDS))):
        yield


def what_is_left() -> AbstractContextManager[None]:
    """Within this, shares are of the time that is left, and not of the whole limit."""
    limit = _limit.get()
    return _set(Limit(CLOCK.now(), limit.seconds - _elapsed(), reserve=limit.reserve))


def cut_after(seconds: float) -> AbstractContextManager[None]:
    """Within this, `check` raises after so long. Nothing hurries, so no answer changes."""
    return _set(Limit(CLOCK.now(), math.inf, seconds))


def seconds_left() -> float:
    return max(_limit.get().seconds, LEAST_SECONDS) - _elapsed()


def with_grace(is_due: bool) -> AbstractContextManager[None]:
    """For a short stage without which there is no answer at all."""
    limit = _limit.get()
    return _set(limit._replace(cut=max(limit.cut, is_due * (_elapsed() + LEAST_SECONDS))))


def unlimited() -> AbstractContextManager[None]:
    return _set(_NONE)


def _elapsed() -> float:
    return CLOCK.now() - _limit.get().began


def time_is_up() -> bool:
    return _elapsed() + _limit.get().reserve >= _limit.get().seconds


def has_spent(share: float) -> bool:
    return _elapsed() >= max(share * _limit.get().seconds, LEAST_SECONDS)


def check() -> None:
    _, seconds, cut, _ = _limit.get()
    if _elapsed() >= cut:
        raise OutOfTimeError(
            f"The limit of {seconds:g} s came before there was any answer. Give a longer one, such "
            f"as `max_time={math.ceil(10 * max(cut, 1))}`, or fewer columns."
        )
