"""Finds random numbers in a user's rule that a replay would not meet again."""

import ast
import random
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tuner.algorithms.base import Code
from tuner.errors import InputError

_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_NUMBA_GENERATOR = re.compile(r"@numba_get_\w+_random_state\b")

Names = Mapping[str, Any]


def is_drawing(compiled: Any) -> bool:
    """The compiled code holds every helper, and knows no aliases."""
    return any(_NUMBA_GENERATOR.search(text) for text in compiled.inspect_llvm().values())


def drawing_lines(code: Code, names: Names) -> list[int]:
    """Those that call a method of a generator, as `random.random` is, by whatever global name."""

    def resolved(node: ast.expr) -> object:
        if isinstance(node, ast.Attribute):
            return getattr(resolved(node.value), node.attr, None)
        return names.get(node.id) if isinstance(node, ast.Name) else None

    def draws(function: object) -> bool:
        owner = getattr(function, "__self__", None)
        return isinstance(owner, _GENERATORS) or function is np.random.default_rng

    calls = (node for node in ast.walk(ast.parse(code.text)) if isinstance(node, ast.Call))
    return sorted(call.lineno for call in calls if draws(resolved(call.func)))


def refuse_drawn_constants(code: Code, names: Names, run_again: Callable[[], Names]) -> None:
    """Numbers that the file draws as it loads are fine only if they are the same every time."""
    if lines := drawing_lines(code, names):
        again = run_again()
        for name, value in names.items():
            is_numeric = isinstance(value, int | float | np.number | np.ndarray | tuple)
            if is_numeric and _content(value) != _content(again.get(name)):
                raise refusal(code, lines[0])


def refusal(code: Code, line: int) -> InputError:
    return InputError(
        f"{code.file}, line {line}: the rule draws from `random` or numpy, so each replay of an "
        "experiment would differ. Use rule.uniform(arms) or rule.normal(arms), which replay."
    )


def _content(value: object) -> object:
    return value.tobytes() if isinstance(value, np.ndarray) else repr(value)
