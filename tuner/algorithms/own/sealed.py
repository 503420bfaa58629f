"""Defines numba types for two arguments of a user's compiled rule: its arms and its parameters.

The simulated `Arms` contain the true means, and a rule that read those would be certified falsely.
So the rule gets them *sealed*, wrapped in a type whose contents it cannot read. The functions that
a rule may call, such as `pull` and `mean` in `toolkit.py`, unwrap them with `unseal`.

The rule's parameters arrive as an array. They are turned into a named tuple `p`, so that the rule
can write `p.warmup`, for example.
"""

from collections import namedtuple
from collections.abc import Sequence
from typing import Any

from numba import types
from numba.extending import intrinsic, models, register_model

from tuner.algorithms.parameters import Number, Parameter
from tuner.core.arms import ARMS_TYPE


class _SealedType(types.Type):  # type: ignore[misc]
    """A numba type that holds the same data as `Arms`, but has no attributes to read it by."""


SEALED = _SealedType("Arms")


@register_model(_SealedType)
class _SealedModel(models.StructModel):  # type: ignore[misc]
    """Tells numba that a sealed value is laid out in memory as a struct around `Arms`."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("arms", ARMS_TYPE)])


def _seal(typing: Any, arms: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_value(context.get_constant_undef(SEALED), arguments[0], 0)

    return SEALED(ARMS_TYPE), build


def _unseal(typing: Any, arms: Any) -> Any:
    return ARMS_TYPE(SEALED), lambda _, builder, __, given: builder.extract_value(given[0], 0)


# numba's `intrinsic` makes a function for compiled code. What it is given must return a type
# signature, and a function that generates the machine code.
seal, unseal = intrinsic(_seal), intrinsic(_unseal)


def naming(parameters: Sequence[Parameter]) -> tuple[Any, Any]:
    """Return the numba type of a named tuple of `parameters`, and a function that makes one.

    That function can be called only from compiled code. It takes an array of floats, and converts
    each to its parameter's type.
    """
    kinds = [
        (types.int64 if p.whole else types.float64) if isinstance(p, Number) else types.boolean
        for p in parameters
    ]
    fields = namedtuple("Parameters", [p.name for p in parameters])  # type: ignore[misc]
    named = types.BaseTuple.from_types(kinds, fields)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        places = (
            builder.gep(data, [context.get_constant(types.intp, k)]) for k in range(len(kinds))
        )
        values = [
            context.cast(builder, builder.load(place), types.float64, kind)
            for place, kind in zip(places, kinds, strict=True)
        ]
        return context.make_tuple(builder, named, values)

    def by_name(typing: Any, packed: Any) -> Any:
        return named(packed), build

    return named, intrinsic(by_name)
