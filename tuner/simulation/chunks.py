"""Simulates one *chunk*: the consecutive runs that one worker takes at a time.

`runner.py` calls `simulate` on its own threads. For a worker in another process or on another
machine, it sends the result of `pack` to `simulate_packed`.
"""

import functools
import pickle

import cloudpickle
import numpy as np

from tuner.algorithms import ALGORITHMS, Configuration
from tuner.algorithms.base import Code
from tuner.algorithms.own.loading import compile_rule
from tuner.algorithms.own.simulator import SimulatorAlgorithm
from tuner.core.arrays import Integers
from tuner.core.compiling import sources_hash
from tuner.errors import InputError, SimulationError
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.scenario import Scenario


def simulate(
    configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
) -> Outcomes:
    """Simulate the `runs`, and turn an error in a user's own rule into a message for that user.

    `key` seeds the random numbers. `cap[0]` is the most samples that a run may take.
    """
    try:
        return scenario.engine.simulate(configuration, scenario, key, runs, cap)
    except Exception as error:
        if isinstance(error, InputError) or not configuration.algorithm.code:
            raise
        cause = f"{type(error).__name__}: {error}".rstrip(": .")
        name = configuration.algorithm.name
        raise SimulationError(f"{name} failed on {scenario.name}, with {cause}.") from None


def pack(configuration: Configuration, scenario: Scenario) -> tuple[str, bytes]:
    """Return a hash of this package's code, and all that another machine needs for the runs.

    The latter includes a user's own rule and data. It is pickled here, because Dask would otherwise
    store a large array on one worker only, and lose it if that worker died.
    """
    algorithm = configuration.algorithm
    is_whole = isinstance(algorithm, SimulatorAlgorithm)
    # A user's simulator function is pickled as it is. A user's rule is sent as its source text, and
    # a built-in rule by its name, since each worker compiles those for itself.
    recipe = algorithm if is_whole else algorithm.code or algorithm.name
    return sources_hash(), cloudpickle.dumps((recipe, configuration.parameters, scenario))


def simulate_packed(packed: tuple[str, bytes], key: int, runs: range) -> Outcomes:
    """Simulate the `runs` in a remote worker, from the result of `pack`."""
    version, content = packed
    if version != sources_hash():
        raise InputError("A worker has another version of best-arm-tuner. Install this one there.")
    configuration, scenario = _unpack(content)
    return simulate(configuration, scenario, key, runs, np.array([scenario.max_samples], np.int64))


@functools.lru_cache(maxsize=4)
def _unpack(content: bytes) -> tuple[Configuration, Scenario]:
    recipe, parameters, scenario = pickle.loads(content)
    algorithm = compile_rule(recipe) if isinstance(recipe, Code) else ALGORITHMS.get(recipe, recipe)
    configuration = Configuration(algorithm, parameters)
    scenario.engine.prepare(configuration)
    return configuration, scenario
