"""Holding Ctrl-C back while something must not be left half done."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_interrupt(handler: Callable[..., None]) -> Iterator[None]:
    """Handle Ctrl-C for a while. A handler that a host program set could not be put back."""
    previous = signal.getsignal(signal.SIGINT)
    if previous is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def uninterrupted() -> Iterator[None]:
    received = []
    with on_interrupt(lambda number, _: received.append(number)):
        yield
    if received:
        signal.raise_signal(signal.SIGINT)
