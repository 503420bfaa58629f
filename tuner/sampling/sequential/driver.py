"""This module has the compiled loop that simulates many runs of a rule that pulls single arms.

For each run it draws the arms' true means from the scenario, calls the rule's own loop, and records
whether the answer was right and how many pulls it took. The rule is passed in as a compiled
function, so this loop is compiled only once for all rules.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from tuner.algorithms import Configuration
from tuner.algorithms.sequential.base import LOOP_SIGNATURE, MEMO_SHAPE, Loop, SequentialAlgorithm
from tuner.core.arms import (
    ARMS_TYPE,
    Arms,
    arm_count,
    is_over,
    new_arms,
    rewind,
    tolerance,
    total_pulls,
)
from tuner.core.arrays import Flags, Floats, Integers, aligned_zeros
from tuner.core.compiling import (
    FLAGS,
    FLOATS,
    INTEGERS,
    called,
    entry_point,
    function_and_arguments,
)
from tuner.core.rewards import STRETCHED, UNEQUAL_GAUSSIAN
from tuner.core.streams import Key, uniform, word
from tuner.problems.distribution import Distribution
from tuner.problems.instances import Population, draw_instance
from tuner.sampling.chance import LIKELIHOOD_TYPE, Likelihood, chance_of_being_right, has_likelihood
from tuner.simulation.outcomes import ROUNDING, Outcomes
from tuner.simulation.scenario import Scenario

Start = Callable[[Arms, Population, Key], float]

_START_SIGNATURE = numba.float64(ARMS_TYPE, numba.typeof(Population.of(0, [2])), numba.uint64)
_DRIVER_SIGNATURE = numba.void(
    *function_and_arguments(LOOP_SIGNATURE),
    *(numba.types.FunctionType(_START_SIGNATURE), _START_SIGNATURE.args[1]),
    *(LIKELIHOOD_TYPE, numba.uint64, numba.int64, numba.int64),
    *(FLOATS, INTEGERS, FLAGS, FLOATS, FLOATS),
)


def simulate(
    configuration: Configuration, scenario: Scenario, key: int, runs: range, cap: Integers
) -> Outcomes:
    """Simulate the numbered `runs` of a compiled rule, as `Setting.simulate` describes."""
    source = source_of(scenario)
    outcomes = Outcomes.blank(len(runs), has_chances=is_scored(scenario))
    loop, start_run, drive = compiled(configuration)
    drive(
        loop,
        arms_for(source, scenario.tolerance, cap),
        *workspace(configuration, source.arms),
        start_run,
        source.population,
        Likelihood.of(source),
        np.uint64(key),
        runs.start,
        scenario.batch,
        outcomes.scores,
        outcomes.samples,
        outcomes.capped,
        outcomes.regrets,
        outcomes.chances,
    )
    return outcomes


def is_scored(scenario: Scenario) -> bool:
    """Return whether each run's chance of being right, given its rewards, is computed.

    Averaging those chances measures accuracy more precisely than counting right answers, which is
    done in any case. `chance.py` has the method.
    """
    return scenario.is_scored and has_likelihood(source_of(scenario))


def source_of(scenario: Scenario) -> Distribution:
    assert isinstance(scenario.distribution, Distribution)
    return scenario.distribution


def arms_for(source: Distribution, tolerance: float, cap: Integers) -> Arms:
    """Allocate arms that give the kind of rewards that `source` has."""
    arms = new_arms(source.room, source.sources, source.outcomes, cap)
    arms.run["rewards"], arms.run["noise"] = source.rewards, source.noise
    if len(source.noise_factors):
        arms.run["rewards"] = UNEQUAL_GAUSSIAN
    if source.stretch:
        arms.run["rewards"], arms.run["noise"] = STRETCHED, source.stretch
        arms.run["stretched"] = source.rewards
    arms.run["tolerance"] = tolerance
    return arms


def workspace(configuration: Configuration, arms: int) -> tuple[Floats, Floats, Floats]:
    """Return the last three arguments of a rule's `Loop`: its parameters, scratch and memo.

    The scratch is working memory. The memo caches values that are slow to compute, across runs.
    """
    assert isinstance(configuration.algorithm, SequentialAlgorithm)
    shape = configuration.algorithm.scratch(arms)
    scratch = aligned_zeros(math.prod(shape)).reshape(shape)
    packed = configuration.packed
    return packed, scratch, _memo(configuration.algorithm.loop, packed.tobytes())


@functools.lru_cache(maxsize=2)
def _memo(loop: Loop, parameters: bytes) -> Floats:
    """Return the array in which a rule with these parameters caches slowly computed values.

    Threads may share it without a lock, because all that write to an entry write the same value.
    """
    return np.zeros(MEMO_SHAPE)


def compiled_loop(configuration: Configuration) -> Loop:
    """Return the rule's loop, compiled on first use unless it is a user's plain Python."""
    algorithm = configuration.algorithm
    assert isinstance(algorithm, SequentialAlgorithm)
    return entry_point(algorithm.loop, LOOP_SIGNATURE) if algorithm.is_compiled else algorithm.loop


def compiled(configuration: Configuration) -> tuple[Loop, Start, Any]:
    """Return the rule's loop, `_start_run` and `_drive`, which are compiled on first use."""
    return compiled_loop(configuration), compiled_start(), entry_point(_drive, _DRIVER_SIGNATURE)


