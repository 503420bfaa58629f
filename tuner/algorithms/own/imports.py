"""Finds the user's own files that some code imports, without running any of them.

A fingerprint, which is a hash of a function and all that it uses, must notice an edit to such a
file. Following the function's variables does not reach a module that is imported inside it.
"""

import contextlib
import dis
import importlib.util
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType

_INSTALLED = {"site-packages", "dist-packages"}


def is_library(module: str, file: str | None) -> bool:
    """Say whether a module belongs to Python, to this package or to an installed one."""
    is_known = module.partition(".")[0] in {*sys.stdlib_module_names, "tuner"}
    return is_known or not _INSTALLED.isdisjoint(Path(file or "").parts)


def imported_texts(code: CodeType, package: str | None) -> dict[str, bytes]:
    """Return by name the text of each own module that `code` imports, directly or through others.

    Relative imports in `code` start from `package`.
    """
    texts, waiting = {}, [*_imported_names(code, package)]
    while waiting:
        for spec in _own_modules_along(waiting.pop()):
            if spec.name not in texts and (file := spec.origin or "").endswith(".py"):
                texts[spec.name] = Path(file).read_bytes()
                waiting += _imported_names(compile(texts[spec.name], file, "exec"), spec.parent)
    return texts


def _imported_names(code: CodeType, package: str | None) -> Iterator[str]:
    """Yield the dotted name of all that `code` imports. For `from a import b`, that is a.b."""
    steps = [x for x in dis.get_instructions(code) if x.opname != "EXTENDED_ARG"]
    # Before an import, Python loads the number of leading dots, and then the names after `import`.
    for dots, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with contextlib.suppress(ImportError):  # A relative import may lack a package.
                module = importlib.util.resolve_name("." * dots.argval + step.argval, package)
                yield from [f"{module}.{name}" for name in names.argval or ()] or [module]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imported_names(constant, package)


def _own_modules_along(name: str) -> Iterator[ModuleSpec]:
    """Yield the modules a, a.b and so on for the name a.b.c, as far as they are the user's own."""
    first, *rest = name.split(".")
    # The search fails for a script, and for a nested folder without __init__.py whose parent has
    # not been imported.
    with contextlib.suppress(ValueError, KeyError):
        spec = importlib.util.find_spec(first)
        while spec and not is_library(spec.name, spec.origin):
            yield spec
            folders = spec.submodule_search_locations if rest else None
            spec = PathFinder.find_spec(f"{spec.name}.{rest.pop(0)}", folders) if folders else None
