"""Sending objects to a Dask cluster so that no array travels twice.

A run's stages share different objects, but most of them hold the same table.
"""

import hashlib
import pickle
import warnings
from contextlib import suppress
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

SMALL_BYTES, LARGE_BYTES = 128, 1 << 20

_UNPACKING = Lock()


class Parcel:
    """Keeps Dask from searching a value's lists and tuples for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content
        self.unpacked: list[Any] = []

    def __call__(self) -> "Parcel":
        return self

    def __reduce__(self) -> Any:
        """What a worker has unpacked stays with it."""
        return Parcel, (self.content,)


class Shipper:
    """The cluster keeps an array's bytes for as long as this process keeps the array."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.crates: dict[bytes, Any] = {}
        self.owners: WeakValueDictionary[tuple[bytes, int], Any] = WeakValueDictionary()

    def ship(self, shared: Any) -> list[Any]:
        """Futures from whose results a worker has the object `unpacked`."""
        import cloudpickle

        buffers: list[memoryview] = []

        def is_left_in(buffer: pickle.PickleBuffer) -> bool:
            if not (is_small := buffer.raw().nbytes < SMALL_BYTES):
                buffers.append(buffer.raw())
            return is_small

        pickled = cloudpickle.dumps(shared, 5, is_left_in)
        digests = [hashlib.sha256(own).digest() for own in buffers]
        for digest, own in zip(digests, buffers, strict=True):
            owner: Any = own.obj
            while isinstance(owner, np.ndarray) and isinstance(owner.base, np.ndarray):
                owner = owner.base
            with suppress(TypeError):  # Not everything can be weakly referred to.
                self.owners[digest, id(owner)] = owner
        alive = {digest for digest, _ in self.owners}
        self.crates = {digest: crate for digest, crate in self.crates.items() if digest in alive}
        new = {d: own for d, own in zip(digests, buffers, strict=True) if d not in self.crates}
        # A large array goes alone, so that it is not kept for the sake of another.
        large = [[digest] for digest, own in new.items() if own.nbytes >= LARGE_BYTES]
        small = [digest for digest, own in new.items() if own.nbytes < LARGE_BYTES]
        for group in filter(None, [small, *large]):
            crate = self.send({digest: new[digest].tobytes() for digest in group})
            self.crates |= dict.fromkeys(group, crate)
        return [self.send((pickled, digests)), *{self.crates[own] for own in digests}]

    def send(self, content: Any) -> Any:
        """As a task's result, unlike scattered data, it outlives the worker that holds it."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(Parcel(content), pure=False)


def unpacked(skeleton: Parcel, *crates: Parcel) -> Any:
    """Once on each worker. Arrays are copied out, since two that are equal may yet be changed."""
    with _UNPACKING:
        if not skeleton.unpacked:
            pickled, digests = skeleton.content
            stock = {digest: own for crate in crates for digest, own in crate.content.items()}
            buffers = (bytearray(stock[digest]) for digest in digests)
            skeleton.unpacked.append(pickle.loads(pickled, buffers=buffers))
    return skeleton.unpacked[0]
