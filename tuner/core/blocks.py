"""This module gives compiled code a block: 16 floats that the processor handles at once.

Rules use blocks to find the largest of many floats quickly, in `tournament.py` and `top_two.py`.
LLVM, the compiler behind numba, does not turn such a search into vector instructions by itself.
Blocks support + − * /, and round exactly as single floats do.

Each `@intrinsic` below is a function for compiled code only. Its first argument is supplied by
numba, so `load(_, row, start)` is called as `load(row, start)`. It returns its type signature, and
a function that generates its LLVM instructions.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tuner.core.compiling import inlined

BLOCK = 16

_VECTOR = ir.VectorType(ir.DoubleType(), BLOCK)
_PLACE, _INT32 = ir.IntType(64), ir.IntType(32)
_ROW = types.float64[::1]


class _BlockType(types.Type):  # type: ignore[misc]
    """This is the type by which numba knows a block."""


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):  # type: ignore[misc]
    """This tells numba to store a block as an LLVM vector of doubles."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_BLOCK = _BlockType("Block")


def whole_blocks(length: int) -> int:
    """Round `length` up to a multiple of `BLOCK`."""
    return (length + BLOCK - 1) & -BLOCK


# This is the same function, for calls from compiled code.
padded = inlined(whole_blocks)


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, row: Any, start: Any) -> Any:
    """Return the block `row[start : start + BLOCK]`, without checking the bounds."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        first = context.make_array(_ROW)(context, builder, given[0]).data
        address = builder.bitcast(builder.gep(first, [given[1]]), _VECTOR.as_pointer())
        return builder.load(address, align=8, typ=_VECTOR)

    return _BLOCK(_ROW, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def filled(_: Any, value: Any) -> Any:
    """Return a block that has `value` in every place."""
    return _BLOCK(types.float64), lambda _, builder, __, given: _repeated(builder, given[0])


@intrinsic  # type: ignore[untyped-decorator]
def replaced(_: Any, block: Any, place: Any, value: Any) -> Any:
    """Return a copy of `block` that has `value` at the index `place`."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        # A mask selects the place. LLVM's `insertelement` would write the block to memory and read
        # it back, which stalls the processor.
        place = _repeated(builder, given[1])
        is_there = builder.icmp_signed("==", place, place.type(list(range(BLOCK))))
        return builder.select(is_there, _repeated(builder, given[2]), given[0])

    return _BLOCK(_BLOCK, types.intp, types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def largest(_: Any, block: Any) -> Any:
    """Return the first index of the block's largest value, and that value."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        # Keep the larger of each pair from the two halves, until a single value is left.
        best = given[0]
        while (half := best.type.count // 2) > 0:
            low, high = (_chosen(builder, best, range(k, k + half)) for k in (0, half))
            best = builder.select(builder.fcmp_ordered(">", high, low), high, low)
        is_best = builder.fcmp_ordered("==", given[0], _chosen(builder, best, [0] * BLOCK))
        # The last bit is always set, so that the index is valid even if NaN made nothing match.
        flags = builder.or_(_as_bits(builder, is_best), _PLACE(1 << BLOCK - 1))
        # The number of trailing zero bits is the index of the first match.
        place = builder.cttz(flags, ir.IntType(1)(1))
        found = place, builder.extract_element(best, _INT32(0))
        return context.make_tuple(builder, signature.return_type, found)

    return types.Tuple([types.intp, types.float64])(_BLOCK), generate


@intrinsic  # type: ignore[untyped-decorator]
def any_at_most(_: Any, block: Any, limits: Any) -> Any:
    """Return whether any value of `block` is at most the corresponding value of `limits`."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        flags = builder.bitcast(builder.fcmp_ordered("<=", *given), ir.IntType(BLOCK))
        return builder.icmp_unsigned("!=", flags, flags.type(0))

    return types.boolean(_BLOCK, _BLOCK), generate


def _repeated(builder: Any, value: Any) -> Any:
    """Generate a vector that holds `value` in each of its `BLOCK` places."""
    one = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, _INT32(0))
    return _chosen(builder, one, [0] * BLOCK)


def _chosen(builder: Any, vector: Any, places: Any) -> Any:
    """Generate the vector `vector[places]`."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(places))(list(places)))


def _as_bits(builder: Any, flags: Any) -> Any:
    """Generate an integer whose bit k is flag k.

    The flags are converted four at a time, because converting all at once gives a chain of slow
    shuffle instructions on x86.
    """
    bits = _PLACE(0)
    for k in range(0, BLOCK, 4):
        four = builder.bitcast(_chosen(builder, flags, range(k, k + 4)), ir.IntType(4))
        bits = builder.or_(bits, builder.shl(builder.zext(four, _PLACE), _PLACE(k)))
    return bits


def _define(operation: Any, instruction: str) -> None:
    """Let compiled code apply the Python `operation` to two blocks, by an LLVM `instruction`."""
    type_callable(operation)(lambda _: lambda a, b: _BLOCK if a == b == _BLOCK else None)
    lower_builtin(operation, _BLOCK, _BLOCK)(
        lambda _, builder, __, given: getattr(builder, instruction)(*given)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
