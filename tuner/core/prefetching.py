"""This module lets compiled code load memory into the cache before it is needed.

numba has no function for that. So this module generates the `prefetch` instruction of LLVM, the
compiler behind numba, directly.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, row: Any, place: Any) -> Any:
    """Start loading `row[place]` into the cache. This changes no result, and cannot fail.

    Compiled code calls it as `prefetch(row, place)`, and numba supplies the first argument.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(row)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), ir.IntType(8).as_pointer())
        # These three options tell LLVM that the memory will be read and not written, that it should
        # stay in all levels of the cache, and that it holds data and not code.
        options = [ir.IntType(32)(x) for x in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [x.type for x in (address, *options)])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(hint, [address, *options])

    return types.void(row, types.intp), generate
