"""The innermost loops of counting, in vector instructions that Numba would not find itself.

Each works on `TILE` counts at once. LLVM splits the vectors to fit whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TILE = 16

LONG, SHORT = ir.IntType(64), ir.IntType(32)
LONGS, SHORTS = ir.VectorType(LONG, TILE), ir.VectorType(SHORT, TILE)


def _count_overlaps(
    typing_context: Any,
    words: Any,
    masks: Any,
    begin: Any,
    end: Any,
    plane: Any,
    lanes: Any,
    lane: Any,
    counts: Any,
    place: Any,
) -> Any:
    """For each t below TILE, set `counts[place + t]` to the sum, over i from `begin` to `end`, of

        popcount(masks[i] & plane[words[i]] & lanes[words[i], lane + t])

    Return the same sum without the lanes. `words` and `counts` are uint32.
    """
    index = types.int64
    signature = index(words, masks, index, index, plane, lanes, index, counts, index)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        unpacked = unpack(context, builder, signature, arguments)
        words, masks, begin, end, plane, lanes, lane, counts, place = unpacked
        popcounts = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(LONGS, [LONGS]), f"llvm.ctpop.v{TILE}i64"
        )
        total = cgutils.alloca_once_value(builder, LONGS(None))
        size = cgutils.alloca_once_value(builder, LONG(0))
        width = builder.extract_value(lanes.shape, 1)
        with cgutils.for_range(builder, end, start=begin) as loop:
            word = builder.zext(load(builder, words, loop.index, SHORT), LONG)
            mask = load(builder, masks, loop.index, LONG)
            mask = builder.and_(mask, load(builder, plane, word, LONG))
            spread = builder.insert_element(LONGS(None), mask, SHORT(0))
            spread = builder.shuffle_vector(spread, spread, SHORTS(None))
            offset = builder.add(builder.mul(word, width), lane)
            shared = builder.and_(spread, load(builder, lanes, offset, LONGS))
            builder.store(
                builder.add(builder.load(total), builder.call(popcounts, [shared])), total
            )
            builder.store(builder.add(builder.load(size), builder.ctpop(mask)), size)
        store(builder, builder.trunc(builder.load(total), SHORTS), counts, place)
        return builder.load(size)

    return signature, emit


def _subtract_counts(typing_context: Any, counts: Any, whole: Any, part: Any, place: Any) -> Any:
    """For each t below TILE, set `counts[place + t]` to `counts[whole + t] - counts[part + t]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counts, whole, part, place = unpack(context, builder, signature, arguments)
        rest = builder.sub(*(load(builder, counts, first, SHORTS) for first in (whole, part)))
        store(builder, rest, counts, place)
        return context.get_dummy_value()

    return types.void(counts, types.int64, types.int64, types.int64), emit


def unpack(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, value)
        if isinstance(kind, types.Array)
        else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def load(builder: Any, array: Any, offset: Any, kind: Any) -> Any:
    address = builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())
    return builder.load(address, align=4)


def store(builder: Any, value: Any, array: Any, offset: Any) -> None:
    address = builder.bitcast(builder.gep(array.data, [offset]), value.type.as_pointer())
    builder.store(value, address, align=4)


count_overlaps: Any = intrinsic(_count_overlaps)
subtract_counts: Any = intrinsic(_subtract_counts)
