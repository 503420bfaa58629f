"""Pickles a user's objects so that they behave in a worker process as they did in the caller.

The caller is the user's own process, which started the study. A plain pickle would go wrong in two
ways, and either can cause a false certificate. It copies a random generator with its state, so that
all copies draw the same numbers. And it refers to a module by name, so that a worker would miss a
change such as `helper.SCALE = 0.05` in the user's script. `space/sending.py` decides what to
pickle, and the workers load it with the functions here.
"""

import contextlib
import functools
import importlib
import io
import itertools
import marshal
import pickle
import random
import secrets
import types
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

# The functions of `np.random` and `random` each use one global generator. An object that holds it,
# as a frozen SciPy distribution does, must get the worker's global one and not a copy.
_SHARED = {id(np.random.normal.__self__): "numpy.random", id(random.seed.__self__): "random"}  # type: ignore[attr-defined]

# While `loaded` unpickles a value, this supplies a seed for each generator inside it.
_seeds: ContextVar[Iterator[int] | None] = ContextVar("seeds", default=None)


class Attribute(NamedTuple):
    """The value that a name had in the caller, in one of the user's modules or classes."""

    module: str
    # The path leads from the module to the name, as ("SCALE",) or ("Model", "scale").
    path: tuple[str, ...]
    pickled: bytes
    holds_generator: bool


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that replaces random generators by new ones, and notes what it has pickled.

    Use each instance for one call of `dumps`, and then read its attributes.
    """

    def __init__(self) -> None:
        self._stream = io.BytesIO()
        super().__init__(self._stream)
        # A worker may import these modules when it loads or runs what was pickled.
        self.modules: set[str] = set()
        self.holds_generator = False
        # These name the types of iterators, and of other libraries' generators, that were met. They
        # cannot be reseeded, so each copy would repeat the same values.
        self.other_streams: set[str] = set()

    def dumps(self, value: object) -> bytes:
        self.dump(value)
        return self._stream.getvalue()

    def reducer_override(self, value: Any) -> object:
        if id(value) in _SHARED:
            return _shared_generator, (_SHARED[id(value)],)
        if type(value) in (random.Random, np.random.RandomState) or isinstance(
            value, np.random.BitGenerator
        ):
            self.holds_generator = True
            return _new_generator, (type(value),)
        kind = type(value)
        is_generator = kind.__name__.endswith("Generator") and kind is not np.random.Generator
        if is_generator or isinstance(value, Iterator | random.Random):
            self.other_streams.add(kind.__name__)
        if isinstance(value, types.CodeType):
            # Code is marshalled, as cloudpickle would lose the file name that a traceback needs.
            # The names that it uses include any module that it imports while it runs.
            self.modules.update(value.co_names)
            return marshal.loads, (marshal.dumps(value),)
        reduced = super().reducer_override(value)
        if isinstance(value, types.ModuleType):
            self.modules.add(value.__name__)
        elif reduced is NotImplemented and callable(value):
            module = str(getattr(value, "__module__", None))
            self.modules |= {module} - cloudpickle.list_registry_pickle_by_value()
        return reduced


def loaded(pickled: bytes, seed: int) -> Any:
    """Unpickle a value, and give each generator inside it a new seed that follows from `seed`."""
    # Adding multiples of 2¹²⁸ keeps these seeds apart from each other, and from the seed of any
    # run's own `rng`.
    token = _seeds.set(seed + (k << 128) for k in itertools.count(1))
    try:
        return pickle.loads(pickled)
    finally:
        _seeds.reset(token)


def program_with(attributes: list[Attribute], pickled: bytes) -> Any:
    """Give the user's modules the caller's `attributes`, and then unpickle the simulator."""
    for attribute in attributes:
        # An attribute that cannot be restored may well be unused. If it does matter, the workers'
        # results will differ from the caller's, and `study/independence.py` refuses the study.
        with contextlib.suppress(Exception):
            _restore(attribute)
    program = pickle.loads(pickled)
    # A module may have seeded the global generators when it was imported. All workers would then
    # draw the same numbers, so they are seeded afresh.
    np.random.seed()
    random.seed()
    return program


def _restore(attribute: Attribute) -> None:
    *classes, name = attribute.path
    owner = functools.reduce(getattr, classes, importlib.import_module(attribute.module))
    # If importing the module in this worker gave the name an equal value, that one is kept. Other
    # objects may refer to it, and a test such as `x is DEFAULT` would fail on a copy. A value that
    # holds a random generator is replaced all the same.
    with contextlib.suppress(Exception):
        if (
            Pickler().dumps(vars(owner)[name]) == attribute.pickled
            and not attribute.holds_generator
        ):
            return
    setattr(owner, name, pickle.loads(attribute.pickled))


def _shared_generator(module: str) -> Any:
    """Return the global generator of `random` or `numpy.random` in this process."""
    return importlib.import_module(module).shuffle.__self__


def _new_generator(kind: Any) -> Any:
    """Return a generator of this type, seeded by `loaded` if that is running, or else at random."""
    seed = next(seeds) if (seeds := _seeds.get()) else secrets.randbits(128)
    return kind(np.random.MT19937(seed) if kind is np.random.RandomState else seed)
