"""Finds out whether a user's rule draws random numbers from `random` or numpy, to refuse it.

A live experiment decides on its next pull by *replaying* the rule on the logged rewards, so the
rule must make the same choices every time. A rule that needs random numbers must therefore take
them from `uniform` and `normal` in `tuner.rule`, which give the same numbers in every replay.
`loading.py` uses these checks. For a rule in plain Python, it checks only the constants in the
file.
"""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tuner.algorithms.base import Code
from tuner.algorithms.own.fingerprint import GENERATORS
from tuner.errors import InputError

_NUMBA_GENERATOR = re.compile(r"@numba_get_\w+_random_state\b")

Names = Mapping[str, Any]


def is_drawing(compiled: Any) -> bool:
    """Say whether a compiled function uses one of numba's random generators.

    This searches the compiled code, so it also finds a draw inside a helper or under another name.
    """
    return any(_NUMBA_GENERATOR.search(text) for text in compiled.inspect_llvm().values())


def drawing_lines(code: Code, names: Names) -> list[int]:
    """Return the numbers of the lines that call `default_rng` or a random generator's method.

    `names` are the file's globals, through which an alias such as `from random import gauss` is
    resolved. Such functions are found too, because they are methods of their module's hidden
    generator.
    """

    def resolved(node: ast.expr) -> object:
        if isinstance(node, ast.Attribute):
            return getattr(resolved(node.value), node.attr, None)
        return names.get(node.id) if isinstance(node, ast.Name) else None

    def draws(function: object) -> bool:
        owner = getattr(function, "__self__", None)
        return isinstance(owner, GENERATORS) or function is np.random.default_rng

    calls = (node for node in ast.walk(ast.parse(code.text)) if isinstance(node, ast.Call))
    return sorted(call.lineno for call in calls if draws(resolved(call.func)))


def refuse_drawn_constants(code: Code, names: Names, run_again: Callable[[], Names]) -> None:
    """Refuse a file whose numeric constants come out differently when it is run a second time."""
    if lines := drawing_lines(code, names):
        again = run_again()
        for name, value in names.items():
            is_numeric = isinstance(value, int | float | np.number | np.ndarray | tuple)
            if is_numeric and _content(value) != _content(again.get(name)):
                raise refusal(code, lines[0])


def refusal(code: Code, line: int) -> InputError:
    """Return the error for a rule that draws its own random numbers on this `line`."""
    return InputError(
        f"{code.file}, line {line}: the rule draws from `random` or numpy, so each replay of an "
        "experiment would differ. Use rule.uniform(arms) or rule.normal(arms), which replay."
    )


def _content(value: object) -> object:
    return value.tobytes() if isinstance(value, np.ndarray) else repr(value)
