"""Checks on what callers pass to an experiment."""

import contextlib
import numbers
from collections.abc import Iterable, Mapping

from tuner.errors import InputError

Context = float | Iterable[float] | Mapping[str, float]


def listed(name: str, values: Iterable[object] | None) -> list[object] | None:
    if values is not None and (isinstance(values, str) or not isinstance(values, Iterable)):
        raise InputError(f"{name} must be a list of names, not {values!r}.")
    return None if values is None else list(values)


def whole(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def number(name: str, value: object) -> float:
    with contextlib.suppress(TypeError, OverflowError):  # as an array, or a huge integer, raises
        if hasattr(value, "__float__") and abs(float(value)) < 1e15:
            return float(value)
    raise InputError(f"{name} must be a finite number, not {value!r}.")
