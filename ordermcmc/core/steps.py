"""Functions that are compiled only as parts of the kernels that call them.

Numba would give each a Python wrapper, optimise it with all that it calls, and emit its machine
code, only to do the same again in every caller. That was most of a first run's wait.
"""

from functools import cached_property
from typing import Any

import numba
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class Step(CPUDispatcher):
    """Called from Python, as by a test, it is compiled on its own after all."""

    def __init__(self, function: Any, **settings: Any) -> None:
        self._settings = settings
        options = settings | {"nopython": True, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile a step anew for each constant that it is given."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    @cached_property
    def _alone(self) -> Any:
        return numba.njit(**self._settings)(self.py_func)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._alone(*arguments, **keywords)


class _Compiler(Compiler):
    def __init__(self, typing_context: Any, context: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing_context, context, _Unemitted(context.codegen(), "step"), *rest)


class _Unemitted(JITCodeLibrary):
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
