"""Represents a user's simulator as an `Algorithm`, so that a study can tune it like a rule.

A *simulator* is a function `simulate(parameters, scenario, rng)` that plays one run of some random
process. `space/simulators.py` builds these objects, and `sampling/simulator` plays their runs.
"""

import math
from dataclasses import dataclass
from typing import Any

from tuner.algorithms.base import Algorithm
from tuner.algorithms.own.fingerprint import Fingerprint
from tuner.algorithms.parameters import Parameter, Value

# This is the algorithm name of every simulator. It also names their `setting`, which selects the
# code that plays an algorithm's runs.
SIMULATOR = "simulator"


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatorAlgorithm(Algorithm):
    """A user's simulator, with the parameters that the space file declares for it."""

    setting = SIMULATOR

    function_name: str
    # A worker process gets the function by unpickling this.
    pickled: bytes
    fingerprint: Fingerprint
    # A run counts as hung after this many seconds.
    run_timeout: float
    # This is the user's original function. It is None in a copy of this object that was pickled,
    # for example to be sent to another machine.
    function: Any
    # If this is set, runs call `function` in this process and not in a worker process. That serves
    # to check that both ways give the same results.
    plays_in_caller: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"function": None}


@dataclass(frozen=True)
class AsGiven(Parameter):
    """A parameter with one value or a list of choices, which reach the simulator unconverted."""

    def _parse(self, value: object) -> Value:
        if isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
            return value
        raise ValueError(
            f"must be a finite number, a text, true or false, not {type(value).__name__}. A range "
            'is {"low": 1, "high": 5}, and choices are a list.'
        )
