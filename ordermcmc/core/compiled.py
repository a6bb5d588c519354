"""How kernels are compiled, and the machine instructions that Numba does not expose."""

import gc
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, event
from numba.extending import intrinsic

from ordermcmc.core.deadline import CLOCK
from ordermcmc.core.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

NEWEST_TESTED_NUMBA = (0, 68)
"""Later releases get plain `njit`, which compiles in twice the time and runs in 1.4 times."""

# Sums may be reordered, so that they vectorise. Full fastmath is unsafe: -inf is a legal weight.
_SETTINGS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}


def _plain_step(function: Any, **settings: Any) -> Any:
    return numba.njit(**settings)(function)


def _plain_kernel(function: Any, **settings: Any) -> Any:
    dispatcher = _plain_step(function, **settings)
    with suppress(RuntimeError):  # Numba found no folder that it may write to.
        dispatcher.enable_caching()
    return dispatcher


_kernel: Any
_step: Any
_callback: Any
if numba.version_info.short <= NEWEST_TESTED_NUMBA:
    from ordermcmc.core import numba_internals

    _kernel, _step, _callback = (
        numba_internals.kernel,
        numba_internals.Step,
        numba_internals.callback,
    )
else:
    _kernel, _step, _callback = _plain_kernel, _plain_step, numba.cfunc


class _Compiling(event.Listener):
    """Stops the time limit's clock, and the garbage collector, whose scans took a third as long.

    Numba compiles in one thread at a time, and a function's callees within its own turn.
    """

    depth, was_collecting = 0, False

    def on_start(self, _: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            self.was_collecting = gc.isenabled()
            gc.disable()
            CLOCK.stop()

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            CLOCK.start()
            if self.was_collecting:
                gc.enable()


event.register("numba:compile", _Compiling())


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(Function, wraps(function)(lambda *_, **__: _refuse_uncompiled()))
    return cast(Function, _kernel(function, **_SETTINGS))


def _refuse_uncompiled() -> None:
    """Kernels hold machine instructions and integers that wrap, which Python does not have."""
    raise InputError("ordermcmc cannot compute without Numba's compiler. Unset NUMBA_DISABLE_JIT.")


def inner(function: Function) -> Function:
    """Compile a step of a kernel. Its code is cached as part of each kernel that calls it."""
    return cast(Function, _step(function, **_SETTINGS))


def inlined(function: Function) -> Function:
    """A step that is copied into its callers, because passing its many arrays would cost more."""
    return cast(Function, _step(function, forceinline=True, **_SETTINGS))


def by_address(signature: Any) -> tuple[Callable[[Any], int], Any]:
    """For steps that a kernel takes as arguments, so that it is compiled once for all of them.

    The first function compiles a step of this signature and returns its address in this process.
    With the second, a kernel calls the step at an address with the other arguments.
    """
    compiled = cache(_callback(signature, error_model="numpy"))

    def call(typing_context: Any, address: Any, *arguments: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            kinds = map(context.get_value_type, (signature.return_type, *signature.args))
            pointer = ir.FunctionType(next(kinds), list(kinds)).as_pointer()
            given = cgutils.unpack_tuple(builder, values[1])
            return builder.call(builder.inttoptr(values[0], pointer), given)

        return signature.return_type(types.int64, types.StarArgTuple(signature.args)), emit

    return lambda step: compiled(step).address, intrinsic(call)


def _prefetch(typing_context: Any, array: Any, place: Any) -> Any:
    """Start to fetch a contiguous array's entry at this flat place, which is needed soon."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # Read, keep, data.
        return context.get_dummy_value()

    return types.void(array, types.int64), emit


prefetch: Any = intrinsic(_prefetch)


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
