"""A user's simulator, in the place of an algorithm: only its parameters are known."""

import contextlib
import functools
import io
import marshal
import math
import sys
import types
from dataclasses import dataclass

import cloudpickle

from tuner.algorithms.base import Algorithm
from tuner.algorithms.own.fingerprint import Fingerprint, is_own
from tuner.algorithms.parameters import Parameter, Value

SIMULATOR = "simulator"  # the name of every one, and of their setting


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatorAlgorithm(Algorithm):
    setting = SIMULATOR

    function_name: str
    pickled: bytes
    fingerprint: Fingerprint
    run_timeout: float  # in seconds


@dataclass(frozen=True)
class AsGiven(Parameter):
    """A fixed value or a choice, which the simulator gets as it was written."""

    def _parse(self, value: object) -> Value:
        if isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
            return value
        raise ValueError(
            f"must be a finite number, a text, true or false, not {type(value).__name__}. A range "
            'is {"low": 1, "high": 5}, and choices are a list.'
        )


def pickled(function: object) -> bytes:
    """With its module's code as it is in memory: a worker may have another file, or none."""
    inner = function.func if isinstance(function, functools.partial) else function
    name = getattr(inner, "__module__", None)
    is_by_name = name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value()
    if name and is_by_name and is_own(name):
        cloudpickle.register_pickle_by_value(sys.modules[name])
        try:
            with contextlib.suppress(Exception):  # such as a lock, which an import makes anew
                return _Pickler.dumps(function)
        finally:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])
    return _Pickler.dumps(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the file names of code, for tracebacks."""

    @classmethod
    def dumps(cls, value: object) -> bytes:
        cls(stream := io.BytesIO()).dump(value)
        return stream.getvalue()

    def reducer_override(self, value: object) -> object:
        if isinstance(value, types.CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)
