"""Checks on what callers pass to an experiment."""

import numbers
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import SupportsFloat

from tuner.errors import InputError
from tuner.problems.problem import MOST_ARMS

Context = float | Iterable[float] | Mapping[str, float]


def arm_names(arms: Iterable[object] | None) -> list[str]:
    names = [] if arms is None or isinstance(arms, str) else [str(arm).strip() for arm in arms]
    if not 2 <= len(names) <= MOST_ARMS or "" in names:
        raise InputError(f"arms must be a list of 2 to {MOST_ARMS:,} names, none of them empty.")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"The arm {name!r} is listed {times} times. Give each a name of its own.")
    return names


def whole(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def number(name: str, value: object) -> float:
    if not isinstance(value, SupportsFloat) or not abs(float(value)) < 1e15:
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)
