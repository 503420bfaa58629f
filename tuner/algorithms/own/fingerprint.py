"""Hashes a user's function, so that a study can refuse to resume once the function has changed.

The hash, called a *fingerprint*, is the same in every process. It covers the function's code, and
the variables, functions and classes of the user's that this code refers to, directly or indirectly.
Installed libraries count only by their names. Comments, line numbers and the names of notebook
cells do not count, except that a user's module is hashed by the text of its file if it is referred
to as a whole, or imported inside a function or by such a module. Studies store fingerprints, so a
change to how they are computed keeps those studies from resuming.
"""

import contextlib
import dis
import random
import sys
import types
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
from joblib.hashing import NumpyHasher

from tuner.algorithms.own.imports import imported_texts, is_library

GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_LOADING_GLOBALS = ("LOAD_GLOBAL", "LOAD_NAME")


class Fingerprint(NamedTuple):
    digest: str
    # This says whether the value holds a random generator. Its copies in several processes could
    # draw the same numbers.
    holds_generator: bool


def fingerprint(value: object) -> Fingerprint:
    """Return the fingerprint of a function, or of any other value."""
    hasher = Hasher()
    return Fingerprint(hasher.hash(value), hasher.holds_generator)


def is_own(module: str | None) -> bool:
    """Say whether the module of that name is the user's own, and not part of a library."""
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    return not is_library(module or "", file)


class Hasher(NumpyHasher):  # type: ignore[misc]
    """joblib's hasher of objects, extended to look inside the user's functions and classes."""

    def __init__(self) -> None:
        super().__init__("sha1")
        self.holds_generator = False
        # Functions and classes may refer to each other, so the contents of each are hashed only the
        # first time that it is met. After that, its name stands for it.
        self._seen: dict[int, object] = {}
        # These are the types of the parts that could not be hashed, and count only by type name.
        self.opaque: list[type] = []

    def save(self, value: Any) -> None:
        try:
            super().save(self._essence(value))
        except Exception:  # A lock or an open file, for example, cannot be pickled.
            self.opaque.append(type(value))
            super().save(type(value).__name__)

    def _essence(self, value: Any) -> Any:
        """Return what to hash in place of `value`, without what differs between processes."""
        if isinstance(value, types.FunctionType | type) and is_own(value.__module__):
            if id(value) in self._seen:
                return value.__name__
            self._seen[id(value)] = value
            return _of_class(value) if isinstance(value, type) else _of_function(value)
        match value:
            case types.CodeType():
                return [value.co_code, value.co_names, *value.co_consts]
            case types.ModuleType():
                file = getattr(value, "__file__", None)
                return (
                    _of_module(value, file) if file and is_own(value.__name__) else value.__name__
                )
            case property():
                return [value.fget, value.fset]
            case frozenset():
                return set(value)
            case PurePath():  # Only the name counts, so that a project's folder can be moved.
                return value.name
            case staticmethod() | classmethod():
                return [value.__func__]
        if isinstance(value, GENERATORS):
            self.holds_generator = True
            return "generator"
        # A cached or compiled function has state that differs between processes, so only the
        # function that it wraps is hashed.
        return [value.__wrapped__] if callable(value) and hasattr(value, "__wrapped__") else value


def _of_module(module: types.ModuleType, file: str) -> object:
    """Return the text of a user's module, with those of the user's modules that it imports."""
    text = Path(file).read_bytes()
    code = compile(text if file.endswith(".py") else "", file, "exec")
    imported = imported_texts(code, module.__package__)
    return [text, imported] if imported else text


def _of_class(kind: type) -> list[object]:
    """Return the parts that define a class: its bases, its methods and its data."""
    members = {k: x for k, x in vars(kind).items() if callable(x) or not k.startswith("__")}
    return [*kind.__bases__, members]


def _of_function(function: types.FunctionType) -> list[object]:
    """Return the parts that define a function: its code, defaults, closure and used globals."""
    used = set(global_names(function.__code__)) - {"__file__", "__name__"}
    parts: list[object] = [function.__code__, function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        # A cell is empty if its variable has not been assigned yet.
        with contextlib.suppress(ValueError):
            parts.append(cell.cell_contents)
    if imported := imported_texts(function.__code__, function.__globals__.get("__package__")):
        parts.append(imported)
    return [*parts, {name: x for name, x in function.__globals__.items() if name in used}]


def global_names(code: types.CodeType) -> Iterator[str]:
    """Yield the global names that `code` reads, including those in its nested functions.

    `code.co_names` would not do, since it also lists attributes. With `x.size`, for example, an
    unrelated variable `size` in a notebook would count as used.
    """
    yield from (x.argval for x in dis.get_instructions(code) if x.opname in _LOADING_GLOBALS)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from global_names(constant)
