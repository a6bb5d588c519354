"""All that leans on Numba's private parts. Under an untested release, `compiled.py` does without.

A kernel is optimised once, as a whole, with the steps that it calls. Numba would optimise each step
and emit its machine code, only to do the same again in every caller. Nothing counts references, so
nothing can allocate, but calls are free.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from ordermcmc.core.kernel_cache import KernelFiles, note_sources

_LEAN = {"_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Any, **settings: Any) -> Any:
    dispatcher = numba.njit(pipeline_class=_KernelCompiler, **_LEAN, **settings)(function)
    dispatcher.get_call_template = _refuse_compiled_callers
    with suppress(RuntimeError):  # Numba found no folder that it may write to.
        dispatcher._cache = dispatcher.disk_cache = KernelCache(function)
    return dispatcher


def _refuse_compiled_callers(*_: Any) -> None:
    raise TypeError("Only Python can call a @kernel. Make it an @inner step.")


def callback(signature: Any, **settings: Any) -> Any:
    return numba.cfunc(signature, _nrt=False, **settings)


class KernelCache(FunctionCache):
    """Numba's own notices a change only in a kernel's own file, and trusts what it reads."""

    wait: Callable[[], None] | None = None  # For another process, which is compiling the kernel.

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        note_sources(function)
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = KernelFiles(stem, function, dumps)

    def is_empty(self) -> bool:
        return not any(Path(self.cache_path).glob(f"{self._cache_file.prefix}.*"))

    def load_overload(self, signature: Any, context: Any) -> Any:
        if wait := self.wait:
            wait()
        # Numba would first import all that compiling needs, which is a tenth of a small run.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # The disk may be full, or the folder no longer writable.
            super().save_overload(signature, compiled)


class Step(CPUDispatcher):
    """Called from Python, as by a test, it is compiled on its own after all."""

    def __init__(self, function: Any, **settings: Any) -> None:
        note_sources(function)
        self._settings = settings = settings | _LEAN
        options = settings | {"nopython": True, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_StepCompiler)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile a step anew for each constant that it is given."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    @cached_property
    def _alone(self) -> Any:
        return numba.njit(pipeline_class=_KernelCompiler, **self._settings)(self.py_func)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._alone(*arguments, **keywords)


class _KernelCompiler(Compiler):
    def __init__(self, typing_context: Any, context: Any, _: Any, *rest: Any) -> None:
        library = _Whole(context.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing_context, context, library, *rest)


class _StepCompiler(Compiler):
    def __init__(self, typing_context: Any, context: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing_context, context, _Unemitted(context.codegen(), "step"), *rest)


class _Whole(JITCodeLibrary):
    """Numba's two earlier rounds of passes are for reference counts."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # The wrapper is long and runs once a call.
                function.attributes.update(("noinline", "optnone"))
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(3)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        passes = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes.getModulePassManager().run(self._final_module, passes)

    def serialize_using_object_code(self) -> Any:
        """Only a compiled caller would need the bitcode, which is slow to load. Its names stay."""
        names = (own.name for own in self.get_defined_functions())
        stubs = "".join(f'define void @"{name}"() {{ unreachable }}\n' for name in names)
        code = self._get_compiled_object(), llvm.parse_assembly(stubs).as_bitcode()
        return self.name, "object", code


class _Unemitted(_Whole):
    """LLVM code for linking. It has no address, and no Python environment to be set."""

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
