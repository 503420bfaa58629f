"""Checks the arguments that callers pass to an experiment.

In each function, `name` is the argument's name as it is to appear in an error message.
"""

import contextlib
import numbers
from collections.abc import Iterable, Mapping

from tuner.errors import InputError

Context = float | Iterable[float] | Mapping[str, float]


def listed(name: str, values: Iterable[object] | None) -> list[object] | None:
    """Return `values` as a list, or None. A string is refused, and not split into letters."""
    if values is not None and (isinstance(values, str) or not isinstance(values, Iterable)):
        raise InputError(f"{name} must be a list of names, not {values!r}.")
    return None if values is None else list(values)


def whole(name: str, value: object, least: int, most: int) -> int:
    """Return `value` as an int, if it is a whole number from `least` to `most`."""
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def number(name: str, value: object) -> float:
    """Return `value` as a float, if it is a number between −1e15 and 1e15. Refuse any text."""
    # `float` raises these errors for an array and for a huge integer.
    with contextlib.suppress(TypeError, OverflowError):
        if hasattr(value, "__float__") and abs(float(value)) < 1e15:
            return float(value)
    raise InputError(f"{name} must be a finite number below 1e15, not {value!r}.")
