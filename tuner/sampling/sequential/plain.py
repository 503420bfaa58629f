"""This module simulates a user's rule that is plain Python, and not compiled.

Such a rule holds the GIL and may hang or crash, so its runs are played in worker processes. They
get the same rewards, and their answers are judged in the same way, as those of a compiled rule in
`driver.py`.
"""

import functools
import pickle
import random
from collections.abc import Callable

import numpy as np

from tuner.algorithms import Configuration
from tuner.algorithms.base import Code
from tuner.algorithms.own.loading import compile_rule
from tuner.algorithms.parameters import Value
from tuner.core.arms import Arms
from tuner.core.arrays import Integers
from tuner.core.compiling import entry_point, uncompiled
from tuner.errors import InputError, SimulationError
from tuner.sampling.chance import Likelihood
from tuner.sampling.sequential import driver, inspection
from tuner.simulation.outcomes import ROUNDING, Outcomes
from tuner.simulation.processes import in_a_process
from tuner.simulation.scenario import Scenario
from tuner.simulation.worker import Misconduct, Run, RunFailure

# The runs with numbers below this are played twice, to check that the rule makes the same pulls
# whenever it gets the same rewards. A live experiment needs that, since it replays its rule from
# the first pull each time that it is asked what to do next.
_REPLAYED_RUNS = 4


def simulate(
    configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
) -> Outcomes:
    """Simulate the numbered `runs` in a worker process, as `Setting.simulate` describes."""
    algorithm, parameters = configuration.algorithm, configuration.parameters
    if scenario.batch > 1:
        raise InputError(f"{algorithm.name} is not compiled, and so too slow to replay in batches.")
    player = functools.partial(_player, parameters, scenario, key)
    try:
        return in_a_process(pickle.dumps(algorithm.code), player, runs, cap)
    except RunFailure as failure:
        words = f"{algorithm.name} failed on {scenario.name}, with {failure.cause}."
        given = f"That was run {failure.run} of the streams {key}, with {parameters}."
        raise SimulationError("\n".join([words, *failure.traceback(), given])) from None


def _player(
    parameters: dict[str, Value], scenario: Scenario, key: int, code: Code
) -> Callable[[int], Run]:
    """Load the rule's `code` in the worker, and return a function that plays one numbered run."""
    configuration, source = (
        Configuration(compile_rule(code), parameters),
        driver.source_of(scenario),
    )

    likelihood, is_scored = Likelihood.of(source), driver.is_scored(scenario)
    chance_of = entry_point(uncompiled(driver.chance_of))

    def once(run: int) -> tuple[int, Arms]:
        arms = inspection.begin(source, scenario.tolerance, scenario.max_samples, key, run)
        return inspection.restart_and_play(configuration, arms), arms

    def play(run: int) -> Run:
        before = _global_generators() if run < _REPLAYED_RUNS else None
        answer, arms = once(run)
        if before:
            again, replayed = once(run)
            is_same = again == answer and np.array_equal(replayed.arm["count"], arms.arm["count"])
            if not is_same or before != _global_generators():
                raise Misconduct(
                    "a run that does not replay, as a live experiment needs. Keep nothing between "
                    "runs, and draw or seed only from rule.uniform(arms) or rule.normal(arms)"
                )
        means, is_capped = inspection.means_of(arms), bool(arms.run[0]["halted"])
        regret = float(means.max() - means[answer])
        is_right = not is_capped and regret <= scenario.tolerance + ROUNDING
        chances = [chance_of(arms, likelihood, answer)] if is_scored else []
        return Run(is_right, int(arms.run[0]["pulls"]), is_capped, regret, chances)

    return play


def _global_generators() -> bytes:
    """Return the state of Python's and numpy's global random generators, to detect their use."""
    return pickle.dumps((random.getstate(), np.random.get_state()))
