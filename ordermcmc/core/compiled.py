"""How kernels are compiled, and the machine instructions that Numba does not expose."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. Full fastmath is unsafe: -inf is a legal weight.
_SETTINGS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # Numba notices a change only in the kernel's own file, and names the cache by this name.
    function.__qualname__ += "_" + _digest_of_steps(function)
    try:
        return cast(Function, numba.njit(cache=True, **_SETTINGS)(function))
    except RuntimeError:  # Numba found no folder that it may write to.
        return cast(Function, numba.njit(**_SETTINGS)(function))


def inner(function: Function) -> Function:
    """Compile a step of a kernel. It cannot allocate or return arrays.

    Without reference counts a call is free, however many arrays its arguments hold. Its code is
    cached as part of each kernel that calls it.
    """
    return cast(Function, numba.njit(_nrt=False, **_SETTINGS)(function))


def inlined(function: Function) -> Function:
    """A step that is copied into its callers, because passing its many arrays would cost more."""
    return cast(Function, numba.njit(_nrt=False, forceinline=True, **_SETTINGS)(function))


def _digest_of_steps(function: Function) -> str:
    """A digest of each file from which the function's module takes compiled code, at any remove."""
    files, waiting = {__file__}, [function.__globals__]
    while waiting:
        for value in list(waiting.pop().values()):
            if is_jitted(value) and value.py_func.__globals__["__file__"] not in files:
                files.add(value.py_func.__globals__["__file__"])
                waiting.append(value.py_func.__globals__)
    files.discard(function.__globals__["__file__"])
    return f"{crc32(b''.join(Path(file).read_bytes() for file in sorted(files))):08x}"


def _instruction(signature: Any, emit: Callable[[Any, Any], Any]) -> Any:
    def define(typing_context: Any, value: Any) -> Any:
        return signature, lambda context, builder, _, arguments: emit(builder, arguments[0])

    return intrinsic(define)


popcount = _instruction(types.int64(types.uint64), lambda builder, word: builder.ctpop(word))
"""The number of set bits of a word."""

lowest_bit = _instruction(
    types.int64(types.uint64), lambda builder, word: builder.cttz(word, ir.IntType(1)(0))
)
"""The place of a word's lowest set bit; 64 if there is none."""

float_from_bits = _instruction(
    types.float64(types.int64), lambda builder, bits: builder.bitcast(bits, ir.DoubleType())
)
bits_of_float = _instruction(
    types.int64(types.float64), lambda builder, value: builder.bitcast(value, ir.IntType(64))
)
