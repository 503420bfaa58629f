"""Pickles a user's simulator for the worker processes, with the state of the user's own modules.

A worker imports those modules afresh, so it would miss a change such as `helper.SCALE = 0.05` that
the user's script had made. It would then certify another simulator than the user's. So every module
of the user's that the simulator may reach is found here, and its attributes are sent along.
`simulation/pickling.py` has the pickler, and the code that restores them in a worker.
"""

import contextlib
import functools
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from tuner.algorithms.own.fingerprint import is_own
from tuner.simulation.pickling import Attribute, Pickler, program_with

_IMPORTS = re.compile(r"^\s*(?:from|import)\s.*", re.MULTILINE)
_SEEDING = re.compile(rb"seed|default_rng|random_state|Random|Generator\(")


class DeferredCall:
    """An object whose pickle, when it is loaded, gives the result of `function(*arguments)`."""

    def __init__(self, function: object, *arguments: object) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def pickled(value: object) -> bytes:
    """Pickle the dict of one scenario. Each run will load a copy of its own from the pickle."""
    content = (pickler := Pickler()).dumps(value)
    if pickler.other_streams:
        kind = min(pickler.other_streams)
        raise ValueError(f"its {kind} would start over in each run, so the runs would be alike")
    return content


def program(function: object, scenarios: object, source: str = "") -> bytes:
    """Pickle a simulator, with the attributes of the user's modules that it or its `scenarios` use.

    If the worker is to run the simulator's file, `source` is the text of that file.
    """
    content, modules = _with_its_module(function)
    modules |= _imported_by(source)
    # A scenario that cannot be pickled is reported later, with its own location in the file.
    with contextlib.suppress(Exception):
        modules |= _with_its_module(scenarios)[1]
    return Pickler().dumps(DeferredCall(program_with, list(_attributes(modules)), content))


def mentions_a_seed(function: object) -> bool:
    """Guess whether the user's code seeds a random generator, from the names that it uses.

    If all runs of a trial give the same result, the cause may be a constant seed in the user's
    code, or a simulator that is not random at all. A study calls this to tell the two apart.
    """
    try:
        content, modules = _with_its_module(function)
    except Exception:  # A simulator in a file need not be picklable, so read only its source.
        content, modules = b"", {function.__module__}
    sources = [_source_of(name).encode() for name in {x.module for x in _attributes(modules)}]
    return any(map(_SEEDING.search, [content, *sources]))


def _with_its_module(value: object) -> tuple[bytes, set[str]]:
    """Pickle `value`, and also return the names of the modules that it uses.

    A function of the user's is pickled with its code, and not by its name, since a worker may have
    another version of its file, or none.
    """
    inner = value.func if isinstance(value, functools.partial) else value
    name = getattr(inner, "__module__", None)
    is_by_name = name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value()
    if name and is_by_name and is_own(name):
        cloudpickle.register_pickle_by_value(sys.modules[name])
        try:
            # If the value refers to something that cannot be pickled, such as a lock, it is pickled
            # by name below. The worker then imports its module, which makes a new lock.
            with contextlib.suppress(Exception):
                return (pickler := Pickler()).dumps(value), pickler.modules
        finally:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])
    return (pickler := Pickler()).dumps(value), pickler.modules


def _attributes(modules: set[str]) -> Iterator[Attribute]:
    """Yield the picklable attributes of the user's own `modules`, and of any that those use.

    Libraries are skipped. So is the main script, whose functions are pickled with their globals.
    """
    seen = {"__main__"}
    while waiting := modules - seen:
        seen.add(name := min(waiting))
        file = getattr(sys.modules.get(name), "__file__", None)
        if not (file and is_own(name)):
            continue
        modules = modules | _imported_by(_source_of(name))
        for path, value in _members(sys.modules[name], name):
            # What cannot be pickled, such as a connection, is left to the worker's own import.
            with contextlib.suppress(Exception):
                content = (pickler := Pickler()).dumps(value)
                modules = modules | pickler.modules
                yield Attribute(name, path, content, pickler.holds_generator)


def _source_of(module: str) -> str:
    with contextlib.suppress(OSError):
        return Path(str(sys.modules[module].__file__)).read_text("utf-8", errors="replace")
    return ""


def _members(owner: object, module: str, *classes: str) -> Iterator[tuple[tuple[str, ...], object]]:
    """Yield the path and value of each attribute of a module, and of the classes it defines."""
    for name, value in list(vars(owner).items()):
        path = (*classes, name)
        if name.startswith("__") or (classes and not _is_replaceable(value)):
            continue
        yield path, value
        place = (value.__module__, value.__qualname__) if isinstance(value, type) else None
        if place == (module, ".".join(path)):
            yield from _members(value, module, *path)


def _is_replaceable(member: object) -> bool:
    """Say whether a worker can overwrite this member of a class.

    It can overwrite data and methods, but not properties, slots and other descriptors.
    """
    return inspect.isfunction(member) or not hasattr(type(member), "__get__")


def _imported_by(source: str) -> set[str]:
    """Return each name that may be a module in the import statements of `source`, at any depth."""
    found = set()
    for line in _IMPORTS.findall(source):
        words = re.findall(r"[\w.]+", line)
        found |= {*words, *(f"{package}.{word}" for package in words[1:2] for word in words)}
    return found
