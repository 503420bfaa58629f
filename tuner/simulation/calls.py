"""Loads a user's simulator, and calls it once for each run.

A *simulator* is a function `simulate(parameters, scenario, rng)` that plays one run of some random
process. This code mostly runs in a worker process, for `sampling/simulator`.
"""

import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tuner.hashing import text_digest
from tuner.simulation.measures import Wanted
from tuner.simulation.pickling import loaded
from tuner.simulation.worker import Misconduct, Run

Simulate = Callable[[dict[str, Any], dict[str, Any], np.random.Generator], Any]

HOW_TO_SEED = (
    "Draw every random number from `rng`. Seed other generators from it in each run, as in "
    "`np.random.seed(rng.integers(2**32))`"
)


def seed_of(key: int, run: int) -> int:
    """Return the seed of one run. `key` is a seed for one scenario in one stage of a study."""
    return key + run  # numpy hashes each seed, so consecutive ones give independent numbers.


def player(
    parameters: dict[str, Any], scenario: bytes, wanted: Wanted, key: int, simulate: Simulate
) -> Callable[[int], Run]:
    """Return a function that plays the run with a given number, and checks its result.

    `scenario` is pickled, and `wanted` says which of the returned numbers the study needs. A run
    that succeeds, or stays within the limits of all its constraints, without using `rng` is
    refused, since it may be one lucky run that is repeated every time, which would be certified
    falsely.
    """

    def play(run: int) -> Run:
        seeds = np.random.SeedSequence(seed_of(key, run))
        bits = np.random.PCG64(seeds)
        untouched = bits.state
        # Each run gets its own copy of the scenario and the parameters, so that it cannot leave
        # anything in them for the next.
        given = loaded(scenario, seed_of(key, run))
        played = wanted.read(simulate(dict(parameters), given, np.random.Generator(bits)))
        if played.score and bits.state == untouched and not seeds.n_children_spawned:
            raise Misconduct(
                f"a run that ignored `rng`, and so may be the same every time. {HOW_TO_SEED}"
            )
        return played

    return play


def names_in(path: Path, text: str) -> dict[str, Any]:
    """Run `text` as the Python file at `path`, and return the names that it defines."""
    module = types.ModuleType(f"_tuner_simulator_{text_digest(text)[:16]}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    # The file's folder comes first, as for a script, so that it can import the files beside it.
    sys.path[:] = dict.fromkeys([str(path.parent), *sys.path])
    exec(compile(text, path, "exec", dont_inherit=True), vars(module))
    return vars(module)


def function_in(path: Path, text: str, name: str) -> Any:
    """Run a simulator's file in a worker, and return its function of that `name`."""
    return names_in(path, text)[name]
