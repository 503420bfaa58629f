"""The compiled loop over runs, which serves every algorithm."""

import functools
import math
from typing import Any

import numba
import numpy as np

from tuner.algorithms import Configuration
from tuner.algorithms.base import Rule
from tuner.arrays import Flags, Floats, Integers
from tuner.compiling import entry_point, inlined
from tuner.problems.instances import Population, draw_instance
from tuner.problems.scenario import Scenario
from tuner.simulation.arms import Arms, arm_count, new_arms, tolerance, total_pulls
from tuner.simulation.outcomes import Outcomes
from tuner.simulation.streams import Key, uniform, word

_MEMO_SIZE = 2**18
_ROUNDING = 1e-12  # an answer this much outside the tolerance is still correct


def simulate(
    configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
) -> Outcomes:
    """Simulate the numbered `runs` of the streams under `key`, on this thread."""
    arms = arms_for(scenario, cap)
    outcomes = Outcomes.blank(len(runs))
    rule, drive = compiled(configuration)
    drive(
        rule,
        arms,
        *workspace(configuration, scenario),
        scenario.distribution.population,
        np.uint64(key),
        runs.start,
        outcomes.correct,
        outcomes.samples,
        outcomes.capped,
    )
    return outcomes


def arms_for(scenario: Scenario, cap: Integers) -> Arms:
    source = scenario.distribution
    return new_arms(
        source.arms, source.rewards, source.noise, source.outcomes, scenario.tolerance, cap
    )


def workspace(configuration: Configuration, scenario: Scenario) -> tuple[Floats, Floats, Floats]:
    """The parameters, scratch and memo of a `Rule`."""
    scratch = np.zeros(configuration.algorithm.scratch(scenario.distribution.arms))
    return configuration.packed, scratch, np.zeros(min(scenario.max_samples + 1, _MEMO_SIZE))


def compiled(configuration: Configuration) -> tuple[Rule, Any]:
    """The configuration's rule and the driver, compiled on first use."""
    rule_signature, driver_signature = _signatures()
    rule = entry_point(configuration.algorithm.rule, rule_signature)
    return rule, entry_point(_drive, driver_signature)


@functools.cache
def _signatures() -> tuple[Any, Any]:
    floats, integers, flags = numba.float64[::1], numba.int64[::1], numba.boolean[::1]
    arms = numba.typeof(new_arms(2, 0, 0.0, np.zeros((2, 2)), 0.0, np.zeros(1, np.int64)))
    population = numba.typeof(Population.of(0, [2]))
    rule = numba.int64(arms, floats, numba.float64[:, ::1], floats)
    streams = (population, numba.uint64, numba.int64)
    driver = numba.void(
        numba.types.FunctionType(rule), *rule.args, *streams, flags, integers, flags
    )
    return rule, driver


def _drive(
    rule: Rule,
    arms: Arms,
    parameters: Floats,
    scratch: Floats,
    memo: Floats,
    population: Population,
    key: Key,
    first_run: int,
    correct: Flags,
    samples: Integers,
    capped: Flags,
) -> None:
    for r in range(len(samples)):
        if arms.cap[0] == 0:
            return
        best = start_run(arms, population, word(key, first_run + r))
        answer = rule(arms, parameters, scratch, memo)
        regret = best - arms.arm[answer]["true_mean"]
        capped[r] = arms.run[0]["halted"]
        correct[r] = not capped[r] and regret <= tolerance(arms) + _ROUNDING
        samples[r] = total_pulls(arms)


@inlined
def start_run(arms: Arms, population: Population, key: Key) -> float:
    """Draw and shuffle an instance, forget all pulls, and return the best true mean."""
    run = arms.run[0]
    run["arms"] = draw_instance(population, word(key, 0), arms.arm)
    run["pulls"] = 0
    run["halted"] = False
    best = -math.inf
    for i in range(arm_count(arms)):
        # Fisher–Yates, inside out. Without it, ties would favour the first arm listed.
        arm, other = arms.arm[i], arms.arm[int(uniform(word(key, 1), i) * (i + 1))]
        best = max(best, arm["true_mean"])
        arm["true_mean"], other["true_mean"] = other["true_mean"], arm["true_mean"]
        arm["start"], other["start"] = other["start"], arm["start"]
        arm["stop"], other["stop"] = other["stop"], arm["stop"]
        arm["key"] = word(key, 2 + i)
        arm["count"] = 0
        arm["total"] = 0.0
        arm["mean"] = -math.inf
    return best
