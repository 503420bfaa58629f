"""Writes the source file for a `Rule` class that was passed in Python, as from a notebook.

A study stores each of the user's rules as a file, which worker processes and later commands load.
This module rebuilds such a file from the class and from everything that the class refers to.
"""

import ast
import inspect
import linecache
import sys
import textwrap
import types
from collections.abc import Mapping
from typing import Any

import numpy as np

from tuner.algorithms import parameters
from tuner.algorithms.own import toolkit
from tuner.algorithms.own.fingerprint import global_names, is_own
from tuner.errors import InputError

_ADVICE = "Put the rule in a file, and name it as FILE.py:CLASS."


def source_of(rule: type[toolkit.Rule]) -> str:
    """Return the text of a file with the class, and the imports, constants and code it uses."""
    statements: dict[str, str] = {}
    _define(rule.__name__, rule, statements)
    return "\n".join(statements.values()) + "\n"


def _define(name: str, value: Any, statements: dict[str, str]) -> None:
    """Add a statement that gives `name` this value, after the statements that it depends on."""
    if name in statements:
        return
    if isinstance(value, types.ModuleType):
        statements[name] = f"import {value.__name__} as {name}"
    elif isinstance(value, type | types.FunctionType) and is_own(value.__module__):
        # A placeholder stops the recursion if the code refers to itself. It is deleted below, so
        # that the real statement comes after those that it needs.
        statements[name] = ""
        text, known = _definition(value)
        for used in global_names(compile(text, name, "exec")):
            if used in known and not used.startswith("__"):
                _define(used, known[used], statements)
        del statements[name]
        alias = "" if name == value.__name__ else f"\n{name} = {value.__name__}"
        statements[name] = f"\n{text}{alias}"
    else:
        statements[name] = _import_of(name, value) or _constant(name, value)


def _definition(value: type | types.FunctionType) -> tuple[str, Mapping[str, Any]]:
    """Return the source text of a class or function, and the names that it can see.

    `inspect.getsource` cannot find a class that was defined in a notebook. But each of its methods
    knows its cell and its line, so the class is looked for around that line.
    """
    members = vars(value).values() if isinstance(value, type) else [value]
    functions = [x for x in map(inspect.unwrap, members) if inspect.isfunction(x)]
    for function in functions:
        code = function.__code__
        lines = linecache.getlines(code.co_filename, function.__globals__)
        for node in ast.walk(ast.parse("".join(lines))):
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == value.__name__:
                first = min(part.lineno for part in [node, *node.decorator_list])
                if first <= code.co_firstlineno <= (node.end_lineno or 0):
                    known = dict(function.__globals__)
                    for each in functions:
                        known |= inspect.getclosurevars(each).nonlocals
                    return textwrap.dedent("".join(lines[first - 1 : node.end_lineno])), known
    raise InputError(f"Python does not know the source of {value.__name__}. {_ADVICE}")


def _import_of(name: str, value: object) -> str | None:
    """Return a statement that imports `value` as `name`, or None if no library defines it."""
    home = sys.modules.get(str(getattr(value, "__module__", None)))
    if isinstance(value, parameters.Parameter):
        home = parameters
    if not home or is_own(home.__name__):
        return None
    public = "tuner.rule" if home in (toolkit, parameters) else home.__name__
    found = [key for key, x in vars(home).items() if x is value]
    return f"from {public} import {found[0]} as {name}" if found else None


def _constant(name: str, value: object) -> str:
    """Return a statement that assigns a literal or an array, or refuse any other value."""
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    try:
        ast.literal_eval(text := repr(plain))
    except (ValueError, SyntaxError):
        # Infinity and NaN are the only floats that have no literal.
        if not isinstance(plain, float):
            kind = type(value).__name__
            raise InputError(f"It uses {name}, a {kind} that cannot be stored. {_ADVICE}") from None
        text = f'float("{plain}")'
    if isinstance(value, np.ndarray):
        return f'import numpy\n{name} = numpy.array({text}, "{value.dtype}")'
    return f"{name} = {text}"
