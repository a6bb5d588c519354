"""A few numbers in one vector register, so that several strengths cost what one does."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from ordermcmc.models.dirichlet.counting.overlaps import load, store, unpack


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.DoubleType(), kind.width))


def _zeros(typing_context: Any, like: Any) -> Any:
    """A vector as long as the tuple."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return Vector(len(like))(like), emit


def _plus_row(typing_context: Any, total: Any, table: Any, row: Any) -> Any:
    """`total + table[row]`. The table is contiguous, and as wide as the vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _sum(builder, *unpack(context, builder, signature, arguments))[0]

    return total(total, table, types.int64), emit


def _add_to_row(typing_context: Any, total: Any, table: Any, row: Any) -> Any:
    """`table[row] += total`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, table, row = unpack(context, builder, signature, arguments)
        total, offset = _sum(builder, total, table, row)
        store(builder, total, table, offset)
        return context.get_dummy_value()

    return types.void(total, table, types.int64), emit


def _sum(builder: Any, total: Any, table: Any, row: Any) -> tuple[Any, Any]:
    offset = builder.mul(row, row.type(total.type.count))
    added = load(builder, table, offset, total.type)
    return builder.fadd(total, added, flags=("reassoc", "nsz")), offset


zeros: Any = intrinsic(_zeros)
plus_row: Any = intrinsic(_plus_row)
add_to_row: Any = intrinsic(_add_to_row)
