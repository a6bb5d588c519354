"""Vectors for kernels, usually of `LANES` numbers, on which each operation is one instruction.

Arithmetic, comparisons, `max`, `min` and `int` work lane by lane, and `any` and `sum` reduce. A
plain number stands for itself in every lane. `at`, `put` and `where` take plain numbers too, so one
function can serve one value or many. LLVM splits the vectors to fit whatever the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model
from numpy.typing import NDArray

LANES = 8
EVERY_LANE = (1 << LANES) - 1

Lanes = Any
"""A vector, or a plain number."""


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + 63, np.uint8)
    first = -room.ctypes.data % 64
    return room[first : first + size].view(dtype).reshape(shape)


class Vector(types.Type):
    def __init__(self, element: Any, width: int = LANES) -> None:
        self.element, self.width = types.unliteral(element), width
        super().__init__(f"Vector[{width} x {self.element}]")

    def of(self, element: Any) -> "Vector":
        return Vector(element, self.width)

    def unify(self, context: Any, other: Any) -> Any:
        """A plain number takes the vector's type, unless it is of a wider kind."""
        if isinstance(other, Vector):
            return self.of(context.unify_pairs(self.element, other.element))
        for rank, kind in enumerate(_KINDS):
            if isinstance(other, kind):
                return self if isinstance(self.element, _KINDS[rank:]) else self.of(other)
        return None


_KINDS = types.Boolean, types.Integer, types.Float
_ZERO = cgutils.int32_t(0)


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(
            manager, kind, ir.VectorType(manager[kind.element].get_value_type(), kind.width)
        )


@lower_cast(types.Boolean, Vector)
@lower_cast(types.Number, Vector)
def _broadcast(context: Any, builder: Any, old: Any, new: Vector, value: Any) -> Any:
    empty = context.get_value_type(new)(None)
    zeros = ir.VectorType(cgutils.int32_t, new.width)(None)
    value = context.cast(builder, value, old, new.element)
    return builder.shuffle_vector(builder.insert_element(empty, value, _ZERO), empty, zeros)


@lower_cast(Vector, Vector)
def _convert(context: Any, builder: Any, old: Vector, new: Vector, value: Any) -> Any:
    is_signed, kind = getattr(old.element, "signed", False), context.get_value_type(new)
    if isinstance(new.element, types.Float):
        return (builder.sitofp if is_signed else builder.uitofp)(value, kind)
    if isinstance(old.element, types.Float):
        return builder.fptosi(value, kind)
    if kind.element.width < value.type.element.width:
        return builder.trunc(value, kind)
    return (builder.sext if is_signed else builder.zext)(value, kind)


def _define(function: Any, arity: int, emit: Any, result: Callable[[Vector], Any]) -> None:
    """`emit(builder, element, *values)` gets the arguments as vectors of one type of element."""

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            if len(arguments) == arity and any(isinstance(own, Vector) for own in arguments):
                common = self.context.unify_types(*arguments)
                return common and result(common)(*[common] * arity)
            return None

    infer_global(function)(Typing)
    lower_builtin(function, *[Vector] * arity)(
        lambda _, builder, signature, values: emit(builder, signature.args[0].element, *values)
    )


def _instruction(builder: Any, element: Any, names: str) -> Any:
    """Of those for signed, unsigned and floating-point elements."""
    kind = 2 if isinstance(element, types.Float) else 1 - getattr(element, "signed", 0)
    return getattr(builder, names.split()[kind])


def _arithmetic(names: str) -> Any:
    return lambda builder, element, *values: _instruction(builder, element, names)(*values)


def _comparison(sign: str) -> Any:
    names = "icmp_signed icmp_unsigned fcmp_ordered"
    return lambda builder, element, *values: _instruction(builder, element, names)(sign, *values)


def _extreme(sign: str) -> Any:
    return lambda builder, element, *values: builder.select(
        _comparison(sign)(builder, element, *values), *values
    )