def compiled_start() -> Start:
    """Return `_start_run` compiled on its own, so that `inspection.py` can use it too."""
    return entry_point(_start_run, _START_SIGNATURE)


def _drive(
    loop: Loop,
    arms: Arms,
    parameters: Floats,
    scratch: Floats,
    memo: Floats,
    start_run: Start,
    population: Population,
    likelihood: Likelihood,
    key: Key,
    first_run: int,
    batch: int,
    scores: Floats,
    samples: Integers,
    capped: Flags,
    regrets: Floats,
    chances: Floats,
) -> None:
    """Play the runs from number `first_run` on, and write their results to the outcome arrays."""
    run = arms.run[0]
    run["replaying"] = batch > 1
    for r in range(len(samples)):
        if arms.cap[0] == 0:
            return
        best = start_run(arms, population, word(key, first_run + r))
        requested = 0
        # With a `batch` above 1, the run goes as a live experiment does. The rule is replayed from
        # its first pull on the rewards so far. Where those end, it goes on with guessed rewards,
        # and the pulls that it then makes are its next batch of requests. That repeats until a
        # replay ends without guessing a reward.
        while True:
            run["requests_left"] = batch
            answer = loop(arms, parameters, scratch, memo)
            if run["first_guess"] < 0:
                break
            requested += batch - run["requests_left"]
            for arm in arms.arm[: arm_count(arms)]:
                arm["requested"] = max(arm["requested"], arm["count"])
            rewind(arms)
        regrets[r] = best - arms.arm[answer]["true_mean"]
        capped[r] = is_over(arms)
        scores[r] = not capped[r] and regrets[r] <= tolerance(arms) + ROUNDING
        samples[r] = max(total_pulls(arms), requested)
        if len(chances):
            chances[r] = chance_of(arms, likelihood, answer)


@called
def chance_of(arms: Arms, likelihood: Likelihood, answer: int) -> float:
    """Return the chance that a finished run's `answer` is right, which is 0 if it was capped."""
    if is_over(arms):
        return 0.0
    own, work = arms.arm[: arm_count(arms)], float(total_pulls(arms))
    return chance_of_being_right(likelihood, own, answer, -1, tolerance(arms), work)


def _start_run(arms: Arms, population: Population, key: Key) -> float:
    """Draw and shuffle the arms' true means, forget all pulls, and return the best true mean."""
    arms.run[0]["arms"] = draw_instance(population, word(key, 0), arms.arm)
    arms.run[0]["own_key"] = word(key, -1)
    best = -math.inf
    for i in range(arm_count(arms)):
        # This is a Fisher–Yates shuffle. Rules break ties by the lowest index, so without it they
        # would favour whichever arm a problem lists first.
        arm, other = arms.arm[i], arms.arm[int(uniform(word(key, 1), i) * (i + 1))]
        best = max(best, arm["true_mean"])
        arm["true_mean"], other["true_mean"] = other["true_mean"], arm["true_mean"]
        arm["source"], other["source"] = other["source"], arm["source"]
        arm["key"] = word(key, 2 + i)
        arm["requested"] = 0
    rewind(arms)
    return best
