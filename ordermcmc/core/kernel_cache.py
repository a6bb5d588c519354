"""Compiled kernels on disk. A cache that is stale, damaged or full only costs a compilation."""

import hashlib
import inspect
import os
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from numbers import Number
from pathlib import Path
from secrets import token_hex
from types import CodeType
from typing import Any

import llvmlite
import numba
import numpy as np

_PACKAGE = __name__.partition(".")[0]
_LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}

_NOTED: set[Callable[..., Any]] = set()
_VERSIONS: defaultdict[str, set[str]] = defaultdict(set)
"""For each source file, a digest of every version of it that this process may have loaded."""


def note_sources(function: Any) -> None:
    """Digest a function's file and its callees' files, at import: an upgrade may replace them."""
    if function not in _NOTED:
        _NOTED.add(function)
        file = function.__code__.co_filename
        _VERSIONS[file].add(_file_digest(file))
        for _, used in _named_by(function):
            if callee := _own_function(used):
                note_sources(callee)


class KernelFiles:
    """One file for each signature, named by all that its code was made from."""

    def __init__(
        self, stem: Path, function: Callable[..., Any], dumps: Callable[[Any], bytes]
    ) -> None:
        self.stem, self.function, self.dumps = stem, function, dumps

    @cached_property
    def prefix(self) -> str:
        versions = numba.__version__, llvmlite.__version__, np.__version__
        sources = sorted({*_COMPILER, *_ingredients(self.function, set())})
        return f"{self.stem.name}.{_digest(repr((versions, sources)).encode())}"

    def path(self, key: Any) -> Path:
        signature, *machine_and_closure = key
        described = repr((list(map(_described, signature)), machine_and_closure))
        return self.stem.with_name(f"{self.prefix}.{_digest(described.encode())}.nbc")

    def load(self, key: Any) -> Any:
        with suppress(OSError, ImportError, AttributeError):  # A class in it may have moved.
            checksum, _, content = self.path(key).read_bytes().partition(b"\n")
            if checksum == _digest(content).encode():
                return pickle.loads(content)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        content, draft = self.dumps(compiled), self.stem.with_name(f"{token_hex(8)}.draft")
        try:
            for path in self.stem.parent.iterdir():
                if path.name.startswith(f"{self.stem.name}.") and self.prefix not in path.name:
                    path.unlink(missing_ok=True)
            draft.write_bytes(_digest(content).encode() + b"\n" + content)
            draft.replace(self.path(key))
        finally:
            draft.unlink(missing_ok=True)

    def flush(self) -> None:
        """Numba calls this before it recompiles. Nothing here can be stale."""


def _ingredients(value: Any, seen: set[int]) -> Iterator[str]:
    """The source files and constants that compiled code takes in through this value."""
    if isinstance(value, np.ndarray):
        yield _digest(value.tobytes())
    elif isinstance(value, Number | str | tuple):
        yield repr(value)
    elif inspect.isclass(value) and hasattr(value, "_fields"):
        yield repr(value._fields)
    elif id(value) not in seen and (function := _own_function(value)):
        seen.add(id(value))
        note_sources(function)
        yield from _VERSIONS[function.__code__.co_filename]
        for name, used in _named_by(function):
            yield from (f"{name} {part}" for part in _ingredients(used, seen))


def _own_function(value: Any) -> Any:
    """The Python function that a step or an intrinsic wraps, if any.

    None for those of Python and of the compiler, whose versions stand for their code.
    """
    function = inspect.unwrap(value) if callable(value) else None
    if inspect.isfunction(function) and function.__module__.partition(".")[0] not in _LIBRARIES:
        return function
    return None


def _named_by(function: Any) -> Iterator[tuple[str, Any]]:
    names = sorted(_names_in(function.__code__))
    for name in filter(function.__globals__.__contains__, names):
        used = function.__globals__[name]
        if inspect.ismodule(used) and used.__name__.startswith(_PACKAGE):
            yield from ((member, getattr(used, member, None)) for member in names)
        else:
            yield name, used
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # At import, the cell may still be empty.
            yield name, cell.cell_contents


@cache
def _names_in(code: CodeType) -> set[str]:
    nested = (_names_in(constant) for constant in code.co_consts if inspect.iscode(constant))
    return set(code.co_names).union(*nested)


def _described(kind: Any) -> Any:
    """An argument's type, with the order of a named tuple's fields."""
    members = list(map(_described, getattr(kind, "types", ())))
    return str(kind), getattr(kind, "fields", ()), members


def _file_digest(file: str | Path) -> str:
    try:
        status = os.stat(file)  # noqa: PTH116 (A Path for every step would slow the import.)
        return _version_digest(file, status.st_ctime_ns, status.st_mtime_ns)
    except OSError:  # Code without a file, such as a notebook's, matches nothing in the cache.
        return token_hex(8)


@cache
def _version_digest(file: str | Path, *stamps: int) -> str:
    """The stamps are there so that a file is read again only if it has changed."""
    return _digest(Path(file).read_bytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


_COMPILER = [_file_digest(Path(__file__).with_stem(n)) for n in ("compiled", "numba_internals")]
