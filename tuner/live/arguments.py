"""Checks on what callers pass to an experiment."""

import contextlib
import numbers
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from tuner.errors import InputError
from tuner.hashing import digest
from tuner.problems.problem import MOST_ARMS

Context = float | Iterable[float] | Mapping[str, float]


def listed(name: str, values: Iterable[object] | None) -> list[object] | None:
    if values is not None and (isinstance(values, str) or not isinstance(values, Iterable)):
        raise InputError(f"{name} must be a list of names, not {values!r}.")
    return None if values is None else list(values)


def arm_names(arms: Iterable[object] | None) -> list[str]:
    names = [] if arms is None or isinstance(arms, str) else [str(arm).strip() for arm in arms]
    if not 2 <= len(names) <= MOST_ARMS or "" in names:
        raise InputError(f"arms must be a list of 2 to {MOST_ARMS:,} names, none of them empty.")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"The arm {name!r} is listed {times} times. Give each a name of its own.")
    return names


def shuffled_arms(arms: Iterable[str], withdrawn: Collection[str], seed: int) -> list[str]:
    """Left as listed, ties would favour whichever arm the user thought of first."""
    left = [name for name in arms if name not in withdrawn]
    if len(left) < 2:
        raise InputError(
            "Fewer than 2 arms have not been withdrawn, so there is nothing to compare."
        )
    return sorted(left, key=lambda name: digest(seed, name))


def whole(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def number(name: str, value: object) -> float:
    with contextlib.suppress(TypeError, OverflowError):  # as an array, or a huge integer, raises
        if hasattr(value, "__float__") and abs(float(value)) < 1e15:
            return float(value)
    raise InputError(f"{name} must be a finite number, not {value!r}.")