def _any(builder: Any, _: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _sum(builder: Any, _: Any, value: Any) -> Any:
    for half in (LANES >> step for step in range(1, LANES.bit_length())):
        others = ir.VectorType(cgutils.int32_t, LANES)([lane ^ half for lane in range(LANES)])
        value = builder.fadd(value, builder.shuffle_vector(value, value, others))
    return builder.extract_element(value, _ZERO)


def _truncate(builder: Any, _: Any, value: Any) -> Any:
    return builder.fptosi(value, ir.VectorType(ir.IntType(64), LANES))


for _name, _names in {
    "add": "add add fadd",
    "sub": "sub sub fsub",
    "mul": "mul mul fmul",
    "truediv": "- - fdiv",
    "and": "and_ and_",
    "or": "or_ or_",
    "xor": "xor xor",
    "lshift": "shl shl",
    "rshift": "ashr lshr",
}.items():
    for _operator in (getattr(operator, f"__{prefix}{_name}__") for prefix in ("", "i")):
        _define(_operator, 2, _arithmetic(_names), lambda kind: kind)
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _name), 2, _comparison(_sign), lambda kind: kind.of(types.boolean))
_define(max, 2, _extreme(">"), lambda kind: kind)
_define(min, 2, _extreme("<"), lambda kind: kind)
_define(len, 1, lambda _, __, value: cgutils.intp_t(value.type.count), lambda _: types.intp)
_define(any, 1, _any, lambda _: types.boolean)
_define(sum, 1, _sum, lambda kind: kind.element)
_define(int, 1, _truncate, lambda _: Vector(types.int64))


def _entry(array: Any) -> Any:
    return Vector(array.dtype) if array.ndim == 2 else array.dtype


def _address(context: Any, builder: Any, array: Any, value: Any, index: Any) -> Any:
    kind = context.get_value_type(_entry(array))
    data = context.make_array(array)(context, builder, value).data
    return builder.gep(builder.bitcast(data, kind.as_pointer()), [index], inbounds=True)


def _at(typing_context: Any, array: Any, index: Any) -> Any:
    """`array[index]`, of a contiguous array: a vector if it has `LANES` columns."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return (_entry(array)(array, types.int64), emit) if array.layout == "C" else None


def _put(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`, likewise."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)
        return context.get_dummy_value()

    return (types.void(array, types.int64, _entry(array)), emit) if array.layout == "C" else None


def _span(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, _, like = signature.args
    data = context.make_array(array)(context, builder, values[0]).data
    kind = context.get_value_type(like.of(array.dtype))
    return builder.bitcast(builder.gep(data, [values[1]]), kind.as_pointer())


def _load(typing_context: Any, array: Any, offset: Any, like: Any) -> Any:
    """As many entries as `like` has, from a flat place in a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_span(context, builder, signature, values), align=1)

    return like.of(array.dtype)(array, types.int64, like), emit


def _store(typing_context: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _span(context, builder, signature, values), align=1)
        return context.get_dummy_value()

    return types.void(array, types.int64, value.of(array.dtype)), emit


def _popcounts(typing_context: Any, words: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        name = f"llvm.ctpop.v{words.width}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return words(words), emit


def _zeros_like(typing_context: Any, like: Any) -> Any:
    """A vector of the length and the type of a tuple."""
    kind = Vector(like.dtype, len(like))
    return kind(like), lambda context, _, __, ___: context.get_value_type(kind)(None)


def _where(typing_context: Any, mask: Any, one: Any, other: Any) -> Any:
    common = types.unliteral(typing_context.unify_types(one, other))
    if isinstance(mask, Vector) and not isinstance(common, Vector):
        common = Vector(common)
    return common(mask, common, common), lambda _, builder, __, values: builder.select(*values)


def _vector(typing_context: Any, value: Any) -> Any:
    """The value in every lane."""
    return Vector(value)(Vector(value)), lambda _, __, ___, values: values[0]


def _in_lane(typing_context: Any, value: Any, lane: Any) -> Any:
    signature = value.element(value, types.int64)
    return signature, lambda _, builder, __, values: builder.extract_element(*values)


def _mask_of(typing_context: Any, bits: Any) -> Any:
    """True in the lanes whose bits are set."""
    kind = ir.VectorType(ir.IntType(1), LANES)
    signature = Vector(types.boolean)(types.uint8)
    return signature, lambda _, builder, __, values: builder.bitcast(values[0], kind)


def _reinterpretation(element: Any) -> Any:
    def define(typing_context: Any, value: Any) -> Any:
        kind = Vector(element) if isinstance(value, Vector) else element
        return kind(value), lambda context, builder, _, values: builder.bitcast(
            values[0], context.get_value_type(kind)
        )

    return intrinsic(define)


at: Any = intrinsic(_at)
put: Any = intrinsic(_put)
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
popcounts: Any = intrinsic(_popcounts)
zeros_like: Any = intrinsic(_zeros_like)
where: Any = intrinsic(_where)
vector: Any = intrinsic(_vector)
in_lane: Any = intrinsic(_in_lane)
mask_of: Any = intrinsic(_mask_of)
float_from_bits = _reinterpretation(types.float64)
bits_of_float = _reinterpretation(types.int64)
